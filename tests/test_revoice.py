from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from tones import line, play

from score_audio import INSTRUMENTS, ArrayAudio, Note, PlayedNote
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice import lines
from score_audio.revoice.compact import CompactRevoicer
from score_audio.revoice.latent import NOISE_BANDS, PARTIALS, Controls
from score_audio.revoice.solo import perform
from score_audio.revoice.synthesiser import synthesise

RATE = 22050
REVOICER = CompactRevoicer()
TUNE = line("viola", [60, 62, None, None, 64, 67])
PLAYABLE = [instrument for instrument in INSTRUMENTS.values() if instrument.playable]


def revoice(notes, stem, target="horn", rate=RATE, **options):
    return np.concatenate(list(REVOICER(notes, ArrayAudio(np.atleast_2d(stem), rate), target, **options)), axis=1)


def middle(signal, played, rate=RATE):
    return signal[..., int((played.onset + 0.2) * rate) : int((played.offset - 0.15) * rate)]


def pitch_of(signal, near):
    return np.median(track_pitch(signal, RATE, 256, low=near - 2, high=near + 2)[0])


def decibels(signal):
    return 20 * np.log10(signal.std() + 1e-12)


@pytest.mark.parametrize("instrument", PLAYABLE, ids=lambda instrument: instrument.name)
def test_every_instrument_plays_the_notes_at_the_players_tuning_and_level(instrument):
    notes = line("viola", [instrument.lowest + step for step in (14, 16, 21)], cents=-40)
    stem = play(notes, RATE, 2.6)
    sound = revoice(notes, stem, instrument.name)[0]
    for played in notes:
        assert pitch_of(middle(sound, played), played.note.pitch) == pytest.approx(played.note.pitch - 0.4, abs=0.12)
    assert decibels(sound) == pytest.approx(decibels(stem), abs=1.5)


def test_instruments_sound_different():
    def brightness(target):
        power = np.abs(np.fft.rfft(revoice(TUNE, play(TUNE, RATE, 4.5), target)[0])) ** 2
        return np.average(np.linspace(0, RATE / 2, len(power)), weights=power)

    assert brightness("trumpet") > 1.4 * brightness("horn")


def test_the_players_crescendo_and_rests_come_through():
    stem = play(TUNE, RATE, 4.5) * np.geomspace(0.1, 1, int(4.5 * RATE), dtype=np.float32)
    stem += play(line("bleed", [None, None, 55, 55]), RATE, 4.5) * 0.01
    sound = revoice(TUNE, stem)[0]
    for played in TUNE:
        assert decibels(middle(sound, played)) == pytest.approx(decibels(middle(stem, played)), abs=2)
    assert decibels(sound[int(2.1 * RATE) : int(2.65 * RATE)]) < decibels(middle(sound, TUNE[1])) - 45
    assert decibels(sound[int(2.76 * RATE) : int(2.8 * RATE)]) > decibels(middle(sound, TUNE[2])) - 15


def test_a_moved_note_sounds_in_its_new_octave():
    notes = [replace(played, note=replace(played.note, shift=-12)) for played in TUNE]
    spectrum = np.abs(np.fft.rfft(middle(revoice(notes, play(notes, RATE, 4.5))[0], notes[0]), RATE))
    assert spectrum[255:268].max() > 0.2 * spectrum.max()


def test_every_note_of_a_chord_sounds():
    notes = line("piano", [55], seconds=1.5) + line("piano", [61], seconds=1.5)
    stem = play(notes, RATE, 2.2)
    sound = revoice(notes, stem)[0]
    spectrum = np.abs(np.fft.rfft(middle(sound, notes[0]), RATE))
    assert min(spectrum[190:202].max(), spectrum[271:283].max()) > 0.15 * spectrum.max()
    assert decibels(sound) == pytest.approx(decibels(stem), abs=1.5)


@pytest.mark.parametrize(("rate", "gains"), [(8000, [1]), (48000, [1, 0.25]), (96000, [0, 1]), (44100, [1, 1, 0.5])])
def test_the_new_instrument_has_the_old_ones_format_and_place(rate, gains):
    stem = np.array(gains, np.float32)[:, None] * play(TUNE, rate, 4.0001)
    sound = revoice(TUNE, stem, rate=rate)
    assert (sound.shape, sound.dtype) == (stem.shape, np.float32)
    np.testing.assert_allclose(sound.std(axis=1), stem.std(axis=1), rtol=0.2, atol=1e-6)


def test_a_long_line_has_no_gap_where_it_is_cut_into_stretches():
    notes = line("viola", [60, 62] * 25)
    sound = revoice(notes, play(notes, 8000, 31), rate=8000)[0]
    levels = sound[4000:240000].reshape(-1, 800).std(axis=1)
    assert levels.min() > 0.25 * np.median(levels)


def test_a_seed_gives_one_take():
    first, again, other = (revoice(TUNE, play(TUNE, RATE, 4.5), seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=1e-3)


def test_a_silent_stem_or_no_notes_give_silence():
    assert np.abs(revoice(TUNE, np.zeros((2, RATE), np.float32))).max() < 1e-6
    assert not revoice([], play(TUNE, RATE, 1)).any()


def test_notes_are_played_with_no_stem_to_follow():
    sound = perform(TUNE, "cello", rate=RATE, frames=100_000)
    assert sound.shape == (1, 100_000)
    assert pitch_of(middle(sound[0], TUNE[1]), 62) == pytest.approx(62, abs=0.2)


def test_the_scale_predictors_are_at_their_initial_values():
    adatt = REVOICER.network.adatt
    for predictor in adatt.scale_predictors():
        expected = 0.5 if predictor in (adatt.f0.predictor, adatt.rms.predictor) else torch.tensor(3.0).sigmoid().item()
        scales = predictor(torch.randn(1, 9, predictor[0].in_features // 3))
        torch.testing.assert_close(scales, torch.full_like(scales, expected))


@pytest.mark.parametrize("column", [2, PARTIALS + 10])
def test_the_synthesiser_gives_a_partial_or_a_noise_band_its_stated_power(column):
    power = np.zeros((300, PARTIALS + NOISE_BANDS), np.float32)
    power[:, column] = 0.01
    sound = synthesise(Controls(np.zeros(300, np.float32), power), 57, 44100, torch.Generator().manual_seed(0))
    assert np.mean(sound**2) == pytest.approx(0.01, rel=0.1)


@example([(index / 30, 1 / 30, 60 + index % 2) for index in range(90)])
@given(st.lists(st.tuples(st.floats(0, 40), st.floats(0, 5), st.integers(40, 80)), max_size=25))
def test_every_note_is_played_once_on_time_in_a_line_without_overlaps(spans):
    notes = [PlayedNote("p", Note(0, at, length, key), 1, at, at + length, 0, 1) for at, length, key in spans]
    found = [stretch for own in lines.split_into_lines(notes, 0.0116) for stretch in lines.stretches(own, 0.0116)]
    assert sorted(id(stretch.played[i]) for stretch in found for i in stretch.own) == sorted(map(id, notes))
    assert all(a.onset < a.offset <= b.onset for stretch in found for a, b in pairwise(stretch.notes))
    assert all(abs(s.notes[i].onset * 0.0116 - s.played[i].onset) < 0.006 for s in found for i in s.own)
