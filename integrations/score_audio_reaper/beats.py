"""The players' bars and beats, from the alignment."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from score_audio import Alignment, Bar, PlayedBar, bar_onsets, runs_on

TOUCH = 1e-3  # seconds, or quarter notes
HURRIED = 0.6  # of the time that its last beats should take, below which a bar was broken off


@dataclass(frozen=True)
class Measure:
    """A bar as it was heard, so that a pickup has a short metre of its own."""

    unit: int  # the metre's denominator
    times: tuple[float, ...]  # of each beat, and of its end


def measures(alignment: Alignment) -> Iterator[Measure]:
    """A downbeat is the bar's onset. Any other beat is the median onset of its notes, or lies between such times."""
    bars = alignment.bars
    steps = set(pairwise(alignment.score.order))
    pace = 0.0  # seconds a quarter note, lately
    for before, heard, after, onsets in zip(
        (None, *bars), bars, (*bars[1:], None), bar_onsets(alignment), strict=False
    ):
        if heard.offset - heard.onset < TOUCH:
            continue
        bar = alignment.score.bars[heard.bar]
        found = {place - bar.quarter: time for place, time in onsets.items()}
        quarters, times = _knots(bar, heard, found, opens=not runs_on(before, heard))
        if len(times) > 1:
            pace = (times[-1] - times[0]) / (quarters[-1] - quarters[0])
        left, end = bar.length - quarters[-1], heard.offset
        finished = after and runs_on(heard, after) and (heard.bar, after.bar) in steps
        if not finished and end - times[-1] < HURRIED * left * pace:  # it ends in a rest, or at a cut
            end = min(times[-1] + left * pace, after.onset if after else np.inf)
            if end - times[-1] < HURRIED * left * pace:
                beat = 4 / bar.metre[1]
                reached = max(round((quarters[-1] + (end - times[-1]) / pace) / beat), quarters[-1] // beat + 1)
                left = min(left, reached * beat - quarters[-1])
        quarters.append(quarters[-1] + left)
        times.append(end)
        pace = (times[-1] - times[0]) / max(quarters[-1] - quarters[0], TOUCH)
        count, unit = _metre(quarters[-1] - quarters[0], bar.metre[1])
        places = np.linspace(quarters[0], quarters[-1], count + 1)[1:-1]
        between, own = np.interp(places, quarters, times), {round(place, 3): time for place, time in found.items()}
        beats = [own.get(place, time) for place, time in zip(places.round(3).tolist(), between.tolist(), strict=True)]
        yield Measure(unit, (times[0], *beats, end))


def _knots(bar: Bar, heard: PlayedBar, onsets: dict[float, float], *, opens: bool) -> tuple[list[float], list[float]]:
    """Places in the bar and their times, both rising."""
    found = sorted(pair for pair in onsets.items() if heard.missed - TOUCH < pair[0] < bar.length - TOUCH)
    quarters, times = [heard.missed], [heard.onset]
    if opens and found:  # nothing tells when an opening rest began, so the bar's onset is that of its first note
        first, time = found[0]
        share = (time - heard.onset) / (heard.offset - heard.onset)
        if share < (first - heard.missed) / (bar.length - heard.missed) / 3:
            quarters = [first]
    for quarter, time in found:
        if quarter > quarters[-1] + TOUCH and times[-1] < time < heard.offset:
            quarters.append(quarter)
            times.append(time)
    return quarters, times


def _metre(quarters: float, written: int) -> tuple[int, int]:
    """The coarsest beat, from the written one down, of which the bar holds a whole number."""
    units = [unit for unit in (written, 2, 4, 8, 12, 16, 24, 32) if written <= unit <= 255] or [4]
    unit = next((unit for unit in units if abs((quarters * unit / 4 + 0.5) % 1 - 0.5) < 0.01), units[-1])
    return max(round(quarters * unit / 4), 1), unit
