"""The notes and bars that were played, at the ensemble's times."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from score_audio.align.chords import Chords, Timing
from score_audio.align.route import Route
from score_audio.align.written import TOUCH, Floats, Indices, Written
from score_audio.stages import PlayedBar


@dataclass(frozen=True)
class Performance:
    """A row for each note played, by onset."""

    note: Indices  # into Written
    pass_number: Indices
    onset: Floats
    offset: Floats
    likeness: Floats  # of the recording to the score, at the note's chord


def unfold(written: Written, route: Route, chords: Chords, timing: Timing) -> tuple[Performance, list[PlayedBar]]:
    columns, bars = [], list[PlayedBar]()
    passes = Counter[int]()
    for index, leg in enumerate(route.legs):
        own = np.flatnonzero(chords.leg == index)
        played = own[~chords.optional[own] | (timing.offset[own] > timing.onset[own])]
        if not len(played):
            continue
        own = np.arange(played[0], played[-1] + 1)
        start, end = chords.start[own], chords.end[own]
        # Positions map to seconds along each chord, and leap over any pause after it.
        positions = np.column_stack([start, np.maximum(start, end - 2 * TOUCH)]).ravel()
        seconds = np.column_stack([timing.onset[own], timing.offset[own]]).ravel()

        first_bar, last_bar = written.bar_at(start[0]), written.bar_at(end[-1] - 3 * TOUCH)
        pass_of = np.zeros(len(written.barlines), np.intp)
        for bar in range(first_bar, max(first_bar, last_bar) + 1):
            passes[bar] += 1
            pass_of[bar] = passes[bar]
            onset, offset = np.interp(written.barlines[bar : bar + 2], positions, seconds)
            bars.append(PlayedBar(bar, passes[bar], float(onset), float(offset)))

        # Where the recording starts or cuts in, notes from before may still be sounding.
        begun = written.start >= start[0] - TOUCH if leg.joined else written.end > start[0] + 0.03 / route.stretch
        notes = np.flatnonzero((begun | (written.start >= start[0] - TOUCH)) & (written.start < end[-1] - TOUCH))
        opening = own[np.searchsorted(start[1:], written.start[notes] + TOUCH)]
        closing = own[np.searchsorted(start[1:], written.end[notes] - TOUCH)]
        onset = np.interp(written.start[notes], positions, seconds)
        # A rest that was cut short does not shorten the note before it.
        in_tempo = timing.onset[closing] + (written.end[notes] - chords.start[closing]) * timing.stretch[closing]
        offset = np.maximum(np.interp(written.end[notes] - 3 * TOUCH, positions, seconds), in_tempo)
        offset = np.minimum(offset, timing.offset[closing])
        pass_number = np.maximum(pass_of[written.bar_at(written.start[notes])], 1)
        columns.append((notes, pass_number, onset, offset, timing.likeness[opening]))
    return Performance(*map(np.concatenate, zip(*columns, strict=True))), bars
