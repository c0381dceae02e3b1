"""The one line that a player makes of several voices: whatever is on top, for as long as it is."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from score_audio.score.model import Bar, Note
from score_audio.score.seating import LEGATO_OVERLAP, end
from score_audio.score.walk import ROUNDING

WORTH_TAKING_UP = 1.0  # quarters left of an uncovered note; half of a shorter one will do
FURTHEST_DROP = 12  # semitones; a note uncovered further below the tune is its accompaniment


def top_line(notes: Sequence[Note], bars: Sequence[Bar], *, quantised: bool) -> list[tuple[int, Note]]:
    """In order, a note's index and as much of it as is played. One that is interrupted may come again."""
    # Fingers strike a chord at no exact time, so its lower notes may each be on top for a moment.
    briefest = ROUNDING if quantised else LEGATO_OVERLAP
    line: list[tuple[int, Note]] = []
    for index, start, stop in _skyline(notes):
        note = notes[index]
        if start < note.quarter + ROUNDING:
            played = stop - start > min(briefest, note.length / 2)
        else:
            played = bool(line) and _taken_up(note, stop - start, line[-1][1])
        if played:
            line.append((index, _share(note, end(line[-1][1]) if line else note.quarter, stop, bars)))
    return line


def _skyline(notes: Sequence[Note]) -> Iterator[tuple[int, float, float]]:
    """The highest note's index, and from when until when it is. Of two in unison, the later counts."""
    edges = sorted({edge for note in notes for edge in (note.quarter, end(note))})
    steps: list[tuple[int | None, float, float]] = []
    sounding: list[int] = []
    begun = 0
    for start, stop in pairwise(edges):
        following = bisect_right(notes, start, key=lambda note: note.quarter)
        sounding = [index for index in (*sounding, *range(begun, following)) if end(notes[index]) > start]
        begun = following
        steps.append((max(sounding, key=lambda index: (notes[index].pitch, index), default=None), start, stop))
    for top, group in groupby(steps, key=lambda step: step[0]):
        if top is not None:
            run = list(group)
            yield top, run[0][1], run[-1][2]


def _taken_up(note: Note, length: float, before: Note) -> bool:
    """Whether the player comes in on a note that is already sounding."""
    held = note.articulation in ("sustain", "tremolo")
    long_enough = length > min(WORTH_TAKING_UP, note.length / 2) - ROUNDING
    return held and long_enough and before.pitch - note.pitch <= FURTHEST_DROP


def _share(note: Note, start: float, stop: float, bars: Sequence[Bar]) -> Note:
    """What lies of a note between two positions. Its accent and a brief ornament stay where they were."""
    late, cut = start > note.quarter + ROUNDING, stop < end(note) - ROUNDING
    if not (late or cut):
        return note
    start, stop = start if late else note.quarter, stop if cut else end(note)
    if ornament := note.ornament:
        delay = (note.quarter + ornament.delay * note.length - start) / (stop - start)
        heard = delay < 1 - 1e-6 and (ornament.repeats or delay > -1e-6)
        ornament = replace(ornament, delay=max(delay, 0.0)) if heard else None
    bar = bisect_right(bars, start + ROUNDING, key=lambda bar: bar.quarter) - 1 if late else note.bar
    return replace(
        note, bar=bar, quarter=start, length=stop - start, accent=note.accent and not late, ornament=ornament
    )
