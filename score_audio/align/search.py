"""The best path through the cells, by dynamic programming.

At every step the path stays, moves on by up to four cells, follows an edge of the bar graph, or, at a high price,
cuts to anywhere.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.align.cells import PAGE, STEP, Cells
from score_audio.align.features import UNRELATED
from score_audio.align.written import Floats, Indices
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Anchor, Progress

type Totals = NDArray[np.float32]  # the best total of any path to each cell

BLOCK = 128  # steps whose totals are held at once
LEADERS = 3  # paths that are followed on into the next block, however unlike the score it sounds

# Prices, in units of likeness for one step.
MOVES = np.array([0.08, 0.0, 0.08, 0.2, 0.35], np.float32)  # by cells advanced
MISMATCH = 0.05  # the most that one step of the wrong sound costs
REPEAT = 0.5
CUT = 3.0
BARRED = 1e4
SWAY = 10  # seconds either side of an anchor in which a cut costs more, or the path would only touch the anchor


class Way(IntEnum):
    """How the path came to a step's cell."""

    ON = 0
    IDLE = 1  # it waits through sound that is not the score's
    EDGE = 2
    CUT = 3


class Path(NamedTuple):
    """For each step."""

    cell: Indices
    way: Indices
    gain: Floats  # less the price of the way


@dataclass(frozen=True)
class Rules:
    """What the anchors ask of the path."""

    step: Indices  # for each anchor
    cell: Indices
    cut: Totals  # the price, at each step
    idle: Totals
    opens: Indices  # for each cell, the first step at which it may be played

    @classmethod
    def of(cls, cells: Cells, steps: int, anchors: Sequence[Anchor] = ()) -> Rules:
        rank = np.arange(len(anchors))
        step = np.array([round(anchor.seconds / STEP) for anchor in anchors], np.intp)
        step = (np.maximum.accumulate(step - rank).clip(max=steps - len(anchors)) + rank).clip(0)  # a step each
        cut, idle = np.full(steps, CUT, np.float32), np.zeros(steps, np.float32)
        opens, sway = np.zeros(len(cells.bar), np.intp), round(SWAY / STEP)
        for anchor, at in zip(anchors, step, strict=True):
            if anchor.pass_number == 1:
                opens[cells.first[anchor.bar] : cells.first[anchor.bar + 1]] = at - 2
        for before, after in pairwise([-2 * sway, *step, steps + 2 * sway]):
            if after - before > sway:  # between closer anchors the path has no room to stray
                cut[max(before + 1, 0) : max(before + sway, 0)] = cut[max(after - sway, 0) : after] = 3 * CUT
        if anchors:  # between anchors, sound that fits nothing is more likely the music than a pause
            idle[step[0] : step[-1]] = MISMATCH
        return cls(step, cells.first[[anchor.bar for anchor in anchors]], cut, idle, opens)


class _Block:
    """Some steps of the recording, and the cells that are searched for them."""

    def __init__(self, cells: Cells, searched: Indices, heard: Matrix, first: int, rules: Rules) -> None:
        self.searched, steps = searched, np.arange(first, min(first + BLOCK, len(heard)))
        self.cut, self.idle = rules.cut[steps], rules.idle[steps]
        self.gains = heard[steps] @ cells.harmony[searched].T
        self.gains -= UNRELATED
        # In silence the whole loss counts, or a pause would be spent running through the bars that were cut.
        np.maximum(
            self.gains,
            np.where(np.square(heard[steps]).sum(1) < 0.1, -1, -MISMATCH).astype(np.float32)[:, None],
            out=self.gains,
        )
        self.stays = np.maximum(self.gains - MOVES[0], -self.idle[:, None])
        if len(rules.step):
            barred = steps[:, None] < rules.opens[searched]
            for anchor in range(*np.searchsorted(rules.step, [first, first + BLOCK])):
                cell = rules.cell[anchor]
                here = (searched >= cell) & (searched <= cell + 1) & (cells.bar[searched] == cells.bar[cell])
                barred[rules.step[anchor] - first] = ~here
            self.gains[barred] = self.stays[barred] = -BARRED

        walls = cells.walls[searched]
        self.prices = [
            np.where(
                searched[by:] - searched[:-by] > by, BARRED, MOVES[by] + 2 * REPEAT * (walls[by:] > walls[:-by])
            ).astype(np.float32)
            for by in range(1, len(MOVES))
        ]
        known = np.isin(cells.sources, searched) & np.isin(cells.targets, searched)
        self.sources, self.targets = np.searchsorted(searched, [cells.sources[known], cells.targets[known]])

    def sweep(self, totals: Totals) -> Iterator[Totals]:
        """The totals after each step."""
        for gain, stay, cut in zip(self.gains, self.stays, self.cut, strict=True):
            moved = np.full_like(totals, totals.max() - cut)
            for by, price in enumerate(self.prices, 1):
                np.maximum(moved[by:], totals[:-by] - price, out=moved[by:])
            if len(self.sources):
                np.maximum.at(moved, self.targets, totals[self.sources] - REPEAT)
            moved += gain
            totals = np.maximum(moved, totals + stay, out=moved)
            yield totals

    def retreat(self, step: int, totals: Totals, cell: int) -> tuple[int, Way]:
        """Where the best path to `cell` came from, and how, given the totals before `step`."""
        gain, best = self.gains[step, cell], int(totals.argmax())
        ways = [(totals[cell] + self.stays[step, cell] - gain, cell, Way.ON if gain > MOVES[0] else Way.IDLE)]
        for by, price in enumerate(self.prices[:cell], 1):
            ways.append((totals[cell - by] - price[cell - by], cell - by, Way.ON))
        ways += [(totals[source] - REPEAT, source, Way.EDGE) for source in self.sources[self.targets == cell]]
        ways.append((totals[best] - self.cut[step], best, Way.CUT))
        _, source, way = max(ways, key=lambda way: way[0])
        return int(source), way


def _forward(cells: Cells, heard: Matrix, rules: Rules) -> Iterator[tuple[_Block, list[Totals]]]:
    """Each block, with its totals before it and after each step, counted from the best before it."""
    searched, totals = np.arange(len(cells.bar)), cells.opening
    for first in range(0, len(heard), BLOCK):
        pages = np.flatnonzero(np.diff(searched // PAGE, prepend=-1))
        ahead = np.argsort(-np.maximum.reduceat(totals, pages), kind="stable")[:LEADERS]
        # A little of the next block is heard too, so that a cut at the end of this one is not missed.
        chosen = cells.promising(heard[first : first + BLOCK + BLOCK // 4], searched[pages[ahead]])
        anchored = rules.cell[(rules.step >= first) & (rules.step < first + 2 * BLOCK)]
        chosen = np.union1d(chosen, (anchored[:, None] + np.arange(-2 * BLOCK, BLOCK)).clip(0, len(cells.bar) - 1))
        before = np.full(len(chosen), -BARRED, np.float32)
        _, old, new = np.intersect1d(searched, chosen, assume_unique=True, return_indices=True)
        before[new] = totals[old] - totals.max()
        block = _Block(cells, chosen, heard, first, rules)
        history = [before, *block.sweep(before)]
        searched, totals = chosen, history[-1]
        yield block, history


def best_gains(cells: Cells, heard: Matrix) -> tuple[Floats, Floats]:
    """For each step: what it adds to the best total so far, and the most that any one cell gains."""
    added, most = [], []
    for block, history in _forward(cells, heard, Rules.of(cells, len(heard))):
        added.append(np.diff([0, *(totals.max() for totals in history[1:])]))
        most.append(block.gains.max(axis=1).clip(0))
    return np.concatenate(added), np.concatenate(most)


def best_path(cells: Cells, heard: Matrix, rules: Rules, progress: Progress) -> Path:
    # Only the totals at the start of each block are kept, and the block is worked out again on the way back.
    kept = []
    for block, history in _forward(cells, heard, rules):
        kept.append((block.searched, history[0]))
        cell = int(block.searched[(history[-1] + cells.closing[block.searched]).argmax()])
        progress(0.5 * min(len(kept) * BLOCK / len(heard), 1))
    path = Path(np.empty(len(heard), np.intp), np.empty(len(heard), np.intp), np.empty(len(heard)))
    for first in reversed(range(0, len(heard), BLOCK)):
        searched, before = kept.pop()
        block = _Block(cells, searched, heard, first, rules)
        history, place = [before, *block.sweep(before)], int(np.searchsorted(searched, cell))
        for step in reversed(range(len(block.gains))):
            path.cell[first + step], total = searched[place], history[step + 1][place]
            place, path.way[first + step] = block.retreat(step, history[step], place)
            path.gain[first + step] = total - history[step][place]
        cell = int(searched[place])
        progress(1 - 0.5 * first / len(heard))
    return path
