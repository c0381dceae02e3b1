"""Notes from a solo player's pitch and level, frame by frame."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from score_audio.harmonic.pitch import Curve
from score_audio.score.model import Note
from score_audio.stages import PlayedNote

REST = 0
KEYS = np.arange(23, 98)
VOICED = 0.4  # the confidence at which a note and a rest are as likely
CHANGE = 2.0  # the cost of a new note or a rest, where a frame that is a semitone off costs its confidence
SHORTEST = 4  # frames
SLIP_FRAMES, SURE = 26, 0.75  # a note that is briefer and less sure, an octave or more from those beside it, is a slip
REPEAT_DB, REPEAT_FRAMES = 6, 15  # a dip this deep within this time is a new attack on the same pitch
SLUR_DB = 6  # a shallower dip between two notes is a slur
SHORT, GAP = 0.2, 0.08  # seconds: a note this short, with such a gap after it, is staccato


def find_notes(pitch: Curve, confidence: Curve, decibels: Curve, frame_seconds: float) -> list[PlayedNote]:
    """With no score, a quarter note is a second and every note is in bar 0."""
    tuning = np.angle(np.sum(confidence**2 * np.exp(2j * np.pi * pitch))) / (2 * np.pi)
    spans = list(_spans(_without_slips(_keys(pitch - tuning, confidence), confidence), decibels))
    notes = []
    for index, (first, last, key) in enumerate(spans):
        following = spans[index + 1] if index + 1 < len(spans) else None
        onset, offset = first * frame_seconds, last * frame_seconds
        short = offset - onset < SHORT and (not following or following[0] * frame_seconds > offset + GAP)
        slurred = bool(following and following[0] == last and _dip(decibels, first, last, following[1]) < SLUR_DB)
        note = Note(0, onset, offset - onset, key, "short" if short else "sustain", slurred=slurred)
        own, sure = pitch[first:last], confidence[first:last]
        near = own[np.abs(own - tuning - key) < 1]
        cents = 100 * float(np.median(near) - key if len(near) else tuning)
        notes.append(PlayedNote("solo", note, 1, onset, offset, cents, float(sure.mean())))
    return notes


def _keys(pitch: Curve, confidence: Curve) -> NDArray[np.intp]:
    """The cheapest run of keys and rests, so that vibrato and a stray frame start no note."""
    states = np.append(REST, KEYS)
    total = np.zeros(len(states))
    stays, best = np.empty((len(pitch), len(states)), bool), np.empty(len(pitch), int)
    for frame, (heard, sure) in enumerate(zip(pitch, confidence, strict=True)):
        best[frame] = total.argmin()
        changed = total[best[frame]] + CHANGE
        stays[frame] = total <= changed
        costs = sure * np.minimum((states - heard) ** 2, 1) + 1.5 * max(0, VOICED - sure)
        costs[0] = 1.5 * sure
        total = np.minimum(total, changed) + costs
    path, state = np.empty(len(pitch), int), total.argmin()
    for frame in reversed(range(len(pitch))):
        path[frame] = state
        state = state if stays[frame, state] else best[frame]
    return np.asarray(states[path])


def _runs(keys: NDArray[np.intp]) -> list[tuple[int, int]]:
    return list(pairwise([0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)]))


def _without_slips(keys: NDArray[np.intp], confidence: Curve) -> NDArray[np.intp]:
    """An attack may be heard an octave off, and two notes that overlap in a hall as their common fundamental."""
    mended, trusted = keys.copy(), keys.copy()
    doubtful = [
        (a, b) for a, b in _runs(keys) if keys[a] != REST and b - a < SLIP_FRAMES and confidence[a:b].mean() < SURE
    ]
    for first, last in doubtful:
        trusted[first:last] = REST
    for first, last in doubtful:
        after, before = trusted[last : last + SLIP_FRAMES], trusted[max(0, first - SLIP_FRAMES) : first]
        beside = np.append(after[after != REST][:1], before[before != REST][-1:])
        if len(beside) and np.all(np.abs(beside - keys[first]) >= 11):
            mended[first:last] = beside[0]
    return mended


def _spans(keys: NDArray[np.intp], decibels: Curve) -> Iterator[tuple[int, int, int]]:
    """Each note's first frame, the frame after its last, and its key."""
    for first, last in _runs(keys):
        if keys[first] != REST and last - first >= SHORTEST:
            dips, _ = find_peaks(-decibels[first:last], prominence=REPEAT_DB, wlen=REPEAT_FRAMES, distance=2 * SHORTEST)
            attacks = [first + dip for dip in dips.tolist() if SHORTEST <= dip <= last - first - SHORTEST]
            for start, stop in pairwise([first, *attacks, last]):
                yield start, stop, int(keys[first])


def _dip(decibels: Curve, first: int, join: int, last: int) -> float:
    """How far the level falls at a join, under the quieter of its two notes."""
    quieter = min(np.median(decibels[first:join]), np.median(decibels[join:last]))
    return float(quieter - decibels[join - SHORTEST : join + SHORTEST].min())
