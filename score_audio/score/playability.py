"""Make a part playable on another instrument: a note at a time for wind players, and within range."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from score_audio.score.instruments import Instrument
from score_audio.score.model import Articulation, Note
from score_audio.score.xml_bars import ROUNDING

Line = Mapping[Note, Note]  # one player's notes, in order: each as it was, and as they play it

BLOWN: dict[Articulation, Articulation] = {"tremolo": "sustain", "pizzicato": "short"}

# In quarter notes.
LEGATO_OVERLAP = 0.2  # played notes may overlap by this much and still be a melody
PLAYED_REST = 0.5  # a shorter gap between played notes is articulation, not a rest

# What a change of octave costs, where moving one note by one octave costs 1. Between phrases it is free.
BREAK_IN_PHRASE = 16
BREAK_IN_SLUR_OR_CHORD = 1000


def arrange(notes: Sequence[Note], instrument: Instrument, *, quantised: bool) -> list[Line]:
    """A line for each player that `notes` need, highest first. `quantised` is false where they may be played in."""
    lines: list[Line] = [{note: note for note in notes}]
    if instrument.family != "strings":
        lengths = [note.length for note in notes] if quantised else _without_legato_overlaps(notes)
        blown = [
            replace(note, length=length, articulation=BLOWN.get(note.articulation, note.articulation))
            for note, length in zip(notes, lengths, strict=True)
        ]
        lines = [{notes[index]: blown[index] for index in seat} for seat in _seats(blown)]
    return [_within_range(line, instrument, ROUNDING if quantised else PLAYED_REST) for line in lines]


def _end(note: Note) -> float:
    return note.quarter + note.length


def _without_legato_overlaps(notes: Sequence[Note]) -> list[float]:
    """Each note's length, cut back to an onset that it only just overlaps."""
    onsets = [note.quarter for note in notes]
    lengths = []
    for note in notes:
        following = bisect_right(onsets, _end(note) - min(LEGATO_OVERLAP, note.length / 2))
        overlaps = following < len(onsets) and onsets[following] < _end(note) - ROUNDING
        lengths.append(onsets[following] - note.quarter if overlaps else note.length)
    return lengths


def _chords(notes: Sequence[Note]) -> Iterator[tuple[list[int], list[int]]]:
    """At each onset, the indices of the notes that start and of those still held; the former from the top down."""
    held: list[int] = []
    for quarter, group in groupby(range(len(notes)), key=lambda index: round(notes[index].quarter, 6)):
        starting = sorted(group, key=lambda index: -notes[index].pitch)
        held = [index for index in held if _end(notes[index]) > quarter + ROUNDING]
        yield starting, held
        held = held + starting


def _seats(notes: Sequence[Note]) -> list[list[int]]:
    """Deal the notes' indices to as few players as can play them, with higher notes to earlier players."""
    depth = [0] * len(notes)  # the most notes that ever sound above each one
    for starting, held in _chords(notes):
        for above, index in enumerate(sorted(held + starting, key=lambda index: -notes[index].pitch)):
            depth[index] = max(depth[index], above)
    seats: list[list[int]] = [[] for _ in range(max(depth) + 1)]
    for starting, held in _chords(notes):
        free = [number for number, seat in enumerate(seats) if not seat or seat[-1] not in held]
        chosen = []
        for index in starting:
            chosen.append(min((abs(number - depth[index]), number) for number in free)[1])
            free.remove(chosen[-1])
        for number, index in zip(sorted(chosen), starting, strict=True):
            seats[number].append(index)
    return seats


def _within_range(line: Line, instrument: Instrument, shortest_rest: float) -> Line:
    """Move the fewest phrases by octaves. One too long or too wide to move whole breaks where it leaps least."""
    notes = list(line.values())
    fitting = [
        [shift for shift in range(-120, 121, 12) if instrument.lowest <= note.pitch + shift <= instrument.highest]
        for note in notes
    ]
    costs = {shift: abs(shift) / 12 for shift in fitting[0]}  # of the best way to reach each shift at this note
    origins: list[dict[int, int]] = []
    for (before, note), shifts, price in zip(pairwise(notes), fitting[1:], _prices(notes, shortest_rest), strict=True):
        best = {
            shift: min((cost + _break(before, earlier, note, shift, price), earlier) for earlier, cost in costs.items())
            for shift in shifts
        }
        costs = {shift: cost + abs(shift) / 12 for shift, (cost, _) in best.items()}
        origins.append({shift: earlier for shift, (_, earlier) in best.items()})
    path = [min(costs, key=costs.__getitem__)]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return {
        old: replace(new, pitch=new.pitch + shift, shift=new.shift + shift)
        for (old, new), shift in zip(line.items(), reversed(path), strict=True)
    }


def _break(before: Note, earlier_shift: int, note: Note, shift: int, price: int) -> float:
    if shift == earlier_shift or not price:
        return 0
    return price + abs(note.pitch + shift - before.pitch - earlier_shift)


def _prices(notes: Sequence[Note], shortest_rest: float) -> Iterator[int]:
    """What it costs to change octave between each note and the next."""
    silence = 0.0
    slur_ended = False
    for before, note in pairwise(notes):
        silence = max(silence, _end(before))
        if note.quarter - before.quarter < ROUNDING:
            yield BREAK_IN_SLUR_OR_CHORD
            continue
        if note.quarter - silence >= shortest_rest:
            yield 0
        elif before.slurred:
            yield BREAK_IN_SLUR_OR_CHORD
        else:
            yield 0 if slur_ended else BREAK_IN_PHRASE
        slur_ended = before.slurred  # if the next note is not slurred on, the slur ends with it
