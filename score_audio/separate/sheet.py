"""All that the score tells SCISSOR about a batch of scenes, which have as many players and frames as each other.

The scenes lie end to end in time. A row is one note in one frame, so that cost follows the notes sounding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import hertz
from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER, instrument_index
from score_audio.separate.scene import LEAD, Cast
from score_audio.separate.templates import list_templates

ROLL = 129  # the MIDI pitches, and silence
RING = 0.28  # seconds after its offset for which a note has rows
ROW_MULTIPLE = 96  # so that shapes recur: torch builds its kernels anew for each


class Sheet(NamedTuple):
    instrument: Tensor  # (players, scenes)
    section: Tensor
    roll: Tensor  # (players, frames of all scenes, ROLL)
    combs: Tensor  # these three as list_templates gives them
    gates: Tensor
    owners: Tensor
    player: Tensor  # (rows,), like all that follow
    member: Tensor  # an index into the flattened (players, scenes)
    frame: Tensor
    articulation: Tensor
    dynamic: Tensor
    behind: Tensor  # how many rows of the same note come before
    ahead: Tensor
    pitch: Tensor
    f0: Tensor
    since: Tensor  # seconds from the onset
    until: Tensor  # and to the offset
    used: Tensor  # 0 in the rows that only round the count up

    def to(self, device: torch.device) -> "Sheet":
        # Only CUDA keeps the source alive until an unfinished copy is done.
        return Sheet(*(tensor.to(device, non_blocking=device.type == "cuda") for tensor in self))

    def neighbours(self, distance: int) -> tuple[Tensor, Tensor]:
        """The rows this many frames before and after each, or as far as its note goes."""
        rows = torch.arange(len(self.behind), device=self.behind.device)
        return rows - self.behind.clamp(max=distance), rows + self.ahead.clamp(max=distance)

    def smooth(self, values: Tensor, *distances: int) -> Tensor:
        """Average (..., rows, n) with the neighbours at each distance in turn, which count half as much."""
        for distance in distances:
            before, after = (values.index_select(-2, rows) for rows in self.neighbours(distance))
            values = before.add_(after).add_(values, alpha=2).mul_(0.25)
        return values

    def pooled(self, weighted: Tensor, weights: Tensor) -> Tensor:
        """For each member, the mean of values (rows, n) that are already multiplied by `weights` (rows, 1)."""
        both = torch.cat([weighted, weights], 1).float()
        sums = both.new_zeros(self.instrument.numel(), both.shape[1]).index_add_(0, self.member, both)
        return sums[:, :-1] / (sums[:, -1:] + 1e-9)


def lay_out(grid: Grid, frames: int, casts: Sequence[Cast]) -> Sheet:
    step, notes = grid.frame_seconds, [(scene, note) for scene, cast in enumerate(casts) for note in cast.notes]
    roll = np.zeros((len(casts[0].players), len(casts), frames, ROLL), bool)
    for scene, note in notes:
        first, last = (max(0, round(time / step)) for time in (note.onset, note.offset))
        roll[note.player, scene, first:last, min(max(note.key, 0), ROLL - 2)] = True
    roll[..., -1] = ~roll.any(-1)

    pitch, onset, offset = np.array([(note.pitch, note.onset, note.offset) for _, note in notes]).reshape(-1, 3).T
    begins = np.ceil((onset - LEAD) / step).clip(0, frames).astype(int)
    counts = (np.ceil((offset + RING) / step).clip(0, frames).astype(int) - begins).clip(0)
    row = np.repeat(np.arange(len(notes)), counts)
    behind = np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
    frame = begins[row] + behind
    marks = [(s, n.player, ARTICULATION_ORDER.index(n.articulation), DYNAMIC_ORDER.index(n.dynamic)) for s, n in notes]
    scenes, player, articulation, dynamic = np.array(marks, int).reshape(-1, 4)[row].T
    indices = [player, player * len(casts) + scenes, scenes * frames + frame, articulation, dynamic]
    indices += [behind, counts[row] - 1 - behind]
    values = [pitch[row], hertz(pitch[row]), frame * step - onset[row], offset[row] - frame * step]
    spare = (0, ROW_MULTIPLE - len(row) % ROW_MULTIPLE)

    identities = np.array([[(instrument_index(p.instrument), p.section) for p in cast.players] for cast in casts]).T
    fields = [
        *identities,
        roll.reshape(len(roll), -1, ROLL),
        *list_templates(grid, frames, casts),
        *(np.pad(column, spare) for column in indices),
        *(np.pad(column, spare, constant_values=1).astype(np.float32) for column in values),
        np.arange(len(row) + spare[1]) < len(row),
    ]
    return Sheet(*(torch.from_numpy(np.ascontiguousarray(field)) for field in fields))
