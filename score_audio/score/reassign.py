"""Rewrite a score for other instruments, once: both the audio and the notation are made from the result."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count, groupby, islice, pairwise

from score_audio.errors import ScoreAudioError
from score_audio.score.assignment import Assignment, visits
from score_audio.score.instruments import INSTRUMENTS, Instrument
from score_audio.score.model import Articulation, Note, Part, Score
from score_audio.score.xml_bars import ROUNDING

Line = Mapping[Note, Note]  # one player's notes, in order: each as it was, and as they play it

BLOWN: dict[Articulation, Articulation] = {"tremolo": "sustain", "pizzicato": "short"}

# In quarter notes.
LEGATO_OVERLAP = 0.2  # played notes may overlap by this much and still be a melody
PLAYED_REST = 0.5  # a shorter gap between played notes is articulation, not a rest

# What a change of octave costs, where moving one note by one octave costs 1. Between phrases it is free.
BREAK_IN_PHRASE = 16
BREAK_IN_SLUR_OR_CHORD = 1000


@dataclass(frozen=True, slots=True)
class Change:
    """What one assignment did. Passages of one part that go to one instrument share their players."""

    assignment: Assignment
    players: tuple[Part, ...]  # the new parts, highest first
    lines: tuple[Line, ...]  # for each player, the old part's notes that they take, and what they play instead
    moves: Mapping[Note, tuple[Note, ...]]  # the same for all players together, with equal notes given once
    remarks: tuple[str, ...]  # sentences for the user


@dataclass(frozen=True, slots=True)
class Reassignment:
    """A note handed over on only some passes is in both its old part and its new one: ask `Assignment.takes`."""

    score: Score
    changes: tuple[Change, ...]  # in the order of the assignments


def reassign(score: Score, assignments: Iterable[Assignment]) -> Reassignment:
    """Apply all the assignments at once, so that each names a part of the original score and swaps work.

    A whole part's players take its place. A passage's players follow the old part, which keeps its other notes.
    """
    assignments = tuple(assignments)
    _check(score, assignments)
    replaced = {assignment.part for assignment in assignments if assignment.bars is None}
    seated = [part for part in score.parts if part.name not in replaced]
    parts: list[Part] = []
    changes: dict[Assignment, Change] = {}
    for part in score.parts:
        own = [assignment for assignment in assignments if assignment.part == part.name]
        if part.name not in replaced:
            parts.append(_remainder(score, part, own))
        for name in dict.fromkeys(assignment.instrument for assignment in own):
            group = [assignment for assignment in own if assignment.instrument == name]
            taken = [note for note in part.notes if any(assignment.touches(note.bar) for assignment in group)]
            lines = _arrange(taken, INSTRUMENTS[name], quantised=bool(part.source_id))
            alone = all(other.part == part.name for other in assignments if other.instrument == name)
            players = _players(part, INSTRUMENTS[name], lines, seated, alone=alone)
            seated += players
            parts += players
            changes |= {assignment: _change(score, assignment, players, lines) for assignment in group}
    return Reassignment(replace(score, parts=tuple(parts)), tuple(changes[assignment] for assignment in assignments))


def _check(score: Score, assignments: Sequence[Assignment]) -> None:
    parts = {part.name: part for part in score.parts}
    for assignment in assignments:
        part = parts[assignment.part]
        if part.instrument == "percussion":
            raise ScoreAudioError(
                f"{part.name} is unpitched percussion, so it has no tune to hand over; choose another part"
            )
        if not any(assignment.touches(note.bar) for note in part.notes):
            where = (
                f" in bars {assignment.bars.text}; choose other bars" if assignment.bars else "; choose another part"
            )
            raise ScoreAudioError(f"{part.name} starts no note{where}")
    order = visits(score) + [(bar, 1) for bar in range(len(score.bars))]  # some bars may never be played
    for one, other in combinations(assignments, 2):
        if one.part == other.part:
            for bar, pass_number in order:
                if one.takes(bar, pass_number) and other.takes(bar, pass_number):
                    raise ScoreAudioError(
                        f"{one} and {other} both take bar {score.bars[bar].number}; give each bar to one instrument"
                    )


def _remainder(score: Score, part: Part, assignments: Sequence[Assignment]) -> Part:
    """The part without the bars that it no longer plays on any pass."""
    gone = {bar for assignment in assignments if assignment.bars for bar in assignment.bars.indices}
    gone -= {visit[0] for visit in visits(score) if not any(assignment.takes(*visit) for assignment in assignments)}
    return replace(part, notes=tuple(note for note in part.notes if note.bar not in gone))


def _players(
    old: Part, instrument: Instrument, lines: Sequence[Line], seated: Sequence[Part], *, alone: bool
) -> tuple[Part, ...]:
    """A part for each line, numbered on from the players of that instrument whom the score already has."""
    used = {
        int(number)
        for part in seated
        if part.instrument == instrument.name or re.fullmatch(rf"{instrument.name}(-\d+)?", part.name)
        for number in re.findall(r"\d{1,3}", part.name) or ["1"]
    }
    numbers = islice((number for number in count(1) if number not in used), len(lines))
    kind, in_, key = instrument.label.partition(" in ")
    numbered = bool(used) or len(lines) > 1 or not alone
    return tuple(
        Part(
            name=f"{instrument.name}-{number}" if numbered else instrument.name,
            label=f"{kind} {number}{in_}{key}" if numbered else instrument.label,
            instrument=instrument.name,
            notes=tuple(sorted(line.values(), key=lambda note: (round(note.quarter, 6), note.pitch))),
            section=old.section and instrument.family == "strings",
            source_id=old.source_id,
        )
        for number, line in zip(numbers, lines, strict=True)
    )


def _change(score: Score, assignment: Assignment, players: tuple[Part, ...], lines: Sequence[Line]) -> Change:
    own = tuple({old: new for old, new in line.items() if assignment.touches(old.bar)} for line in lines)
    moves: dict[Note, tuple[Note, ...]] = {}
    for line in own:
        for old, new in line.items():
            if new not in moves.setdefault(old, ()):
                moves[old] += (new,)
    playing = [player.label for player, line in zip(players, own, strict=True) if line]
    remarks = [f"The chords of {assignment.part} are split between {', '.join(playing)}."] if len(playing) > 1 else []
    for player, line in zip(players, own, strict=True):
        remarks += _octave_remarks(score, player, line.values())
    return Change(assignment, players, own, moves, tuple(remarks))


def _octave_remarks(score: Score, player: Part, notes: Iterable[Note]) -> list[str]:
    moved: dict[int, set[int]] = defaultdict(set)
    for note in notes:
        if note.shift:
            moved[note.shift].add(note.bar)
    return [
        f"{player.label} plays notes in {_name_bars(score, bars)} "
        f"{'an octave' if abs(shift) == 12 else f'{abs(shift) // 12} octaves'} {'higher' if shift > 0 else 'lower'}, "
        "to stay within its range."
        for shift, bars in sorted(moved.items())
    ]


def _name_bars(score: Score, bars: set[int]) -> str:
    """Such as "bars 3–5, 9"."""
    firsts = [score.bars[bar].number for bar in sorted(bars) if bar - 1 not in bars]
    lasts = [score.bars[bar].number for bar in sorted(bars) if bar + 1 not in bars]
    runs = [first if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts, strict=True)]
    return ("bars " if len(bars) > 1 else "bar ") + ", ".join(runs)


def _arrange(notes: Sequence[Note], instrument: Instrument, *, quantised: bool) -> list[Line]:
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
