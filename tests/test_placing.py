"""The room, the position, the level and the joins."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate, fftconvolve
from tones import aligned, line, play

from score_audio import ArrayAudio, Bar, handovers
from score_audio.audio.combining import Mixed
from score_audio.revoice.acoustics import choose_room, measure_room
from score_audio.revoice.compact import CompactRevoicer
from score_audio.revoice.expression import BLOCK_FRAMES, measure_bend, measure_power
from score_audio.revoice.latent import frame_hop
from score_audio.revoice.lines import on_frames
from score_audio.revoice.placing import place
from score_audio.revoice.room import LIGHT_ROOM, NO_ROOM, Room
from score_audio.score.assignment import parse_assignment
from score_audio.score.model import Ornament
from score_audio.score.reassign import reassign
from score_audio.stages import Ensemble, no_progress

RATE, SECONDS = 16000, 16
HOP = frame_hop(RATE)
VIOLA = line("viola", [60, 65, 62, 69, 64, 59, 66, 61] * 3)
CELLO = line("cello", [43, 48, 45, 41, 47, 50] * 2, seconds=1.2)


def in_room(signal, room, gains=(0.8, 0.6), seed=1):
    time = np.arange(int(room.decay * RATE)) / RATE
    response = np.random.default_rng(seed).standard_normal((2, len(time))) * 10 ** (-3 * time / room.decay)
    response *= np.sqrt(room.wet) / np.linalg.norm(response)
    response[:, 0] = np.sqrt(1 - room.wet) * np.array(gains)
    return fftconvolve(signal[None], response, axes=1)[:, : len(signal)].astype(np.float32)


def duo(room):
    viola, cello = in_room(play(VIOLA, RATE, SECONDS), room), in_room(play(CELLO, RATE, SECONDS), room, (0.3, 0.95), 2)
    alignment = aligned({"viola": "viola", "cello": "cello"}, VIOLA + CELLO)
    return viola, Ensemble(ArrayAudio(viola + cello, RATE), alignment.notes, alignment.score.parts)


def placed(stem, room, notes=VIOLA, ensemble=None):
    """Another tone, playing `notes` at about the stem's level."""
    audio = ArrayAudio(stem, RATE)
    power = measure_power(audio, HOP, ensemble)
    dry = play(notes, RATE, (power.shape[1] + 1) * HOP / RATE, partials=3)[: power.shape[1] * HOP]
    sounding = np.abs(dry).reshape(-1, HOP).max(axis=1) > 0
    dry *= stem.std() / dry[: stem.shape[1]].std()
    return np.hstack(list(place(dry.reshape(-1, BLOCK_FRAMES * HOP), audio, power, sounding, room, no_progress)))


def decibels(signal, axis=None):
    return 20 * np.log10(signal.std(axis=axis) + 1e-12)


def between(signal, start, stop):
    return signal[..., int(start * RATE) : int(stop * RATE)]


@pytest.mark.parametrize("room", [Room(0.7, 0.5), Room(1.2, 0.2), Room(1.6, 0.5), Room(2.5, 0.7)], ids=str)
def test_a_room_of_known_decay_is_measured(room):
    found = measure_room(duo(room)[1])
    assert found.decay == pytest.approx(room.decay, rel=0.2)
    assert 10 * np.log10(found.late / room.late) == pytest.approx(0, abs=3)


def test_a_dry_recording_gets_the_light_room():
    assert choose_room(duo(NO_ROOM)[1]) == LIGHT_ROOM


def test_the_note_that_still_rings_in_a_hall_is_not_taken_for_a_scoop():
    room, notes = Room(1.6, 0.5), line("viola", [60, 61, 62, 63, 64, 63, 62, 61] * 2)
    stem = ArrayAudio(in_room(play(notes, RATE, 11), room), RATE)
    told, untold = (
        np.hstack([measure_bend(stem, HOP, known, note, 0) for note in on_frames(notes, HOP / RATE)])
        for known in (room, NO_ROOM)
    )
    assert np.nanmax(np.abs(told)) < 0.6 * np.nanmax(np.abs(untold))
    assert np.isfinite(told).mean() > 0.4


def test_what_rings_on_by_itself_and_silence_tell_nothing_of_the_room():
    ensemble = duo(Room(2, 0.5))[1]
    assert not measure_room(replace(ensemble, parts=[replace(part, instrument="piano") for part in ensemble.parts]))
    assert not measure_room(replace(ensemble, recording=ArrayAudio(np.zeros((2, RATE * SECONDS), np.float32), RATE)))
    assert not measure_room(replace(ensemble, notes=[]))


def test_the_new_instrument_rings_on_as_the_room_does_and_not_at_all_when_dry():
    room = Room(1.6, 0.5)
    stem = duo(room)[0]
    sound, end = placed(stem, room), VIOLA[-1].offset
    assert decibels(between(sound, end + 0.3, end + 0.6)) - decibels(between(sound, end + 0.9, end + 1.2)) == (
        pytest.approx(0.6 * 60 / room.decay, abs=6)
    )
    assert np.abs(between(placed(stem, NO_ROOM), end + 0.01, SECONDS)).max() < 1e-6


@settings(max_examples=10)
@given(st.floats(0.1, 1.47), st.floats(0.5, 3), st.floats(0.1, 0.8), st.integers(0, 99))
def test_each_channel_has_the_old_parts_level_in_any_room(angle, decay, wet, seed):
    stem = in_room(play(VIOLA, RATE, SECONDS), Room(decay, wet), (np.cos(angle), np.sin(angle)), seed)
    np.testing.assert_allclose(decibels(placed(stem, Room(decay, wet)), 1), decibels(stem, 1), atol=0.2)


def test_a_stem_that_the_separator_shrank_is_played_at_the_players_level():
    viola, ensemble = duo(Room(1.2, 0.3))
    # The best that a separator can do with a part that has an equal in unison is half of their sum.
    twin = in_room(play([replace(played, cents=25) for played in VIOLA], RATE, SECONDS), Room(1.2, 0.3), seed=3)
    ensemble = replace(ensemble, recording=ArrayAudio(viola + twin, RATE))
    sound = placed((viola + twin) / 2, LIGHT_ROOM, ensemble=ensemble)
    assert decibels(sound) == pytest.approx((decibels(viola) + decibels(twin)) / 2, abs=0.5)


@pytest.mark.parametrize(("delay", "sign"), [(11, 1), (-20, 1), (0, -1)])
def test_the_delay_and_polarity_between_spaced_microphones_are_kept(delay, sign):
    dry = play(VIOLA, RATE, SECONDS)
    stem = in_room(dry, Room(1, 0.2))
    stem[1] = sign * np.roll(stem[1], delay)
    sound = placed(stem, LIGHT_ROOM)
    likeness = correlate(sound[1], sound[0])[len(dry) - 31 : len(dry) + 30]
    assert (sign * likeness).argmax() - 30 == pytest.approx(delay, abs=1)


def test_mono_saved_as_stereo_stays_mono():
    sound = placed(duo(Room(1.6, 0.5))[0][[0, 0]], Room(1.6, 0.5))
    np.testing.assert_allclose(sound[0], sound[1], atol=1e-6)


def handed_over(text, notes=VIOLA):
    """With four notes to a bar."""
    notes = [replace(played, note=replace(played.note, bar=int(played.note.quarter // 4))) for played in notes]
    alignment = aligned({"viola": "viola"}, notes)
    score = replace(alignment.score, bars=tuple(Bar(str(n + 1), 4 * n, 4) for n in range(6)), order=tuple(range(6)))
    return handovers(reassign(score, [parse_assignment(text, score)]))[0], alignment


@pytest.mark.parametrize("room", [NO_ROOM, Room(1.6, 0.5)], ids=["dry", "hall"])
def test_a_passage_joins_with_no_click_hole_or_bump_and_leaves_the_rest_alone(room):
    handover, alignment = handed_over("viola=horn:3-4")
    viola = ArrayAudio(duo(room)[0], RATE)
    ensemble = Ensemble(viola, alignment.notes)
    blocks = CompactRevoicer()(
        handover.notes(alignment), handover.followed(viola, alignment), handover.target, ensemble=ensemble
    )
    horn = ArrayAudio(np.hstack(list(blocks)), RATE)
    mix = Mixed(viola, minus=[handover.taken_from(viola, alignment)], plus=[horn]).read(0, viola.frames)
    start, stop = VIOLA[8].onset, VIOLA[16].onset
    for join in (start, stop):
        for first in (join - 0.3, join - 0.15, join):
            new, old = (decibels(between(sound, first, first + 0.3)) for sound in (mix, viola.samples))
            assert new == pytest.approx(old, abs=2.5)
        new, old = (np.abs(np.diff(between(sound, join - 0.1, join + 0.1), 4)).max() for sound in (mix, viola.samples))
        assert new < 1.5 * old
    for span in ((0, start - 0.1), (stop + 3, SECONDS)):
        np.testing.assert_allclose(between(mix, *span), between(viola.samples, *span), atol=1e-5)


def test_after_a_rest_an_early_attack_of_the_old_instrument_goes_too():
    handover, alignment = handed_over("viola=horn:3-4", VIOLA[:7] + VIOLA[8:])
    stem = ArrayAudio(np.ones((1, RATE * SECONDS), np.float32), RATE)
    taken = handover.taken_from(stem, alignment).read(0, stem.frames)
    assert between(taken, VIOLA[8].onset - 0.08, VIOLA[15].offset - 0.03).min() == 1
    assert not between(taken, 0, VIOLA[6].offset + 0.4).any()


def test_a_doubling_follows_the_stem_and_takes_nothing_from_the_mix():
    stem = ArrayAudio(np.ones((1, RATE * SECONDS), np.float32), RATE)
    for text, share in (("viola+=horn", 1), ("viola+=horn:3-4:-6dB", 0.3)):
        handover, alignment = handed_over(text)
        assert not handover.taken_from(stem, alignment).read(0, stem.frames).any()
        assert handover.followed(stem, alignment).read(0, stem.frames).mean() == pytest.approx(share, abs=0.01)
    assert handover.gain == pytest.approx(0.5, abs=0.01)


def test_a_trill_reaches_the_new_player_as_slurred_notes_that_fill_its_time():
    trill = replace(VIOLA[0], note=replace(VIOLA[0].note, ornament=Ornament((0, 2), repeats=True)))
    handover, alignment = handed_over("viola=flute:8va", [trill])
    notes = handover.notes(alignment)
    assert [played.note.pitch for played in notes] == [72, 74] * 4
    assert [played.note.slurred for played in notes] == [True] * 7 + [False]
    assert (notes[0].onset, notes[-1].offset) == (trill.onset, trill.offset)
