import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tones import line, play

from score_audio import ArrayAudio, ScoreAudioError
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice.compact import CompactRevoicer
from score_audio.revoice.notes_by_ear import find_notes
from score_audio.revoice.transfer import transfer
from score_audio.score.target import Target

RATE = 22050
TUNE = line("solo", [60, 64, 64, None, None, 81, 79], seconds=0.35, cents=-30)
SOLO = play(TUNE, RATE, 3)


def test_a_solo_is_replayed_in_tune_in_place_and_within_range():
    stereo = np.stack([SOLO, -0.5 * SOLO])  # a mono downmix would lose most of it
    done = transfer(ArrayAudio(stereo, RATE), Target("horn"), CompactRevoicer(), gain=-6)
    sound = np.concatenate(list(done.blocks), axis=1)
    assert [played.note.pitch for played in done.notes] == [60, 64, 64, 69, 67]
    assert [played.onset for played in done.notes] == pytest.approx([played.onset for played in TUNE], abs=0.04)
    assert "2.0–2.8 s an octave lower" in done.remarks[1]
    assert sound.shape == stereo.shape
    np.testing.assert_allclose(sound.std(axis=1), stereo.std(axis=1) / 2, rtol=0.1)
    heard, _ = track_pitch(sound[0, int(2.15 * RATE) : int(2.35 * RATE)], RATE, 256, low=66, high=72)
    assert np.median(heard) == pytest.approx(68.7, abs=0.15)


def test_an_octave_overrides_the_range():
    done = transfer(ArrayAudio(SOLO[None, 2 * RATE :], RATE), Target("horn"), CompactRevoicer(), octave=0)
    assert [played.note.pitch for played in done.notes] == [81, 79]
    assert "professional's range" in done.remarks[1]


@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_noise_are_refused(level):
    noise = level * np.random.default_rng(0).standard_normal((1, RATE), np.float32)
    with pytest.raises(ScoreAudioError, match="no tune"):
        transfer(ArrayAudio(noise, RATE), Target("horn"), CompactRevoicer())


def keys_found(pitch, confidence=0.9):
    return [played.note.pitch for played in find_notes(pitch, confidence + 0 * pitch, 0 * pitch, 0.0116)]


@given(st.lists(st.integers(30, 90), min_size=1, max_size=8, unique=True), st.floats(-0.35, 0.35), st.floats(0, 0.3))
def test_vibrato_and_another_tuning_start_no_note(keys, tuning, depth):
    pitch = np.repeat(keys, 30) + tuning + depth * np.sin(np.arange(30 * len(keys)) * 2 * np.pi / 15)
    assert keys_found(pitch) == keys


def test_a_doubtful_leap_between_two_notes_is_no_note_but_a_clear_one_is():
    pitch = np.repeat([67.0, 43.0, 69.0], [40, 12, 40])
    assert keys_found(pitch, np.repeat([0.9, 0.6, 0.9], [40, 12, 40])) == [67, 69]
    assert keys_found(pitch) == [67, 43, 69]
