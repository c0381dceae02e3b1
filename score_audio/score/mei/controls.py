"""The marks that MEI keeps apart from the notes: ties, slurs, ornaments, words, dynamics and octave lines."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.score.mei.edition import decimal, pointer, whole_number
from score_audio.score.mei.layers import ACCIDENTALS, Placed, notation
from score_audio.score.spelling import ACCIDENTAL_NAMES
from score_audio.score.xml_files import add, text_of

_JUMPS = {"daCapo": "D.C.", "dalSegno": "D.S.", "fine": "Fine"}
_DYNAMIC = re.compile(r"p{1,6}|f{1,6}|m[pf]|sf{1,2}z|sf|sfpp?|fp|rfz?|fz")
_EARLY = 0.01  # quarters by which a rounded time stamp may miss its note


@dataclass(frozen=True, slots=True)
class Control:
    element: Element
    bar: int
    beat: float  # in quarters
    staves: Mapping[str, Sequence[Placed]]  # by MEI's number: what is on that staff, in order of time


def write_controls(controls: Sequence[Control], by_id: Mapping[str | None, Placed]) -> None:
    slur_numbers = cycle("123456")
    for control in controls:
        element = control.element
        first, last = by_id.get(pointer(element, "startid")), by_id.get(pointer(element, "endid"))
        named = [control.staves[n] for n in element.get("staff", "").split() if n in control.staves]
        for staff in (named[:1] if first else named) or list(control.staves.values())[:1]:
            start = first or _at(staff, control.bar, ((decimal(element, "tstamp") or 1) - 1) * control.beat)
            stop = last or _end(control, staff)
            if element.tag in ("slur", "phrase") and stop:
                number = next(slur_numbers)
                notation(start.notes[0], "slur", type="start", number=number)
                notation(stop.notes[0], "slur", type="stop", number=number)
            elif element.tag == "tie":
                _tie(start, "start")
                if stop:
                    _tie(stop, "stop")
            elif element.tag == "hairpin" and stop:
                add(_direct(start), "wedge", type="diminuendo" if element.get("form") == "dim" else "crescendo")
                add(_direct(stop), "wedge", type="stop")
            elif element.tag == "octave" and stop:
                _shift_octaves(element, staff[bisect_left(staff, when(start), key=when) : _after(staff, stop)])
            elif element.tag in ("trill", "mordent", "turn"):
                _ornament(element, start.notes[-1])
            elif element.tag == "fermata":
                notation(start.notes[0], "fermata")
            elif element.tag in ("dir", "dynam", "tempo", "reh", "repeatMark"):
                _text(element, start)


def when(placed: Placed) -> tuple[int, float]:
    return placed.bar, float(placed.offset)


def _after(staff: Sequence[Placed], placed: Placed) -> int:
    return bisect_right(staff, when(placed), key=when)


def _at(staff: Sequence[Placed], bar: int, offset: float) -> Placed:
    """What starts next, or else the last thing in the bar."""
    following, bar_end = (bisect_left(staff, moment, key=when) for moment in ((bar, offset - _EARLY), (bar + 1, 0.0)))
    return staff[min(following, bar_end - 1)]


def _end(control: Control, staff: Sequence[Placed]) -> Placed | None:
    stamp = re.fullmatch(r"(?:(\d{1,4})m\s*\+\s*)?(\d{1,4}(?:\.\d*)?)", control.element.get("tstamp2", "").strip())
    if not stamp:
        return None
    moment = control.bar + int(stamp[1] or 0), max(float(stamp[2]) - 1, 0) * control.beat + _EARLY
    return staff[bisect_right(staff, moment, key=when) - 1]


def _tie(placed: Placed, kind: str) -> None:
    for note in placed.notes:
        for voice in note.iterchildren("voice"):
            if note.find(f"tie[@type='{kind}']") is None:
                voice.addprevious(etree.Element("tie", type=kind))
                notation(note, "tied", type=kind)


def _shift_octaves(line: Element, under: Sequence[Placed]) -> None:
    octaves = whole_number(line, "dis", 8) // 7 * (-1 if line.get("dis.place") == "below" else 1)
    for placed in under:
        if not any(head.get("oct.ges") for head in placed.source.iter("note")):  # else it is allowed for already
            for octave in (octave for note in placed.notes for octave in note.iter("octave")):
                octave.text = str(int(octave.text or 0) + octaves)


def _ornament(element: Element, note: Element) -> None:
    form = element.get("form")
    name = {
        "trill": "trill-mark",
        "mordent": "inverted-mordent" if form in ("upper", "inv") else "mordent",
        "turn": "delayed-" * (element.get("delayed") == "true") + "inverted-" * (form in ("lower", "inv")) + "turn",
    }[element.tag]
    notation(note, "ornaments", name, **({"long": "yes"} if element.get("long") == "true" else {}))
    for attribute, placement in (("accidupper", "above"), ("accidlower", "below")):
        if sign := ACCIDENTAL_NAMES.get(ACCIDENTALS.get(element.get(attribute, ""), 9)):
            notation(note, "ornaments", "accidental-mark", text=sign, placement=placement)


def _direct(placed: Placed) -> Element:
    """A new <direction-type>, just before `placed`."""
    head = placed.notes[0]
    while head.find("chord") is not None:
        head = next(head.itersiblings("note", preceding=True))
    head.addprevious(direction := etree.Element("direction"))
    kind = add(direction, "direction-type")
    add(direction, "staff", head.findtext("staff"))
    return kind


def _text(element: Element, placed: Placed) -> None:
    kind, text, function = _direct(placed), text_of(element), element.get("func", "")
    glyphs = {symbol.get("glyph.name", "") for symbol in element.iter("symbol")}
    if signs := sorted({function, *glyphs} & {"segno", "coda"}):
        add(kind, signs[0])
        if text:
            kind.addnext(kind := etree.Element("direction-type"))
            add(kind, "words", text)
    elif element.tag == "dynam" and (level := next(filter(_DYNAMIC.fullmatch, text.split()), None)):
        add(add(kind, "dynamics"), level)
    elif element.tag == "tempo":
        add(kind, "words", text, **{"font-weight": "bold"})
    else:
        add(kind, "rehearsal" if element.tag == "reh" else "words", text or _JUMPS.get(function))
    if tempo := tempo_of(element):
        add(next(kind.iterancestors()), "sound", tempo=f"{tempo:g}")


def tempo_of(element: Element) -> float | None:
    """Quarters a minute."""
    beat = 4 / (decimal(element, "mm.unit") or 4) * (2 - 0.5 ** (decimal(element, "mm.dots") or 0))
    return decimal(element, "midi.bpm") or (decimal(element, "mm") or 0) * beat or None
