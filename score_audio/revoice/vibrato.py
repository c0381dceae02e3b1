"""Measuring vibrato, in pitch or in loudness."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from score_audio.revoice.latent import FRAME_SECONDS, Array

SHORTEST = 34  # frames: two cycles, and the note's two ends
RATES = np.arange(4, 7.6, 0.25)  # Hz


def drift(curve: Array) -> Array:
    """What is left of a curve without its vibrato."""
    return gaussian_filter1d(curve, 6, mode="nearest")


def vibrato_depth(curve: Array) -> float:
    """The amplitude of the strongest swing at a vibrato's rate in one note's curve, or NaN if the note is too short."""
    if len(curve) < SHORTEST:
        return np.nan
    held = curve[4:-4]
    window = np.hanning(len(held))
    waves = np.exp(2j * np.pi * FRAME_SECONDS * RATES[:, None] * np.arange(len(held)))
    return float(np.abs(waves @ (window * (held - drift(held)))).max() * 2 / window.sum())
