"""The bar graph, cut into cells that take one step of the recording each at some tempo."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from score_audio.align.features import FRAME, expected_harmony
from score_audio.align.written import TOUCH, Indices, Written
from score_audio.harmonic.nmf import Matrix

POOL = 8  # frames in a step
STEP = POOL * FRAME

LATE_START = 1.0  # prices, in units of likeness for one step
PAST_FINE = 1.0  # or the last chord's echo may pass for the bars that are written after it

# A long score is searched a part at a time, so that a step costs the same however long the score is.
SEARCHED = 4096  # cells
GROUP = 8  # cells, or steps, that are averaged to choose those
PAGE = 32  # cells that are chosen together


def pooled(rows: Matrix, count: int = POOL) -> Matrix:
    """The mean of every `count` rows."""
    return np.add.reduceat(rows / np.float32(count), np.arange(0, len(rows), count))


class Cells:
    def __init__(self, written: Written, stretch: float) -> None:
        bars, lengths = np.array(written.bars), np.diff(written.barlines)
        counts = np.zeros(len(lengths), np.intp)
        counts[bars] = np.maximum(1, np.round(lengths[bars] * stretch / STEP))
        bar = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(bar)) - (np.cumsum(counts) - counts)[bar]
        start, last = written.barlines[bar] + within * lengths[bar] / counts[bar], written.barlines[bars[-1] + 1]
        roll = written.roll(start, np.append(start[1:], last))
        # Players seldom count out a general rest, so only its beginning is kept. The path can wait there.
        keep = (np.convolve(roll.any(axis=1), np.ones(3))[: len(bar)] > 0) | (within == 0)
        roll[1:] += 0.2 * roll[:-1]  # notes ring on
        self.bar, self.start, self.harmony = bar[keep], start[keep], expected_harmony(roll[keep])
        self.end = np.append(self.start[1:], last)
        self.first = np.searchsorted(self.bar, np.arange(len(counts) + 1))  # each bar's first cell

        edges = set(pairwise(written.order))
        jumps = np.array([edge for edge in sorted(edges) if edge[1] != edge[0] + 1], np.intp).reshape(-1, 2)
        self.sources, self.targets = self.first[jumps[:, 0] + 1] - 1, self.first[jumps[:, 1]]
        # Some neighbours on the page, such as two endings, do not follow one another.
        self.walls = np.cumsum([0] + [(index, index + 1) not in edges for index in range(len(counts) - 1)])[self.bar]

        self.movement = written.movement_at(self.start)
        top, fine = np.array([(each.first_note, each.fine) for each in written.movements])[self.movement].T
        self.opening = np.where(self.start <= top + TOUCH, 0, -LATE_START).astype(np.float32)
        self.opening -= np.linspace(0, 0.2, len(self.bar), dtype=np.float32)  # of equal passages, the first
        just_begun = (self.movement > 0) & (self.start < top + 1.5 / stretch)
        self.closing = -PAST_FINE * (self.start >= fine - TOUCH) - 2 * PAST_FINE * just_begun
        self._outline = _unit(pooled(self.harmony, GROUP))

    def promising(self, heard: Matrix, leaders: Indices) -> Indices:
        """The cells worth searching for `heard`: those that lie ahead of `leaders`, then those that sound like it."""
        if len(self.bar) <= SEARCHED:
            return np.arange(len(self.bar))
        likeness = maximum_filter1d(_unit(pooled(heard, GROUP)) @ self._outline.T, 5, axis=1)
        # Each few seconds of the recording have their own favourites, as a cut may come anywhere.
        likeness = np.maximum.reduceat(
            uniform_filter1d(likeness, 4, axis=0)[::2], np.arange(0, len(self._outline), PAGE // GROUP), axis=1
        )
        merit = ((likeness - likeness.max(axis=1, keepdims=True)) / (likeness.std(axis=1, keepdims=True) + 1e-6)).max(0)
        merit = maximum_filter1d(merit, 3)
        reach = 3 * len(heard)
        for rank, leader in enumerate(leaders):
            jumps = (self.sources >= leader) & (self.sources < leader + reach)
            for start in (leader, *self.targets[jumps]):
                ahead = slice(start // PAGE, (start + reach) // PAGE + 1)
                merit[ahead] = np.maximum(merit[ahead], len(leaders) - rank)
        pages = np.sort(np.argsort(-merit, kind="stable")[: SEARCHED // PAGE])
        cells = (pages[:, None] * PAGE + np.arange(PAGE)).ravel()
        return cells[cells < len(self.bar)]


def _unit(rows: Matrix) -> NDArray[np.float32]:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(0.05))
