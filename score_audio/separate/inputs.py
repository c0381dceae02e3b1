"""Scenes as the tensors that SCISSOR takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from score_audio.audio.spectra import Grid
from score_audio.separate.cues import BAND_BINS, Cues, listen
from score_audio.separate.scene import Cast
from score_audio.separate.sheet import Sheet, lay_out
from score_audio.separate.templates import by_player, fit_players
from score_audio.separate.tokens import Tokens, make_tokens


def fit_bins(spectra: Tensor, bins: int) -> Tensor:
    """Cut or zero-pad to `bins` bins."""
    missing = bins - spectra.shape[-1]
    return spectra[..., :bins] if missing <= 0 else pad(spectra, (0, missing))


class Harmonic(NamedTuple):
    """What the notes' partials explain."""

    share: Tensor  # (players, frames, FINE_BINS), by NMF
    bare: Tensor  # (frames, FINE_BINS): 1 far from any note's partials, and 0 on one
    excess: Tensor  # likewise: the share of the magnitude that the NMF falls short of
    tokens: Tokens


@dataclass(frozen=True, eq=False)
class Inputs:
    grid: Grid
    cues: Cues
    sheet: Sheet

    @classmethod
    def of(cls, grid: Grid, spectra: Tensor, casts: Sequence[Cast]) -> "Inputs":
        """`spectra` are (scenes, channels, frames, bins)."""
        cues = listen(fit_bins(spectra, BAND_BINS).transpose(0, 1))
        return cls(grid, cues, lay_out(grid, spectra.shape[2], casts).to(spectra.device))

    def harmonic(self) -> Harmonic:
        """Made on demand, since the paper's model does without, and not kept, since it is large."""
        sheet = self.sheet
        with torch.autocast(sheet.roll.device.type, enabled=False):
            magnitude = self.cues.magnitude.unflatten(0, (len(sheet.gates), -1))
            fitted = fit_players(magnitude, sheet.combs, sheet.gates, sheet.owners).flatten(1, 2)
            total = fitted.sum(0) + 1e-20
            share, excess = fitted.div_(total), (1 - total / (self.cues.magnitude + 1e-9)).clamp_(min=0)
            nominal = by_player(sheet.combs, sheet.gates, sheet.owners).flatten(1, 2)
            bare = nominal.sum(0).mul_(-12).exp_()
            return Harmonic(share, bare, excess, make_tokens(self.grid, sheet, self.cues, share, nominal))
