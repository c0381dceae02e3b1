"""Separation by score-informed NMF alone: no network, and no training."""

from collections.abc import Iterator, Sequence

import numpy as np

from score_audio.harmonic.nmf import Matrix
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.scene import FINE_BINS, Scene, fit_bins
from score_audio.separate.templates import fit_players, list_templates


class HarmonicSeparator(ChunkedSeparator):
    version = "harmonic-3"

    def masks(self, scene: Scene, groups: Sequence[list[int]]) -> Iterator[Matrix]:
        """Wiener masks. Above the fitted bins, a part has the share that it has in the octave below."""
        magnitude = np.abs(fit_bins(scene.spectra, FINE_BINS)).mean(axis=0)
        power = fit_players(magnitude[None], *list_templates(scene.grid, len(magnitude), [scene.cast]))[:, 0] ** 2
        top = power[..., FINE_BINS // 2 :].sum(axis=-1, keepdims=True)
        total, top_total = power.sum(axis=0) + 1e-30, top.sum(axis=0) + 1e-30
        bins = scene.spectra.shape[-1]
        for players in groups:
            fine, above = power[players].sum(axis=0), top[players].sum(axis=0)
            yield np.hstack([fine / total, np.repeat(above / top_total, max(0, bins - FINE_BINS), axis=1)])[:, :bins]
