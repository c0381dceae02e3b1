"""The notes that a MusicXML part sounds: ties merged, grace notes given time, and how each is played."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import TypeVar

from lxml.etree import _Element as Element

from score_audio.score.model import Articulation, Bar, Dynamic, Note
from score_audio.score.walk import Event, walk_events
from score_audio.score.xml_bars import ROUNDING

GRACE_LENGTH = 0.125  # quarters, where there is room

_SHORT = {"staccato", "staccatissimo", "spiccato"}
_DYNAMICS: dict[str, Dynamic] = {
    **dict.fromkeys(("pp", "ppp", "pppp", "ppppp", "pppppp", "sfpp"), "pp"),
    **dict.fromkeys(("p", "fp", "sfp", "sfzp"), "p"),
    "mp": "mp",
    "mf": "mf",
    "f": "f",
    **dict.fromkeys(("ff", "fff", "ffff", "fffff", "ffffff"), "ff"),
}
_BOW_OR_PLUCK = re.compile(r"\b(?:(pizz)|arco\b|col legno)", re.IGNORECASE)

T = TypeVar("T")


@dataclass(slots=True)
class _Chord:
    """Notes on one stem. Programs write the marks that they share on the first alone."""

    bar: int
    quarter: float
    voice: str
    grace: bool
    events: list[Event] = field(default_factory=list)
    length: float = 0.0  # of a grace note
    cut: float = float("inf")  # where grace notes take over
    slurred: bool = False


@dataclass(slots=True)
class _Held:
    """A note, while ties may still lengthen it."""

    first: _Chord
    last: _Chord
    start: float
    end: float
    pitch: int
    elements: list[Element]
    tied_from_before: bool = False


def sounding_notes(part: Element, bars: Sequence[Bar], order: Sequence[int]) -> list[tuple[Note, list[Element]]]:
    """Each note of `part` with the <note> elements that write it. Voices in unison give a note each."""
    return notes_of(list(walk_events(part)), bars, order)


def notes_of(events: Sequence[Event], bars: Sequence[Bar], order: Sequence[int]) -> list[tuple[Note, list[Element]]]:
    chords = _read_chords(events, bars)
    voices = defaultdict(list)
    for chord in sorted(chords, key=lambda chord: chord.quarter):
        voices[chord.voice].append(chord)
    for voice in voices.values():
        _time_grace_notes(voice, bars)
        voice.sort(key=lambda chord: chord.quarter)
    _mark_slurs(chords, voices)
    dynamics, plucking = _read_directions(events, bars)
    notes = []
    for held in _merge_ties(chords, bars, order):
        head = held.first.events[0]
        written = bars[head.bar].quarter + head.offset
        note = Note(
            head.bar,
            held.start,
            min(held.end, held.last.cut) - held.start,
            held.pitch,
            _articulation(held, _in_force(plucking, written) or False),
            _in_force(dynamics, written),
            held.last.slurred,
        )
        notes.append((note, held.elements))
    return notes


def is_unpitched(events: Sequence[Event]) -> bool:
    """Whether most of a part's notes have no pitch."""
    kinds = [event.element.find("pitch") is None for event in events if event.pitch is not None]
    return 2 * sum(kinds) > len(kinds)


def _read_chords(events: Sequence[Event], bars: Sequence[Bar]) -> list[_Chord]:
    """In file order. A rest, or a chord of silent notes, has no events."""
    unpitched = is_unpitched(events)
    chords: list[_Chord] = []
    for event in events:
        element = event.element
        if element.tag != "note":
            continue
        tags = {child.tag for child in element}
        if "chord" not in tags or not chords:
            voice = (element.findtext("voice") or "1").strip()
            chords.append(_Chord(event.bar, bars[event.bar].quarter + event.offset, voice, "grace" in tags))
        silent = event.pitch is None or "cue" in tags or ("unpitched" in tags and not unpitched)
        if not silent and (event.length or "grace" in tags):
            chords[-1].events.append(event)
    return chords


def _time_grace_notes(voice: Sequence[_Chord], bars: Sequence[Bar]) -> None:
    """They go just before their written position, in time taken from the note before, so no other note moves."""
    mains = [chord for chord in voice if not chord.grace]
    for written, group in groupby((chord for chord in voice if chord.grace), key=lambda chord: chord.quarter):
        run = list(group)
        index = bisect_left(mains, written - ROUNDING, key=lambda chord: chord.quarter)
        room = (written - (mains[index - 1].quarter if index else 0.0)) / 2
        each = min(GRACE_LENGTH, room / len(run))
        for count, grace in enumerate(reversed(run), 1):
            grace.quarter, grace.length = written - count * each, each
            while grace.quarter < bars[grace.bar].quarter:
                grace.bar -= 1
        if index:
            mains[index - 1].cut = min(mains[index - 1].cut, run[0].quarter)


def _mark_slurs(chords: Sequence[_Chord], voices: dict[str, list[_Chord]]) -> None:
    opened: dict[str, _Chord] = {}
    for chord in chords:
        slurs = [slur for event in chord.events for slur in event.element.iter("slur")]
        for slur in sorted(slurs, key=lambda slur: slur.get("type") != "stop"):  # one may end where the next starts
            number = slur.get("number", "1")
            if slur.get("type") == "start":
                opened[number] = chord
            elif slur.get("type") == "stop" and (first := opened.pop(number, None)):
                voice = voices[first.voice]
                start, stop = (bisect_left(voice, end.quarter, key=lambda c: c.quarter) for end in (first, chord))
                for under in voice[start:stop]:
                    under.slurred = True


def _read_directions(
    events: Sequence[Event], bars: Sequence[Bar]
) -> tuple[list[tuple[float, Dynamic]], list[tuple[float, bool]]]:
    """Changes of dynamic, and changes between plucking and bowing, by quarter."""
    dynamics, plucking = [], []
    for event in events:
        quarter = bars[event.bar].quarter + event.offset
        for mark in event.element.iter("dynamics", "words", "sound"):
            if mark.tag == "dynamics":
                dynamics += [(quarter, _DYNAMICS[sign.tag]) for sign in mark if sign.tag in _DYNAMICS]
            elif mark.tag == "words":
                plucking += [(quarter, bool(pizz)) for pizz in _BOW_OR_PLUCK.findall(mark.text or "")]
            elif mark.get("pizzicato"):
                plucking.append((quarter, mark.get("pizzicato") == "yes"))
    return sorted(dynamics, key=lambda change: change[0]), sorted(plucking, key=lambda change: change[0])


def _in_force(changes: Sequence[tuple[float, T]], quarter: float) -> T | None:
    index = bisect_right(changes, quarter + ROUNDING, key=lambda change: change[0])
    return changes[index - 1][1] if index else None


def _articulation(held: _Held, plucked: bool) -> Articulation:
    marks = {m.tag for event in held.first.events for m in event.element.iter("tremolo", "snap-pizzicato", *_SHORT)}
    if plucked or "snap-pizzicato" in marks or held.elements[0].get("pizzicato") == "yes":
        return "pizzicato"
    if "tremolo" in marks:
        return "tremolo"
    return "short" if marks and len(held.elements) == 1 else "sustain"


def _merge_ties(chords: Sequence[_Chord], bars: Sequence[Bar], order: Sequence[int]) -> list[_Held]:
    """A tie joins notes of one pitch that touch when played, in whatever voice or staff."""
    steps = set(pairwise(order))
    notes: list[_Held] = []
    waiting: dict[int, list[_Held]] = defaultdict(list)  # by pitch
    for chord in sorted(chords, key=lambda chord: chord.quarter):
        for event in chord.events:
            assert event.pitch is not None
            length = chord.length if chord.grace else event.length
            if not length:  # a grace note before the first beat of the file
                continue
            ties = {tie.get("type") for tie in event.element.iter("tie", "tied")}
            open_ties = waiting[event.pitch] = [h for h in waiting[event.pitch] if h.end > chord.quarter - ROUNDING]
            touching = [
                held
                for held in open_ties
                if held.end < chord.quarter + ROUNDING
                and held.last is not chord
                and (held.last.bar == chord.bar or (chord.bar - 1, chord.bar) in steps)
                and (held.last.voice == chord.voice or ties & {"stop", "continue"})
            ]
            if touching:
                held = min(touching, key=lambda held: held.last.voice != chord.voice)
                open_ties[:] = [other for other in open_ties if other is not held]
                held.last, held.end = chord, chord.quarter + length
                held.elements.append(event.element)
            else:
                held = _Held(chord, chord, chord.quarter, chord.quarter + length, event.pitch, [event.element])
                held.tied_from_before = "stop" in ties
                notes.append(held)
            if ties & {"start", "continue"}:
                open_ties.append(held)
    return _join_later_endings(notes, bars, steps)


def _join_later_endings(notes: list[_Held], bars: Sequence[Bar], steps: set[tuple[int, int]]) -> list[_Held]:
    """A note tied into a first ending is as long on every pass, so it also covers its tie into the second."""
    leaps = {to: source for source, to in steps if to > source + 1}
    sources = set(leaps.values())
    overhangs = {
        (bar, held.pitch): (held, held.end - bars[bar + 1].quarter)
        for held in notes
        for bar in range(held.first.bar, held.last.bar)
        if bar in sources
    }
    kept = []
    for held in notes:
        bar = held.first.bar
        if held.tied_from_before and held.start == bars[bar].quarter and (leaps.get(bar), held.pitch) in overhangs:
            earlier, overhang = overhangs[leaps[bar], held.pitch]
            if held.start + overhang > min(held.end, held.last.cut) - ROUNDING:
                earlier.elements += held.elements
                continue
            if overhang < bars[bar].length:
                held.start += overhang
        kept.append(held)
    return kept
