"""A score as arrays, on a clock that runs at its written tempo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from score_audio.harmonic.nmf import Matrix
from score_audio.score.model import Note, Score

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]

UNMARKED_TEMPO = 100.0
TOUCH = 1e-6  # positions this close are the same


@dataclass(frozen=True)
class Written:
    """Every note of every part, by start. Positions are seconds at the written tempo, with no repeat taken."""

    notes: list[Note]
    part: Indices
    bar: Indices
    start: Floats
    end: Floats
    pitch: Indices
    pitched: NDArray[np.bool_]
    barlines: Floats  # one more than there are bars
    order: tuple[int, ...]

    @classmethod
    def of(cls, score: Score) -> "Written":
        quarters = np.array([bar.quarter for bar in score.bars] + [score.bars[-1].quarter + score.bars[-1].length])
        tempi = np.clip([bar.tempo or UNMARKED_TEMPO for bar in score.bars], 20, 500)
        barlines = np.append(0, np.cumsum(np.diff(quarters) * 60 / tempi))
        owned = [(note, index) for index, part in enumerate(score.parts) for note in part.notes]
        owned.sort(key=lambda pair: pair[0].quarter)
        notes, part = [note for note, _ in owned], np.array([index for _, index in owned], np.intp)
        start = np.interp([note.quarter for note in notes], quarters, barlines)
        end = np.interp([note.quarter + note.length for note in notes], quarters, barlines)
        pitch = np.clip([note.pitch - note.shift for note in notes], 0, 127)
        pitched = np.array([part.instrument != "percussion" for part in score.parts])[part]
        bar = np.array([note.bar for note in notes], np.intp)
        return cls(notes, part, bar, start, np.maximum(end, start + 0.02), pitch, pitched, barlines, score.order)

    def bar_at(self, position: Floats | float) -> Indices:
        return np.searchsorted(self.barlines[1:-1], position + TOUCH)

    def roll(self, starts: Floats, ends: Floats) -> Matrix:
        """(intervals, 128): how many notes of each pitch sound, on average, between each start and end."""
        roll = np.zeros((len(starts), 128), np.float32)
        for pitch in np.unique(self.pitch[self.pitched]):
            own = self.pitched & (self.pitch == pitch)
            changes = np.concatenate([self.start[own], self.end[own]])
            order = np.argsort(changes)
            changes, sounding = changes[order], np.cumsum(np.where(order < own.sum(), 1, -1))
            area = np.append(0, np.cumsum(sounding[:-1] * np.diff(changes)))
            roll[:, pitch] = np.interp(ends, changes, area) - np.interp(starts, changes, area)
        return roll.clip(0) / np.maximum(ends - starts, 1e-3).astype(np.float32)[:, None]

    def entries(self, starts: Floats, ends: Floats) -> Matrix:
        """(intervals, 128): 1 for each pitch that begins between each start and end."""
        roll = np.zeros((len(starts), 128), np.float32)
        for row, first, last in zip(roll, *np.searchsorted(self.start, [starts - TOUCH, ends - TOUCH]), strict=True):
            row[self.pitch[first:last][self.pitched[first:last]]] = 1
        return roll
