"""What an orchestrator should know about a new player's part before hearing it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from score_audio.score.assignment import Assignment
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Note, Part, Score
from score_audio.score.passage import name_bars, visits
from score_audio.score.playability import fits

BREATH = 0.2  # seconds in which a quick one can be taken
UNSTATED_TEMPO = 100  # quarters a minute
OCTAVES = {1: "an octave", 2: "two octaves", 3: "three octaves", 4: "four octaves"}  # in words: they follow bar numbers


class Breath(NamedTuple):
    """What is played on one."""

    start: float  # seconds
    stop: float
    bars: set[int]


def advise(score: Score, assignment: Assignment, player: Part, notes: Collection[Note]) -> Iterator[str]:
    """Sentences about `notes`, which `player` has from `assignment`."""
    instrument = INSTRUMENTS[player.instrument]
    assert instrument.amateur
    if assignment.octave is None:
        for shift in sorted({note.shift for note in notes} - {0}):
            moved = name_bars(score, {note.bar for note in notes if note.shift == shift})
            yield f"{player.label} plays notes in {moved} {name_move(shift)}, to stay within its range."
    beyond = {note.bar for note in notes if not fits(note, instrument.lowest, instrument.highest)}
    if beyond:
        yield f"{player.label} leaves even a professional's range in {name_bars(score, beyond)}."
    if hard := {note.bar for note in notes if not fits(note, *instrument.amateur)} - beyond:
        yield f"{player.label} leaves an amateur's range in {name_bars(score, hard)}."
    if instrument.breath:
        long = [
            breath for breath in _breaths(score, assignment, notes) if breath.stop - breath.start > instrument.breath
        ]
        if bars := {bar for breath in long for bar in breath.bars}:
            seconds = max(breath.stop - breath.start for breath in long)
            stated = all(score.bars[bar].tempo for bar in bars)
            tempo = "the score's tempo" if stated else f"{UNSTATED_TEMPO} quarters a minute"
            yield (
                f"{player.label} has nowhere to breathe in {name_bars(score, bars)}: "
                f"up to {seconds:.0f} s without a rest, at {tempo}."
            )


def name_move(shift: int) -> str:
    """Such as "an octave lower"."""
    count = abs(shift) // 12
    octaves = OCTAVES.get(count, f"{count} octaves")
    return f"{octaves} {'higher' if shift > 0 else 'lower'}"


def _breaths(score: Score, assignment: Assignment, notes: Iterable[Note]) -> list[Breath]:
    """In playing order. A short note leaves half its length to breathe in."""
    by_bar = defaultdict(list)
    for note in notes:
        by_bar[note.bar].append(note)
    breaths: list[Breath] = []
    clock = 0.0
    for index, pass_number in visits(score):
        bar = score.bars[index]
        beat = 60 / (bar.tempo or UNSTATED_TEMPO)
        for note in by_bar[index] if assignment.takes(index, pass_number) else ():
            start = clock + (note.quarter - bar.quarter) * beat
            stop = start + note.length * beat / (2 if note.articulation == "short" else 1)
            if not breaths or start - breaths[-1].stop >= BREATH:
                breaths.append(Breath(start, stop, set()))
            breaths[-1] = breaths[-1]._replace(stop=stop)
            breaths[-1].bars.add(index)
        if breaths and breaths[-1].stop > clock + BREATH:  # a note tied over from an earlier bar
            breaths[-1].bars.add(index)
        clock += bar.length * beat
    return breaths
