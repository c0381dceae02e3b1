"""The notes that a MusicXML part sounds: ties merged, grace notes given time, and how each is played."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from lxml.etree import _Element as Element

from score_audio.score.identify import Clues, identify
from score_audio.score.model import Articulation, Bar, Note, Ornament
from score_audio.score.walk import ROUNDING, Event, walk_events
from score_audio.score.xml_directions import Directions
from score_audio.score.xml_ornaments import ROLL, read_ornaments
from score_audio.score.xml_parts import read_clues

GRACE_LENGTH = 0.125  # quarters, where there is room

_SHORT = {"staccato", "staccatissimo", "spiccato"}
_ACCENTS = {"accent", "strong-accent"}
_MUTED = re.compile(r"0+(\.0*)?")  # the dynamics of a note that is printed but switched off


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
    head: Event
    starts: list[float]  # of each element
    tied_from_before: bool = False


def sounding_notes(part: Element, bars: Sequence[Bar], order: Sequence[int]) -> list[tuple[Note, list[Element]]]:
    """Each note of `part` with the <note> elements that write it. Voices in unison give a note each."""
    events = list(walk_events(part))
    return notes_of(events, read_clues(part, events), bars, order)


def notes_of(
    events: Sequence[Event], clues: Clues, bars: Sequence[Bar], order: Sequence[int]
) -> list[tuple[Note, list[Element]]]:
    chords = _read_chords(events, bars, unpitched=clues.unpitched)
    voices = defaultdict(list)
    for chord in sorted(chords, key=lambda chord: chord.quarter):
        voices[chord.voice].append(chord)
    for voice in voices.values():
        _time_grace_notes(voice, bars)
        voice.sort(key=lambda chord: chord.quarter)
    _mark_slurs(chords, voices)
    directions = Directions(events, bars)
    mains = [[chord.events for chord in voice if not chord.grace] for voice in voices.values()]
    ornaments = read_ornaments(events, mains, drum=identify([clues])[0][0] in ("timpani", "percussion"))
    notes = []
    for held in _merge_ties(chords, bars, order):
        note = _note(held, directions, ornaments)
        if held.head.doubling:
            notes.append((replace(note, pitch=note.pitch + held.head.doubling), held.elements))
        notes.append((note, held.elements))
    return notes


def _note(held: _Held, directions: Directions, ornaments: Mapping[Element, Ornament]) -> Note:
    head, length = held.head, min(held.end, held.last.cut) - held.start
    marks = {m.tag for event in held.first.events for m in event.element.iter("snap-pizzicato", *_SHORT, *_ACCENTS)}
    ornament = _ornament(held, length, ornaments)
    articulation: Articulation = "short" if marks & _SHORT and len(held.elements) == 1 and not ornament else "sustain"
    if ornament == ROLL:
        articulation, ornament = "tremolo", None
    if directions.is_plucked(head) or "snap-pizzicato" in marks or head.element.get("pizzicato") == "yes":
        articulation = "pizzicato"
    return Note(
        head.bar,
        held.start,
        length,
        held.pitch,
        articulation,
        directions.dynamic(head),
        held.last.slurred,
        accent=bool(marks & _ACCENTS) or (not held.first.grace and directions.is_sforzando(head)),
        ornament=ornament,
    )


def _ornament(held: _Held, length: float, ornaments: Mapping[Element, Ornament]) -> Ornament | None:
    """The first on any of the tied notes. It waits for its own, and a trill then lasts to the end."""
    for element, (start, end) in zip(held.elements, pairwise([*held.starts, held.end]), strict=False):
        if ornament := ornaments.get(element):
            delay = (start + ornament.delay * (end - start) - held.start) / length
            return ornament if ornament == ROLL else replace(ornament, delay=min(max(delay, 0.0), 0.95))
    return None


def _read_chords(events: Sequence[Event], bars: Sequence[Bar], *, unpitched: bool) -> list[_Chord]:
    """In file order. A rest, or a chord of silent notes, has no events."""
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
        if not (silent or _MUTED.fullmatch(element.get("dynamics", ""))) and (event.length or "grace" in tags):
            chords[-1].events.append(event)
    return chords


def _time_grace_notes(voice: Sequence[_Chord], bars: Sequence[Bar]) -> None:
    """They go just before their written position, in time taken from the note before, so no other note moves."""
    mains = [chord for chord in voice if not chord.grace]
    for written, group in groupby((chord for chord in voice if chord.grace), key=lambda chord: chord.quarter):
        run = list(group)
        index = bisect_left(mains, written - ROUNDING, key=lambda chord: chord.quarter)
        before = mains[index - 1] if index else None
        each = min(GRACE_LENGTH, (written - before.quarter) / 2 / len(run)) if before else GRACE_LENGTH
        for count, grace in enumerate(reversed(run), 1):
            grace.quarter, grace.length = written - count * each, each
            while grace.bar and grace.quarter < bars[grace.bar].quarter:
                grace.bar -= 1
        if before:
            before.cut = min(before.cut, run[0].quarter)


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


def _merge_ties(chords: Sequence[_Chord], bars: Sequence[Bar], order: Sequence[int]) -> list[_Held]:
    """A tie joins notes of one pitch that touch when played, in whatever voice or staff."""
    steps = set(pairwise(order))
    notes: list[_Held] = []
    waiting: dict[int, list[_Held]] = defaultdict(list)  # by pitch
    for chord in sorted(chords, key=lambda chord: chord.quarter):
        for event in chord.events:
            assert event.pitch is not None
            length = chord.length if chord.grace else event.length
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
                held.starts.append(chord.quarter)
            else:
                held = _Held(
                    chord,
                    chord,
                    chord.quarter,
                    chord.quarter + length,
                    event.pitch,
                    [event.element],
                    event,
                    [chord.quarter],
                )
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
