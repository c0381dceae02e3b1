"""New bars for a MIDI file that was played in with no click, so that its own beats mean nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Self

import numpy as np

from score_audio.export.musicxml.beat_finding import Floats, read_onsets
from score_audio.score.model import Bar, Note, Score
from score_audio.stages import Alignment

DEFAULT_METRE, DEFAULT_TEMPO = (4, 4), 120  # what a file says when nobody has told it
METRES = ((4, 4), (3, 4), (6, 8))
FEWEST_ONSETS = 16  # from which to tell
TOGETHER = 0.05  # seconds by which a note of a chord may follow the mean of those before it
GRIDS = (1, 2, 3, 4, 6, 8)  # steps to a quarter note
ON_THE_GRID = 0.35  # where 1 is exact and 0 is chance


@dataclass(frozen=True)
class Rebarring:
    bars: tuple[Bar, ...]
    place: Callable[[Floats], Floats]  # from a position in the file to one in these bars

    @classmethod
    def of(cls, score: Score) -> Self | None:
        """None if the file's own bars fit the notes."""
        notes = sorted((note.quarter, note.length, seat) for seat, p in enumerate(score.parts) for note in p.notes)
        quarters, lengths, seats = np.array(notes).T
        barlines = np.cumsum([0, *(bar.length for bar in score.bars)])
        clock = np.cumsum([0, *(bar.length * 60 / (bar.tempo or DEFAULT_TEMPO) for bar in score.bars)])
        seconds = np.interp(quarters, barlines, clock)
        firsts = _chord_starts(seconds)
        sizes = np.diff([*firsts, len(notes)])
        onsets, times = (np.add.reduceat(values, firsts) / sizes for values in (quarters, seconds))
        if len(onsets) < FEWEST_ONSETS or max(np.cos(2 * np.pi * n * onsets).mean() for n in GRIDS) > ON_THE_GRID:
            return None

        weights = np.log(np.add.reduceat(lengths, firsts))
        weights = (weights - weights.mean()) / (weights.std() + 0.1)
        others = [set(one).isdisjoint(after) for one, after in pairwise(np.split(seats, firsts[1:]))]
        stated = max(score.bars, key=lambda bar: bar.length).metre
        metres = (stated,) if stated != DEFAULT_METRE and stated[0] <= 12 and stated[1] in (2, 4, 8) else METRES
        _, metre, found = read_onsets(times, weights, others, metres)
        span = max(found[-1] - found[0], 1.0)
        # Every note of a chord goes to its place, and the mean tempo carries on after the last.
        end = found[-1] + (barlines[-1] - onsets[-1]) * span / (onsets[-1] - onsets[0])
        knots = np.append(quarters, barlines[-1]), np.append(np.repeat(found, sizes), end)
        length, tempo = 4 * metre[0] / metre[1], float(60 * span / (times[-1] - times[0]))
        last = max(np.interp(quarters + lengths, *knots).max() - 0.25, found[-1] + 0.01)
        bars = tuple(Bar(str(n + 1), n * length, length, metre, tempo) for n in range(ceil(last / length)))
        return cls(bars, lambda positions: np.interp(positions, *knots))

    def moved(self, notes: Sequence[Note]) -> tuple[Note, ...]:
        starts = self.place(np.array([note.quarter for note in notes]))
        stops = self.place(np.array([note.quarter + note.length for note in notes]))
        return tuple(
            replace(note, bar=int(start // self.bars[0].length), quarter=start, length=stop - start)
            for note, start, stop in zip(notes, starts.tolist(), stops.tolist(), strict=True)
        )

    def bar_seconds(self, alignment: Alignment) -> dict[int, float]:
        """How long each of the new bars took in the recording, judged from the onsets around its barlines."""
        places = self.place(np.array([played.note.quarter for played in alignment.notes]))
        heard, which, counts = np.unique(places, return_inverse=True, return_counts=True)
        times = np.bincount(which, [played.onset for played in alignment.notes]) / counts
        barlines = np.interp([bar.quarter for bar in self.bars], heard, times, left=np.nan, right=np.nan)
        return {bar: float(seconds) for bar, seconds in enumerate(np.diff(barlines)) if seconds > 0}


def _chord_starts(seconds: Floats) -> list[int]:
    firsts = [0]
    for index, time in enumerate(seconds[1:], 1):
        if time - seconds[firsts[-1] : index].mean() > TOGETHER:
            firsts.append(index)
    return firsts
