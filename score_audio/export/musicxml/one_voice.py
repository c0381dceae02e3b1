"""Write a bar again as one voice, where a player's line passes between voices or has only a share of a note."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby, pairwise

from score_audio.export.musicxml.elements import Element, chords, drop, make, notations, put, select
from score_audio.export.musicxml.values import Tuplet, Value, beat_of, exact, tuplets, values
from score_audio.export.musicxml.voices import beam, take_shared
from score_audio.score.model import Bar, Note
from score_audio.score.seating import end
from score_audio.score.spelling import NOTE_VALUES
from score_audio.score.walk import ROUNDING, Event, number, walk_events

type Played = Mapping[Element, tuple[Note, Sequence[Note]]]  # each <note>'s old note, and what is played of that

TIES = "tie[@type='{0}'] | notations/tied[@type='{0}']"
ALTERNATION = "notations/ornaments/tremolo[@type='start' or @type='stop']"
LINE_ENDS = "notations//*[not(self::tied)][@type='stop'] | notations/fermata"
LINE_STARTS = "notations//*[not(self::tied)][@type='start' or @type='continue'] | lyric"
ATTACK = "notations/*[self::articulations or self::dynamics or self::arpeggiate or self::technical]"
SIGNS = "notations/ornaments/*[not(self::tremolo or self::wavy-line)]"


@dataclass(frozen=True)
class Piece:
    """As much of a <note> as belongs to one of the player's notes."""

    element: Element
    start: Fraction  # quarters from the barline
    stop: Fraction
    old: Note
    new: Note
    whole: bool = True
    enters: bool = False  # the player comes in here, on a note that is already sounding
    leaves: bool = False  # the player stops here, before the note does


def write_line(staff: Element, played: Played, bars: Sequence[Bar]) -> dict[Element, tuple[Element, Note]]:
    """Gives each <note> that now sounds, with the one that it was made from and the note that it writes."""
    cut = {element for element, (old, new) in played.items() if not _same_time(old, new[0])}
    sounding = {element: (element, new[0]) for element, (_, new) in played.items()}
    events = defaultdict(list)
    places = set()
    for event in walk_events(staff):
        events[event.bar].append(event)
        places |= {bars[event.bar].quarter + event.offset + length for length in (0, event.length)}
    edges = sorted(places)
    divisions = 1.0
    for index, (measure, bar) in enumerate(zip(staff.findall("measure"), bars, strict=False)):
        stated = select(measure, "attributes[divisions]")
        voices = {(note.findtext("voice") or "1") for note in measure if note in played}
        if len(voices) > 1 or cut.intersection(measure):
            for element in measure:
                sounding.pop(element, None)
            sounding |= _rewrite(measure, events[index], _pieces(events[index], played, bar, edges), bar, divisions)
        divisions = number(stated[-1], "divisions") if stated else divisions
    return sounding


def _same_time(old: Note, new: Note) -> bool:
    return (old.quarter, old.length) == (new.quarter, new.length)


def _pieces(events: Sequence[Event], played: Played, bar: Bar, edges: Sequence[float]) -> list[Piece]:
    """In order, with no two at once. `edges` are all the places at which the staff's notes start or stop."""

    def written(quarter: float) -> Fraction:
        """A grace note sounds before the place at which it is written."""
        return exact(edges[min(bisect_left(edges, quarter - ROUNDING / 2), len(edges) - 1)] - bar.quarter)

    pieces = []
    for event in (event for event in events if event.element in played):
        old, notes = played[event.element]
        first, last = exact(event.offset), exact(event.offset + event.length)
        if not event.length:
            pieces.append(Piece(event.element, first, last, old, notes[0]))
            continue
        for new in notes:
            enters = new.quarter > old.quarter and written(new.quarter) >= first
            leaves = end(new) < end(old) - 1e-6 and written(end(new)) <= last
            start, stop = written(new.quarter) if enters else first, written(end(new)) if leaves else last
            if start < stop:
                whole = (start, stop) == (first, last)
                pieces.append(Piece(event.element, start, stop, old, new, whole, enters, leaves))
    pieces.sort(key=lambda piece: (piece.start, piece.stop, piece.new.quarter))
    # A tie into a second ending is written where the Score does not have it, so it may run into another note.
    return [
        replace(piece, stop=after.start, whole=False) if after and after.start < piece.stop else piece
        for piece, after in pairwise([*pieces, None])
        if piece and not (after and after.start == piece.start < piece.stop)
    ]


def _rewrite(
    measure: Element, events: Sequence[Event], pieces: Sequence[Piece], bar: Bar, divisions: float
) -> dict[Element, tuple[Element, Note]]:
    for chord in chords(measure):
        if head := next((piece for piece in pieces if piece.element in chord), None):
            for other in (note for note in chord if note is not head.element):
                take_shared(head.element, other)
    length = exact(max(event.offset + event.length for event in events))
    edges = {Fraction(0), length, *(edge for piece in pieces for edge in (piece.start, piece.stop))}
    notes = list(_notes(pieces, length, tuplets(edges, bar), bar))
    pauses = {exact(e.offset): mark for e in events for mark in select(e.element, "self::*[rest]/notations/fermata")}
    marks = [event for event in events if event.element.tag not in ("note", "backup", "forward")]
    marks.sort(key=lambda event: event.offset)
    del measure[:]
    for note, start, stop, piece in notes:
        while marks and exact(marks[0].offset) <= start:
            measure.append(mark := marks.pop(0).element)
            divisions = number(mark, "divisions", default=divisions)
        if start < stop:
            put(note, make("duration", _ticks(stop, divisions) - _ticks(start, divisions)))
        if not piece and start in pauses:
            notations(note).append(pauses[start])
        measure.append(note)
    measure.extend(event.element for event in marks)
    flagged = [(note, start // beat_of(bar), piece) for note, start, stop, piece in notes if start < stop]
    for (_, beamed), run in groupby(flagged, key=lambda item: (item[1], bool(item[2]) and _has_flag(item[0]))):
        if beamed:
            beam([note for note, *_ in run])
    return {note: (piece.element, piece.new) for note, _, _, piece in notes if piece}


def _ticks(position: Fraction, divisions: float) -> float:
    """Whole numbers, as the file has, unless it counts too coarsely for that."""
    ticks = float(position * Fraction(divisions))
    return round(ticks) if abs(round(ticks) - ticks) < divisions * ROUNDING / 4 else ticks


def _has_flag(note: Element) -> bool:
    return NOTE_VALUES.get(note.findtext("type", "").strip(), 1) < 1


def _notes(
    pieces: Sequence[Piece], length: Fraction, groups: Sequence[Tuplet], bar: Bar
) -> Iterator[tuple[Element, Fraction, Fraction, Piece | None]]:
    """The voice's <note> elements, as yet with no <duration>, and their places. A rest has no piece."""
    alternating = [
        *pair
        for pair in pairwise(pieces)
        if [mark.get("type") for one in pair for mark in select(one.element, ALTERNATION) if one.whole]
        == ["start", "stop"]
    ]
    position = Fraction(0)
    for piece in [*pieces, None]:
        for value in values(position, piece.start if piece else length, groups, bar):
            yield _with_value(make("note", make("rest")), value), value.start, value.stop, None
        if piece is None:
            return
        position = piece.stop
        siblings = [other for other in pieces if other.element is piece.element]
        plain = piece.whole and select(piece.element, "self::*[type][not(time-modification)]")
        in_tuplet = any(group.start < piece.stop and piece.start < group.stop for group in groups)
        if piece.start == piece.stop or piece in alternating or (plain and not in_tuplet):
            yield _copy(piece, siblings, first=True, last=True), piece.start, piece.stop, piece
            continue
        for value in values(piece.start, piece.stop, groups, bar):
            note = _copy(piece, siblings, first=value.start == piece.start, last=value.stop == piece.stop)
            drop(note, ALTERNATION)
            yield _with_value(note, value), value.start, value.stop, piece


def _copy(piece: Piece, siblings: Sequence[Piece], *, first: bool, last: bool) -> Element:
    """One of the tied <note>s that write a piece, with the marks that fall to it. `siblings` share its element."""
    note, old, new = deepcopy(piece.element), piece.old, piece.new
    drop(note, "chord | duration | voice | beam | notations/tuplet")
    note.attrib.pop("default-x", "")
    for kind, inner, severed in (("stop", not first, piece.enters), ("start", not last, piece.leaves)):
        if inner or severed:
            drop(note, TIES.format(kind))
        if inner:
            put(note, make("tie", type=kind))
            notations(note).append(make("tied", type=kind))
    if not (first and piece is siblings[0]):
        drop(note, LINE_STARTS)
    if not (last and piece is siblings[-1]):
        drop(note, LINE_ENDS)
    if new.quarter > old.quarter or not first:
        drop(note, ATTACK)
    if not first or (old.ornament and not new.ornament):
        drop(note, SIGNS)
    return note


def _with_value(note: Element, value: Value) -> Element:
    drop(note, "type | dot | time-modification")
    put(note, make("type", value.name))
    if value.dotted:
        put(note, make("dot"))
    if group := value.tuplet:
        put(note, make("time-modification", make("actual-notes", group.actual), make("normal-notes", group.normal)))
        for kind, here in (("start", value.start == group.start), ("stop", value.stop == group.stop)):
            if here:
                notations(note).append(make("tuplet", type=kind))
    return note
