"""A tempo map that puts REAPER's grid on the players' beats.

REAPER stores only times and tempi, and the grid is their integral. A tempo is in quarter notes in any metre.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.typing import ArrayLike, NDArray

from score_audio_reaper.beats import TOUCH, Measure
from score_audio_reaper.rpp import Chunk, key

SLOWEST, FASTEST = 1.01, 959  # just inside REAPER's limits of 1 and 960
MOST = 255  # of a metre's numerator and denominator
GAP = 0.1  # seconds between bars, from which they get a bar of their own


@dataclass(frozen=True)
class Point:
    seconds: float
    tempo: float
    metre: tuple[int, int] | None  # where it changes


class TempoMap:
    def __init__(self, measures: Iterable[Measure]) -> None:
        self.points: list[Point] = []
        current = None
        for measure in (*_within_limits(whole) for whole in _from_zero(list(measures))):
            metre = len(measure.times) - 1, measure.unit
            for index, (time, tempo) in enumerate(_tempi(measure)):
                changed = index == 0 and metre != current
                if changed or abs(tempo - self.points[-1].tempo) > 1e-8:
                    self.points.append(Point(time, tempo, metre if changed else None))
            current = metre
        self.points = self.points or [Point(0, 120, (4, 4))]
        self._times = np.array([point.seconds for point in self.points])
        self._speeds = np.array([point.tempo / 60 for point in self.points])
        self._quarters = np.append(0, np.cumsum(np.diff(self._times) * self._speeds[:-1]))

    def quarters(self, seconds: ArrayLike) -> NDArray[np.float64]:
        """From the start of the project."""
        seconds = np.maximum(seconds, 0.0)
        before = np.searchsorted(self._times, seconds, "right") - 1
        return self._quarters[before] + (seconds - self._times[before]) * self._speeds[before]

    def put_in(self, project: Chunk) -> None:
        """In place of the project's own tempo and points."""
        count, unit = self.points[0].metre or (4, 4)
        project.put(" ".join([f"TEMPO {self.points[0].tempo:.10f} {count} {unit}", *project.fields("TEMPO")[3:]]))
        if not project.chunks("TEMPOENVEX"):
            new = Chunk.of("TEMPOENVEX", "ACT 1 -1", "VIS 0 0 1", "DEFSHAPE 1 -1 -1")
            project.body.insert(project.place("MARKER", "<TRACK"), new)
        envelope = project.chunks("TEMPOENVEX")[0]
        envelope.put("ACT 1 -1")
        envelope.body = [entry for entry in envelope.body if key(entry) != "PT"]
        for point in self.points:  # shape 1 holds the tempo, and flag 1 starts a bar in a new metre
            metre = f" {point.metre[0] + (point.metre[1] << 16)} 0 1" if point.metre else ""
            envelope.body.append(f"PT {point.seconds:.12f} {point.tempo:.10f} 1{metre}")


def _from_zero(measures: Sequence[Measure]) -> Iterator[Measure]:
    """Bars that follow one another from 0 s. The lead-in and each pause get one, at about the tempo that follows."""
    now = 0.0
    measures = [measure for measure in measures if measure.times[-1] - measure.times[0] >= TOUCH]
    for measure, after in zip(measures, [*measures[1:], None], strict=False):
        start, *inner, end = measure.times
        if after and after.times[0] - end < GAP:
            end = after.times[0]
        if end - max(start, now) < TOUCH:
            continue
        if start - now >= TOUCH:
            quarter = (end - start) / (len(inner) + 1) * measure.unit / 4
            yield _even(now, start, min(max(round((start - now) / quarter), 1), MOST), 4)
            now = start
        yield Measure(measure.unit, (now, *np.clip(inner, now, end).tolist(), end))
        now = end


def _even(start: float, end: float, count: int, unit: int) -> Measure:
    return Measure(unit, tuple(np.linspace(start, end, count + 1).tolist()))


def _tempo(beats: float, unit: int, seconds: float) -> float:
    return 240 * beats / unit / seconds if seconds > 0 else np.inf


def _within_limits(measure: Measure) -> Iterator[Measure]:
    """A bar that is too quick or too slow for its metre gets another. One with too many beats becomes several."""
    start, end, count = measure.times[0], measure.times[-1], len(measure.times) - 1
    tempo = _tempo(count, measure.unit, end - start)
    if tempo > FASTEST:
        unit = next((unit for unit in (4, 8, 16, 32, 64, 128) if _tempo(1, unit, end - start) <= FASTEST), MOST)
        yield _even(start, end, 1, unit)
    elif tempo < SLOWEST:
        yield from _within_limits(_even(start, end, ceil((end - start) / 30), 4))
    elif count > MOST:
        for first in range(0, count, MOST):
            yield from _within_limits(Measure(measure.unit, measure.times[first : first + MOST + 1]))
    else:
        yield measure


def _tempi(measure: Measure) -> Iterator[tuple[float, float]]:
    """(seconds, tempo) from each beat, but for those that no allowed tempo reaches."""
    times, last = measure.times, len(measure.times) - 1

    def tempo(first: int, second: int) -> float:
        return _tempo(second - first, measure.unit, times[second] - times[first])

    kept = [0]
    for beat in range(1, last):
        if SLOWEST <= tempo(kept[-1], beat) <= FASTEST and SLOWEST <= tempo(beat, last) <= FASTEST:
            kept.append(beat)
    for first, second in pairwise([*kept, last]):
        yield times[first], tempo(first, second)
