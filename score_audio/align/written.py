"""A score as arrays, on a clock that runs at its written tempo."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.harmonic.nmf import Matrix
from score_audio.score.model import Note, Score
from score_audio.score.ornaments import neighbours

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]

UNMARKED_TEMPO = 100.0
TOUCH = 1e-6  # positions this close are the same


class Movement(NamedTuple):
    """Written positions."""

    start: float
    first_note: float
    fine: float  # where it ends when played, which after a D.C. is before its last bar
    end: float


@dataclass(frozen=True)
class Written:
    """Every note to be found, by start. Positions are seconds at the written tempo, with no repeat taken."""

    notes: list[Note]
    part: Indices
    bar: Indices
    start: Floats
    end: Floats
    pitch: Indices
    pitched: NDArray[np.bool_]
    barlines: Floats  # one more than there are bars
    tempi: Floats  # for each bar
    order: tuple[int, ...]
    bars: range  # those that may be found
    movements: list[Movement]

    @classmethod
    def of(cls, score: Score) -> Written:
        quarters = np.array([bar.quarter for bar in score.bars] + [score.bars[-1].quarter + score.bars[-1].length])
        tempi = np.clip([bar.tempo or UNMARKED_TEMPO for bar in score.bars], 20, 500)
        barlines = np.append(0, np.cumsum(np.diff(quarters) * 60 / tempi))
        bars = range(min(score.order), max(score.order) + 1)
        owned = [(note, index) for index, part in enumerate(score.parts) for note in part.notes if note.bar in bars]
        owned.sort(key=lambda pair: pair[0].quarter)
        notes, part = [note for note, _ in owned], np.array([index for _, index in owned], np.intp)
        start = np.interp([note.quarter for note in notes], quarters, barlines)
        end = np.interp([note.quarter + note.length for note in notes], quarters, barlines)
        pitch = np.clip([note.pitch - note.shift for note in notes], 0, 127)
        pitched = np.array([part.instrument != "percussion" for part in score.parts])[part]
        bar = np.array([note.bar for note in notes], np.intp)
        movements = []
        for _, group in groupby(score.order, lambda bar: score.bars[bar].movement):
            own = list(group)
            top, fine, last = barlines[[min(own), own[-1] + 1, max(own) + 1]]
            movements.append(Movement(top, start[bar >= min(own)].min(initial=last), fine, last))
        end = np.maximum(end, start + 0.02)
        return cls(notes, part, bar, start, end, pitch, pitched, barlines, tempi, score.order, bars, movements)

    def bar_at(self, position: Floats | float) -> Indices:
        return np.searchsorted(self.barlines[1:-1], position + TOUCH).clip(self.bars[0], self.bars[-1])

    def quarters_into(self, bar: int, position: float) -> float:
        return round(max(float((position - self.barlines[bar]) * self.tempi[bar] / 60), 0.0), 4)

    def movement_at(self, position: Floats | float) -> Indices:
        """Indices into `movements`."""
        return np.searchsorted([movement.start for movement in self.movements[1:]], position + TOUCH)

    @cached_property
    def _areas(self) -> dict[int, tuple[Floats, Floats]]:
        """For each pitch: the positions at which its notes start and end, and how long it has sounded by then."""
        tones = [np.stack([self.pitch, self.start, self.end, np.ones(len(self.notes))], axis=1)[self.pitched]]
        for index, note in enumerate(self.notes):
            if note.ornament and self.pitched[index]:  # its other pitches sound for some of the time
                for step, start, end in neighbours(note, self.start[index], self.end[index]):
                    tones.append(np.array([[self.pitch[index] + step, start, end, 0.5]]))
        pitches, starts, ends, weights = np.vstack(tones).T
        areas = {}
        for pitch in np.unique(pitches[(pitches >= 0) & (pitches < 128)]):
            own = pitches == pitch
            changes = np.concatenate([starts[own], ends[own]])
            order = np.argsort(changes)
            sounding = np.cumsum(np.concatenate([weights[own], -weights[own]])[order])
            areas[int(pitch)] = changes[order], np.append(0, np.cumsum(sounding[:-1] * np.diff(changes[order])))
        return areas

    def roll(self, starts: Floats, ends: Floats) -> Matrix:
        """(intervals, 128): how many notes of each pitch sound, on average, between each start and end."""
        roll = np.zeros((len(starts), 128), np.float32)
        for pitch, (changes, area) in self._areas.items():
            roll[:, pitch] = np.interp(ends, changes, area) - np.interp(starts, changes, area)
        return roll.clip(0) / np.maximum(ends - starts, 1e-3).astype(np.float32)[:, None]

    def entries(self, starts: Floats, ends: Floats) -> Matrix:
        """(intervals, 128): 1 for each pitch that begins between each start and end."""
        roll = np.zeros((len(starts), 128), np.float32)
        for row, first, last in zip(roll, *np.searchsorted(self.start, [starts - TOUCH, ends - TOUCH]), strict=True):
            row[self.pitch[first:last][self.pitched[first:last]]] = 1
        return roll
