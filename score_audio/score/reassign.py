"""Rewrite a score for other instruments, once: both the audio and the notation are made from the result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count, islice

from score_audio.errors import ScoreAudioError
from score_audio.score.assignment import Assignment, visits
from score_audio.score.instruments import INSTRUMENTS, Instrument
from score_audio.score.model import Note, Part, Score
from score_audio.score.playability import Line, arrange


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
            lines = arrange(taken, INSTRUMENTS[name], quantised=bool(part.source_id))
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
