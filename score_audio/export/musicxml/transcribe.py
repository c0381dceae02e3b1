"""Notate a score that came with no notation, such as a MIDI file's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

from score_audio.export.musicxml.changed_notes import changed_notes, mark_changes
from score_audio.export.musicxml.elements import Element, make, notations, put
from score_audio.export.musicxml.free_timing import Rebarring
from score_audio.export.musicxml.marks import mark_articulation
from score_audio.export.musicxml.notation import AT_PITCH, NOTATIONS
from score_audio.export.musicxml.part_list import score_part
from score_audio.export.musicxml.pitches import Sound, write_for
from score_audio.export.musicxml.rhythm import DIVISIONS, Beat, Chord, Grid, by_hand, voices
from score_audio.export.musicxml.score_order import seat
from score_audio.export.musicxml.tempo_marks import metronome
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Bar, Note, Part, Score
from score_audio.score.reassign import Reassignment
from score_audio.score.spelling import NOTE_TYPES

SCALE = (0, 2, 4, 5, 7, 9, 11)
VALUES = {  # in divisions: the note type, and whether it is dotted
    DIVISIONS * 4 * dotted // 2 ** (halvings + 1): (name, dotted == 3)
    for halvings, name in enumerate(NOTE_TYPES[3:9])
    for dotted in (2, 3)
    if (name, dotted) != ("32nd", 3)
}
DRUM_LINES = "FGABCDE"


def transcribe(score: Score) -> Element:
    """A <score-partwise> with a part for each of the score's, and a measure for each bar."""
    return transcribe_changes(Reassignment(score, ()))[0]


def transcribe_changes(
    reassignment: Reassignment, rebarring: Rebarring | None = None
) -> tuple[Element, dict[Part, Element]]:
    """The rewritten score, and a spare <part> for each new player."""
    score, changes = reassignment.score, reassignment.changes
    players = [*change.players for change in changes]
    successors = [*change.players for change in changes if change.assignment.replaces_part]
    parts = [part for part in score.parts if part not in players or part in successors]
    for player in (part for part in score.parts if part not in parts):
        parts.insert(seat([part.instrument for part in parts], player.instrument), player)

    part_list = make("part-list")
    root = make("score-partwise", make("work", make("work-title", score.title)), part_list, version="3.1")
    key, spare = _key(score), {}
    for number, part in enumerate(parts, 1):
        part_list.append(score_part(part, f"P{number}"))
        moved = replace(part, notes=rebarring.moved(part.notes)) if rebarring else part
        staff, notes = _part(
            moved,
            f"P{number}",
            rebarring.bars if rebarring else score.bars,
            key,
            tempi=number == 1,
            loose=bool(rebarring) or by_hand(part.notes),
        )
        root.append(staff)
        if part in players:
            spare[part] = deepcopy(staff)
            changed = changed_notes(changes, part)
            pairs = zip(part.notes, moved.notes, strict=True)
            mark_changes(staff, notes, {new: changed[old] for old, new in pairs if old in changed})
    return root, spare


def _key(score: Score) -> int:
    """The signature that leaves the fewest accidentals."""
    counts = Counter(note.pitch % 12 for part in score.parts if part.instrument != "percussion" for note in part.notes)
    return max(sorted(range(-6, 7), key=abs), key=lambda key: sum(counts[(7 * key + step) % 12] for step in SCALE))


def _part(
    part: Part, part_id: str, bars: Sequence[Bar], key: int, *, tempi: bool, loose: bool
) -> tuple[Element, dict[Element, Note]]:
    drums = part.instrument == "percussion"
    instrument = INSTRUMENTS.get(part.instrument)
    staves = [part.notes]
    if instrument and (instrument.family == "keyboard" or instrument.name == "harp"):
        staves = [tuple(note for note in part.notes if (note.pitch >= 60) == upper) for upper in (True, False)]
    measures = [_measure(bar, before, tempi=tempi) for before, bar in zip((None, *bars), bars, strict=False)]
    opening = measures[0][0]
    put(opening, make("divisions", DIVISIONS))
    put(opening, make("clef", make("sign", "percussion")) if drums else make("key", make("fifths", key)))
    if len(staves) > 1:
        put(opening, make("staves", len(staves)))

    sounds: dict[Element, Sound] = {}
    played: dict[Element, Note] = {}
    for staff, notes in enumerate(staves, 1):
        grid = Grid(bars, notes)
        for number, voice in enumerate(voices(notes, grid, loose=loose)):
            by_bar: dict[int, list[Chord]] = defaultdict(list)
            for chord in voice:
                for index in range(grid.beat_at(chord.start).bar, grid.beat_at(chord.stop - 1).bar + 1):
                    by_bar[index].append(chord)
            for index in by_bar if number else range(len(bars)):
                if staff > 1 or number:
                    measures[index].append(make("backup", make("duration", grid.bar_length(index))))
                for note, quarter, source in _voice(by_bar[index], grid.in_bar[index]):
                    put(note, make("voice", 4 * (staff - 1) + number + 1))
                    if len(staves) > 1:
                        put(note, make("staff", staff))
                    measures[index].append(note)
                    if source:
                        sounds[note], played[note] = Sound(quarter, source.pitch), source
                    elif number:
                        note.set("print-object", "no")

    element = make("part", *measures, id=part_id)
    if drums:
        for note, sound in sounds.items():
            octave, line = divmod(sound.pitch - 36, 7)
            step = DRUM_LINES[line]
            put(
                note,
                make("unpitched", make("display-step", step), make("display-octave", 4 + (line > 3 or octave > 0))),
            )
            put(note, make("instrument", id=f"{part_id}-I{sound.pitch + 1}"))
    else:
        write_for(element, NOTATIONS.get(part.instrument, AT_PITCH), sounds)
        mark_articulation(element, {note: (source, source) for note, source in played.items()})
    return element, played


def _measure(bar: Bar, before: Bar | None, *, tempi: bool) -> Element:
    measure = make("measure", number=bar.number)
    if bar.number == "0":  # or MuseScore counts the pickup, and prints every later number one too high
        measure.set("implicit", "yes")
    if before is None or bar.metre != before.metre:
        measure.append(make("attributes", make("time", make("beats", bar.metre[0]), make("beat-type", bar.metre[1]))))
    if tempi and bar.tempo and (before is None or round(bar.tempo) != round(before.tempo or 0)):
        measure.append(metronome(bar.tempo, bar.metre))
    return measure


def _voice(chords: Sequence[Chord], beats: Sequence[Beat]) -> Iterator[tuple[Element, float, Note | None]]:
    """One voice of one bar, filled up with rests: each <note>, its position, and the note that it writes."""
    if not beats:
        return
    start, stop = beats[0].start, beats[-1].stop
    if not chords:
        yield make("note", make("rest", measure="yes"), make("duration", stop - start)), start / DIVISIONS, None
        return
    edges = sorted(
        {start, stop, *(edge for chord in chords for edge in (chord.start, chord.stop) if start < edge < stop)}
    )
    for left, right in pairwise(edges):
        chord = next((chord for chord in chords if chord.start <= left < chord.stop), None)
        for first, last, beat in _pieces(left, right, beats):
            for index, source in enumerate(chord.notes.values() if chord else [None]):
                note = _note(first, last, beat, bracket=not index)
                if index:
                    put(note, make("chord"))
                if chord is None:
                    put(note, make("rest"))
                    yield note, first / DIVISIONS, None
                    continue
                for kind, tied in (("stop", first > chord.start), ("start", last < chord.stop)):
                    if tied:
                        put(note, make("tie", type=kind))
                        notations(note).append(make("tied", type=kind))
                yield note, first / DIVISIONS, source


def _pieces(start: int, stop: int, beats: Sequence[Beat]) -> Iterator[tuple[int, int, Beat]]:
    """Cut a length into note values that show the beat: one that crosses beats starts on one, and has no triplet."""
    while start < stop:
        beat = next(beat for beat in beats if start < beat.stop)
        limit = min(stop, beat.stop)
        if start == beat.start and not (beat.triplets and stop < beat.stop):
            limit = next(
                (other.start for other in beats if other.triplets and start < other.start < stop < other.stop), stop
            )
        if limit < beat.stop or start > beat.start:
            lengths = [value * 2 // 3 for value in VALUES if value % 9] if beat.triplets else list(VALUES)
        else:
            ends = {other.stop for other in beats} | {limit}
            lengths = [value for value in VALUES if start + value in ends] or list(VALUES)
            lengths += [beat.stop - start] * (beat.stop - start in VALUES)
        fitting = [length for length in lengths if start + length <= limit]
        length = max(fitting or [value for value in VALUES if start + value <= limit])
        yield start, start + length, beat
        start += length


def _note(start: int, stop: int, beat: Beat, *, bracket: bool) -> Element:
    triplet = beat.triplets and stop - start < beat.stop - beat.start
    name, dotted = VALUES[(stop - start) * 3 // 2 if triplet else stop - start]
    note = make("note", make("duration", stop - start), make("type", name))
    if dotted:
        note.append(make("dot"))
    if triplet:
        note.append(make("time-modification", make("actual-notes", 3), make("normal-notes", 2)))
        if bracket and (start == beat.start or stop == beat.stop):
            notations(note).append(make("tuplet", type="start" if start == beat.start else "stop"))
    return note
