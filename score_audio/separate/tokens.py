"""Partial tokens: what the recording shows at one partial of one note in one frame."""

from math import tau
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from score_audio.audio.spectra import Grid
from score_audio.separate.collisions import SPANS, find_rivals, fit_pairs, window_gain
from score_audio.separate.cues import Cues, power_of
from score_audio.separate.scene import FINE_BINS
from score_audio.separate.sheet import Sheet
from score_audio.separate.templates import fading

PARTIALS = 16
REACH = 5  # bins either side of a partial
WIDTH = 2 * REACH + 1
LOBE = 3  # the middle ones, which hold nearly all of a steady partial
TOKEN_FEATURES = 10 * WIDTH + 20 + 9 * len(SPANS)
ROW_FEATURES = 14
PADDED_BINS = FINE_BINS + 2 * WIDTH  # a partial above the fine bins lands wholly in the padding


class Tokens(NamedTuple):
    by_bin: Tensor  # (rows, PARTIALS, n). These two make up TOKEN_FEATURES, and joining them would be slow
    overall: Tensor  # (n, rows, PARTIALS)
    row_features: Tensor  # (rows, ROW_FEATURES)
    cells: Tensor  # (rows, PARTIALS, WIDTH), indices into a flat (players, frames, PADDED_BINS) grid
    rival: Tensor  # (rows, PARTIALS), the flat index of the token that it collides with
    contested: Tensor  # and whether there is one
    departures: Tensor  # as in collisions.Fits
    to_mask: Tensor  # (channels, rows, PARTIALS, LOBE): times a departure, the complex mask that yields it


def pad_bins(planes: Tensor) -> Tensor:
    return pad(planes, (REACH, PADDED_BINS - FINE_BINS - REACH))


class _Partials:
    """Where each row's partials lie, if its fundamental is `f0`."""

    def __init__(self, grid: Grid, sheet: Sheet, f0: Tensor) -> None:
        self.number = torch.arange(1, PARTIALS + 1, device=f0.device)
        self.bins = f0[:, None] * self.number / grid.bin_hz
        nearest = self.bins.round().long()
        self.peak = nearest.clamp(max=FINE_BINS - 1)
        self.in_range = (nearest < FINE_BINS) & sheet.used[:, None]
        self.cell = sheet.frame[:, None], self.peak
        self.own_cell = sheet.player[:, None], *self.cell

    def turn(self, cycles: Tensor) -> Tensor:
        """Undo the phase that each partial gains in `cycles` of the fundamental."""
        angle = -tau * (cycles[:, None] * self.number)
        return torch.complex(angle.cos(), angle.sin())


def _follow_pitch(grid: Grid, sheet: Sheet, cues: Cues, share: Tensor) -> Tensor:
    """Each row's f0 since the frame before. Low partials go first, since their phase advance is least ambiguous."""
    f0, step = sheet.f0, grid.frame_seconds
    for highest in (3, 7, PARTIALS):
        at = _Partials(grid, sheet, f0)
        weight = share[at.own_cell] ** 5 * cues.magnitude[at.cell] * at.in_range * (at.number * (at.number <= highest))
        error = (cues.advance[at.cell] * at.turn(f0 * step)).angle()
        f0 = f0 + (weight * error).sum(1) / ((weight * at.number).sum(1) * tau * step + 1e-12)
        f0 = f0.clamp(sheet.f0 * 0.96, sheet.f0 * 1.04)
    return f0


class _Collisions(NamedTuple):
    features: list[Tensor]  # each (n, rows, PARTIALS)
    rival: Tensor
    contested: Tensor
    departures: Tensor
    to_mask: Tensor


def _expected_size(sheet: Sheet, gate: Tensor, share: Tensor, loudness: Tensor) -> Tensor:
    """A partial's share, averaged over the note, and in part following the level of those that are surely its own."""
    sure = share**4
    note = gate.square() * (sure * loudness.square()).sum(1, keepdim=True) / (sure.sum(1, keepdim=True) + 1e-3) + 1e-12
    usual = sheet.smooth(torch.cat([note, (gate * share * loudness).square()], 1), *SPANS)
    return (usual[:, 1:] * gate * (note / usual[:, :1]).sqrt()).sqrt()


def _collide(sheet: Sheet, cues: Cues, at: _Partials, cycles: Tensor, share: Tensor, loudness: Tensor) -> _Collisions:
    """`cycles` is how far each row's fundamental has turned, and `share` the token's by NMF."""
    gate = (-fading(sheet.since, sheet.until)).exp()[:, None]
    claim, cells = share * gate * at.in_range, sheet.frame[:, None] * PADDED_BINS + at.peak
    rival, contested = find_rivals(cells, cues.magnitude.shape[0] * PADDED_BINS, sheet.player[:, None], claim)
    contested &= at.in_range

    def of_rival(values: Tensor) -> Tensor:
        return values.flatten()[rival] * contested

    # Demodulated along its f0, a partial stands still while its rival turns.
    carrier, lobe = at.turn(cycles), at.peak[..., None] + torch.arange(LOBE, device=rival.device) - LOBE // 2
    spectra = cues.spectra if len(cues.spectra) == 2 else cues.spectra.mean(0, keepdim=True)
    seen = spectra[:, sheet.frame[:, None, None], lobe.clamp(0, FINE_BINS - 1)]
    seen = seen * (carrier[..., None] * (1 - 2 * (lobe % 2)))
    gains = window_gain(at.bins[..., None] - lobe) * at.in_range[..., None]
    own_gain = gains[..., LOBE // 2].clamp(min=0.8)
    baseband = seen[..., LOBE // 2] * (at.in_range / own_gain)
    size = _expected_size(sheet, gate, share * at.in_range, loudness)
    beat = of_rival(size * carrier.conj()) * carrier * (window_gain(of_rival(at.bins) - at.peak) / own_gain)
    fits = fit_pairs(sheet, baseband, size, beat)

    expected, heard = size.square() + power_of(beat), power_of(baseband)
    relative = baseband.conj() / (heard + 0.1 * heard.mean(0) + 0.05 * expected + 1e-12)
    ratios = torch.view_as_real(torch.cat([fits.departure, fits.residue]) * (3 * relative)).clamp_(-6, 6)
    apart = of_rival(at.bins) - at.bins * contested
    about_rival = [
        apart.clamp(-3, 3),
        (8 * apart).tanh(),
        2 * of_rival(claim),
        of_rival(at.number.expand_as(rival)) / 8,
        contested.float(),
        2 * size.square() / (expected + 1e-12) - 1,
    ]
    features = [ratios.expand(-1, 2, -1, -1, -1).movedim(-1, 0).flatten(0, 2), 2 * fits.ambiguity]
    to_mask = seen.conj() * (gains / (power_of(seen) + 0.003 * expected[..., None] + 1e-9))
    return _Collisions([*features, torch.stack(about_rival)], rival, contested, fits.departure, to_mask)


def make_tokens(grid: Grid, sheet: Sheet, cues: Cues, share: Tensor, nominal: Tensor) -> Tokens:
    """`share` is each player's share by NMF and `nominal` their combs, both (players, frames, FINE_BINS)."""
    f0, (before, after) = _follow_pitch(grid, sheet, cues, share), sheet.neighbours(1)
    at = _Partials(grid, sheet, 0.5 * (f0 + f0[after]))
    own_share, loudness = share[at.own_cell], cues.magnitude[at.cell] * at.in_range
    turned = f0 * grid.frame_seconds
    collisions = _collide(sheet, cues, at, _running_fraction(turned), own_share, loudness)

    # A player's place in the stereo image is where the partials that are surely theirs lie.
    image = cues.image[at.cell].movedim(-1, 0)
    weight = own_share**4 * loudness
    place = sheet.pooled((weight * image).sum(2).T, weight.sum(1, keepdim=True))[sheet.member].T
    # Reverberation gives each partial an image of its own, which lasts for the note.
    lasting = sheet.smooth(torch.cat([weight * image, weight[None]]), *SPANS[1:])
    fleeting = image - lasting[:3] / (lasting[3] + 1e-9)

    shared_cells = sheet.frame[:, None] * PADDED_BINS + torch.where(at.in_range, at.peak, PADDED_BINS - WIDTH)
    own_cells = shared_cells + sheet.player[:, None] * (share.shape[1] * PADDED_BINS)

    def around(planes: Tensor, cells: Tensor = shared_cells) -> Tensor:
        return pad_bins(planes).flatten().unfold(0, WIDTH, 1).index_select(0, cells.flatten()).view(*cells.shape, WIDTH)

    magnitude, own_comb = around(cues.magnitude), around(nominal, own_cells)
    advance = around(cues.advance) * at.turn(turned)[..., None]
    scalars = [
        (at.bins - at.peak).clamp(-0.5, 0.5) * 2,
        at.in_range.float(),
        loudness / (loudness.amax(1, keepdim=True) + 1e-6),
        (loudness.add(1e-3).log() - loudness[before].add(1e-3).log()).clamp(-2, 2) * 2,
        own_share * loudness.sqrt(),
        (image * place[..., None]).sum(0),
        (image - place[..., None]).square().sum(0).sqrt(),
        fleeting.square().sum(0).sqrt(),
    ]
    by_bin = [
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
    ]
    overall = torch.cat([torch.stack(scalars), image, 2 * fleeting, *collisions.features])
    row_features = [
        *(torch.tanh(time / scale) for time in (sheet.since, sheet.until) for scale in (0.05, 0.2, 0.8)),
        (sheet.pitch - 62) / 14,
        torch.tanh(100 / sheet.f0),
        (f0 / sheet.f0 - 1) * 60,
        (f0 - f0[before]).div(sheet.f0).mul(150).tanh(),
        torch.full_like(f0, len(cues.spectra) - 1),
        *place,
    ]
    cells = own_cells[..., None] + torch.arange(WIDTH, device=share.device)
    return Tokens(torch.cat(by_bin, -1), overall, torch.stack(row_features, -1), cells, *collisions[1:])


def _running_fraction(cycles: Tensor) -> Tensor:
    """The fractional part of a running sum, in whole numbers so that it is as exact in a large batch as in a small."""
    steps = 1 << 20
    return (cycles.frac() * steps).round().long().cumsum(0) % steps / steps
