"""Trills, turns, mordents and tremolos in a MusicXML part, with the pitches that the key and the bar give them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from lxml.etree import _Element as Element

from score_audio.score.model import Ornament
from score_audio.score.spelling import ALTERATIONS, NOTE_VALUES, STEPS, key_alteration
from score_audio.score.walk import Event, number, staff_of
from score_audio.score.xml_files import attributes_of

ROLL = Ornament((0,), repeats=True)  # one pitch, as fast as it goes: an articulation rather than an ornament

_TRILL = (0, 1)
_TURN, _INVERTED_TURN = (1, 0, -1, 0), (-1, 0, 1, 0)
_FIGURES = {  # in degrees of the scale
    "trill-mark": _TRILL,
    "shake": _TRILL,
    "mordent": (0, -1, 0),
    "inverted-mordent": (0, 1, 0),
    "schleifer": (-2, -1, 0),
    **dict.fromkeys(("turn", "delayed-turn", "vertical-turn", "haydn"), _TURN),
    **dict.fromkeys(("inverted-turn", "delayed-inverted-turn", "inverted-vertical-turn"), _INVERTED_TURN),
}
_STATED_STEPS = {"half": 1, "whole": 2}
_SLOWEST_ROLL = 0.125  # quarters: three beams or more mean as fast as possible
_LETTERS = "".join(STEPS)

type Chord = Sequence[Event]


def read_ornaments(
    events: Sequence[Event], voices: Sequence[Sequence[Chord]], *, drum: bool
) -> dict[Element, Ornament]:
    """By <note>. `voices` holds each one's chords in order. On a `drum`, a trill is a roll."""
    if not any(event.element.find("notations/ornaments") is not None for event in events):
        return {}
    scale = _Scale(events)
    ornaments: dict[Element, Ornament] = {}
    for voice in voices:
        waved: list[Event] | None = None  # the notes so far under a trill's wavy line, which may never end
        for chord, following in pairwise([*voice, ()]):
            if not chord:
                waved = None
                continue
            marks = [mark for event in chord for mark in event.element.iterfind("notations/ornaments/*")]
            sign = next((mark for mark in marks if mark.tag in _FIGURES), None)
            ends = [mark.get("type") for mark in marks if mark.tag == "wavy-line"]
            top = max(chord, key=lambda event: event.pitch or 0)  # programs write a chord's marks on its first note
            if sign is not None:
                ornaments[top.element] = ROLL if drum else _figure(top, sign, marks, scale)
            elif waved is not None:
                waved.append(top)
            if "stop" in ends and waved is not None:
                ornaments |= {note.element: ROLL if drum else _figure(note, None, (), scale) for note in waved}
                waved = None
                ends.remove("stop")
            if sign is not None and _FIGURES[sign.tag] == _TRILL and ends.count("start") > ends.count("stop"):
                waved = []
            for tremolo in (mark for mark in marks if mark.tag == "tremolo"):
                ornaments |= _tremolo(tremolo, chord, following)
    return ornaments


class _Scale:
    """Which sharps and flats are in force, at written pitch."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._keys = sorted(
            ((event.bar, event.offset), key.get("number", ""), round(number(key, "fifths", default=0)))
            for event in events
            if event.element.tag == "attributes"
            for key in event.element.iterchildren("key")
        )
        notes = (event for event in events if event.pitch is not None)
        self._bars = defaultdict(list, {bar: list(own) for bar, own in groupby(notes, key=lambda event: event.bar)})

    def alteration(self, degree: int, at: Event) -> int:
        staff = staff_of(at.element)
        before = [note for note in self._bars[at.bar] if note.offset <= at.offset and staff_of(note.element) == staff]
        spelt = [_spelling(note) for note in sorted(before, key=lambda note: note.offset)]
        if alters := [spelling[1] for spelling in spelt if spelling and spelling[0] == degree]:
            return alters[-1]
        stop = bisect_right(self._keys, (at.bar, at.offset), key=lambda key: key[0])
        fifths = next((self._keys[i][2] for i in reversed(range(stop)) if self._keys[i][1] in ("", staff)), 0)
        return key_alteration(_LETTERS[degree % 7], fifths)


def _spelling(note: Event) -> tuple[int, int] | None:
    """Its line or space, counted up from C0, and its alteration."""
    pitch = note.element.find("pitch")
    if pitch is None:
        return None
    letter = _LETTERS.index((pitch.findtext("step") or "").strip().upper())
    return 7 * round(number(pitch, "octave")) + letter, round(number(pitch, "alter", default=0))


def _semitones(degree: int, alter: int) -> int:
    return 12 * (degree // 7) + STEPS[_LETTERS[degree % 7]] + alter


def _figure(note: Event, sign: Element | None, marks: Sequence[Element], scale: _Scale) -> Ornament:
    """`sign` is None under the wavy line of an earlier trill."""
    name, attributes = ("trill-mark", {}) if sign is None else (sign.tag, attributes_of(sign))
    degrees: tuple[int, ...] = _FIGURES[name]
    if attributes.get("long") == "yes":
        degrees = degrees[:2] + degrees
    elif degrees == _TRILL and attributes.get("start-note") == "upper":
        degrees = degrees[::-1]
    line, alter = _spelling(note) or (0, 0)
    stated = {}
    for mark in (mark for mark in marks if mark.tag == "accidental-mark" and mark.text in ALTERATIONS):
        # Only a turn has two neighbours to choose from.
        lower = 1 not in degrees or (-1 in degrees and (mark.get("placement") == "below" or 1 in stated))
        stated[-1 if lower else 1] = ALTERATIONS[mark.text or ""]

    def step(degree: int) -> int:
        if not degree:
            return 0
        if abs(degree) == 1 and degree not in stated and attributes.get("trill-step") in _STATED_STEPS:
            return degree * _STATED_STEPS[attributes["trill-step"]]
        other = stated[degree] if degree in stated else scale.alteration(line + degree, note)
        return _semitones(line + degree, other) - _semitones(line, alter) or degree  # never the note itself

    return Ornament(tuple(map(step, degrees)), repeats=len(degrees) == 2, delay=0.5 * name.startswith("delayed"))


def _tremolo(mark: Element, chord: Chord, following: Chord) -> Iterator[tuple[Element, Ornament]]:
    kind, head = mark.get("type", "single"), chord[0].element
    strokes = (mark.text or "").strip()
    value = min(NOTE_VALUES.get((head.findtext("type") or "").strip(), 1), 1)
    pace: float | None = value / 2 ** int(strokes) if strokes in ("1", "2") and kind != "unmeasured" else 0
    if not pace or pace <= _SLOWEST_ROLL:
        pace = None
    elif (tuplet := head.find("time-modification")) is not None:
        pace *= number(tuplet, "normal-notes", default=1, lowest=1) / number(
            tuplet, "actual-notes", default=1, lowest=1
        )
        pace *= 2 if kind == "start" else 1  # each of a pair is written as half of a 2:1 tuplet
    if kind == "start" and following:
        yield from _alternate(chord, following, pace, first=True)
        yield from _alternate(following, chord, pace, first=False)
    elif kind != "stop":
        yield from ((event.element, Ornament((0,), repeats=True, pace=pace)) for event in chord)


def _alternate(chord: Chord, other: Chord, pace: float | None, *, first: bool) -> Iterator[tuple[Element, Ornament]]:
    """Each note takes turns with its partner in the other chord. The highest takes any that are left over."""
    partners = sorted(event.pitch or 0 for event in other)
    for index, event in enumerate(sorted(chord, key=lambda event: event.pitch or 0)):
        own = partners[min(index, len(partners) - 1) : None if index == len(chord) - 1 else index + 1]
        turns = [(0, step) if first else (step, 0) for step in (pitch - (event.pitch or 0) for pitch in own)]
        yield event.element, Ornament(sum(turns, ()), repeats=True, pace=pace)
