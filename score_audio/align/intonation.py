"""Each note's own tuning."""

import numpy as np

from score_audio.align.gains import GRID, Gains, Notes
from score_audio.align.written import Floats, Indices
from score_audio.harmonic.nmf import Matrix, hertz
from score_audio.harmonic.tuning import peaks

EVERY = 3  # frames; neighbours overlap too much to add anything
LOOKS = 12  # frames sampled in each note


def cents(magnitude: Matrix, fitted: Gains, notes: Notes) -> Floats:
    """The mean tuning of the peaks near each note's partials, weighted by how much of each peak is the note's own.

    A note that has no peaks to itself stays near `notes.cents`, the ensemble's tuning.
    """
    found, gains = peaks(magnitude[::EVERY], GRID.bin_hz), fitted.gains[::EVERY]
    total = np.take_along_axis(gains @ fitted.templates, found.bin, 1) + 1e-12
    start, stop = np.clip([notes.onset, notes.offset], 0, len(magnitude) - 1) / EVERY
    looks = np.linspace(0.85 * start + 0.15 * stop, 0.1 * start + 0.9 * stop, LOOKS, axis=1)
    frames: Indices = looks.round().astype(np.intp).clip(0, len(gains) - 1)

    # From here on: (notes, looks, peaks).
    template = fitted.template[:, None, None]
    share = gains[frames[..., None], template] * fitted.templates[template, found.bin[frames]] / total[frames]
    ratio = found.hz[frames] / hertz(notes.pitch + notes.cents / 100).astype(np.float32)[:, None, None]
    partial = np.maximum(1, ratio.round())
    away = 1200 * np.log2(ratio / partial)
    # Low peaks are placed least exactly, and high partials lie too close together to be told apart.
    weight = np.sqrt(found.height[frames]) * np.minimum(found.hz[frames] / 500, 1) * (partial <= 12)
    weight *= np.maximum(share, 1e-4) ** 3
    centre = np.zeros((len(template), 1, 1), np.float32)
    for width in (50, 30, 30):
        near = weight * np.exp(-0.5 * np.minimum(((away - centre) / width) ** 2, 30))
        centre = (near * away).sum(axis=(1, 2), keepdims=True) / (near.sum(axis=(1, 2), keepdims=True) + 0.05)
    return notes.cents + centre.ravel()
