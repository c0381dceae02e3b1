"""The compact backbone's latent: the synthesiser's controls in each frame, scaled to about unit variance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

type Array = NDArray[np.float32]

FRAME_SECONDS = 512 / 44100
PARTIALS = 64
NOISE_BANDS = 40
NOISE_EDGES = np.expm1(np.linspace(0, np.log1p(20000 / 500), NOISE_BANDS + 1)) * 500  # Hz
HIGHEST_PARTIAL_HZ = 16000
LATENT = 2 + PARTIALS + NOISE_BANDS
AVERAGE_FRAMES = 27  # 0.3 s
FLOOR = 1e-10  # of a frame's power
# For each of the latent's values, the note in Hz from which it means nothing: its partial lies too high.
CEILINGS = np.hstack([np.inf, np.inf, HIGHEST_PARTIAL_HZ / np.arange(1, PARTIALS + 1), np.full(NOISE_BANDS, np.inf)])

_CENTRE = np.hstack([0, -2, -8 - 10 * np.log2(np.arange(1, PARTIALS + 1)), np.linspace(-44, -72, NOISE_BANDS)])
_SCALE = np.hstack([15, 5, np.full(PARTIALS + NOISE_BANDS, 14)])


class Controls(NamedTuple):
    bend: Array  # (frames,) cents from the note's own tuning
    power: Array  # (frames, PARTIALS + NOISE_BANDS) mean square of each partial, then each band of noise


def frame_hop(rate: int) -> int:
    return round(rate * FRAME_SECONDS)


def average(power: NDArray[np.floating]) -> NDArray[np.floating]:
    """Power over the 0.3 s around each frame: the player's dynamics, without the instrument's own flutter."""
    return convolve1d(power, np.full(AVERAGE_FRAMES, 1 / AVERAGE_FRAMES), mode="nearest")


def encode(controls: Controls) -> Array:
    """The latent, (frames, LATENT)."""
    total = controls.power.sum(axis=1) + 1e-12
    spectrum = 10 * np.log10(controls.power / total[:, None] + FLOOR)
    values = np.column_stack([controls.bend.clip(-120, 120), total, spectrum])
    latent = ((values - _CENTRE) / _SCALE).astype(np.float32)
    latent[:, 1] = encode_level(total)
    return latent


def encode_level(power: NDArray[np.floating]) -> NDArray[np.floating]:
    """The latent's second value: each frame's power, relative to the average around it."""
    return (10 * np.log10(power / average(power) + 1e-4) - _CENTRE[1]) / _SCALE[1]


def decode(latent: Array, pitch_hz: Array) -> Controls:
    """Controls whose average power is near 1. `pitch_hz` is each frame's note."""
    values = latent * _SCALE.astype(np.float32) + _CENTRE.astype(np.float32)
    spectrum = 10 ** (values[:, 2:].clip(-100, 6) / 10) * (pitch_hz[:, None] < CEILINGS[2:])
    level = 10 ** (values[:, 1:2].clip(-40, 12) / 10)
    return Controls(values[:, 0].clip(-120, 120), spectrum * level / spectrum.sum(axis=1, keepdims=True))
