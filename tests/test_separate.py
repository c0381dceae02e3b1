from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt
from tones import aligned, line, play, sdr

from score_audio import ArrayAudio
from score_audio.score.model import Ornament
from score_audio.separate import chunks, cutting
from score_audio.separate.casting import Casting
from score_audio.separate.cues import BANDS, listen
from score_audio.separate.harmonic import HarmonicSeparator
from score_audio.separate.inputs import Inputs
from score_audio.separate.masking import Masks
from score_audio.separate.network import Config, Scissor
from score_audio.separate.scene import FINE_BINS, Cast, Player, SceneNote, separation_grid
from score_audio.separate.scissor import ScissorSeparator
from score_audio.separate.sheet import lay_out
from score_audio.separate.stand_ins import with_stand_ins
from score_audio.weights import devices, networks

SCISSOR = ScissorSeparator()
BOTH = pytest.mark.parametrize("separator", [SCISSOR, HarmonicSeparator()], ids=["scissor", "harmonic"])
VIOLINS = {"first": "violin", "second": "violin"}
DUET = {"first": line("first", [76, 74, 72, 71]), "second": line("second", [61, 65, 66, 68])}


def separate(separator, alignment, samples, rate, **options):
    blocks = list(separator(alignment, ArrayAudio(np.atleast_2d(samples), rate), **options))
    return {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}


def duet(rate):
    stems = {name: play(notes, rate, 3.2) for name, notes in DUET.items()}
    return aligned(VIOLINS, DUET["first"] + DUET["second"]), stems, sum(stems.values())


@BOTH
@pytest.mark.parametrize("rate", [8000, 44100, 48000, 96000])
def test_two_parts_of_one_instrument_are_told_apart_at_any_rate(separator, rate):
    alignment, stems, mixture = duet(rate)
    found = separate(separator, alignment, mixture, rate)
    assert all(sdr(stems[name], found[name][0]) > 12 for name in stems)


@BOTH
@pytest.mark.parametrize("gains", [(1, 0.3), (1, -1), (1, 1, 0.5, 0, 0.2, 0.2)])
def test_each_channel_keeps_its_own_sound(separator, gains):
    alignment, stems, mixture = duet(16000)
    gains = np.array(gains, np.float32)[:, None]
    assert sdr(gains * stems["first"], separate(separator, alignment, gains * mixture, 16000)["first"]) > 12


@BOTH
def test_the_recordings_level_does_not_matter(separator):
    alignment, _, mixture = duet(16000)
    loud, quiet = (separate(separator, alignment, mixture * gain, 16000)["first"] / gain for gain in (1, 1e-4))
    assert sdr(loud, quiet) > 35


@BOTH
def test_an_offset_stays_out_of_the_stems(separator):
    alignment, stems, mixture = duet(16000)
    assert sdr(stems["first"], separate(separator, alignment, mixture + 0.3, 16000)["first"][0]) > 12


def test_a_slight_offset_is_shared_evenly_by_those_who_play():
    alignment, _, mixture = duet(16000)
    found = separate(SCISSOR, alignment, mixture + 0.01 * mixture.std(), 16000)
    for stem in found.values():
        assert np.average(stem[0, 16000:32000], weights=np.hanning(16000)) == pytest.approx(0.005 * mixture.std(), 0.05)


@BOTH
def test_a_part_alone_keeps_its_top_octave(separator):
    notes = line("first", [88, 86, 91])
    solo = play(notes, 44100, 2.5, partials=14)
    found = separate(separator, aligned({"first": "violin"}, notes), solo, 44100)["first"][0]
    top = slice(len(solo) // 4, None)
    assert sdr(np.abs(np.fft.rfft(solo))[top], np.abs(np.fft.rfft(found))[top]) > 6


@BOTH
def test_a_part_with_no_notes_is_silent_and_silence_gives_silence(separator):
    alignment = aligned(VIOLINS | {"drum": "percussion"}, DUET["first"] + line("drum", [0]))
    assert not separate(separator, alignment, play(DUET["first"], 8000, 3), 8000)["second"].any()
    assert not separate(separator, alignment, np.zeros(24000, np.float32), 8000)["first"].any()


def test_a_rest_is_silent_while_another_part_plays_over_hiss():
    notes = line("first", [76], start=0.2, seconds=0.6) + line("first", [74], start=4, seconds=0.6)
    held = line("second", [61, 65, 66, 68], start=0.2, seconds=1.1)
    music = play(notes + held, 16000, 5)
    hiss = np.random.default_rng(0).normal(0, 0.03 * music.std(), len(music)).astype(np.float32)
    found = separate(SCISSOR, aligned(VIOLINS, notes + held), music + hiss, 16000)
    assert found["first"][0, 32000:56000].std() < 0.01 * music.std()


def test_forty_parts_are_separated():
    parts = {f"part-{index}": line(f"part-{index}", [40 + index], start=0.1 * index) for index in range(40)}
    notes = [note for own in parts.values() for note in own]
    found = separate(SCISSOR, aligned(dict.fromkeys(parts, "organ"), notes), play(notes, 8000, 5), 8000)
    assert np.mean([sdr(play(own, 8000, 5), found[name][0]) for name, own in parts.items()]) > 2


def test_a_group_is_the_sum_of_its_parts():
    alignment, _, mixture = duet(8000)
    parts = separate(SCISSOR, alignment, mixture, 8000)
    grouped = separate(SCISSOR, alignment, mixture, 8000, groups={"violins": list(VIOLINS)})
    np.testing.assert_allclose(grouped["violins"], sum(parts.values()), atol=1e-5)


def test_joins_between_chunks_are_seamless(monkeypatch):
    alignment, _, mixture = duet(16000)
    whole = separate(SCISSOR, alignment, mixture, 16000)["first"]
    monkeypatch.setattr(cutting, "LENGTHS", (40,))
    assert sdr(whole, separate(SCISSOR, alignment, mixture, 16000)["first"]) > 20


class Everything(chunks.ChunkedSeparator):
    def masks(self, grid, spectra, casts):
        planes = torch.ones(len(casts[0].players), len(casts) * spectra.shape[2], FINE_BINS)
        return Masks(torch.stack([planes, 0 * planes])[:, :, None], planes[..., :BANDS])


@settings(max_examples=25)
@given(st.integers(0, 90_000), st.integers(1, 90_000))
def test_any_span_comes_back_sample_exact(start, length):
    samples = play(line("first", [60], start=0, seconds=22.5), 8000, 22.5)[None]
    alignment = aligned({"first": "violin"}, line("first", [60], start=0, seconds=30))
    found = separate(Everything(), alignment, samples, 8000, span=(start, start + length))["first"]
    np.testing.assert_allclose(found, samples[:, start : start + length], atol=2e-3)


def scene_inputs(key):
    grid = separation_grid(8000)
    spectra = grid.spectra(ArrayAudio(duet(8000)[2][None], 8000), 0, 41)
    notes = [SceneNote(0, key, key, 0.3, 0.9, "sustain", None), SceneNote(1, 61, 61, 0.3, 0.9, "sustain", None)]
    return Inputs.of(grid, torch.from_numpy(spectra)[None], [Cast([Player("violin", False)] * 2, notes)])


def test_players_and_background_share_out_every_bin():
    estimate = SCISSOR.network(scene_inputs(76))
    torch.testing.assert_close(estimate.allocation.sum(0), torch.ones_like(estimate.allocation[0]))
    torch.testing.assert_close(estimate.band_allocation.sum(0), torch.ones(41, 96), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("config", "hears_score"), [(Config(tokens=False), True), (Config(score=False), False)])
def test_the_papers_model_reads_the_score_and_its_control_does_not(config, hears_score):
    network = Scissor(config)
    assert network.tokens is None
    assert torch.equal(network(scene_inputs(76)).mask, network(scene_inputs(70)).mask) != hears_score


def test_a_scene_in_a_batch_is_separated_as_it_is_alone():
    grid = separation_grid(44100)
    spectra = torch.from_numpy(grid.spectra(ArrayAudio(np.outer([1, 0.5], duet(44100)[2]).astype("f4"), 44100), 0, 80))
    spectra = spectra[..., :2048].unflatten(1, (2, 40))
    casts = [
        Cast([Player(name, False)] * 2, [SceneNote(p, k, k, 0.1, 0.7, "sustain", None) for p, k in enumerate(keys)])
        for name, keys in (("violin", (76, 61)), ("horn", (74, 65)))
    ]
    together = SCISSOR.network(Inputs(grid, listen(spectra), lay_out(grid, 40, casts))).mask
    for index, cast in enumerate(casts):
        alone = SCISSOR.network(Inputs(grid, listen(spectra[:, [index]]), lay_out(grid, 40, [cast]))).mask
        assert sdr(alone.numpy(), together[..., 40 * index : 40 * index + 40, :].numpy()) > 40


def test_scenes_in_which_the_wanted_part_rests_are_not_worked_on(monkeypatch):
    notes = line("first", [60], start=0, seconds=1) + line("second", [64], start=0, seconds=40)
    scenes, masks = [], Everything.masks
    monkeypatch.setattr(Everything, "masks", lambda self, *given: scenes.append(given) or masks(self, *given))
    found = separate(Everything(), aligned(VIOLINS, notes), play(notes, 8000, 40), 8000, groups={"a": ["first"]})
    assert len(scenes) == 1
    assert found["a"].shape == (1, 320000)


@BOTH
def test_the_upper_note_of_a_trill_goes_to_its_part(separator):
    heard = [played for turn in range(12) for played in line("first", [76, 78], start=0.2 * turn, seconds=0.1)]
    (written,), held = line("first", [76], start=0, seconds=2.4), line("second", [57], start=0, seconds=2.4)
    trill = replace(written, note=replace(written.note, ornament=Ornament((0, 2), repeats=True)))
    found = separate(separator, aligned(VIOLINS, [trill, *held]), play(heard + held, 16000, 2.6), 16000)
    assert sdr(play(heard, 16000, 2.6), found["first"][0]) > 9


def test_parts_still_get_their_sound_where_most_of_the_notes_are_missing():
    low, high = line("cello", [43, 45, 47, 48, 50, 43]), line("flute", [81, 83, 85, 86, 88, 90])
    sparse = aligned({"cello": "cello", "flute": "flute"}, [low[0], low[5], high[2]])
    found = separate(SCISSOR, sparse, play(low + high, 16000, 4.2, partials=5), 16000)["cello"][0]
    unwritten = slice(16000, 50000)
    assert sdr(play(low, 16000, 4.2, partials=5)[unwritten], found[unwritten]) > 3


def test_an_instrument_that_the_score_lacks_goes_to_the_residual_and_not_to_a_resting_part():
    scored = line("first", [76, None, None, None, None, 74]) + line("second", [61, 65, 66, 68, 65, 61])
    scored += line("cello", [49, 46, 42, 44, 46, 49])
    stray = play(line("", [71, 69, 74, 71], start=0.9), 16000, 4.2, partials=5)
    mixture = play(scored, 16000, 4.2, partials=5) + stray
    found = separate(SCISSOR, aligned(VIOLINS | {"cello": "cello"}, scored), mixture, 16000)
    assert sdr(stray, mixture - sum(found.values())[0]) > 8
    assert found["first"][0, 20000:48000].std() < 0.1 * stray.std()


def test_loud_hiss_under_the_music_goes_mostly_to_the_residual():
    alignment, _, music = duet(44100)
    hiss = np.random.default_rng(0).normal(0, 0.3 * music.std(), len(music)).astype(np.float32)
    residual = music + hiss - sum(separate(SCISSOR, alignment, music + hiss, 44100).values())[0]
    assert residual @ hiss > 0.6 * (hiss @ hiss)


def test_rumble_under_the_music_goes_to_the_residual():
    alignment, _, music = duet(16000)
    rumble = sosfilt(
        butter(4, (20, 50), "bandpass", fs=16000, output="sos"), np.random.default_rng(0).normal(size=51200)
    )
    rumble = (rumble * (0.1 * music.std() / rumble.std())).astype(np.float32)
    residual = music + rumble - sum(separate(SCISSOR, alignment, music + rumble, 16000).values())[0]
    assert residual @ rumble > 0.9 * (rumble @ rumble)


def test_a_double_bass_keeps_its_lowest_fundamental():
    notes = line("bass", [28, 31, 28, 33]) + line("first", [76, 74, 72, 71])
    bass = play(notes[:4], 8000, 3.2)
    found = separate(SCISSOR, aligned({"bass": "double-bass", "first": "violin"}, notes), play(notes, 8000, 3.2), 8000)
    assert sdr(bass, found["bass"][0]) > 15


def test_bfloat16_gives_the_stems_that_float32_does(monkeypatch):
    alignment, _, music = duet(8000)
    found = []
    for low in (False, True):
        monkeypatch.setattr(networks, "mixed_precision", lambda _, low=low: torch.autocast("cpu", enabled=low))
        found.append(separate(SCISSOR, alignment, music, 8000)["first"])
    assert 30 < sdr(*found) < 100


@BOTH
def test_applause_before_between_and_after_the_music_stays_out_of_the_stems(separator):
    notes = line("first", [72, 74], start=2) + line("first", [76, 77], start=8)
    music, time = play(notes, 8000, 13), np.arange(13 * 8000) / 8000
    clapping = (time < 1.5) | ((time > 4.5) & (time < 7.5)) | (time > 10.5)
    applause = (np.random.default_rng(0).normal(0, 0.1, len(time)) * clapping).astype(np.float32)
    assert sdr(music, separate(separator, aligned({"first": "violin"}, notes), music + applause, 8000)["first"][0]) > 20


def test_the_result_is_the_same_on_any_number_of_cores(monkeypatch):
    alignment, _, mixture = duet(8000)
    monkeypatch.setattr(cutting, "LENGTHS", (30,))
    before, found = torch.get_num_threads(), []
    for cores in (3, 1, before):
        torch.set_num_threads(cores)
        found.append(separate(SCISSOR, alignment, mixture, 8000)["first"])
        assert torch.get_num_threads() == cores
    np.testing.assert_array_equal(found[0], found[1])


def test_a_very_long_score_is_separated_a_scene_at_a_time(monkeypatch):
    alignment, _, mixture = duet(8000)
    asked, in_threads = [], devices.in_threads
    monkeypatch.setattr(devices, "in_threads", lambda *given: asked.append(given[-1]) or in_threads(*given))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    for many in (len(alignment.notes), len(alignment.notes) - 1):
        monkeypatch.setattr(chunks, "MANY_NOTES", many)
        separate(SCISSOR, alignment, mixture, 8000)
    assert asked == [2, 1]


def crowd(parts, seconds=2):
    notes = {f"part-{n}": line(f"part-{n}", [45 + n // 2 * 5], start=0.1, seconds=seconds) for n in range(parts)}
    instruments = {name: ("cello", "horn")[n // 4 % 2] for n, name in enumerate(notes)}
    return aligned(instruments, [note for own in notes.values() for note in own]), notes


def test_unwanted_parts_fold_into_one_player_an_instrument_who_plays_a_doubled_note_once():
    alignment, _ = crowd(8)
    folded = with_stand_ins(alignment, {"part-0"})
    assert [(played.part, played.note.pitch) for played in folded.notes] == [
        *(("part-0", 45), ("part-1", 45), ("part-1", 50), ("part-4", 55), ("part-4", 60))
    ]
    assert with_stand_ins(alignment, {"part-0", "part-1", "part-2"}) is alignment


def test_a_part_in_unison_takes_the_same_share_alone_as_among_all():
    instruments = {"viola": "viola"} | {f"horn-{index}": "horn" for index in range(6)}
    alignment = aligned(instruments, [played for part in instruments for played in line(part, [60, 62])])
    mixture = play(line("viola", [60, 62]), 8000, 2)
    among, alone = (
        separate(SCISSOR, alignment, mixture, 8000, groups=g)["viola"] for g in (None, {"viola": ["viola"]})
    )
    assert sdr(among, alone) > 40


def test_one_part_of_many_is_separated_as_well_alone():
    alignment, notes = crowd(9)
    mixture, true = play(alignment.notes, 8000, 2.5), play(notes["part-8"], 8000, 2.5)
    among, alone = (
        sdr(true, separate(SCISSOR, alignment, mixture, 8000, groups=groups)["part-8"][0])
        for groups in (None, {"part-8": ["part-8"]})
    )
    assert alone > min(among - 1, 12)


def test_scenes_are_short_only_where_many_notes_sound():
    alignment, _ = crowd(40, seconds=10)
    scenes = list(cutting.cut(Casting(alignment), separation_grid(8000), range(-1, 1500), everyone=False))
    assert [frame for scene in scenes for frame in scene] == list(range(-1, 1500))
    assert (len(scenes[0]), len(scenes[-2])) == (min(cutting.LENGTHS), max(cutting.LENGTHS))
