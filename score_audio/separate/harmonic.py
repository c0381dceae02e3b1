"""Separation by score-informed NMF alone: no network, and no training."""

from collections.abc import Sequence

import torch
from torch import Tensor

from score_audio.audio.spectra import Grid
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.cues import BANDS, power_of
from score_audio.separate.inputs import fit_bins
from score_audio.separate.masking import Masks
from score_audio.separate.scene import FINE_BINS, Cast
from score_audio.separate.templates import fit_players, list_templates


class HarmonicSeparator(ChunkedSeparator):
    version = "harmonic-6"

    def masks(self, grid: Grid, spectra: Tensor, casts: Sequence[Cast]) -> Masks:
        """Wiener masks. Above the fitted bins, a part has the share that it has in the octave below."""
        magnitude = power_of(fit_bins(spectra, FINE_BINS)).sqrt().mean(1)
        templates = (torch.from_numpy(one).to(spectra.device) for one in list_templates(grid, spectra.shape[2], casts))
        power = fit_players(magnitude, *templates).flatten(1, 2) ** 2
        top = power[..., FINE_BINS // 2 :].sum(-1, keepdim=True)
        fine, above = (part / (part.sum(0) + 1e-30) for part in (power, top))
        return Masks(torch.stack([fine, torch.zeros_like(fine)])[:, :, None], above.expand(-1, -1, BANDS))
