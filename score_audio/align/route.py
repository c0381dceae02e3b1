"""The coarse path: which passages of the score were played, in what order, and roughly when."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from score_audio.align.cells import STEP, Cells
from score_audio.align.features import harmony, transposed
from score_audio.align.search import BLOCK, Rules, Way, best_path, best_total
from score_audio.align.written import Floats, Written
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Anchor, Progress

STRETCHES = 2 ** np.arange(-2, 2.1, 0.5)  # seconds played for a second at the written tempo


@dataclass(frozen=True)
class Leg:
    """A passage played straight through."""

    start: float  # written positions
    end: float
    joined: bool  # reached along the bar graph, and not by starting or cutting there
    positions: Floats  # the path: written positions, rising...
    seconds: Floats  # ...and when each was played
    anchors: tuple[Anchor, ...]


@dataclass(frozen=True)
class Route:
    legs: list[Leg]
    stretch: float
    idle: NDArray[np.bool_]  # for each step, whether the path waits through sound that is not the score's


def choose_reading(written: Written, power: Matrix, semitones: Sequence[int], progress: Progress) -> tuple[int, float]:
    """The transposition and the stretch of time under which samples of the recording fit the score best."""
    if len(power) > 4 * BLOCK:
        # The most harmonic passage of each quarter of the recording.
        pitched = np.square(harmony(transposed(power, 0))).sum(axis=1)
        sums = np.convolve(pitched, np.ones(BLOCK), "valid")
        firsts = [part[sums[part].argmax()] for part in np.array_split(np.arange(len(sums)), 4)]
        power = np.vstack([power[first : first + BLOCK] for first in firsts])
    heard = {shift: harmony(transposed(power, shift)) for shift in semitones}
    fits: dict[tuple[int, float], float] = {}

    def read_at(stretch: float, shifts: Sequence[int]) -> None:
        cells = Cells(written, stretch)
        for shift in shifts:
            # A slight lean to the page settles recordings that fit anything.
            fits[shift, float(stretch)] = best_total(cells, heard[shift]) - 0.1 * abs(np.log2(stretch))
            progress(len(fits) / (3 * len(semitones) + 6))

    # The path bends enough for every third tempo to settle the semitone.
    for stretch in STRETCHES[1::3]:
        read_at(stretch, semitones)
    shift, rough = max(fits, key=fits.__getitem__)
    for stretch in STRETCHES:
        if 0 < abs(np.log2(stretch / rough)) < 1.1:
            read_at(stretch, [shift])
    progress(1)
    return max(fits, key=fits.__getitem__)


def find_route(written: Written, heard: Matrix, stretch: float, anchors: Sequence[Anchor], progress: Progress) -> Route:
    """The best path for `heard`, the harmony of each step."""
    cells = Cells(written, stretch)
    rules = Rules.of(cells, len(heard), anchors)
    path, way = best_path(cells, heard, rules, progress)
    way[rules.step[way[rules.step] == Way.IDLE]] = Way.ON
    steps = np.flatnonzero(way != Way.IDLE)
    way[steps[1:][np.diff(cells.movement[path[steps]]) != 0]] = Way.CUT  # a movement begins afresh
    legs: list[Leg] = []
    for run in np.split(steps, np.flatnonzero(way[steps[1:]] != Way.ON) + 1) if len(steps) else []:
        visited, first = np.unique(path[run], return_index=True)
        start, end = cells.start[visited], cells.end[visited[-1]]
        joined = bool(legs) and way[run[0]] == Way.EDGE
        own = tuple(anchors[slice(*np.searchsorted(rules.step, [run[0], run[-1] + 1]))])
        seconds = STEP * np.append(run[first], run[-1] + 1)
        begins = min([start[0], *(written.barlines[anchor.bar] for anchor in own)])
        legs.append(Leg(begins, end, joined, np.append(start, end), seconds, own))
    return Route(legs, stretch, way == Way.IDLE)
