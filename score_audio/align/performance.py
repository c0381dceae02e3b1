"""The notes and bars that were played, at the ensemble's times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from score_audio.align.cells import STEP
from score_audio.align.chords import Chords, Timing
from score_audio.align.features import CLEAR, UNRELATED
from score_audio.align.route import Route
from score_audio.align.written import TOUCH, Floats, Indices, Written
from score_audio.errors import ScoreAudioError
from score_audio.stages import Anchor, PlayedBar

NOT_HEARD = "no passage of the score was heard in the recording; check that they are the same piece"


@dataclass(frozen=True)
class Performance:
    """A row for each note played."""

    note: Indices  # into Written
    pass_number: Indices
    onset: Floats
    offset: Floats
    likeness: Floats  # of the recording to the score, at the note's chord
    liberty: Floats  # how far the chord before was from the local tempo, as a logarithm
    shortfall: Floats  # as in Route
    anchored: NDArray[np.bool_]

    def take(self, rows: Indices | NDArray[np.bool_]) -> Performance:
        return Performance(*(column[rows] for column in vars(self).values()))


def unfold(
    written: Written, route: Route, chords: Chords, timing: Timing, force: bool
) -> tuple[Performance, list[PlayedBar]]:
    columns, bars = [], list[PlayedBar]()
    passes = np.zeros(len(written.barlines), np.intp)
    heard = (timing.likeness > UNRELATED) & (timing.fades - timing.onset > 0.07)
    if not (timing.likeness[heard] > CLEAR).any():
        if not force:
            raise ScoreAudioError(NOT_HEARD)
        heard[:] = True
    latest = np.maximum.accumulate(written.end)[np.searchsorted(written.start[1:], chords.end - TOUCH)]
    sounds_until = np.minimum(latest, chords.end)
    # A grace note on a barline sounds in the bar before, but is played only on the way into its own.
    due = np.maximum(written.start, written.barlines[written.bar])
    expected = (chords.end - chords.start) * timing.stretch
    left_out = (timing.offset == timing.onset) & (expected > 0.25)
    liberty = np.abs(np.log((timing.offset - timing.onset + 0.04) / (expected + 0.04))) * (chords.leg >= 0)
    shortfall = route.shortfall[(timing.onset / STEP).astype(np.intp).clip(0, len(route.shortfall) - 1)]
    exact = np.array([chord for chord, anchor in chords.anchors.items() if not anchor.within])
    for index, leg in enumerate(route.legs):
        own = np.flatnonzero(chords.leg == index)
        played = own[~chords.optional[own] | heard[own]]
        if not len(played):
            continue
        # Players who stop do not leave a chord out first: what seems to follow it is the ring of their last one.
        stops = own[(own > own[~chords.optional[own]].max(initial=played[0])) & left_out[own]]
        own = np.arange(played[0], played[played < stops.min(initial=own[-1] + 1)][-1] + 1)
        start, end = chords.start[own[0]], chords.end[own[-1]]
        clock = np.append(chords.start[own], end), np.append(timing.onset[own], timing.offset[own[-1]])

        first_bar, top = int(written.bar_at(start)), written.movements[written.movement_at(start)].first_note
        last_bar = max(first_bar, int(written.bar_at(end - 2 * TOUCH)))
        _count_unheard_passes(passes, leg.anchors, first_bar, written)
        for bar in range(first_bar, last_bar + 1):
            onset, offset = np.interp(written.barlines[bar : bar + 2], *clock).tolist()
            if bars and bars[-1].bar == bar and not leg.joined:  # a cut within one bar
                bars[-1] = replace(bars[-1], offset=offset)
            else:
                passes[bar] += 1
                missed = written.quarters_into(bar, start) if bar == first_bar and start > top + TOUCH else 0.0
                bars.append(PlayedBar(bar, int(passes[bar]), onset, offset, missed))

        begun = (due if leg.joined else written.start) >= start - TOUCH
        if not leg.joined:  # where the recording starts or cuts in, earlier notes may still be sounding
            begun |= written.end > start + 0.03 / route.stretch
        notes = np.flatnonzero(begun & (due < end - TOUCH))
        opening = own[np.searchsorted(chords.start[own[1:]], written.start[notes] + TOUCH)]
        closing = own[np.searchsorted(chords.start[own[1:]], written.end[notes] - TOUCH)]
        # A fermata lengthens the last notes of its chord for as long as they are heard, and not the rest after them.
        outlasts = written.end[notes] > sounds_until[closing] - 0.05 / route.stretch
        rest = (chords.end[closing] - written.end[notes]).clip(0) * timing.stretch[closing]
        held = np.minimum(timing.offset[closing] - rest, timing.fades[closing]) * outlasts
        offsets = np.maximum(held, _in_tempo(written.end[notes], closing, chords, timing))
        onsets = _in_tempo(written.start[notes], opening, chords, timing)
        if leg.joined:  # such grace notes come before the leg's first chord
            onsets -= (start - written.start[notes]).clip(0) * timing.stretch[opening]
            offsets -= (start - written.end[notes]).clip(0) * timing.stretch[closing]
        pass_numbers = np.maximum(passes[written.bar[notes]], 1)
        columns.append(
            (
                notes,
                pass_numbers,
                onsets,
                offsets,
                timing.likeness[opening],
                liberty[opening - 1],
                shortfall[opening],
                np.isin(opening, exact),
            )
        )
    if not any(len(notes) for notes, *_ in columns):
        raise ScoreAudioError(NOT_HEARD)
    return Performance(*map(np.concatenate, zip(*columns, strict=True))), bars


def _count_unheard_passes(passes: Indices, anchors: Sequence[Anchor], first_bar: int, written: Written) -> None:
    """Where an anchor says that a passage comes round for the nth time, its earlier times were not recorded."""
    for anchor in anchors:
        if anchor.pass_number and passes[anchor.bar] + 1 < anchor.pass_number:
            places = np.flatnonzero(np.equal(written.order, anchor.bar))
            opening = places[min(anchor.pass_number, len(places)) - 1] - (anchor.bar - first_bar)
            before = np.array(written.order[: max(opening, 0)], np.intp)
            np.maximum(passes, np.bincount(before, minlength=len(passes)), out=passes)
            passes[anchor.bar] = anchor.pass_number - 1


def _in_tempo(position: Floats, chord: Indices, chords: Chords, timing: Timing) -> Floats:
    """When each written position comes, counted at the local tempo from its chord, and kept within that chord."""
    seconds = timing.onset[chord] + (position - chords.start[chord]) * timing.stretch[chord]
    return seconds.clip(timing.onset[chord], timing.offset[chord])
