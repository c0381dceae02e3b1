"""The coarse path: which passages of the score were played, in what order, and roughly when.

The score is cut into cells that take one step of the recording each. At every step the path stays, moves on by up
to four cells, follows an edge of the bar graph, or, at a high price, cuts to anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from score_audio.align.features import FRAME, UNRELATED, expected_harmony, harmony, transposed
from score_audio.align.written import Floats, Indices, Written
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Progress

POOL = 8  # frames in a step
STEP = POOL * FRAME
STRETCHES = 2 ** np.arange(-2, 2.1, 0.5)  # seconds played for a second at the written tempo
BLOCK = 128  # steps whose totals are held at once

# Prices, in units of likeness for one step.
MOVES = np.array([0.08, 0.0, 0.08, 0.2, 0.35], np.float32)  # by cells advanced
MISMATCH = 0.05  # the most that one step of the wrong sound costs
REPEAT = 0.5
CUT = 3.0
LATE_START = 1.0
PAST_FINE = 1.0  # or the last chord's echo may pass for the bars that are written after it


@dataclass(frozen=True)
class Leg:
    """A passage played straight through."""

    start: float  # written positions
    end: float
    joined: bool  # reached along the bar graph, and not by starting or cutting there
    positions: Floats  # the path: written positions, rising...
    seconds: Floats  # ...and when each was played


@dataclass(frozen=True)
class Route:
    legs: list[Leg]
    stretch: float
    idle: NDArray[np.bool_]  # for each step, whether the path waits through sound that is not the score's


class Cells:
    """The bar graph at one tempo."""

    def __init__(self, written: Written, stretch: float) -> None:
        lengths = np.diff(written.barlines)
        counts = np.maximum(1, np.round(lengths * stretch / STEP)).astype(np.intp)
        bar = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(bar)) - (np.cumsum(counts) - counts)[bar]
        start = written.barlines[bar] + within * (lengths / counts)[bar]
        roll = written.roll(start, np.append(start[1:], written.barlines[-1]))
        # Players seldom count out a general rest, so only its beginning is kept. The path can wait there.
        keep = (np.convolve(roll.any(axis=1), np.ones(3))[: len(bar)] > 0) | (within == 0)
        roll[1:] += 0.2 * roll[:-1]  # notes ring on
        bar, self.start, self.harmony = bar[keep], start[keep], expected_harmony(roll[keep])
        self.end = np.append(self.start[1:], written.barlines[-1])

        first = np.searchsorted(bar, np.arange(len(counts) + 1))
        edges = set(pairwise(written.order))
        jumps = np.array([edge for edge in sorted(edges) if edge[1] != edge[0] + 1], np.intp).reshape(-1, 2)
        self.sources, self.targets = first[jumps[:, 0] + 1] - 1, first[jumps[:, 1]]
        # Some neighbours on the page, such as two endings, do not follow one another.
        walls = np.cumsum([0] + [(index, index + 1) not in edges for index in range(len(counts) - 1)])[bar]
        self.prices = [(MOVES[by] + REPEAT * 2 * (walls[by:] > walls[:-by])).astype(np.float32) for by in range(1, 5)]
        self.opening = np.where(self.start <= written.start[0], 0, -LATE_START).astype(np.float32)
        self.opening -= np.linspace(0, 0.2, len(bar), dtype=np.float32)  # of equal passages, the first
        self.closing = -PAST_FINE * (bar > written.order[-1])

    def gains(self, heard: Matrix) -> Matrix:
        gains = heard @ self.harmony.T
        gains -= UNRELATED
        return np.maximum(gains, -MISMATCH, out=gains)

    def advance(self, totals: NDArray[np.float32], gain: NDArray[np.float32]) -> NDArray[np.float32]:
        """The best total of any path to each cell, one step later."""
        moved = np.full_like(totals, totals.max() - CUT)
        for by, price in enumerate(self.prices, 1):
            np.maximum(moved[by:], totals[:-by] - price, out=moved[by:])
        np.maximum.at(moved, self.targets, totals[self.sources] - REPEAT)
        return np.maximum(moved + gain, totals + np.maximum(gain - MOVES[0], 0))

    def retreat(self, totals: NDArray[np.float32], cell: int, gain: float) -> tuple[int, str]:
        """Where the best path to `cell` came from, and how: the choice that `advance` made."""
        ways = [(totals[cell] + max(gain - MOVES[0], 0) - gain, cell, "on" if gain > MOVES[0] else "idle")]
        for by, price in enumerate(self.prices[:cell], 1):
            ways.append((totals[cell - by] - price[cell - by], cell - by, "on"))
        ways += [(totals[source] - REPEAT, source, "edge") for source in self.sources[self.targets == cell]]
        ways.append((totals.max() - CUT, int(totals.argmax()), "cut"))
        _, source, how = max(ways, key=lambda way: way[0])
        return int(source), how

    def sweep(self, totals: NDArray[np.float32], heard: Matrix) -> NDArray[np.float32]:
        for first in range(0, len(heard), BLOCK):
            for gain in self.gains(heard[first : first + BLOCK]):
                totals = self.advance(totals, gain)
        return totals


def pooled(power: Matrix) -> Matrix:
    """Band powers, a row for each step."""
    return np.add.reduceat(power / np.float32(POOL), np.arange(0, len(power), POOL))


def choose_reading(written: Written, power: Matrix, semitones: Sequence[int], progress: Progress) -> tuple[int, float]:
    """The transposition and the stretch of time under which samples of the recording fit the score best."""
    if len(power) > 4 * BLOCK:
        # The most harmonic passage of each quarter of the recording.
        pitched = np.square(harmony(transposed(power, 0))).sum(axis=1)
        sums = np.convolve(pitched, np.ones(BLOCK), "valid")
        firsts = [part[sums[part].argmax()] for part in np.array_split(np.arange(len(sums)), 4)]
        power = np.vstack([power[first : first + BLOCK] for first in firsts])
    heard = {shift: harmony(transposed(power, shift)) for shift in semitones}
    fits = {}
    for done, stretch in enumerate(STRETCHES, 1):
        cells = Cells(written, stretch)
        for shift in semitones:
            # A slight lean to the page settles recordings that fit anything.
            lean = 0.1 * abs(np.log2(stretch))
            fits[shift, float(stretch)] = cells.sweep(cells.opening, heard[shift]).max() - lean
        progress(STRETCHES[:done].sum() / STRETCHES.sum())
    return max(fits, key=fits.__getitem__)


def find_route(written: Written, heard: Matrix, stretch: float, progress: Progress) -> Route:
    """The best path for `heard`, the harmony of each step."""
    cells = Cells(written, stretch)
    # Only the totals at the start of each block are kept, and the block is worked out again on the way back.
    firsts = range(0, len(heard), BLOCK)
    kept = [cells.opening]
    for first in firsts:
        totals = cells.sweep(kept[-1], heard[first : first + BLOCK])
        kept.append(totals - totals.max())
        progress(0.5 * first / len(heard))
    cell = int((kept.pop() + cells.closing).argmax())
    path, ways = [], []
    for first in reversed(firsts):
        gains, history = cells.gains(heard[first : first + BLOCK]), [kept.pop()]
        for gain in gains[:-1]:
            history.append(cells.advance(history[-1], gain))
        for gain, totals in zip(gains[::-1], history[::-1], strict=True):
            path.append(cell)
            cell, how = cells.retreat(totals, cell, gain[cell])
            ways.append(how)
        progress(1 - 0.5 * first / len(heard))
    way = np.array(ways[::-1])
    return Route(_legs(cells, np.array(path[::-1]), way), stretch, way == "idle")


def _legs(cells: Cells, path: Indices, way: NDArray[np.str_]) -> list[Leg]:
    steps = np.flatnonzero(way != "idle")
    legs: list[Leg] = []
    for run in np.split(steps, np.flatnonzero(way[steps[1:]] != "on") + 1) if len(steps) else []:
        visited, first = np.unique(path[run], return_index=True)
        start, end = cells.start[visited], cells.end[visited[-1]]
        joined = bool(legs) and way[run[0]] == "edge"
        legs.append(Leg(start[0], end, joined, np.append(start, end), STEP * np.append(run[first], run[-1] + 1)))
    return legs
