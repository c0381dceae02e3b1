"""Make a part playable on another instrument: a note at a time for wind players, and within range."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from score_audio.errors import ScoreAudioError
from score_audio.score.assignment import Chords
from score_audio.score.instruments import Instrument
from score_audio.score.model import Articulation, Bar, Note
from score_audio.score.seating import end, seats, without_legato_overlaps
from score_audio.score.top_line import top_line
from score_audio.score.walk import ROUNDING

type Line = Sequence[tuple[Note, Note]]  # one player's notes, in order: each one's source, and as they play it

BLOWN: dict[Articulation, Articulation] = {"tremolo": "sustain", "pizzicato": "short"}
PLAYED_REST = 0.5  # quarters; a shorter gap between played notes is articulation, not a rest
LOWEST, HIGHEST = 12, 120  # of any note, however it was asked for

# What a change of octave costs in a phrase too wide to move whole, where moving one note by one octave costs 1.
BREAK_IN_PHRASE = 16
BREAK_IN_SLUR_OR_CHORD = 1000


def arrange(
    octaves: Mapping[Note, int | None],
    instrument: Instrument,
    bars: Sequence[Bar],
    *,
    chords: Chords | None,
    quantised: bool,
) -> list[Line]:
    """A line for each player that the notes need, highest first.

    `octaves` gives the notes in order, each with the octaves by which it must move, or None to keep it in range.
    With `chords` None, one player keeps them. `quantised` is false where the notes may have been played in.
    """
    old = list(octaves)
    new = old if quantised or chords is None else without_legato_overlaps(old)
    if instrument.family != "strings":
        new = [replace(note, articulation=BLOWN.get(note.articulation, note.articulation)) for note in new]
    if chords == "top":
        dealt = [top_line(new, bars, quantised=quantised)]
    else:
        dealt = [[(index, new[index]) for index in seat] for seat in (seats(new) if chords else [range(len(new))])]
    lines: list[Line] = []
    for seat in dealt:
        moved: list[Note] = []
        for octave, run in groupby(seat, key=lambda share: octaves[old[share[0]]]):
            moved += in_octave([note for _, note in run], instrument, octave, quantised=quantised)
        lines.append([(old[index], note) for (index, _), note in zip(seat, moved, strict=True)])
    return lines


def in_octave(notes: Sequence[Note], instrument: Instrument, octave: int | None, *, quantised: bool) -> list[Note]:
    """Move every note by `octave`, or with None, each phrase that leaves a professional's range."""
    if octave is None:
        phrases = _phrases(notes, ROUNDING if quantised else PLAYED_REST)
        shifts = [shift for phrase in phrases for shift in _shifts(phrase, instrument)]
    elif all(fits(note, LOWEST - 12 * octave, HIGHEST - 12 * octave) for note in notes):
        shifts = [12 * octave] * len(notes)
    else:
        raise ScoreAudioError(f"in that octave, {instrument.name} would have notes that nothing plays; choose another")
    return [
        replace(note, pitch=note.pitch + shift, shift=note.shift + shift)
        for note, shift in zip(notes, shifts, strict=True)
    ]


def fits(note: Note, lowest: int, highest: int) -> bool:
    """Whether the note lies in that range, with its ornament."""
    return all(lowest <= note.pitch + step <= highest for step in (0, *(note.ornament.steps if note.ornament else ())))


def _phrases(notes: Sequence[Note], shortest_rest: float) -> Iterator[Sequence[Note]]:
    """A phrase lasts up to a rest or a slur's end."""
    first, silence, slur_ended = 0, 0.0, False
    for index, (before, note) in enumerate(pairwise(notes), 1):
        silence = max(silence, end(before))
        if note.quarter - before.quarter < ROUNDING:
            continue
        if note.quarter - silence >= shortest_rest or (slur_ended and not before.slurred):
            yield notes[first:index]
            first = index
        slur_ended = before.slurred  # if the next note is not slurred on, the slur ends with it
    yield notes[first:]


def _shifts(phrase: Sequence[Note], instrument: Instrument) -> list[int]:
    """The smallest move that brings the phrase into range. One too wide for that breaks where it leaps least."""
    fitting = [_fitting(note, instrument) for note in phrase]
    if common := set.intersection(*map(set, fitting)):
        return [min(common, key=abs)] * len(phrase)
    costs = {shift: abs(shift) / 12 for shift in fitting[0]}  # of the best way to reach each shift at this note
    origins: list[dict[int, int]] = []
    for (before, note), shifts in zip(pairwise(phrase), fitting[1:], strict=True):
        best = {
            shift: min((cost + _break(before, earlier, note, shift), earlier) for earlier, cost in costs.items())
            for shift in shifts
        }
        costs = {shift: cost + abs(shift) / 12 for shift, (cost, _) in best.items()}
        origins.append({shift: earlier for shift, (_, earlier) in best.items()})
    path = [min(costs, key=costs.__getitem__)]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return path[::-1]


def _fitting(note: Note, instrument: Instrument) -> list[int]:
    """The shifts that bring a note into range, with its ornament unless that is wider than the instrument."""
    lowest, highest = instrument.lowest, instrument.highest
    shifts = list(range(-((note.pitch - lowest) // 12) * 12, highest - note.pitch + 1, 12))
    return [shift for shift in shifts if fits(note, lowest - shift, highest - shift)] or shifts


def _break(before: Note, earlier_shift: int, note: Note, shift: int) -> float:
    if shift == earlier_shift:
        return 0
    bound = before.slurred or note.quarter - before.quarter < ROUNDING
    leap = abs(note.pitch + shift - before.pitch - earlier_shift)
    return (BREAK_IN_SLUR_OR_CHORD if bound else BREAK_IN_PHRASE) + leap
