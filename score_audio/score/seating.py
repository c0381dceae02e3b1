"""Deal a part's chords to players who can each play one note at a time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from score_audio.score.model import Note
from score_audio.score.walk import ROUNDING

LEGATO_OVERLAP = 0.2  # quarters by which played notes may overlap and still be a melody


def end(note: Note) -> float:
    return note.quarter + note.length


def without_legato_overlaps(notes: Sequence[Note]) -> list[Note]:
    """Each note, cut back to an onset that it only just overlaps."""
    onsets = [note.quarter for note in notes]
    cut = []
    for note in notes:
        following = bisect_right(onsets, end(note) - min(LEGATO_OVERLAP, note.length / 2))
        overlaps = following < len(onsets) and onsets[following] < end(note) - ROUNDING
        cut.append(replace(note, length=onsets[following] - note.quarter) if overlaps else note)
    return cut


def seats(notes: Sequence[Note]) -> list[list[int]]:
    """Deal the notes' indices to as few players as can play them, with higher notes to earlier players."""
    depth = _depths(notes)
    dealt: list[list[int]] = [[] for _ in range(max(depth) + 1)]
    for starting, held in _chords(notes):
        free = [number for number, seat in enumerate(dealt) if not seat or seat[-1] not in held]
        chosen = []
        for index in starting:
            chosen.append(min((abs(number - depth[index]), number) for number in free)[1])
            free.remove(chosen[-1])
        for number, index in zip(sorted(chosen), starting, strict=True):
            dealt[number].append(index)
    return dealt


def _chords(notes: Sequence[Note]) -> Iterator[tuple[list[int], list[int]]]:
    """At each onset, the indices of the notes that start and of those still held; the former from the top down."""
    held: list[int] = []
    for quarter, group in groupby(range(len(notes)), key=lambda index: round(notes[index].quarter, 6)):
        starting = sorted(group, key=lambda index: -notes[index].pitch)
        held = [index for index in held if end(notes[index]) > quarter + ROUNDING]
        yield starting, held
        held = held + starting


def _depths(notes: Sequence[Note]) -> list[int]:
    """The most notes that ever sound above each one."""
    depth = [0] * len(notes)
    for starting, held in _chords(notes):
        for above, index in enumerate(sorted(held + starting, key=lambda index: -notes[index].pitch)):
            depth[index] = max(depth[index], above)
    return depth
