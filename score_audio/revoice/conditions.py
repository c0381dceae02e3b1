"""What the generator is told: the notes (straight to the backbone) and the expression (through the ControlNet)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.revoice.latent import FRAME_SECONDS, Array
from score_audio.score.model import Articulation, Dynamic
from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER

NOTE_FEATURES = 32
F0_BINS = 144
F0_SPAN = 100  # cents either side of the note
RMS_BINS = 32
MU = 255


class FrameNote(NamedTuple):
    """A note of a line in which no two overlap."""

    onset: int  # frames
    offset: int
    pitch: float  # as tuned
    articulation: Articulation | None = None
    dynamic: Dynamic | None = None


class Content(NamedTuple):
    features: Array  # (frames, NOTE_FEATURES)
    marks: NDArray[np.int64]  # (frames, 2): articulation, dynamic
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
    features = [
        *(np.exp(-np.abs(since) / scale) * 2 for scale in (0.015, 0.04, 0.12, 0.4)),
        np.tanh(since),
        since < 0,
        *(np.tanh(until / scale) for scale in (0.02, 0.08, 0.3, 1.0)),
        *(np.exp(-to_next / scale) * 2 for scale in (0.02, 0.06, 0.2)),
        joined[index] * fresh,
        leap[index] * fresh,
        height,
        *(wave(height * 2**octave) for octave in np.linspace(0, 4.2, 8) for wave in (np.sin, np.cos)),
    ]
    marks = np.array([(ARTICULATION_ORDER.index(n.articulation), DYNAMIC_ORDER.index(n.dynamic)) for n in notes])
    extent = np.stack([np.searchsorted(index, index), np.searchsorted(index, index, "right") - 1], axis=1)
    return Content(np.stack(features, axis=1).astype(np.float32), marks[index], extent, pitch[index].astype(np.float32))


def quantise(bend: Array, power: Array) -> NDArray[np.int64]:
    """(frames, 2) bins of f0 and RMS, with -1 where a value is NaN, which turns that control off.

    `bend` is in cents from the note, and `power` is 1 at the part's loudest.
    """
    f0 = (bend / F0_SPAN + 1) / 2 * F0_BINS
    rms = np.log1p(MU * np.sqrt(power)) / np.log1p(MU) * RMS_BINS
    return np.nan_to_num(np.stack([f0.clip(0, F0_BINS - 1), rms.clip(0, RMS_BINS - 1)], axis=1), nan=-1).astype(
        np.int64
    )
