"""Separation by score-informed NMF alone: no network, and no training."""

from collections.abc import Iterator

import numpy as np

from score_audio.harmonic.nmf import Matrix
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.scene import FINE_BINS, Scene, harmonic_fit


class HarmonicSeparator(ChunkedSeparator):
    version = "harmonic-1"

    def masks(self, scene: Scene) -> Iterator[Matrix]:
        """Wiener masks. Above the fitted bins, a part has the share that it has in the octave below."""
        power = harmonic_fit(scene)[0] ** 2
        top = power[..., FINE_BINS // 2 :].sum(axis=-1, keepdims=True)
        total, top_total = power.sum(axis=0) + 1e-30, top.sum(axis=0) + 1e-30
        bins = scene.spectra.shape[-1]
        for fine, above in zip(power, top, strict=True):
            yield np.hstack([fine / total, np.repeat(above / top_total, max(0, bins - FINE_BINS), axis=1)])[:, :bins]
