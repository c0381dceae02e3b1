"""The coarse path: which passages of the score were played, in what order, and roughly when."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label, uniform_filter1d

from score_audio.align.cells import STEP, Cells
from score_audio.align.features import harmony, transposed
from score_audio.align.recognition import Fit, Mask
from score_audio.align.search import BLOCK, MISMATCH, Path, Rules, Way, best_gains, best_path
from score_audio.align.written import Floats, Written
from score_audio.errors import ScoreAudioError
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Anchor, Progress, no_progress, share

STRETCHES = 2 ** np.arange(-2, 2.1, 0.5)  # seconds played for a second at the written tempo
ANOTHER_PIECE = (
    "the recording does not follow the score, and seems to be of another piece, movement or key; "
    "check both files, or give --force to go on"
)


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
    shift: int  # semitones by which the recording lies above the tuning that was measured
    stretch: float
    certain: bool  # that it is the score's piece, however faint each chord may be
    idle: Mask  # for each step, whether the path waits
    foreign: Mask  # and whether the sound is something else, such as talk
    shortfall: Floats  # and how much better other places in the score fit the seconds around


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
            fits[shift, float(stretch)] = _merit(cells, heard[shift]) - 0.1 * abs(np.log2(stretch))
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


def _merit(cells: Cells, heard: Matrix) -> float:
    """The best total, in which stretches that fit only loosely count for little, as talk fits some tempi better."""
    added, most = (uniform_filter1d(gains, 32).clip(0) for gains in best_gains(cells, heard))
    return float(np.sum(added * (added / (most + 0.01)) ** 2))


def find_route(
    written: Written,
    power: Matrix,
    semitones: Sequence[int],
    anchors: Sequence[Anchor],
    force: bool,
    progress: Progress,
) -> Route:
    """The best path for `power`, the bands of each step, transposed by one of `semitones`."""
    shift, stretch = choose_reading(written, power, semitones, share(progress, 0, 0.45))
    cells, heard = Cells(written, stretch), harmony(transposed(power, shift))
    rules = Rules.of(cells, len(heard))
    path = best_path(cells, heard, rules, share(progress, 0.45, 0.8))
    fit, foreign = Fit.of(cells, heard, path), np.zeros(len(heard), bool)
    if fit.recognised():
        foreign = fit.foreign()
    elif not force:
        raise ScoreAudioError(ANOTHER_PIECE)
    if force and (path.way == Way.IDLE).all():  # nothing fits, so whatever sounds is taken for the music
        rules.idle[:] = 2 * MISMATCH
        path = best_path(cells, heard, rules, no_progress)

    stretches, _ = label(foreign)
    foreign &= ~np.isin(stretches, stretches[Rules.of(cells, len(heard), anchors).step])  # the user knows better
    if anchors or (path.way[foreign] != Way.IDLE).any():
        power = power * ~foreign[:, None]
        if foreign.mean() > 0.2:  # so much else may have misled the first choice
            shift, stretch = choose_reading(written, power, semitones, no_progress)
            cells = Cells(written, stretch)
        rules = Rules.of(cells, len(heard), anchors)
        path = best_path(cells, harmony(transposed(power, shift)), rules, share(progress, 0.8, 1))
    shortfall = uniform_filter1d((fit.best - path.gain).clip(0, 0.5) * ~foreign, 12)
    legs, idle = _legs(written, cells, path, rules, anchors)
    return Route(legs, shift, stretch, fit.evidence().strength > 1, idle, foreign, shortfall)


def _legs(
    written: Written, cells: Cells, best: Path, rules: Rules, anchors: Sequence[Anchor]
) -> tuple[list[Leg], Mask]:
    path, way = best.cell, best.way.copy()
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
    return legs, way == Way.IDLE
