"""Where a player sits, as the channels of their stem tell it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from score_audio.audio.source import Audio
from score_audio.audio.spectra import Grid

WINDOW = 0.046  # seconds
FRAMES_MEASURED = 400
LONGEST_DELAY = 0.003  # seconds: microphones a metre apart
HIGHEST_HZ = 6000
CLEAR_DELAY = 0.15  # of the likeness that a pure delay gives
COHERENT = 0.99


class Position(NamedTuple):
    """Each array has a value for each channel."""

    power: NDArray[np.float64]  # with a mean of 1
    delays: NDArray[np.intp]  # samples after the earliest channel
    signs: NDArray[np.float64]
    coherent: bool  # the channels are one signal, as in a mono recording that was saved as stereo


def measure_position(stem: Audio, power: NDArray[np.floating], hop: int) -> Position:
    """`power` is the stem's, as (channels, frames of `hop` samples)."""
    total, loudness = power.sum(axis=1, dtype=float) + 1e-30, power.sum(axis=0)
    loud = np.flatnonzero(loudness >= loudness.mean())
    grid = Grid(stem.rate, fft.next_fast_len(int(WINDOW * stem.rate / 2)) * 2, hop)
    cross, phases = np.zeros((2, stem.channels, grid.size // 2 + 1), complex)
    energy = np.full(stem.channels, 1e-30)
    for frame in loud[:: len(loud) // FRAMES_MEASURED + 1]:
        spectrum = grid.spectra(stem, frame, frame + 1)[:, 0].astype(complex)
        product = spectrum * spectrum[total.argmax()].conj()
        cross += product
        phases += product / (np.abs(product) ** 0.75 + 1e-30)  # so that a few strong partials do not decide
        energy += (np.abs(spectrum) ** 2).sum(axis=1)
    correlation = cross.sum(axis=1).real / np.sqrt(energy * energy[total.argmax()])
    coherent = bool(np.all(np.abs(correlation[total > 1e-6 * total.max()]) > COHERENT))

    phases[:, int(HIGHEST_HZ / grid.bin_hz) :] = 0
    lags = np.arange(-int(LONGEST_DELAY * stem.rate), int(LONGEST_DELAY * stem.rate) + 1)
    likeness = fft.irfft(phases)[:, lags] / (fft.irfft(np.abs(phases))[:, :1] + 1e-30)
    best = np.abs(likeness).argmax(axis=1)
    peaks = likeness[np.arange(stem.channels), best]
    clear = np.abs(peaks) > CLEAR_DELAY
    delays = lags[best] * clear
    return Position(total / total.mean(), delays - delays.min(), np.where(clear, np.sign(peaks), 1), coherent)
