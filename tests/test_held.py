"""A note that is held across the edge of a passage stays with the player who has it in the score."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from fakes import NEW_LEVEL, Job, read
from score_files import write_held_notes
from tones import aligned, line, play, sdr

from score_audio import ArrayAudio, Bar, Note, Ornament, PlayedNote, api, blocks, handovers, parse_assignments, reassign
from score_audio.audio.combining import Gated, Mixed
from score_audio.harmonic.nmf import hertz
from score_audio.revoice.compact import CompactRevoicer
from score_audio.stages import no_progress

RATE, SECONDS, BEAT = 16000, 14, 0.5


def played(quarter, length, pitch, **more):
    note = Note(int(quarter // 4), quarter, length, pitch, **more)
    return PlayedNote("piano", note, 1, 0.3 + quarter * BEAT, 0.3 + (quarter + length) * BEAT, 0, 1)


TUNE = [played(quarter, 1, pitch) for quarter, pitch in enumerate([65, 69, 62, 68] * 6)]
INTO, OUT = played(6, 5, 54), played(14, 5, 51)  # of bars 3-4
FIRST, LAST = TUNE[8].onset, TUNE[16].onset


def handed_over(notes, *texts):
    alignment = aligned({"piano": "piano"}, sorted(notes, key=lambda one: (one.note.quarter, one.note.pitch)))
    score = replace(alignment.score, bars=tuple(Bar(str(n + 1), 4 * n, 4) for n in range(6)), order=tuple(range(6)))
    return handovers(reassign(score, parse_assignments(score, texts))), replace(alignment, score=score)


def sound(notes):
    return ArrayAudio(play(notes, RATE, SECONDS) * np.array([[0.8], [0.5]], np.float32), RATE)


def between(audio, start, stop):
    return audio.read(round(start * RATE), round(stop * RATE))


def in_bars(notes, *numbers):
    return [one for one in notes if one.note.bar + 1 in numbers]


def fundamental(audio, note, start):
    """In dB, from `start` to the note's end."""
    samples = between(audio, start, note.offset)[0]
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    near = np.abs(np.fft.rfftfreq(len(samples), 1 / RATE) / hertz(note.note.pitch) - 1) < 0.03
    return 10 * np.log10(spectrum[near].sum() + 1e-20)


@pytest.mark.parametrize("held", [[INTO, OUT], [played(6, 13, 54)]], ids=["in and out", "throughout"])
def test_each_player_has_their_own_notes_in_full(held):
    notes = TUNE + held
    (handover,), alignment = handed_over(notes, "piano=horn:3-4")
    taken = handover.taken_from(sound(notes), alignment)
    wrong = Mixed(taken, minus=[sound(in_bars(notes, 3, 4))], plus=[])
    for join in (FIRST, LAST):
        assert between(wrong, join, join + 1.4).std() < 0.2 * between(sound(held), join, join + 1.4).std()
    assert not between(taken, 0, FIRST - 0.1).any() and not between(taken, OUT.offset + 0.6, SECONDS).any()


def test_both_held_notes_are_heard_to_their_ends_on_the_right_instrument_with_no_click():
    notes = [*TUNE, INTO, OUT]
    (handover,), alignment = handed_over(notes, "piano=horn:3-4:dry")
    stem = sound(notes)
    new = handover.played(CompactRevoicer(), stem, stem, alignment, seed=0, progress=no_progress)
    horn = ArrayAudio(np.hstack(list(new)), RATE)
    left = Mixed(stem, minus=[handover.taken_from(stem, alignment)], plus=[])
    assert fundamental(left, INTO, FIRST) == pytest.approx(fundamental(stem, INTO, FIRST), abs=0.5)
    assert fundamental(left, OUT, LAST) < fundamental(stem, OUT, LAST) - 30
    level = between(horn, LAST + 0.2, OUT.offset).std() / between(sound([OUT]), LAST + 0.2, OUT.offset).std()
    assert 20 * np.log10(level) == pytest.approx(0, abs=1.5)
    for join in (FIRST, LAST):
        new, old = (np.abs(np.diff(between(audio, join - 0.1, join + 0.1), 4)).max() for audio in (left, stem))
        assert new < 1.5 * old


def test_a_doubling_follows_its_own_notes_and_takes_none():
    notes = [*TUNE, INTO, OUT]
    (handover,), alignment = handed_over(notes, "piano+=horn:3-4")
    followed = handover.followed(sound(notes), alignment)
    assert sdr(between(sound([OUT]), LAST, OUT.offset), between(followed, LAST, OUT.offset)) > 14
    assert handover.held(sound(notes), alignment) is None


def test_a_note_held_from_one_new_instrument_to_the_next_leaves_nothing_of_the_old_one():
    notes = [*TUNE, INTO, OUT]
    both, alignment = handed_over(notes, "piano=oboe:1-2", "piano=horn:3-6")
    left = Mixed(sound(notes), minus=[one.taken_from(sound(notes), alignment) for one in both], plus=[])
    assert np.abs(between(left, 0, SECONDS)).max() < 1e-6


def test_a_held_trill_keeps_its_other_pitch():
    trill = played(6, 5, 54, ornament=Ornament((0, 2), repeats=True))
    (handover,), alignment = handed_over([*TUNE, trill], "piano=horn:3-4")
    tones = line("piano", [54, 56] * 10, start=trill.onset, seconds=0.125)
    held = handover.held(sound(TUNE + tones), alignment)
    assert sdr(between(sound(tones), FIRST, trill.offset), between(held, FIRST, trill.offset)) > 10


@pytest.mark.parametrize(
    "notes",
    [
        [replace(one, offset=one.offset + 0.2) for one in TUNE],
        [replace(one, note=replace(one.note, length=1.1), offset=one.offset + 0.05) for one in TUNE],
        [*TUNE, played(4, 4, 54), played(8, 8, 51)],
        [*TUNE, replace(INTO, offset=FIRST)],
    ],
    ids=["played legato", "written legato", "held within the passage", "let go early"],
)
def test_with_no_note_held_over_the_stem_is_cut_by_time_alone(notes):
    (handover,), alignment = handed_over(notes, "piano=horn:3-4")
    stem = sound(notes)
    assert handover.held(stem, alignment) is None
    wanted = Gated(stem, handover.taken_spans(alignment))
    np.testing.assert_array_equal(between(handover.taken_from(stem, alignment), 0, 12), between(wanted, 0, 12))


def test_held_notes_are_the_same_however_they_are_read_and_silence_stays_silent():
    notes = [*TUNE, INTO, OUT]
    (handover,), alignment = handed_over(notes, "piano=horn:3-4")
    held = handover.held(sound(notes), alignment)
    pieces = [held.read(start, start + 7001) for start in range(-7001, held.frames, 7001)]
    np.testing.assert_array_equal(np.hstack(pieces), held.read(-7001, 7001 * (len(pieces) - 1)))
    assert not between(handover.held(sound([]), alignment), 0, SECONDS).any()


def test_memory_does_not_grow_with_the_length_of_a_held_note():
    def peak(times):
        notes = [replace(one, onset=one.onset * times, offset=one.offset * times) for one in [*TUNE, INTO]]
        (handover,), alignment = handed_over(notes, "piano=horn:3-4")
        held = handover.held(ArrayAudio(play(notes, RATE, SECONDS * times, partials=1)[None], RATE), alignment)
        tracemalloc.start()
        try:
            assert sum(block.any() for block in blocks(held))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40) < 1.3 * peak(8)


@pytest.mark.usefixtures("no_slow_exporters")
def test_a_run_writes_held_notes_only_where_there_are_any_and_remakes_them_when_the_method_changes(
    tmp_path, monkeypatch
):
    job = Job.inside(tmp_path)
    write_held_notes(job.score)
    result = job.run("piano=horn:2-3", "piano=oboe:6")
    assert result.project.held == {("piano", "horn"): job.out / "held/piano.horn.wav"}
    assert not any("edge" in remark for remark in result.remarks)
    # The fake re-voicer scales what it follows, so this holds only if it follows just what leaves the mix.
    new = sum(map(read, result.project.revoiced.values()))
    np.testing.assert_allclose(read(result.project.mix), read(job.recording) + new - new / NEW_LEVEL, atol=1e-6)

    monkeypatch.setattr("score_audio.handover.VERSION", "another")
    reused = job.run("piano=horn:2-3", "piano=oboe:6").reused
    assert "re-voice piano=oboe" in reused and not {"re-voice piano=horn", "mix"} & set(reused)
    assert not job.run("piano=horn").project.held and not (job.out / "held").exists()


@pytest.mark.usefixtures("no_slow_exporters")
def test_a_real_pianos_bass_note_rings_on_into_a_passage(real_data, tmp_path):
    case = real_data / "cases/trios-mozart"
    tracks = {path.stem: soundfile.read(path) for path in (case / "stems").iterdir()}
    piano, rate = tracks["piano"]
    soundfile.write(tmp_path / "trio.wav", sum(samples for samples, _ in tracks.values()), rate, "FLOAT")
    project = api.run(case / "score.mid", tmp_path / "trio.wav", tmp_path / "out", assign=["piano=horn:13"]).project
    own = [one for one in project.alignment.notes if one.part == "piano"]
    bass, join = max(in_bars(own, 12), key=lambda one: one.note.length), in_bars(own, 13)[0].onset
    without_horn = (read(project.mix) - read(project.revoiced["piano", "horn"]))[:, 0]
    left = without_horn - tracks["viola"][0] - tracks["clarinet"][0]
    new, old = (
        fundamental(ArrayAudio(soxr.resample(samples, rate, RATE)[None].astype(np.float32), RATE), bass, join)
        for samples in (left, piano)
    )
    assert new == pytest.approx(old, abs=1)
