"""Partial tokens: what the recording shows at one partial of one note in one frame."""

from math import tau
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from score_audio.audio.spectra import Grid
from score_audio.separate.cues import Cues, power_of
from score_audio.separate.scene import FINE_BINS
from score_audio.separate.sheet import Sheet

PARTIALS = 16
REACH = 5  # bins either side of a partial
WIDTH = 2 * REACH + 1
TOKEN_FEATURES = 10 * WIDTH + 26
ROW_FEATURES = 14
PADDED_BINS = FINE_BINS + 2 * WIDTH  # a partial above the fine bins lands wholly in the padding


class Tokens(NamedTuple):
    features: Tensor  # (rows, PARTIALS, TOKEN_FEATURES)
    row_features: Tensor  # (rows, ROW_FEATURES)
    cells: Tensor  # (rows, PARTIALS, WIDTH), indices into a flat (players, frames, PADDED_BINS) grid


def pad_bins(planes: Tensor) -> Tensor:
    return pad(planes, (REACH, PADDED_BINS - FINE_BINS - REACH))


def make_tokens(grid: Grid, sheet: Sheet, cues: Cues, share: Tensor, nominal: Tensor) -> Tokens:
    """`share` is each player's share by NMF and `nominal` their combs, both (players, frames, FINE_BINS)."""
    device, frames, nominal_f0 = share.device, share.shape[1], sheet.f0
    step, bin_hz, stereo = grid.frame_seconds, grid.bin_hz, len(cues.spectra) == 2
    partial = torch.arange(1, PARTIALS + 1, device=device)

    def neighbours(distance: int) -> tuple[Tensor, Tensor]:
        rows = torch.arange(len(nominal_f0), device=device)
        return rows - sheet.behind.clamp(max=distance), rows + sheet.ahead.clamp(max=distance)

    def smooth(curve: Tensor, distance: int) -> Tensor:
        before, after = neighbours(distance)
        return 0.5 * curve + 0.25 * (curve[before] + curve[after])

    def peaks(f0: Tensor) -> tuple[Tensor, Tensor]:
        """Each partial's nearest bin, kept in range, and whether it was in range."""
        nearest = (f0[:, None] * partial / bin_hz).round().long()
        return nearest.clamp(max=FINE_BINS - 1), (nearest < FINE_BINS) & sheet.used[:, None]

    def turn(cycles: Tensor) -> Tensor:
        """Undo the phase that each partial gains in `cycles` of the fundamental."""
        angle = -tau * (cycles[:, None] * partial)
        return torch.complex(angle.cos(), angle.sin())

    # Follow the note's own vibrato: low partials first, since their phase advance is least ambiguous.
    at_frame, at_player, f0 = sheet.frame[:, None], sheet.player[:, None], nominal_f0
    for highest in (3, 7, PARTIALS):
        peak, in_range = peaks(f0)
        weight = (
            share[at_player, at_frame, peak] ** 3 * cues.magnitude[at_frame, peak] * in_range * (partial <= highest)
        )
        error = (cues.advance[at_frame, peak] * turn(f0 * step)).angle()
        f0 = f0 + (weight * error).sum(1) / ((weight * partial).sum(1) * tau * step + 1e-9)
        f0 = f0.clamp(nominal_f0 * 0.96, nominal_f0 * 1.04)
    before, after = neighbours(1)
    centred_f0 = 0.5 * (f0 + f0[after])  # an advance is measured from the frame before
    peak, in_range = peaks(centred_f0)
    own_share, loudness = share[at_player, at_frame, peak], cues.magnitude[at_frame, peak] * in_range
    detuning = centred_f0[:, None] * partial / bin_hz - peak

    # Demodulated along that f0 and averaged, a partial sheds others that beat against it, as in a longer window.
    cycles = (f0 * step - (f0 * step).round()).cumsum(0).frac()
    window_gain = 1 - 0.6 * detuning.clamp(-0.5, 0.5) ** 2
    centred_phase = 1 - 2 * (peak % 2)
    baseband = (
        cues.spectra[:, at_frame, peak].permute(1, 2, 0) * (turn(cycles) * centred_phase / window_gain)[..., None]
    )
    steady, steadiness, power = baseband, [], power_of(baseband)
    for distance in (1, 2, 4):
        steady = smooth(steady, distance)
        product, scale = steady * baseband.conj(), 0.9 * power + 0.1 * power_of(steady) + 1e-12
        ratio, each = product.sum(-1) / scale.sum(-1), product / (scale + 0.05 * scale.mean(-1, keepdim=True))
        side = (each[..., 0] - each[..., -1]) * stereo
        steadiness += [2 * ratio.real - 2, 2 * ratio.imag, side.real, side.imag]

    # A player's place in the stereo image is where the partials that are surely theirs lie.
    image = cues.image[at_frame, peak]
    weight = (own_share**4 * loudness)[..., None]
    place = sheet.pooled((weight * image).sum(1), weight.sum(1))[sheet.member]
    # Reverberation gives each partial an image of its own, which lasts for the note.
    lasting = smooth(smooth(smooth(weight * image, 2), 4), 8) / (smooth(smooth(smooth(weight, 2), 4), 8) + 1e-9)

    lowest = torch.where(in_range, peak, PADDED_BINS - WIDTH)
    shared_cells = at_frame * PADDED_BINS + lowest
    own_cells = shared_cells + at_player * (frames * PADDED_BINS)

    def around(planes: Tensor, cells: Tensor = shared_cells) -> Tensor:
        return pad_bins(planes).flatten().unfold(0, WIDTH, 1).index_select(0, cells.flatten()).view(*cells.shape, WIDTH)

    magnitude, own_comb = around(cues.magnitude), around(nominal, own_cells)
    advance = around(cues.advance) * turn(f0 * step)[..., None]
    scalars = [
        *steadiness,
        detuning.clamp(-0.5, 0.5) * 2,
        in_range.float(),
        loudness / (loudness.amax(1, keepdim=True) + 1e-6),
        (loudness.add(1e-3).log() - loudness[before].add(1e-3).log()).clamp(-2, 2) * 2,
        own_share * loudness.sqrt(),
        (image * place[:, None]).sum(-1),
        (image - place[:, None]).norm(dim=-1),
        (image - lasting).norm(dim=-1),
    ]
    features = [
        around(cues.level),
        2 * magnitude / (magnitude.amax(-1, keepdim=True) + 1e-6) - 1,
        advance.real,
        advance.imag,
        around(cues.slope.real),
        around(cues.slope.imag),
        around(cues.image[..., 0]),
        2 * around(share, own_cells) - 1,
        2 * own_comb.sqrt(),
        2 * (around(nominal.sum(0)) - own_comb).clamp(min=0).sqrt(),
        torch.stack(scalars, -1),
        image,
        2 * (image - lasting),
    ]
    row_features = [
        *(torch.tanh(time / scale) for time in (sheet.since, sheet.until) for scale in (0.05, 0.2, 0.8)),
        (sheet.pitch - 62) / 14,
        torch.tanh(100 / nominal_f0),
        (f0 / nominal_f0 - 1) * 60,
        (f0 - f0[before]).div(nominal_f0).mul(150).tanh(),
        torch.full_like(f0, float(stereo)),
        *place.T,
    ]
    cells = own_cells[..., None] + torch.arange(WIDTH, device=device)
    return Tokens(torch.cat(features, -1), torch.stack(row_features, -1), cells)
