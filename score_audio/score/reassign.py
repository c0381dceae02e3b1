"""Rewrite a score for other instruments, once: both the audio and the notation are made from the result."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, count, islice

from score_audio.errors import ScoreAudioError
from score_audio.score.advice import advise
from score_audio.score.assignment import Assignment, Chords
from score_audio.score.identify import BOWED
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Note, Part, Score
from score_audio.score.passage import name_bars, visits
from score_audio.score.playability import Line, arrange
from score_audio.score.seating import LEGATO_OVERLAP
from score_audio.score.target import Target


@dataclass(frozen=True, slots=True)
class Change:
    """What one assignment did. Passages of one part that go to one instrument share their players.

    `assignment.double` says that the old part keeps these notes too. A note's `shift` is its move by octaves.
    """

    assignment: Assignment
    players: tuple[Part, ...]  # the new parts, highest first
    lines: tuple[Line, ...]  # for each player, the old part's notes that they take, and what they play instead
    moves: Mapping[Note, tuple[Note, ...]]  # the same for all players together; `top` plays a note in 0 or more pieces
    keeps_chords: bool  # one string player or section has them as written; otherwise each has a note at a time

    @property
    def thinned(self) -> list[Note]:
        """The old notes that `top` leaves out, wholly or in part."""
        if self.assignment.chords != "top":
            return []
        return [
            old
            for old, new in self.moves.items()
            if not new or sum(note.length for note in new) < old.length - LEGATO_OVERLAP
        ]


@dataclass(frozen=True, slots=True)
class Reassignment:
    """A note handed over on only some passes is in both its old part and its new one: ask `Assignment.takes`."""

    score: Score
    changes: tuple[Change, ...]  # in the order of the assignments

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences for the user: chords split, octaves moved, and bars that are hard to play."""
        return self.remarks_on(self.score.order)

    def remarks_on(self, bars: Iterable[int]) -> tuple[str, ...]:
        """Those about some bars (as indices) alone, such as the ones that a recording has."""
        played = set(bars)
        return tuple(dict.fromkeys(line for change in self.changes for line in _remarks(self.score, change, played)))


def reassign(score: Score, assignments: Iterable[Assignment]) -> Reassignment:
    """Apply all the assignments at once, so that each names a part of the original score and swaps work.

    A whole part's players take its place. Those of passages and doublings follow the old part, or its successors.
    """
    assignments = tuple(assignments)
    _check(score, assignments)
    replaced = {assignment.part for assignment in assignments if assignment.replaces_part}
    seated = [part for part in score.parts if part.name not in replaced]
    parts: list[Part] = []
    changes: dict[Assignment, Change] = {}
    for part in score.parts:
        own = sorted((one for one in assignments if one.part == part.name), key=lambda one: not one.replaces_part)
        if part.name not in replaced:
            parts.append(_remainder(score, part, [assignment for assignment in own if not assignment.double]))
        for name in dict.fromkeys(assignment.instrument for assignment in own):
            group = [assignment for assignment in own if assignment.instrument == name]
            octaves = {note: one.octave for note in part.notes for one in group if one.touches(note.bar)}
            chords = _chords(part, group[0])
            lines = arrange(octaves, INSTRUMENTS[name], score.bars, chords=chords, quantised=bool(part.source_id))
            alone = all(other.part == part.name for other in assignments if other.instrument == name)
            players = _players(part, group[0].target, lines, seated, alone=alone)
            seated += players
            parts += players
            changes |= {assignment: _change(part, assignment, players, lines) for assignment in group}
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
        if one.part != other.part:
            continue
        same_players = one.instrument == other.instrument
        for bar, pass_number in order if same_players or not (one.double or other.double) else ():
            if one.takes(bar, pass_number) and other.takes(bar, pass_number):
                remedy = "give it to them once" if same_players else "give it to one, and let the other --double it"
                raise ScoreAudioError(f"{one} and {other} both take bar {score.bars[bar].number}; {remedy}")
        if same_players and not _agree(score, one, other):
            raise ScoreAudioError(f"{one} and {other} are for the same players; give them the same sound and options")


def _agree(score: Score, one: Assignment, other: Assignment) -> bool:
    """Whether two passages can be one sound file and one staff."""
    share_bars = any(one.touches(bar) and other.touches(bar) for bar in range(len(score.bars)))
    alike = (one.target, one.chords, one.gain) == (other.target, other.chords, other.gain)
    return alike and (one.octave == other.octave or not share_bars)


def _chords(part: Part, assignment: Assignment) -> Chords | None:
    """None where they stay as written: double stops on any strings, and divisi in a section."""
    bowed = part.instrument in BOWED and assignment.instrument in BOWED
    kept = bowed and assignment.chords == "split" and (assignment.target.section or not part.section)
    return None if kept else assignment.chords


def _remainder(score: Score, part: Part, assignments: Sequence[Assignment]) -> Part:
    """The part without the bars that it no longer plays on any pass."""
    gone = {bar for assignment in assignments if assignment.bars for bar in assignment.bars.indices}
    gone -= {visit[0] for visit in visits(score) if not any(assignment.takes(*visit) for assignment in assignments)}
    return replace(part, notes=tuple(note for note in part.notes if note.bar not in gone))


def _players(
    old: Part, target: Target, lines: Sequence[Line], seated: Sequence[Part], *, alone: bool
) -> tuple[Part, ...]:
    """A part for each line, numbered on from the players of that instrument whom the score already has."""
    instrument = INSTRUMENTS[target.instrument]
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
            notes=tuple(sorted((new for _, new in line), key=lambda note: (round(note.quarter, 6), note.pitch))),
            section=target.section,
            source_id=old.source_id,
        )
        for number, line in zip(numbers, lines, strict=True)
    )


def _change(old: Part, assignment: Assignment, players: tuple[Part, ...], lines: Sequence[Line]) -> Change:
    own = tuple([(note, new) for note, new in line if assignment.touches(note.bar)] for line in lines)
    moves: dict[Note, tuple[Note, ...]] = {note: () for note in old.notes if assignment.touches(note.bar)}
    for note, new in chain(*own):
        moves[note] += (new,)
    return Change(assignment, players, own, moves, _chords(old, assignment) is None)


def _remarks(score: Score, change: Change, played: Collection[int]) -> Iterator[str]:
    old, players = change.assignment.part, change.players
    lines = [[note for _, note in line if note.bar in played] for line in change.lines]
    if len(playing := [player.label for player, notes in zip(players, lines, strict=True) if notes]) > 1:
        yield f"The chords of {old} are split between {', '.join(playing)}."
    if thinned := {note.bar for note in change.thinned if note.bar in played}:
        yield f"{players[0].label} plays only the top notes of {old} in {name_bars(score, thinned)}."
    for player, notes in zip(players, lines, strict=True):
        yield from advise(score, change.assignment, player, notes)
