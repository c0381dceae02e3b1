"""The aligner, on synthetic tones whose times and tunings are known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import oaconvolve

from score_audio.align.aligner import HarmonicAligner
from score_audio.audio.source import ArrayAudio
from score_audio.errors import ScoreAudioError
from score_audio.harmonic.nmf import hertz
from score_audio.score.model import Bar, Note, Part, Score
from score_audio.score.musicxml import read_musicxml

RATE = 16000
align = HarmonicAligner()


def compose(bars=8, *, seed=0, order=None, tempo=120.0):
    """Three parts that wander in crotchets and minims, never in unison."""
    rng, parts = np.random.default_rng(seed), []
    for name, lowest, length in (("high", 72, 1), ("middle", 60, 1), ("low", 43, 2)):
        pitches = lowest + np.cumsum(rng.integers(1, 11, 4 * bars // length)) % 11
        notes = [Note(i * length // 4, float(i * length), length, int(pitch)) for i, pitch in enumerate(pitches)]
        parts.append(Part(name, name, "violin", tuple(notes)))
    written = tuple(Bar(str(index + 1), 4.0 * index, 4.0, tempo=tempo) for index in range(bars))
    return Score("", tuple(parts), written, tuple(order or range(bars)))


def play(score, bars=None, *, beat=0.5, rate=RATE, lead=0.3, late=None, cents=None, pauses=None, held=1.0):
    """Samples, and each note's (part, quarter, onset, offset). `late` and `cents` go by part, `pauses` by bar."""
    truth, tones, clock = [], [], lead
    for bar in score.order if bars is None else bars:
        clock += (pauses or {}).get(bar, 0)
        for part in score.parts:
            for note in part.notes:
                if note.bar == bar and part.instrument != "percussion":
                    onset = clock + (note.quarter - 4 * bar) * beat + (late or {}).get(part.name, 0)
                    truth.append((part.name, note.quarter, onset, onset + held * note.length * beat))
                    tones.append(hertz(note.pitch + (cents or {}).get(part.name, 0) / 100))
        clock += 4 * beat
    samples = np.zeros(int((clock + 0.5) * rate), np.float32)
    for (_, _, onset, offset), frequency in zip(truth, tones, strict=True):
        time = np.arange(int((offset - onset) * rate)) / rate
        tone = sum(np.sin(2 * np.pi * k * frequency * time) / k for k in range(1, 7) if k * frequency < rate / 2)
        envelope = np.minimum(1, np.minimum(time, time[-1] - time) / 0.015)
        samples[int(onset * rate) :][: len(time)] += 0.1 * tone * envelope
    return samples, truth


def mono(samples, rate=RATE):
    return ArrayAudio(samples[None].astype(np.float32), rate)


def errors(alignment, truth, edge="onset"):
    """For each true note, how far off the nearest hearing of it is."""
    return np.array(
        [
            min(
                (
                    abs(getattr(heard, edge) - (onset if edge == "onset" else offset))
                    for heard in alignment.notes
                    if (heard.part, heard.note.quarter) == (part, quarter)
                ),
                default=np.inf,
            )
            for part, quarter, onset, offset in truth
        ]
    )


def bars_of(alignment):
    return [bar.bar for bar in alignment.bars]


def assert_well_formed(alignment, audio):
    duration = audio.frames / audio.rate
    assert all(a.onset <= b.onset for a, b in pairwise(alignment.notes))
    assert all(a.onset <= b.onset for a, b in pairwise(alignment.bars))
    assert all(0 <= bar.onset <= bar.offset <= duration for bar in alignment.bars)
    for note in alignment.notes:
        assert 0 <= note.onset < note.offset <= duration
        assert 0 <= note.confidence <= 1
        assert abs(note.cents) < 400


def test_a_player_who_is_late_gets_times_of_their_own():
    score = compose()
    samples, truth = play(score, late={"middle": 0.09})
    alignment = align(score, mono(samples))
    assert len(alignment.notes) == len(truth)
    assert np.mean(errors(alignment, truth) < 0.03) >= 0.95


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


def test_a_part_that_was_not_played_has_lower_confidence():
    score = compose()
    alignment = align(score, mono(play(replace(score, parts=score.parts[1:]))[0]))
    absent, present = (
        [note.confidence for note in alignment.notes if note.part == part] for part in ("high", "middle")
    )
    assert np.median(absent) < np.median(present) - 0.2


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
