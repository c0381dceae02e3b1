"""Find the metre and the written position of each onset in freely timed playing.

A hidden Markov model: the state is a place in the bar and a tempo. Costs are negative logarithms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.export.musicxml.rhythm import DIVISIONS, beat_length

type Floats = NDArray[np.float64]
type Metre = tuple[int, int]

PACES = 60 / np.geomspace(40, 220, 44)  # seconds a quarter note
USUAL_PACE, PACE_PULL = 0.6, 1.0  # the cost per onset of its squared logarithmic distance from that
PACE_CHANGE = 1.5  # the cost of one step along PACES, which is squared for more
SLOP, RUBATO = 0.035, 0.07  # an interval's error: seconds, and a share of its length
WORST_ERROR = 12  # a fermata costs no more than this
SYNCOPATION, SAME_PLACE = 2.5, 1.0
RAGGED = 0.06  # seconds by which two players miss each other
ACCENT = 0.5  # how strongly long notes are drawn to strong places
# By the grid to which a place belongs, in divisions: how often a note starts there.
DOWNBEAT, HALF_BAR, BEAT = 0.9, 0.8, 0.7
SUBDIVISIONS = {12: 0.45, 6: 0.2, 8: 0.05, 3: 0.02}


class Reading(NamedTuple):
    cost: float
    metre: Metre
    quarters: Floats  # of each onset, from the first bar's start


def read_onsets(seconds: Floats, weights: Floats, other_players: Sequence[bool], metres: Sequence[Metre]) -> Reading:
    """The likeliest reading in any of these metres.

    `weights` say how much starts at each onset, as standard scores. `other_players` says of each but the first
    whether it has no player in common with the one before, so that both may be meant as one chord.
    """
    readings = (_read(seconds, weights, other_players, metre) for metre in metres)
    return min(readings, key=lambda reading: reading.cost)


def _read(seconds: Floats, weights: Floats, other_players: Sequence[bool], metre: Metre) -> Reading:
    bar = DIVISIONS * 4 * metre[0] // metre[1]
    places, strengths = _places(bar, beat_length(metre))
    steps = (places - places[:, None]) % bar  # from each place to each
    moves = _move_costs(places, strengths, steps)
    whole_bar = moves.diagonal().mean()
    np.fill_diagonal(moves, 0)
    accents = ACCENT * (strengths.mean() - strengths) / strengths.std()
    paces = np.arange(len(PACES))
    near = (paces[:, None] + np.arange(-3, 4)).clip(0, len(PACES) - 1)
    changes = PACE_CHANGE * (near - paces[:, None]) ** 2 + PACE_PULL * np.log(PACES / USUAL_PACE)[:, None] ** 2

    cost = np.tile(-np.log(strengths) + weights[0] * accents, (len(PACES), 1))
    origins = []
    for gap, weight, ragged in zip(np.diff(seconds), weights[1:], other_players, strict=True):
        changed = cost[near] + changes[:, :, None]
        lengths, errors = _fit(gap, bar)
        together = SAME_PLACE + (gap / (RAGGED if ragged else SLOP)) ** 2 / 2
        errors[:, 0] = np.where(lengths[:, 0], errors[:, 0] + whole_bar, together)
        moved = changed.min(1)[:, :, None] + moves + errors[:, steps]
        origins.append((changed.argmin(1).astype(np.uint8), moved.argmin(1).astype(np.uint8)))
        cost = moved.min(1) + weight * accents

    pace, place = map(int, np.unravel_index(cost.argmin(), cost.shape))
    intervals = []
    for gap, (pace_before, place_before) in zip(np.diff(seconds)[::-1], reversed(origins), strict=True):
        before = int(place_before[pace, place])
        intervals.append(_fit(gap, bar)[0][pace, steps[before, place]])
        pace, place = near[pace, pace_before[pace, before]], before
    return Reading(float(cost.min()), metre, np.cumsum([places[place], *reversed(intervals)]) / DIVISIONS)


def _places(bar: int, beat: int) -> tuple[NDArray[np.intp], Floats]:
    """Where in a bar a note may start, and how often one does."""
    grids = {beat: BEAT, 2 * beat if bar == 4 * beat else bar: HALF_BAR, bar: DOWNBEAT}
    grids |= {step: chance for step, chance in SUBDIVISIONS.items() if beat % step == 0}
    chances = np.array([max(chance * (place % step == 0) for step, chance in grids.items()) for place in range(bar)])
    return np.flatnonzero(chances), chances[chances > 0]


def _move_costs(places: NDArray[np.intp], strengths: Floats, steps: NDArray[np.intp]) -> Floats:
    """From one onset's place to the next: those between stay silent, and a weak note leads on to a stronger one."""
    spans = np.where(steps, steps, steps.max() + 1)
    skipped = spans[:, None, :] < spans[:, :, None]  # by start, end, and place between
    costs: Floats = skipped @ -np.log(1 - strengths) - np.log(strengths)
    costs += SYNCOPATION * (skipped & (strengths > strengths[:, None, None])).any(2)
    return costs + np.log(np.exp(-costs).sum(1, keepdims=True))


def _fit(gap: float, bar: int) -> tuple[Floats, Floats]:
    """For each pace and each step within a bar: its length with the whole bars that suit `gap`, and the misfit."""
    steps = np.arange(bar)
    lengths = steps + bar * np.round((gap / PACES[:, None] * DIVISIONS - steps) / bar).clip(0)
    errors = (gap - lengths * PACES[:, None] / DIVISIONS) ** 2 / (2 * (SLOP**2 + (RUBATO * gap) ** 2))
    return lengths, np.minimum(errors, WORST_ERROR + np.log1p(errors))
