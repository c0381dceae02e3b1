"""Notes that are held across the edge of a passage. No cut in time can part them from those that start there."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import batched
from math import inf

from score_audio.audio.combining import FADE, Gated, Mixed
from score_audio.audio.source import Audio
from score_audio.harmonic.picking import Picked, Tone
from score_audio.score.model import Note
from score_audio.score.ornaments import with_neighbours
from score_audio.score.seating import LEGATO_OVERLAP, end
from score_audio.stages import PlayedNote

VERSION = "1"  # raise it when held notes would sound different


def bars_held_together(notes: Sequence[Note]) -> Iterator[tuple[int, int]]:
    """The pairs of bars that a passage cannot come between without a held note, in any performance."""
    sounding: list[Note] = []
    for note in notes:
        sounding = [other for other in sounding if end(other) > note.quarter]
        yield from ((other.bar, note.bar) for other in sounding if _overlap(other, note))
        sounding.append(note)


def held_notes(
    stem: Audio, notes: Sequence[PlayedNote], takes: Callable[[PlayedNote], bool], spans: Sequence[tuple[float, float]]
) -> Audio | None:
    """What to add to the stem outside the `spans`, and to take from it inside, for each note to stay with its player.

    That is the notes held into the spans, less those held out of them. None if there are neither.
    """
    if not (held := _held(notes, takes)):
        return None
    into, out = (_picked(stem, notes, {n for n in held if takes(notes[n]) == taken}) for taken in (False, True))
    gaps = [(start, stop) for start, stop in batched([-inf, *(*span for span in spans), inf], 2, strict=True)]
    return Mixed(Gated(into, spans), minus=[Gated(out, gaps)], plus=[])


def _held(notes: Sequence[PlayedNote], takes: Callable[[PlayedNote], bool]) -> set[int]:
    """The indices of those that still sound, as written and as played, when the other player starts one."""
    held, sounding = set(), list[int]()
    for index, played in enumerate(notes):
        sounding = [n for n in sounding if notes[n].offset > played.onset + FADE]
        held |= {n for n in sounding if _overlap(notes[n].note, played.note) and takes(notes[n]) != takes(played)}
        sounding.append(index)
    return held


def _overlap(one: Note, other: Note) -> bool:
    """Whether notes of two bars are written to sound together, for longer than in a legato."""
    first, second = (one, other) if one.quarter <= other.quarter else (other, one)
    return one.bar != other.bar and end(first) > second.quarter + LEGATO_OVERLAP


def _picked(stem: Audio, notes: Sequence[PlayedNote], indices: Collection[int]) -> Audio:
    tones = [
        Tone(played.note.pitch + step + played.cents / 100, onset, offset, index in indices)
        for index, played in enumerate(notes)
        for step, onset, offset in with_neighbours(played.note, played.onset, played.offset)
    ]
    return Picked(stem, tones)
