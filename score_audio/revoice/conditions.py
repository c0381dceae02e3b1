"""What the generator is told: the notes (straight to the backbone) and the expression (through the ControlNet)."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.revoice.latent import FRAME_SECONDS, Array
from score_audio.score.model import Articulation, Dynamic
from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER

NOTE_FEATURES = 36
F0_BINS = 144
F0_SPAN = 100  # cents either side of the note
RMS_BINS = 32
MU = 255
USUAL_DB = -9  # the level control of an instrument that is played neither hard nor softly
VIBRATO_CENTS = (0, 2, 6, 12)  # where each class of vibrato starts
VIBRATO_DECIBELS = (0, 0.4, 1, 1.8)
MARKS = (len(ARTICULATION_ORDER), len(DYNAMIC_ORDER), len(VIBRATO_CENTS) + 1, len(VIBRATO_DECIBELS) + 1)

_PITCH_WAVES = np.logspace(0, 4.2, 8, base=2)[:, None]


class FrameNote(NamedTuple):
    """A note of a line in which no two overlap."""

    onset: int  # frames
    offset: int
    pitch: float  # as tuned
    articulation: Articulation | None = None
    dynamic: Dynamic | None = None
    slur: int = 0  # 1 if it is slurred from the note before, -1 if it has an attack of its own, 0 if that is open
    vibrato: tuple[float, float] = (-1, -1)  # its depth in cents and in dB; negative where that is open

    def moved(self, frames: int) -> "FrameNote":
        return self._replace(onset=self.onset + frames, offset=self.offset + frames)


class Line(NamedTuple):
    """Notes, and how the old player played them. The arrays start at frame 0."""

    notes: list[FrameNote]
    bend: Array  # cents from each frame's note; NaN where that is unknown
    power: Array  # averaged, and about 1 where the part is loud

    @property
    def pitch(self) -> Array:
        """That of each frame's note."""
        return np.array([note.pitch for note in self.notes], np.float32)[owners(self.notes, np.arange(len(self.bend)))]


class Content(NamedTuple):
    features: Array  # (frames, NOTE_FEATURES)
    marks: NDArray[np.int64]  # (frames, 4): articulation, dynamic, and vibrato of pitch and of loudness; 0 if open
    extent: NDArray[np.int64]  # (frames, 2): the first and last of these frames that belong to the same note
    pitch: Array


def owners(notes: Sequence[FrameNote], frames: NDArray[np.int64]) -> NDArray[np.intp]:
    """A frame belongs to the last note to have started."""
    return (np.searchsorted([note.onset for note in notes], frames, "right") - 1).clip(0)


def describe(notes: Sequence[FrameNote], first: int, last: int) -> Content:
    frames = np.arange(first, last)
    index = owners(notes, frames)
    onset, offset, pitch = np.array([note[:3] for note in notes]).T
    since, until = (frames - onset[index]) * FRAME_SECONDS, (offset[index] - frames) * FRAME_SECONDS
    to_next = (np.append(onset[1:], np.inf)[index] - frames) * FRAME_SECONDS
    joined = np.exp(-(onset - np.append(-np.inf, offset[:-1])) * FRAME_SECONDS / 0.05)
    leap = np.tanh(np.diff(pitch, prepend=pitch[0]) / 4) * joined
    height, fresh = (pitch[index] - 62) / 14, np.exp(-np.abs(since) / 0.1)
    slur, closing = np.array([note.slur for note in notes]), np.exp(-to_next / 0.06)
    features = [
        *(np.exp(-np.abs(since) / scale) * 2 for scale in (0.015, 0.04, 0.12, 0.4)),
        np.tanh(since),
        since < 0,
        *(np.tanh(until / scale) for scale in (0.02, 0.08, 0.3, 1.0)),
        *(np.exp(-to_next / scale) * 2 for scale in (0.02, 0.06, 0.2)),
        joined[index] * fresh,
        leap[index] * fresh,
        slur[index] * fresh * 2,
        np.abs(slur[index]) * fresh,
        np.append(slur[1:], 0)[index] * closing * 2,
        np.append(leap[1:], 0)[index] * closing,
        height,
        *np.sin(height * _PITCH_WAVES),
        *np.cos(height * _PITCH_WAVES),
    ]
    marks = np.array([_marks(note) for note in notes])
    extent = np.stack([np.searchsorted(index, index), np.searchsorted(index, index, "right") - 1], axis=1)
    return Content(np.stack(features, axis=1).astype(np.float32), marks[index], extent, pitch[index].astype(np.float32))


def _marks(note: FrameNote) -> tuple[int, ...]:
    return (
        ARTICULATION_ORDER.index(note.articulation),
        DYNAMIC_ORDER.index(note.dynamic),
        bisect(VIBRATO_CENTS, note.vibrato[0]),
        bisect(VIBRATO_DECIBELS, note.vibrato[1]),
    )


def without_edges(bend: Array) -> Array:
    """A note's pitch contour, but for how it starts and ends, which is the new instrument's affair."""
    kept = np.full_like(bend, np.nan)
    kept[3:-4] = bend[3:-4]
    return kept


def quantise(bend: Array, power: Array, span: float = F0_SPAN) -> NDArray[np.int64]:
    """(frames, 2) bins of f0 and RMS, with -1 where a value is NaN, which turns that control off.

    `bend` is in cents, up to `span` either way, and `power` is 1 where the part is loud.
    """
    f0 = (bend / span + 1) / 2 * F0_BINS
    rms = np.log1p(MU * np.sqrt(power)) / np.log1p(MU) * RMS_BINS
    return np.nan_to_num(np.stack([f0.clip(0, F0_BINS - 1), rms.clip(0, RMS_BINS - 1)], axis=1), nan=-1).astype(
        np.int64
    )
