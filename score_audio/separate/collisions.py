"""Partials of two players that lie on the same bins: finding the pairs, and telling them apart by their beating."""

from math import pi
from typing import NamedTuple

import torch
from torch import Tensor

from score_audio.separate.cues import power_of
from score_audio.separate.sheet import Sheet

NEARNESS = (0.15, 0.6, 1.0, 0.6, 0.15)  # how much a rival counts, from two bins below to two above
SPANS = (1, 2, 4, 8)  # each fit smooths the one before over this many frames: up to 0.35 s either side
RIDGE = 0.025


class Fits(NamedTuple):
    """One for each of SPANS. The first two are complex (fits, channels, rows, partials), in the token's baseband."""

    departure: Tensor  # of the token's own sinusoid, from what a real mask would give it
    residue: Tensor  # what neither sinusoid explains
    ambiguity: Tensor  # (fits, rows, partials): 1 where the two keep in step, and so cannot be told apart


def window_gain(bins: Tensor) -> Tensor:
    """Nearly the main lobe of a Hann window, at this distance from a sinusoid."""
    return (bins.clamp(-2, 2) * (pi / 4)).cos().square()


def find_rivals(cells: Tensor, size: int, player: Tensor, strength: Tensor) -> tuple[Tensor, Tensor]:
    """For each token, the flat index of another player's strongest token nearby, and whether there is one.

    `cells` are the tokens' places in a flat grid of `size` frames and bins, with room for NEARNESS above each.
    """
    token = torch.arange(cells.numel(), dtype=torch.int32, device=cells.device).repeat(len(NEARNESS))
    places = torch.cat([cells.flatten() + shift for shift in range(len(NEARNESS))])
    bids = torch.cat([strength.flatten() * nearness for nearness in NEARNESS])
    players = player.expand_as(cells).flatten()

    def strongest(bids: Tensor) -> Tensor:
        best = bids.new_full((size,), 1e-4).scatter_reduce_(0, places, bids, "amax")
        return token.new_full((size,), -1).scatter_reduce_(
            0, places, torch.where(bids == best[places], token, -1), "amax"
        )

    first = strongest(bids)
    second = strongest(bids * (players[first[places]] != players.repeat(len(NEARNESS))))
    own = cells + len(NEARNESS) // 2
    rival = torch.where(players[first[own]] == player, second[own], first[own])
    return rival.clamp(min=0).long(), rival >= 0


def fit_pairs(sheet: Sheet, baseband: Tensor, own: Tensor, rival: Tensor) -> Fits:
    """Explain `baseband` (channels, rows, partials) as a multiple of `own` plus one of `rival`, by least squares.

    These two are the expected sizes of the sinusoids, so that the ridge splits a tie as a Wiener filter would.
    `own` is real, since the baseband follows its phase, and `rival` turns as the two beat.
    """
    own_power, rival_power = own.square(), power_of(rival)
    products = [torch.complex(own_power, rival_power)[None], (own * rival)[None], own * baseband]
    sums = torch.cat([*products, rival.conj() * baseband])
    masked = own_power / (own_power + rival_power + 1e-12)
    departures, residues, ambiguities = [], [], []
    for span in SPANS:
        sums = sheet.smooth(sums, span)
        (own_energy, rival_energy), shared = torch.view_as_real(sums[0]).unbind(-1), sums[1]
        with_own, with_rival = sums[2:].chunk(2)
        ridge = RIDGE * (own_energy + rival_energy) + 1e-9
        own_energy, rival_energy = own_energy + ridge, rival_energy + ridge
        ambiguity = power_of(shared) / (own_energy * rival_energy)
        own_fit = (with_own - (shared / rival_energy) * with_rival) * (own / (own_energy * (1 - ambiguity)))
        rival_fit = (with_rival - (shared.conj() / own_energy) * with_own) * (rival / (rival_energy * (1 - ambiguity)))
        both = own_fit + rival_fit
        departures.append(own_fit - masked * both)
        residues.append(baseband - both)
        ambiguities.append(ambiguity)
    return Fits(torch.stack(departures), torch.stack(residues), torch.stack(ambiguities))
