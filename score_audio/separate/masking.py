"""From scenes' samples to their stems, all on the device: spectra, masks, and the way back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import max_pool1d

from score_audio.audio.source import Block
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import hertz
from score_audio.separate.cues import BAND_BINS, band_filters
from score_audio.separate.cutting import CONTEXT
from score_audio.separate.scene import FINE_BINS, Cast
from score_audio.separate.sheet import Sheet

OFFSET_BINS = 2  # under 16 Hz
RUMBLE_BINS = 9  # under 92 Hz
PIECEMEAL = ("cpu",)  # quickest on one stem at a time, which fits its cache. A GPU prefers few, large steps


class Scene(NamedTuple):
    samples: Block
    music: NDArray[np.bool_]  # by frame
    cast: Cast
    members: dict[str, list[int]]  # the players in each wanted stem that sounds here


class Masks(NamedTuple):
    """The frames are those of a batch's scenes, end to end."""

    fine: Tensor  # (real and imaginary, players, channels or 1, frames, FINE_BINS)
    bands: Tensor  # (players, frames, BANDS), for the bins above those


def even_shares(sheet: Sheet) -> Tensor:
    """A fine mask for sound that has no pitch to tell whose it is: alike for all who are playing, or nearly so."""
    notes = (~sheet.roll[..., -1]).float().unflatten(1, (len(sheet.gates), -1))
    playing = max_pool1d(notes, 2 * CONTEXT + 1, 1, CONTEXT).flatten(1)
    shares = playing / playing.sum(0).clamp(min=1)
    return torch.stack([shares, torch.zeros_like(shares)])[:, :, None, :, None]


def above_rumble(grid: Grid, casts: Sequence[Cast]) -> Tensor:
    """(players, scenes, RUMBLE_BINS): false well under a player's lowest note, where no sound can be theirs."""
    lowest = np.full((len(casts[0].players), len(casts), 1), 127.0)
    for scene, cast in enumerate(casts):
        for note in cast.notes:
            pitch = 0 if cast.players[note.player].instrument == "percussion" else note.pitch
            lowest[note.player, scene] = np.minimum(lowest[note.player, scene], pitch)
    return torch.from_numpy(np.arange(RUMBLE_BINS) > 0.75 * hertz(lowest) / grid.bin_hz - 2)


@dataclass
class Masker:
    masks: Callable[[Grid, Tensor, Sequence[Cast]], Masks]
    grid: Grid
    device: torch.device

    def stems(self, scenes: Sequence[Scene | None]) -> list[dict[str, Block]]:
        """Each scene's stems, without its context. Scenes with as many players and frames share a batch."""
        alike: dict[tuple[int, int], dict[int, Scene]] = defaultdict(dict)
        for index, scene in enumerate(scenes):
            if scene:
                alike[len(scene.cast.players), len(scene.music)][index] = scene
        found: dict[int, dict[str, Block]] = {}
        for same in alike.values():
            found.update(zip(same, self._batch(list(same.values())), strict=True))
        return [found.get(index, {}) for index in range(len(scenes))]

    def _batch(self, scenes: Sequence[Scene]) -> list[dict[str, Block]]:
        spectra = self._spectra(scenes)
        masks = self.masks(self.grid, spectra, [scene.cast for scene in scenes])
        wanted = [(index, name) for index, scene in enumerate(scenes) for name in scene.members]
        found: list[dict[str, Block]] = [{} for _ in scenes]
        for some in [[one] for one in wanted] if self.device.type in PIECEMEAL else [wanted]:
            stems = self._masked(spectra, masks, [(index, scenes[index].members[name]) for index, name in some])
            for (index, name), stem in zip(some, self.grid.overlap_add(stems).cpu().numpy(), strict=True):
                found[index][name] = stem
        return found

    def _spectra(self, scenes: Sequence[Scene]) -> Tensor:
        """(scenes, channels, frames, bins), with only what may go to the stems."""
        samples = torch.stack([torch.from_numpy(scene.samples).to(self.device) for scene in scenes])
        music = torch.from_numpy(np.stack([scene.music for scene in scenes])).to(self.device)
        spectra = self.grid.transform(samples).contiguous()
        values = torch.view_as_real(spectra).flatten(-2)
        values *= music[:, None, :, None].float()  # or other sound might pass for notes that the score lacks
        # An offset, or rumble under 16 Hz, would swamp the stems if loud. A slight one is shared out, since in a mix
        # of close microphones it came with the parts.
        offset = values[..., : 2 * OFFSET_BINS]
        low, whole = (vector_norm(part, dim=(1, 2, 3), keepdim=True) ** 2 for part in (offset, values))
        offset *= low <= 0.1 * whole
        return spectra

    def _masked(self, spectra: Tensor, masks: Masks, stems: Sequence[tuple[int, list[int]]]) -> Tensor:
        """The spectra (stems, channels, frames, bins) of stems, each given by its scene and its players."""
        members = [(stem, scene, player) for stem, (scene, players) in enumerate(stems) for player in players]
        owner, scene, player = torch.tensor(members).to(self.device).T
        inner, bins = slice(CONTEXT, -CONTEXT), spectra.shape[-1]

        def summed(planes: Tensor) -> Tensor:
            """From (players, ..., frames, n) to (stems, ..., inner frames, n)."""
            chosen = planes.unflatten(-2, (len(spectra), -1))[..., inner, :].movedim(-3, 1)[player, scene]
            return chosen.new_zeros(len(stems), *chosen.shape[1:]).index_add_(0, owner, chosen)

        masked = torch.stack([spectra[index, :, inner] for index, _ in stems])
        masked[..., :FINE_BINS] *= torch.complex(*summed(masks.fine.transpose(0, 1)).unbind(1))[..., :bins]
        filters = _upper_filters(bins, self.device)
        upper = torch.view_as_real(masked).flatten(-2)[..., 2 * FINE_BINS :]
        upper *= summed(masks.bands[..., -len(filters) :])[:, None] @ filters
        return masked


@cache
def _upper_filters(bins: int, device: torch.device) -> Tensor:
    """How the highest bands spread over the real and imaginary parts of the bins above the fine ones."""
    filters = band_filters(torch.device("cpu"))
    columns = torch.arange(bins)[FINE_BINS:].clamp(max=BAND_BINS - 1).repeat_interleave(2)
    return filters[filters[:, FINE_BINS:].any(1)][:, columns].to(device)
