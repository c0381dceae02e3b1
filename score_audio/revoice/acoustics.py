"""The room of a recording, heard in how partials die away once their notes have ended.

Each partial that no other note covers gives a curve of level against time. Their median is fitted by a direct
sound that stops, a reverberation that decays, and a floor.
"""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import expit

from score_audio.audio.source import Audio
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import hertz
from score_audio.revoice.room import LIGHT_ROOM, Room
from score_audio.stages import Ensemble, PlayedNote

type Curve = NDArray[np.floating]

WINDOW, STEP = 0.093, 0.031  # seconds
BEFORE, AFTER = 8, 26  # frames either side of a note's end
TIMES = np.arange(-BEFORE, AFTER) * STEP
SHORTEST_NOTE, SHORTEST_TAIL = 0.1, 0.25  # seconds
PARTIALS = 12
LOWEST_HZ, HIGHEST_HZ = 200, 3000
NOTES_TRIED, NOTES_MEASURED = 2000, 200  # so that the cost does not grow with the recording
CLEAR = 100  # times the power beside it, for a partial to count
FEWEST_PARTIALS = 8
USUAL_WET = 0.4  # what the fit leans to where few partials were heard
RINGING = ("piano", "harpsichord", "harp", "timpani", "percussion")


class Ending(NamedTuple):
    played: PlayedNote
    hz: Curve  # of the partials that are left alone
    seconds: Curve  # for which each is


class Tail(NamedTuple):
    decibels: Curve  # at TIMES, from the level while the note lasts; NaN where something else sounds
    note_seconds: float


def choose_room(ensemble: Ensemble | None) -> Room:
    """The recording's room, or the light one if that is drier or cannot be heard."""
    room = measure_room(ensemble) if ensemble else None
    return room if room and room.late > LIGHT_ROOM.late else LIGHT_ROOM


def measure_room(ensemble: Ensemble) -> Room | None:
    """None where too few notes end in the clear."""
    endings = nlargest(NOTES_MEASURED, _endings(ensemble), key=lambda ending: ending.seconds.sum())
    tails = [tail for ending in endings for tail in _tails(ensemble.recording, ending)]
    if not tails:
        return None
    curves = np.array([tail.decibels for tail in tails])
    counts = np.isfinite(curves).sum(axis=0)
    known = counts >= FEWEST_PARTIALS
    if not np.any(known & (TIMES > SHORTEST_TAIL - STEP)):
        return None
    length = float(np.median([tail.note_seconds for tail in tails]))
    return _fit(TIMES[known], np.nanmedian(curves[:, known], axis=0), np.sqrt(counts[known]) / 5, length)


def _endings(ensemble: Ensemble) -> Iterator[Ending]:
    notes, audio = ensemble.notes, ensemble.recording
    onsets, offsets, pitches = np.reshape([(n.onset, n.offset, n.note.pitch + n.cents / 100) for n in notes], (-1, 3)).T
    f0 = hertz(pitches)
    ringing = {part.name for part in ensemble.parts if part.instrument in RINGING}
    damped = [
        index
        for index, played in enumerate(notes)
        if played.part not in ringing and played.note.articulation != "pizzicato"
        if played.offset - played.onset >= SHORTEST_NOTE
    ]
    for index in damped[:: len(damped) // NOTES_TRIED + 1]:
        end, hz = offsets[index], f0[index] * np.arange(1, PARTIALS + 1)[:, None]
        later = np.flatnonzero((onsets < end + TIMES[-1] + WINDOW) & (offsets > end + WINDOW))
        distance = np.abs(hz - f0[later] * np.round(hz / f0[later]).clip(1))
        covered = np.where(distance < 2.5 / WINDOW + 0.015 * hz, onsets[later], np.inf)
        seconds = np.minimum(covered.min(axis=1, initial=audio.frames / audio.rate) - WINDOW - end, TIMES[-1])
        usable = (seconds > SHORTEST_TAIL) & (hz[:, 0] > LOWEST_HZ) & (hz[:, 0] < min(HIGHEST_HZ, 0.4 * audio.rate))
        if usable.any():
            yield Ending(notes[index], hz[usable, 0], seconds[usable])


def _tails(audio: Audio, ending: Ending) -> Iterator[Tail]:
    grid = Grid(audio.rate, 64 * round(WINDOW * audio.rate / 64), round(STEP * audio.rate))
    frame, length = round(ending.played.offset / grid.frame_seconds), ending.played.offset - ending.played.onset
    power = (np.abs(grid.spectra(audio, frame - BEFORE, frame + AFTER)) ** 2).sum(axis=0) + 1e-20
    begun = STEP - length < TIMES
    held = begun & (-min(WINDOW, length / 4) > TIMES)
    for hz, seconds in zip(ending.hz, ending.seconds, strict=True):
        centre = round(hz / grid.bin_hz)
        reach = 1 + round(0.008 * centre)  # for vibrato
        track = power[:, centre - reach : centre + reach + 1].mean(axis=1)
        beside = np.percentile(power[TIMES > SHORTEST_TAIL, max(0, centre - 20) : centre + 20].mean(axis=0), 25)
        if (level := track[held].mean()) > CLEAR * beside:
            yield Tail(np.where(begun & (seconds >= TIMES), 10 * np.log10(track / level), np.nan), length)


def _fit(times: Curve, decibels: Curve, weights: Curve, note_seconds: float) -> Room:
    def errors(guess: Curve) -> Curve:
        log_decay, wet, end, floor = guess
        rate = 6 * np.log(10) / np.exp(log_decay)
        reverberant = wet * -np.expm1(-rate * note_seconds)  # a short note does not fill the room
        power = (1 - wet) * expit((end - times) / 0.015) + reverberant * np.exp(-rate * (times - end).clip(0))
        expected = 10 * np.log10(power / (1 - wet + reverberant) + 10 ** (floor / 10))
        return np.append(weights * (expected - decibels), 10 * np.log10(wet / USUAL_WET))

    bounds = (np.log(0.1), 0.01, -0.07, -90), (np.log(5), 0.85, 0.03, -25)
    log_decay, wet, *_ = least_squares(errors, (0, 0.4, -0.03, -40), bounds=bounds, x_scale=(1, 0.3, 0.03, 10)).x
    return Room(float(np.exp(log_decay)), float(wet))
