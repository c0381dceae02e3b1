"""The aligner, on synthetic tones whose times and tunings are known."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from performances import RATE, align, assert_well_formed, bars_of, chained, compose, errors, mono, play
from scipy.signal import oaconvolve

from score_audio.align import cells
from score_audio.align import notes as note_timing
from score_audio.align.chords import Chords, Timing
from score_audio.align.performance import unfold
from score_audio.align.written import Written
from score_audio.audio.source import ArrayAudio
from score_audio.errors import ScoreAudioError
from score_audio.score.corrections import only_movement
from score_audio.score.model import Note, Part
from score_audio.score.musicxml import read_musicxml
from score_audio.stages import LONGEST


def test_a_player_who_is_late_gets_times_of_their_own():
    score = compose()
    samples, truth = play(score, late={"middle": 0.09})
    alignment = align(score, mono(samples))
    assert len(alignment.notes) == len(truth)
    assert np.mean(errors(alignment, truth) < 0.03) >= 0.95


def test_the_result_is_the_same_on_any_number_of_cores(monkeypatch):
    score, found = compose(), []
    monkeypatch.setattr(note_timing, "CHUNK", 300)
    for threads in ("1", "4"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(align(score, mono(play(score)[0])))
    assert found[0] == found[1]


@pytest.mark.parametrize("held", [1.0, 0.6])
def test_notes_end_where_their_sound_does(held):
    score = compose()
    samples, truth = play(score, held=held)
    crotchets = [note for note in truth if note[0] != "low"]
    assert np.mean(errors(align(score, mono(samples)), crotchets, "offset") < 0.05) >= 0.9


def test_a_fermata_lengthens_its_notes_and_not_the_rest_after_them():
    score = compose(4)

    def with_last_notes_of_bar_2_ending_at(quarter):
        def ended(note):
            return replace(note, length=quarter - note.quarter) if note.quarter + note.length == 8 else note

        return replace(score, parts=tuple(replace(part, notes=tuple(map(ended, part.notes))) for part in score.parts))

    samples, truth = play(with_last_notes_of_bar_2_ending_at(11.5), pauses={2: 2})
    assert errors(align(with_last_notes_of_bar_2_ending_at(7.5), mono(samples)), truth, "offset").max() < 0.1


def test_a_grace_note_on_a_barline_is_heard_on_each_way_into_its_own_bar():
    score = compose(6, order=[0, 1, 2, 3, 1, 2, 3, 4, 5])
    graces = (Note(1, 3.875, 0.125, 86), Note(4, 15.875, 0.125, 88))
    high = replace(score.parts[0], notes=tuple(sorted(score.parts[0].notes + graces, key=lambda note: note.quarter)))
    score = replace(score, parts=(high, *score.parts[1:]))
    samples, truth = play(score)
    alignment = align(score, mono(samples))
    assert_well_formed(alignment, mono(samples))
    heard = [(played.note.bar, played.pass_number) for played in alignment.notes if played.note in graces]
    assert heard == [(1, 1), (1, 2), (4, 1)]
    assert errors(alignment, [note for note in truth if note[1] % 1]).max() < 0.05


def test_each_note_has_its_players_tuning():
    score, cents = compose(), {"high": 18, "middle": -14, "low": 5}
    alignment = align(score, mono(play(score, cents=cents)[0]))
    for part, expected in cents.items():
        assert np.median([abs(note.cents - expected) for note in alignment.notes if note.part == part]) < 2


@pytest.mark.parametrize("a", [392, 415, 427.5, 453, 466])
def test_the_score_settles_the_semitone_of_the_tuning(a):
    score, cents = compose(4), 1200 * np.log2(a / 440)
    samples, truth = play(score, cents=dict.fromkeys(("high", "middle", "low"), cents))
    alignment = align(score, mono(samples))
    assert all(abs(found - cents) < 5 for _, found in alignment.tuning)
    assert np.mean(errors(alignment, truth) < 0.05) >= 0.95


def test_the_tuning_curve_follows_a_drift():
    score, names = compose(24), ("high", "middle", "low")
    flat, sharp = (play(score, cents=dict.fromkeys(names, cents))[0] for cents in (-20, 20))
    half = len(flat) // 2
    curve = align(score, mono(np.append(flat[:half], sharp[half:]))).tuning
    assert (curve[0][1], curve[-1][1]) == pytest.approx((-20, 20), abs=4)


@pytest.mark.parametrize("tempo", [None, 40.0, 400.0])
def test_tempo_marks_may_be_missing_or_far_off(tempo):
    score = compose(tempo=tempo)
    samples, truth = play(score)
    assert np.mean(errors(align(score, mono(samples)), truth) < 0.05) >= 0.95


@pytest.mark.parametrize(
    "bars",
    [[0, 1, 2, 3, 0, 1, 2, 4, 5, 6, 7], [0, 1, 2, 4, 5, 6, 7], [0, 1, 5, 6, 7], [4, 5, 6]],
    ids=["repeat taken", "repeat skipped", "cut", "excerpt"],
)
def test_the_recording_decides_which_bars_were_played(bars):
    score = compose(order=[0, 1, 2, 3, 0, 1, 2, 4, 5, 6, 7])
    samples, truth = play(score, bars)
    alignment = align(score, mono(samples))
    assert bars_of(alignment) == bars
    assert [bar.pass_number for bar in alignment.bars] == [bars[: i + 1].count(bar) for i, bar in enumerate(bars)]
    assert len(alignment.notes) == len(truth)
    assert np.mean(errors(alignment, truth) < 0.05) >= 0.95


def test_the_echo_at_a_fine_is_not_taken_for_the_bars_written_after_it():
    score = compose(4, order=[0, 1, 2, 3, 0, 1])
    # Bar 3 opens by repeating the last chord of bar 2.
    parts = []
    for part in score.parts:
        final = max((note for note in part.notes if note.bar == 1), key=lambda note: note.quarter)
        parts.append(replace(part, notes=tuple(replace(n, pitch=final.pitch) if n.bar == 2 else n for n in part.notes)))
    score = replace(score, parts=tuple(parts))
    samples = np.pad(play(score)[0], (0, RATE))
    time = np.arange(RATE * 3 // 2) / RATE
    hall = 0.02 * np.random.default_rng(0).standard_normal(len(time)) * 10 ** (-2 * time)
    assert bars_of(align(score, mono(samples + oaconvolve(samples, hall)[: len(samples)]))) == list(score.order)


def test_applause_and_a_long_pause_are_not_taken_for_music():
    score = compose()
    samples, truth = play(score, lead=6, pauses={4: 25})
    rng = np.random.default_rng(0)
    samples[: 5 * RATE] += 0.1 * rng.standard_normal(5 * RATE)
    alignment = align(score, mono(np.append(samples, 0.1 * rng.standard_normal(4 * RATE))))
    assert bars_of(alignment) == list(range(8))
    assert errors(alignment, truth).max() < 0.05
    assert errors(alignment, truth, "offset").max() < 0.15


def test_a_passage_written_out_again_is_not_mistaken_for_its_twin():
    once = compose(2)
    parts = [
        replace(
            part,
            notes=tuple(replace(n, bar=n.bar + 2 * k, quarter=n.quarter + 8 * k) for k in range(6) for n in part.notes),
        )
        for part in once.parts
    ]
    score = replace(compose(12), parts=tuple(parts))
    assert bars_of(align(score, mono(play(score, beat=0.43)[0]))) == list(range(12))


def test_chords_and_unpitched_percussion_are_timed():
    score = compose(4)
    high, middle, low = score.parts
    piano = Part("piano", "", "piano", tuple(sorted(middle.notes + low.notes, key=lambda note: note.quarter)))
    drum = Part("drum", "", "percussion", tuple(Note(beat // 4, beat + 0.5, 0.25, 38) for beat in range(15)))
    score = replace(score, parts=(high, piano, drum))
    samples, truth = play(score)
    truth += [("drum", note.quarter, 0.3 + note.quarter / 2, 0) for note in drum.notes]
    alignment = align(score, mono(samples))
    assert len(alignment.notes) == len(truth)
    assert errors(alignment, truth).max() < 0.06


@pytest.mark.parametrize("absent", [0, 1])
def test_a_part_that_was_not_played_has_no_notes(absent):
    score = compose(12)
    samples, truth = play(replace(score, parts=score.parts[:absent] + score.parts[absent + 1 :]))
    alignment = align(score, mono(samples))
    assert sorted((note.part, note.note.quarter) for note in alignment.notes) == sorted(note[:2] for note in truth)


def test_a_faint_part_keeps_its_notes():
    score = compose(12)
    faint, others = (play(replace(score, parts=parts))[0] for parts in (score.parts[:1], score.parts[1:]))
    assert len(align(score, mono(0.05 * faint + others)).notes) == sum(len(part.notes) for part in score.parts)


@pytest.mark.parametrize("played", [[1], [0, 2], [2, 0]])
def test_the_recording_finds_its_own_movements(played):
    score = chained(*(compose(4, seed=seed) for seed in range(3)), movements=True)
    bars = [4 * movement + bar for movement in played for bar in range(4)]
    samples, truth = play(score, bars, pauses={0: 7, 8: 7})
    alignment = align(score, mono(samples))
    assert bars_of(alignment) == bars
    assert errors(alignment, truth).max() < 0.05
    assert all(bar.offset - bar.onset < 2.3 for bar in alignment.bars)


def test_no_bar_outside_the_chosen_movement_is_found():
    score = chained(compose(4), compose(4), compose(4, seed=1), movements=True)
    assert bars_of(align(only_movement(score, 2), mono(play(score, range(4, 12))[0]))) == [4, 5, 6, 7]


def test_cuts_and_repeats_are_found_in_a_score_too_long_to_search_whole(monkeypatch):
    monkeypatch.setattr(cells, "SEARCHED", 2048)
    score = compose(400, order=[*range(310), *range(300, 400)])
    bars = [*range(20, 32), *range(296, 310), *range(300, 312), *range(100, 104), 398, 399]
    assert bars_of(align(score, mono(play(score, bars, rate=8000)[0], 8000))) == bars


def test_a_recording_past_the_limit_is_refused_unread():
    endless = SimpleNamespace(rate=RATE, channels=1, frames=RATE * LONGEST + 1)
    with pytest.raises(ScoreAudioError, match="over 4 hours"):
        align(compose(), endless)


def test_a_choir_may_sink_by_most_of_a_semitone():
    score, names = compose(24), ("high", "middle", "low")
    sinking = [dict.fromkeys(names, -100 - 3.5 * bar) for bar in range(24)]
    bars = [play(score, [bar], lead=0, cents=cents)[0][: 2 * RATE] for bar, cents in enumerate(sinking)]
    alignment = align(score, mono(np.concatenate(bars)))
    assert bars_of(alignment) == list(range(24))
    assert np.median([abs(note.cents - sinking[note.note.bar]["low"]) for note in alignment.notes]) < 3


@pytest.mark.parametrize(
    ("rate", "channels"), [(8000, [1]), (44100, [1, -1]), (22051, [0, 1]), (192000, [1, -1, 0, 0, 0.5, -0.5])]
)
def test_any_rate_and_channels_align_even_in_opposite_phase(rate, channels):
    score = compose(2)
    samples, truth = play(score, rate=rate)
    alignment = align(score, ArrayAudio(np.outer(channels, samples).astype(np.float32), rate))
    assert errors(alignment, truth).max() < 0.05


@pytest.mark.parametrize("frames", [0, 1, 3 * RATE])
def test_silence_is_refused(frames):
    with pytest.raises(ScoreAudioError, match="silent"):
        align(compose(), mono(np.zeros(frames)))


def test_noise_alone_is_refused():
    with pytest.raises(ScoreAudioError, match="does not follow the score"):
        align(compose(), mono(np.random.default_rng(0).standard_normal(10 * RATE)))


def test_a_score_without_pitched_notes_is_refused():
    score = compose(2)
    drums = replace(score, parts=tuple(replace(part, instrument="percussion") for part in score.parts))
    with pytest.raises(ScoreAudioError, match="no pitched notes"):
        align(drums, mono(play(score)[0]))


@settings(max_examples=60)
@given(
    bars=st.integers(1, 4),
    seed=st.integers(0, 2),
    start=st.floats(0, 0.9),
    seconds=st.sampled_from([0.001, 0.03, 0.2, 0.5, 1, 3]),
    silence=st.sampled_from([0, 0.1, 4]),
    level=st.sampled_from([1e-5, 1, 3e4]),
)
def test_any_scrap_of_sound_gives_a_well_formed_alignment_or_a_message(bars, seed, start, seconds, silence, level):
    samples = play(compose(bars))[0]
    scrap = samples[int(start * len(samples)) :][: int(seconds * RATE)]
    audio = mono(level * np.pad(scrap, int(silence * RATE)))
    try:
        alignment = align(compose(bars, seed=seed, order=2 * list(range(bars))), audio)
    except ScoreAudioError:
        assert seed or np.count_nonzero(scrap) < RATE / 2  # half a second of the right piece is enough
    else:
        assert_well_formed(alignment, audio)


def test_progress_rises_to_one_and_audio_is_read_in_blocks():
    score, reads, told = compose(), [], []

    class Watched(ArrayAudio):
        def read(self, start, stop):
            reads.append(stop - start)
            return super().read(start, stop)

    align(score, Watched(play(score, lead=60)[0][None], RATE), progress=told.append)
    assert max(reads) < 25 * RATE
    assert told[-1] == pytest.approx(1)
    assert all(-1e-9 < b - a < 0.2 for a, b in pairwise([0, *told]))


@pytest.mark.parametrize(
    ("recording", "first", "last"),
    [("beethoven_sym5_1.mp3", 1, 105), ("beethoven_sym3_1.opus", 48, 72), ("bach_brandenburg3_3.mp3", 1, 12)],
)
def test_real_orchestras_are_found_in_their_whole_scores(real_data, recording, first, last):
    path = real_data / "recordings" / recording
    score = read_musicxml(path.with_suffix(".mxl"))
    samples, rate = soundfile.read(path, dtype="float32")
    alignment = align(score, ArrayAudio(samples.T, rate))
    numbers = [int(score.bars[bar].number) for bar in bars_of(alignment)]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert abs(numbers[0] - first) <= 1
    assert abs(numbers[-1] - last) <= 1
    if first == 1:  # the Fifth opens with a repeated note, of which none may be lost
        assert alignment.notes[0].note.quarter == min(part.notes[0].quarter for part in score.parts if part.notes)


def test_the_ring_of_an_excerpts_last_chord_is_not_taken_for_a_later_one():
    score = compose(4)
    written = Written.of(score)
    route = SimpleNamespace(legs=[SimpleNamespace(anchors=(), joined=False)], shortfall=np.zeros(1), stretch=1.0)
    starts = np.arange(0, 3, 0.5)  # four sure crotchets, one that takes no time, and one that seems heard
    onsets, offsets = np.array([[0, 0.5, 1, 1.5, 2, 2], [0.5, 1, 1.5, 2, 2, 2.4]])
    chords = Chords({}, starts, starts + 0.5, np.zeros(6, int), starts >= 2, starts)
    timing = Timing(onsets, offsets, offsets, np.ones(6), 0.6 * (offsets > onsets))
    assert [bar.bar for bar in unfold(written, route, chords, timing, force=False)[1]] == [0]
