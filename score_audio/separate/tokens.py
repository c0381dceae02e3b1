"""Partial tokens: what the recording shows at one partial of one note in one frame.

A row is one note in one frame. The rows of all notes lie end to end, so that cost follows the notes sounding.
"""

from dataclasses import dataclass
from math import tau

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from score_audio.harmonic.nmf import hertz
from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER
from score_audio.separate.cues import Cues
from score_audio.separate.scene import FINE_BINS, LEAD, Scene

PARTIALS = 16
REACH = 5  # bins either side of a partial
WIDTH = 2 * REACH + 1
RING = 0.35  # seconds after its offset for which a note has tokens
TOKEN_FEATURES = 10 * WIDTH + 16
ROW_FEATURES = 14
ROW_MULTIPLE = 96
PADDED_BINS = FINE_BINS + 2 * WIDTH  # a partial above the fine bins lands wholly in the padding


@dataclass(frozen=True, eq=False)
class Tokens:
    features: Tensor  # (rows, PARTIALS, TOKEN_FEATURES)
    row_features: Tensor  # (rows, ROW_FEATURES)
    player: Tensor  # (rows,), like the next four
    articulation: Tensor
    dynamic: Tensor
    behind: Tensor  # how many rows of the same note come before
    ahead: Tensor
    cells: Tensor  # (rows, PARTIALS, WIDTH), indices into a flat (players, frames, PADDED_BINS) grid


def pad_bins(planes: Tensor) -> Tensor:
    return pad(planes, (REACH, PADDED_BINS - FINE_BINS - REACH))


def make_tokens(scene: Scene, cues: Cues, share: Tensor, nominal: Tensor) -> Tokens:
    """`share` is each player's share by NMF and `nominal` their combs, both (players, frames, FINE_BINS)."""
    device, (players, frames, _) = share.device, share.shape
    step, bin_hz = scene.grid.frame_seconds, scene.grid.bin_hz
    table = np.array(
        [
            (n.player, ARTICULATION_ORDER.index(n.articulation), DYNAMIC_ORDER.index(n.dynamic), *n[1:5])
            for n in scene.notes
        ]
    ).reshape(-1, 7)
    begins = np.ceil((table[:, 5] - LEAD) / step).clip(0, frames).astype(int)
    counts = (np.ceil((table[:, 6] + RING) / step).clip(0, frames).astype(int) - begins).clip(0)
    note = np.repeat(np.arange(len(table)), counts)
    within = np.arange(len(note)) - (np.cumsum(counts) - counts)[note]
    indices = [*table[note, :3].T, within, counts[note] - 1 - within, begins[note] + within]
    player, articulation, dynamic, behind, ahead, frame = torch.tensor(np.array(indices, int), device=device)
    values = [table[note, 3], hertz(table[note, 3]), table[note, 5], table[note, 6]]
    pitch, nominal_f0, onset, offset = torch.tensor(np.array(values, np.float32), device=device)
    since, until = frame * step - onset, offset - frame * step
    partial = torch.arange(1, PARTIALS + 1, device=device)

    def neighbours(distance: int) -> tuple[Tensor, Tensor]:
        rows = torch.arange(len(note), device=device)
        return rows - behind.clamp(max=distance), rows + ahead.clamp(max=distance)

    def smooth(curve: Tensor, distance: int) -> Tensor:
        before, after = neighbours(distance)
        return 0.5 * curve + 0.25 * (curve[before] + curve[after])

    def peaks(f0: Tensor) -> tuple[Tensor, Tensor]:
        """Each partial's nearest bin, kept in range, and whether it was in range."""
        nearest = (f0[:, None] * partial / bin_hz).round().long()
        return nearest.clamp(max=FINE_BINS - 1), nearest < FINE_BINS

    def turn(cycles: Tensor) -> Tensor:
        """Undo the phase that each partial gains in `cycles` of the fundamental."""
        angle = -tau * (cycles[:, None] * partial)
        return torch.complex(angle.cos(), angle.sin())

    # Follow the note's own vibrato: low partials first, since their phase advance is least ambiguous.
    at_frame, at_player, f0 = frame[:, None], player[:, None], nominal_f0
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
    steady, steadiness, power = baseband, [], baseband.abs().square().sum(-1)
    for distance in (1, 2, 4):
        steady = smooth(steady, distance)
        ratio = (steady * baseband.conj()).sum(-1) / (0.9 * power + 0.1 * steady.abs().square().sum(-1) + 1e-12)
        steadiness += [2 * ratio.real - 2, 2 * ratio.imag]

    # A player's place in the stereo image is where the partials that are surely theirs lie.
    image = cues.image[at_frame, peak]
    weight = (own_share**4 * loudness)[..., None]
    places = image.new_zeros(players, 3).index_add_(0, player, (weight * image).sum(1))
    places /= image.new_zeros(players, 1).index_add_(0, player, weight.sum(1)) + 1e-9
    place = places[player]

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
    ]
    row_features = [
        *(torch.tanh(time / scale) for time in (since, until) for scale in (0.05, 0.2, 0.8)),
        (pitch - 62) / 14,
        torch.tanh(100 / nominal_f0),
        (f0 / nominal_f0 - 1) * 60,
        (f0 - f0[before]).div(nominal_f0).mul(150).tanh(),
        torch.full_like(pitch, float(len(cues.spectra) > 1)),
        *place.T,
    ]
    tokens = Tokens(
        torch.cat(features, -1),
        torch.stack(row_features, -1),
        player,
        articulation,
        dynamic,
        behind,
        ahead,
        own_cells[..., None] + torch.arange(WIDTH, device=device),
    )
    return _padded(tokens)


def _padded(tokens: Tokens) -> Tokens:
    """Add rows that land outside the fine bins, so that shapes recur: torch builds its kernels anew for each."""
    spare = ROW_MULTIPLE - len(tokens.player) % ROW_MULTIPLE
    return Tokens(
        **{
            name: torch.cat([rows, rows.new_full((spare, *rows.shape[1:]), PADDED_BINS - 1 if name == "cells" else 0)])
            for name, rows in vars(tokens).items()
        }
    )
