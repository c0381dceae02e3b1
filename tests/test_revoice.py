import sys
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from players import held
from scipy.ndimage import uniform_filter1d
from tones import line, play

from score_audio import INSTRUMENTS, ArrayAudio, Note, PlayedNote, ScoreAudioError
from score_audio.harmonic.nmf import hertz
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice import lines, prompts
from score_audio.revoice.compact import CompactRevoicer
from score_audio.revoice.compact_player import CompactPlayer
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import NOISE_BANDS, PARTIALS, Controls
from score_audio.revoice.solo import perform
from score_audio.revoice.synthesiser import Voice, synthesise
from score_audio.revoice.vibrato import vibrato_depth
from score_audio.score.target import Target
from score_audio.train.analysis import analyse_line
from score_audio.train.prompts import NAMES
from score_audio.weights.devices import Batcher, using_device

RATE = 22050
REVOICER = CompactRevoicer()
TUNE = line("viola", [60, 62, None, None, 64, 67])
PLAYABLE = [instrument for instrument in INSTRUMENTS.values() if instrument.playable]


def revoice(notes, stem, target="horn", rate=RATE, **options):
    target = Target(target) if isinstance(target, str) else target
    return np.concatenate(list(REVOICER(notes, ArrayAudio(np.atleast_2d(stem), rate), target, **options)), axis=1)


def marked(notes, **marks):
    return [replace(played, note=replace(played.note, **marks)) for played in notes]


def brightness(sound):
    power = np.abs(np.fft.rfft(sound)) ** 2
    return np.average(np.linspace(0, RATE / 2, len(power)), weights=power)


def around(sound, seconds, start, stop):
    """The mean level from `start` to `stop` seconds after each of the times."""
    return np.mean([decibels(sound[int((time + start) * RATE) : int((time + stop) * RATE)]) for time in seconds])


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
    trumpet, horn = (revoice(TUNE, play(TUNE, RATE, 4.5), target)[0] for target in ("trumpet", "horn"))
    assert brightness(trumpet) > 1.4 * brightness(horn)


@pytest.mark.parametrize("target", NAMES, ids=str)
def test_no_instrument_clicks_hisses_or_rumbles(target):
    notes = line("viola", [INSTRUMENTS[target.instrument].lowest + step for step in (19, 21, 24, 22)])
    sound = revoice(notes, play(notes, 44100, 3.2), replace(target, dry=True), 44100)[0]
    power, f0 = np.abs(np.fft.rfft(sound * np.hanning(len(sound)))) ** 2, hertz(notes[0].note.pitch)
    hz = np.fft.rfftfreq(len(sound), 1 / 44100)
    assert power[hz < min(f0 / 3, 60)].sum() < 1e-4 * power.sum()
    assert power[hz > 12000].sum() < 1e-3 * power.sum()
    # A click is a millisecond whose treble stands out from the tenth of a second around it.
    treble = np.diff(sound, 4)[: 3100 * 44].reshape(-1, 44).var(axis=1)
    assert np.max(treble / (uniform_filter1d(treble, 100) + 1e-2 * treble.mean())) < 20


@pytest.mark.parametrize("target", ["horn", "clarinet", "violin"])
def test_slurs_are_joined_staccatos_are_short_and_accents_stand_out(target):
    notes = line("viola", [60, 62, 64, 65, 67, 65, 64, 62], seconds=0.5)
    stem, onsets = play(notes, RATE, 4.6), [played.onset for played in notes[1:]]
    tongued = marked(notes[:1], slurred=True) + notes[1:]
    slurred, tongued, short, accented = (
        revoice(own, stem, Target(target, dry=True))[0]
        for own in (
            marked(notes, slurred=True),
            tongued,
            marked(notes, articulation="short"),
            marked(tongued, accent=True),
        )
    )
    assert around(slurred, onsets, -0.02, 0.02) > around(slurred, onsets, 0.2, 0.3) - 6
    assert around(slurred, onsets[1:], -0.02, 0.02) > around(tongued, onsets[1:], -0.02, 0.02) + 2
    assert around(short, onsets, -0.08, -0.02) < around(short, onsets, 0.05, 0.15) - 20
    attacks = [around(sound, onsets, 0.03, 0.1) - around(sound, onsets, 0.2, 0.3) for sound in (accented, tongued)]
    assert attacks[0] > attacks[1] + 2


def test_a_plucked_note_dies_away():
    notes = marked(line("viola", [62, 67, 71]), articulation="pizzicato")
    sound, onsets = perform(notes, "violin", rate=RATE, frames=3 * RATE)[0], [played.onset for played in notes]
    assert around(sound, onsets, 0.4, 0.5) < around(sound, onsets, 0, 0.1) - 12


@pytest.mark.parametrize(
    ("old", "target", "cents", "level"),
    [(20, "flute", (0, 13), (1.5, 9)), (0, "violin", (6, 40), (0, 9)), (20, "horn", (0, 5), (0, 0.5))],
)
def test_a_vibrato_becomes_that_of_the_new_instrument(old, target, cents, level):
    pitches = [67, 69, 71, 72, 69, 67]
    notes, stem = line("old", pitches, start=0, seconds=1), np.hstack([held(p, 1, 44100, cents=old) for p in pitches])
    sound = revoice(notes, stem, Target(target, dry=True), 44100)[0]
    found = [
        analyse_line(part, [FrameNote(0, 86, p)], 86) for part, p in zip(sound.reshape(6, -1), pitches, strict=True)
    ]
    assert cents[0] < np.median([vibrato_depth(own.bend) for own in found]) < cents[1]
    assert level[0] < np.median([vibrato_depth(10 * np.log10(own.power.sum(axis=1))) for own in found]) < level[1]


def test_a_name_needs_no_t5_and_free_text_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    for target in NAMES:
        meant = prompts.meaning(target.timbre, section=target.section)
        np.testing.assert_allclose(prompts.embed(target), meant, atol=0.06)
    with pytest.raises(ScoreAudioError, match=r"score-audio\[text\]"):
        REVOICER.check(Target("horn", prompt="a horn, unheard of"))
    REVOICER.check(Target("horn"))


@pytest.mark.parametrize("reader", ["t5", "exact"])
def test_words_for_dynamics_and_articulation_are_heard(reader, monkeypatch):
    if reader == "exact":
        meant = {"a soft, distant horn": {"loud": -1}, "a thunderous horn": {"loud": 1}}
        monkeypatch.setattr(
            "score_audio.revoice.compact_player.embed",
            lambda target: prompts.meaning("horn", **meant.get(target.prompt, {"articulation": "short"})),
        )
    elif not pytest.importorskip("huggingface_hub").try_to_load_from_cache(prompts.T5, "model.safetensors"):
        pytest.skip("T5 has not been downloaded")
    stem, offsets = play(TUNE, RATE, 4.5), [played.offset for played in TUNE]
    soft, loud, short = (
        revoice(TUNE, stem, Target("horn", prompt=words, dry=True))[0]
        for words in ("a soft, distant horn", "a thunderous horn", "horn, staccato")
    )
    assert brightness(loud) > 1.2 * brightness(soft)
    assert around(short, offsets, -0.12, -0.05) < around(soft, offsets, -0.12, -0.05) - 20


def test_the_players_crescendo_and_rests_come_through():
    stem = play(TUNE, RATE, 4.5) * np.geomspace(0.1, 1, int(4.5 * RATE), dtype=np.float32)
    stem += play(line("bleed", [None, None, 55, 55]), RATE, 4.5) * 0.01
    sound = revoice(TUNE, stem)[0]
    for played in TUNE:
        assert decibels(middle(sound, played)) == pytest.approx(decibels(middle(stem, played)), abs=2)
    assert decibels(sound[int(2.1 * RATE) : int(2.65 * RATE)]) < decibels(middle(sound, TUNE[1])) - 45
    assert decibels(sound[int(2.76 * RATE) : int(2.8 * RATE)]) > decibels(middle(sound, TUNE[2])) - 15


@pytest.mark.parametrize("target", ["horn", "trumpet", "trombone", "clarinet"])
def test_a_crescendo_brightens_the_tone(target):
    notes = line("viola", [62, 64] * 6)
    stem = play(notes, RATE, 8) * np.geomspace(0.08, 1, 8 * RATE, dtype=np.float32)
    sound = revoice(notes, stem, Target(target, dry=True))[0]
    soft, loud = (np.mean([brightness(middle(sound, played)) for played in own]) for own in (notes[:4], notes[-4:]))
    assert loud > 1.15 * soft


def test_a_sections_held_notes_keep_their_treble():
    notes = line("viola", [50, 52, 55, 53, 50, 48, 50])
    treble = np.diff(revoice(notes, play(notes, RATE, 5), Target("cello", section=True, dry=True))[0], 2)
    onsets = [played.onset for played in notes[1:-1]]
    assert around(treble, onsets, 0.4, 0.5) > around(treble, onsets, 0.08, 0.18) - 6


def test_the_horns_fundamental_is_strong_around_middle_c():
    notes = line("viola", range(55, 67))
    sound = revoice(notes, play(notes, RATE, 8), Target("horn", dry=True))[0]
    for played in notes:
        power = np.abs(np.fft.rfft(middle(sound, played), RATE)) ** 2
        assert power[: int(1.5 * hertz(played.note.pitch))].sum() > 0.04 * power.sum()


def test_with_no_slurs_in_the_score_only_a_quick_run_may_be_slurred():
    slow, quick = (lines.on_frames(line("viola", [60, 62, 62, 64], seconds=s), 0.0116) for s in (0.6, 0.12))
    assert [note.slur for note in slow] == [-1, -1, -1, -1]
    assert [note.slur for note in quick] == [-1, 0, -1, 0]


def test_a_melody_stays_on_one_line_after_a_double_stop():
    melody = line("viola", [67, 69, 60, 67, 62, 69, 60])
    found = lines.split_into_lines([*line("viola", [60]), *melody], 0.0116)
    assert found[0] == melody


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


def on_a_gpu(monkeypatch, room_for):
    """The CPU, in a GPU's batches and full precision, and out of memory with more than `room_for` stretches."""

    def play_if_they_fit(player, cues, play=CompactPlayer._batch):
        if len(cues) > room_for:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return play(player, cues)

    monkeypatch.setattr("score_audio.revoice.compact_player.Batcher", lambda _size: Batcher(8))
    monkeypatch.setattr("score_audio.revoice.compact_player.mixed_precision", lambda _device: nullcontext())
    monkeypatch.setattr(CompactPlayer, "_batch", play_if_they_fit)


def test_a_batch_that_does_not_fit_shrinks_and_the_take_stays_the_same(monkeypatch):
    notes = line("viola", [60, None, None, None, 62, 64, 65, None, None, None, 67, None, None, None, 65])
    takes, notices = [], []
    for room_for in (8, 1):
        with monkeypatch.context() as patch, using_device("cpu", notices.append):
            on_a_gpu(patch, room_for)
            takes.append(revoice(notes, play(notes, 8000, 10), rate=8000))
    assert decibels(takes[0] - takes[1]) < decibels(takes[0]) - 40
    assert "shrinks from 4 to 2" in notices[2]


def test_the_network_and_the_synthesiser_stay_on_the_chosen_device(monkeypatch):
    """Torch's meta device holds no values, and refuses to meet a tensor of any other."""
    fetched = []

    def fetch(tensor):
        fetched.append((tensor.device.type, tensor.ndim))
        return torch.zeros(tensor.shape)

    monkeypatch.setattr("score_audio.revoice.player.current_device", lambda: torch.device("meta"))
    monkeypatch.setattr("score_audio.revoice.compact_player.mixed_precision", lambda _device: nullcontext())
    monkeypatch.setattr(torch.Tensor, "cpu", fetch)
    list(CompactRevoicer()(TUNE[:2], ArrayAudio(play(TUNE, RATE, 2)[None], RATE), Target("horn")))
    assert fetched == [("meta", 3), ("meta", 1)]


def test_a_silent_stem_or_no_notes_give_silence():
    assert np.abs(revoice(TUNE, np.zeros((2, RATE), np.float32))).max() < 1e-6
    assert not revoice([], play(TUNE, RATE, 1)).any()


def test_notes_are_played_with_no_stem_to_follow():
    sound = perform(TUNE, "cello", rate=RATE, frames=100_000)
    assert sound.shape == (1, 100_000)
    assert pitch_of(middle(sound[0], TUNE[1]), 62) == pytest.approx(62, abs=0.2)


@pytest.mark.parametrize("column", [2, PARTIALS + 10, PARTIALS + 25])
def test_the_synthesiser_gives_a_partial_or_a_noise_band_its_stated_power(column):
    power = np.zeros((300, PARTIALS + NOISE_BANDS), np.float32)
    power[:, column] = 0.01
    [sound] = synthesise([Voice(Controls(np.zeros(300, np.float32), power), 45, [0])], 44100)
    assert np.mean(sound**2) == pytest.approx(0.01, rel=0.1)


@example([(index / 30, 1 / 30, 60 + index % 2) for index in range(90)])
@given(st.lists(st.tuples(st.floats(0, 40), st.floats(0, 5), st.integers(40, 80)), max_size=25))
def test_every_note_is_played_once_on_time_in_a_line_without_overlaps(spans):
    notes = [PlayedNote("p", Note(0, at, length, key), 1, at, at + length, 0, 1) for at, length, key in spans]
    found = [stretch for own in lines.split_into_lines(notes, 0.0116) for stretch in lines.stretches(own, 0.0116)]
    assert sorted(id(stretch.played[i]) for stretch in found for i in stretch.own) == sorted(map(id, notes))
    assert all(a.onset < a.offset <= b.onset for stretch in found for a, b in pairwise(stretch.notes))
    assert all(abs(s.notes[i].onset * 0.0116 - s.played[i].onset) < 0.006 for s in found for i in s.own)
