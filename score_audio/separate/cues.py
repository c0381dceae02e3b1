"""What SCISSOR hears: level, phase and stereo cues per bin, and their summary in bands."""

from dataclasses import dataclass
from functools import cache
from math import pi

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad

from score_audio.separate.scene import FINE_BINS

BANDS = 96
BAND_BINS = 2048  # the bands reach 22 kHz, and the top one stands for all that is higher
BAND_FEATURES = 7


@cache
def band_filters(device: torch.device) -> Tensor:
    """(BANDS, BAND_BINS) triangles on a mel-like scale, which add up to 1 in every bin."""
    knee = 48
    position = np.log1p(np.arange(BAND_BINS) / knee) / np.log1p((BAND_BINS - 1) / knee) * (BANDS - 1)
    triangles = np.maximum(0, 1 - np.abs(position - np.arange(BANDS)[:, None]))
    return torch.tensor(triangles, dtype=torch.float32, device=device)


@dataclass(frozen=True, eq=False)
class Cues:
    """All but `spectra` and `bands` are (frames, FINE_BINS). Levels are relative to the 3 s around."""

    spectra: Tensor  # (channels, frames, FINE_BINS)
    magnitude: Tensor
    level: Tensor  # the magnitude, compressed
    advance: Tensor  # unit phase since the frame before
    slope: Tensor  # unit phase from the bin below, 1 for a steady partial
    image: Tensor  # and a last axis: left over right, in phase, out of phase; zero unless stereo
    bands: Tensor  # (frames, BANDS, BAND_FEATURES)


def power_of(spectra: Tensor) -> Tensor:
    return spectra.real.square().addcmul_(spectra.imag, spectra.imag)


def listen(recording: Tensor) -> Cues:
    """`recording` is complex: (channels, scenes, frames, BAND_BINS). The cues have its scenes end to end."""
    power, device = power_of(recording).mean(0), recording.device
    around = avg_pool1d(power.sum(-1), 129, 1, 64, count_include_pad=False)
    gain = 3 * (around + 1e-3 * around.mean(1, keepdim=True) + 1e-24).rsqrt()[..., None]
    scenes, power = recording[..., :FINE_BINS] * gain, power.mul_(gain * gain).flatten(0, 1)
    spectra = scenes.flatten(1, 2)
    fine_power = power[:, :FINE_BINS]

    def unit_phase(products: Tensor) -> Tensor:
        total = products.sum(0)
        return total * (power_of(total) + 1e-16).rsqrt()

    advance = pad(unit_phase(scenes[:, :, 1:] * scenes[:, :, :-1].conj()), (0, 0, 1, 0)).flatten(0, 1)
    slope = -pad(unit_phase(spectra[..., 1:] * spectra[..., :-1].conj()), (1, 0))
    image = power.new_zeros(*fine_power.shape, 3)
    if len(spectra) == 2:
        cross = spectra[0] * spectra[1].conj()
        difference = power_of(spectra[0]) - fine_power
        image = torch.stack([difference, cross.real, cross.imag], -1) / (fine_power[..., None] + 1e-9)

    def compress(energy: Tensor) -> Tensor:
        return (energy + 1e-7).log() / 4 + 1.5

    filters = band_filters(device)
    band_power = power @ filters.T
    bin_advance = torch.arange(FINE_BINS, device=device) * (-pi / 2)  # a hop is a quarter of the window
    deviation = advance * torch.complex(bin_advance.cos(), bin_advance.sin())
    weighted = torch.stack([deviation.real, deviation.imag, slope.real, slope.imag, image[..., 0], image[..., 1]])
    averages = (weighted * fine_power) @ filters[:, :FINE_BINS].T / (band_power + 1e-9)
    bands = torch.cat([compress(band_power)[None], averages]).permute(1, 2, 0)
    return Cues(spectra, fine_power.sqrt(), compress(fine_power), advance, slope, image, bands)
