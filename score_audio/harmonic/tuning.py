"""Spectral peaks, and the tuning that they show."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from score_audio.harmonic.nmf import Matrix


class Peaks(NamedTuple):
    """The strongest peaks of each frame, as (frames, count). A frame with too few is filled up with zero heights."""

    bin: NDArray[np.intp]
    hz: Matrix
    height: Matrix


def peaks(magnitude: Matrix, bin_hz: float, count: int = 40) -> Peaks:
    """Find the peaks of magnitude (frames, bins), each placed between bins by a parabola through its logarithm."""
    inner = magnitude[:, 1:-1]
    heights = inner * ((inner > magnitude[:, :-2]) & (inner >= magnitude[:, 2:]))
    bins = np.argpartition(-heights, count, axis=1)[:, :count] + 1
    below, top, above = (np.log(np.take_along_axis(magnitude, bins + side, 1) + 1e-20) for side in (-1, 0, 1))
    between = np.clip(0.5 * (above - below) / np.maximum(2 * top - below - above, 1e-6), -0.5, 0.5)
    return Peaks(bins, ((bins + between) * bin_hz).astype(np.float32), np.take_along_axis(heights, bins - 1, 1))


def tuning_votes(found: Peaks) -> NDArray[np.complex128]:
    """Each frame's vote: an arrow on a circle that is one semitone round, long where the peaks agree."""
    weight = found.height * (found.hz > 150)  # lower down, neighbouring notes pull at each other's peaks
    arrows = weight * np.exp(2j * np.pi * 12 * np.log2(found.hz / 440))
    return arrows.sum(axis=1) / np.sqrt(weight.sum(axis=1, dtype=float) + 1e-20)


def tuning_curve(votes: NDArray[np.complex128], smoothing: float) -> NDArray[np.float64]:
    """Cents from A = 440 Hz at each vote, smoothed over `smoothing` votes, and true up to whole semitones.

    It drifts by at most half a semitone from its mean, and returns to the mean where nothing is played.
    """
    overall = votes.mean()
    local = gaussian_filter1d(votes, smoothing, mode="reflect") + 0.1 * overall
    return (np.angle(overall) + np.angle(local * overall.conjugate())) * 100 / (2 * np.pi)
