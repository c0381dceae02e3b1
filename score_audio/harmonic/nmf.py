"""Harmonic templates, and their fit to a magnitude spectrogram."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from torch import Tensor

type Matrix = NDArray[np.float32]
Matrices = TypeVar("Matrices", Matrix, "Tensor")  # any leading axes count separate problems


def hertz(pitch: ArrayLike) -> NDArray[np.float64]:
    """Frequency of a MIDI pitch, which may be fractional."""
    return 440 * 2 ** ((np.asarray(pitch, float) - 69) / 12)


def combs(pitches: ArrayLike, bins: int, bin_hz: float, *, spread: float = 0.008) -> Matrix:
    """A template (pitches, bins) for each pitch: peaks at its partials, falling as 1 / partial.

    A peak is as wide as a Hann window makes it, plus `spread` of its frequency for vibrato and mistuning.
    """
    frequency = np.arange(bins, dtype=np.float32) * np.float32(bin_hz)
    fundamental = hertz(pitches).astype(np.float32)[:, None]
    partial = np.maximum(1, np.round(frequency / fundamental))
    distance = (frequency - partial * fundamental) / (np.float32(bin_hz) + spread * frequency)
    return np.divide(np.exp(-0.5 * np.minimum(distance**2, 24)), partial, dtype=np.float32)


def fit(  # noqa: UP047, for the separator shares this type variable
    magnitude: Matrices, templates: Matrices, gains: Matrices, *, rounds: int, learn_templates: bool = True
) -> tuple[Matrices, Matrices]:
    """Fit magnitude (frames, bins) ≈ gains (frames, k) @ templates (k, bins) by KL divergence.

    Returns new templates and gains. A zero stays zero, which is how the score constrains the fit.
    """
    floor = 1e-6 * magnitude.mean((-2, -1))[..., None, None] + 1e-15
    magnitude = magnitude + floor
    for _ in range(rounds):
        ratio = magnitude / (gains @ templates + floor)
        gains = gains * (ratio @ templates.mT) / (templates.sum(-1)[..., None, :] + 1e-12)
        if learn_templates:
            ratio = magnitude / (gains @ templates + floor)
            templates = templates * (gains.mT @ ratio) / (gains.sum(-2)[..., None] + 1e-20)
            templates += 1e-9  # keeps clear of subnormal numbers, which are slow
    return templates, gains
