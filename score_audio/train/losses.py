"""SCISSOR's five losses, and one for stereo balance. The paper names the five; their forms and weights are ours."""

from typing import NamedTuple

import torch
from torch import Tensor

from score_audio.separate.cues import BAND_BINS, band_filters, power_of
from score_audio.separate.network import Estimate
from score_audio.separate.scene import FINE_BINS

WEIGHTS = {"waveform": 1.0, "scale_invariant": 0.1, "stft": 2.0, "band_ratio": 1.0, "competition": 1.0, "balance": 0.5}


class Ratios(NamedTuple):
    """The true shares (slots, scenes, frames, regions), and how much each region counts."""

    shares: Tensor
    weight: Tensor

    def divergence(self, allocation: Tensor) -> Tensor:
        terms = self.shares * ((self.shares + 1e-4) / (allocation.view_as(self.shares) + 1e-4)).log()
        return ((terms.sum(0) * self.weight).sum((1, 2)) / (self.weight.sum((1, 2)) + 1e-12)).mean()


def losses(estimate: Estimate, truth: Tensor) -> dict[str, Tensor]:
    """`truth` is complex: (players then the background, channels, scenes, frames, bins).

    The first two are negative SDRs in dB, averaged over the parts.
    """
    mixture, stems = truth[..., :FINE_BINS].sum(0), truth[:-1, ..., :FINE_BINS]
    power = power_of(truth[..., :BAND_BINS]).mean(1)
    bands, fine = power @ band_filters(truth.device).T, power[..., :FINE_BINS]
    band_total, total = bands.sum(0) + 1e-20, fine.sum(0) + 1e-20
    # A competition region is one in which no slot has nine tenths of the energy.
    contested = Ratios(fine / total, (fine.amax(0) < 0.9 * total) * total.sqrt())
    # Errors count relative to the root of the magnitude, so that weak upper partials matter too.
    root = (total + 1e-6 * total.mean((1, 2), keepdim=True)) ** 0.25
    emphasis = 1 / (root * root.sum((1, 2), keepdim=True) * len(mixture) * len(total))

    error = torch.complex(*estimate.mask.unflatten(3, (len(total), -1))) * mixture - stems
    waveform, residue = _waveform(stems), _waveform(error)
    energy, error_energy, shared = (x.sum((1, 3)) for x in (waveform.square(), residue.square(), waveform * residue))
    floor = 2e-3 * energy + 1e-3 * energy.mean(0) + 1e-12  # or a silent or an easy part takes all the gradient
    scale, orthogonal = 1 + shared / (energy + floor), (error_energy - shared**2 / (energy + floor)).clamp(min=0)
    gains = ((waveform + residue).square().sum(3) + floor[:, None]) / (waveform.square().sum(3) + floor[:, None])
    return {
        "waveform": 10 * ((error_energy + floor) / (energy + floor)).log10().mean(),
        "scale_invariant": 10 * ((orthogonal + floor) / (scale**2 * energy + floor)).log10().mean(),
        "stft": (torch.view_as_real(error).abs().sum((0, 1)) * emphasis[..., None]).sum(),
        "band_ratio": Ratios(bands / band_total, band_total**0.15).divergence(estimate.band_allocation),
        "competition": contested.divergence(estimate.allocation),
        # Least squares shrinks the side on which a part is more covered, which would move it in the stereo image.
        "balance": 10 * gains.log10().diff(dim=1).abs().sum(1).mean(),
    }


def _waveform(spectra: Tensor) -> Tensor:
    """Samples in place of the last two axes, at the lower rate that the fine bins span."""
    size = 2 * FINE_BINS
    frames = torch.fft.irfft(spectra, size) * torch.hann_window(size, device=spectra.device)
    first, *others = (quarter.roll(index, -2) for index, quarter in enumerate(frames.chunk(4, -1)))
    return sum(others, first)[..., 3:, :].flatten(-2)
