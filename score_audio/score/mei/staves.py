"""MEI defines staves where MusicXML has parts. This groups the one into the other, and follows their signatures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.score.mei.edition import bad_attribute, whole_number
from score_audio.score.xml_files import add, attributes_of, text_of

_ORDER = ("divisions", "key", "time", "staves", "clef", "transpose")  # of the children of <attributes>
_SYMBOLS = {"common": (4, 4), "cut": (2, 2)}


@dataclass(frozen=True, slots=True)
class Player:
    """What becomes one part."""

    label: str
    staves: tuple[str, ...]  # MEI's numbers for them
    patch: str = ""
    program: int | None = None  # counted from 1


@dataclass(slots=True)
class Staff:
    number: int  # within its part, from 1
    fifths: int = 0
    metre: tuple[int, int] = (4, 4)
    unpitched: bool = False
    default_length: str = "4"
    changes: dict[str, Element] = field(default_factory=dict)  # children of <attributes> not yet written
    alters: dict[tuple[str, str], Element] = field(default_factory=dict)  # the latest <alter> on each line, for ties

    def define(self, definition: Element) -> None:
        """Follow a <scoreDef> or <staffDef>, or a <clef>, <keySig> or <meterSig> on its own."""
        self.default_length = definition.get("dur.default", self.default_length)
        if key := _sign(definition, "keySig", "key"):
            signature = re.fullmatch(r"(\d\d?)([sf]?)", key.get("sig", ""))
            self.fifths = int(signature[1]) * (-1 if signature[2] == "f" else 1) if signature else 0
            add(self._change("key"), "fifths", self.fifths)
        metre = _sign(definition, "meterSig", "meter")
        if re.fullmatch(r"[1-9]\d?(\+\d\d?)*/[1-9]\d?", f"{metre.get('count')}/{metre.get('unit')}"):
            self._set_metre(sum(map(int, metre["count"].split("+"))), int(metre["unit"]))
        elif metre.get("sym") in _SYMBOLS:
            self._set_metre(*_SYMBOLS[metre["sym"]])
        if shape := (clef := _sign(definition, "clef", "clef")).get("shape"):
            self.unpitched = shape == "perc"
            written = self._change("clef")
            add(written, "sign", "percussion" if self.unpitched else "G" if shape == "GG" else shape)
            add(written, "line", clef.get("line", 2))
            if clef.get("dis") == "8":
                add(written, "clef-octave-change", 1 if clef.get("dis.place") == "above" else -1)
        if definition.get("trans.semi"):
            semitones = whole_number(definition, "trans.semi", lowest=-48)
            steps = whole_number(definition, "trans.diat", round(semitones * 7 / 12), lowest=-28)
            octaves = int(semitones / 12)
            transpose = self._change("transpose")
            add(transpose, "diatonic", steps - 7 * int(steps / 7) if abs(semitones) >= 12 else steps)
            add(transpose, "chromatic", semitones - 12 * octaves)
            add(transpose, "octave-change", octaves)

    def _set_metre(self, beats: int, unit: int) -> None:
        self.metre = beats, unit
        time = self._change("time")
        add(time, "beats", beats)
        add(time, "beat-type", unit)

    def _change(self, tag: str) -> Element:
        self.changes[tag] = etree.Element(tag, number=str(self.number))
        return self.changes[tag]


def write_changes(measure: Element, staves: list[Staff], *more: Element) -> None:
    """Append the <attributes> that are due on these staves."""
    changes = [*more, *(change for staff in staves for change in staff.changes.values())]
    for staff in staves:
        staff.changes.clear()
    if changes:
        add(measure, "attributes").extend(sorted(changes, key=lambda change: _ORDER.index(change.tag)))


def players(group: Element, heading: str = "") -> Iterator[Player]:
    """From a <scoreDef> or <staffGrp>. `heading` is the name on the bracket around it."""
    staves = list(group.iter("staffDef"))
    braced = "brace" in (group.get("symbol"), *(sign.get("symbol") for sign in group.iterchildren("grpSym")))
    if braced and staves and not any(map(_label, staves)):
        yield _player(group, _label(group) or heading, staves)
        return
    heading = _label(group) or heading
    for child in group.iterchildren("staffGrp", "staffDef"):
        if child.tag == "staffGrp":
            yield from players(child, heading)
        else:
            label = _label(child)
            yield _player(child, f"{heading} {label}".strip() if re.fullmatch(r"[\d\WIVX]*", label) else label, [child])


def _player(element: Element, label: str, staves: list[Element]) -> Player:
    if unnumbered := [staff for staff in staves if not staff.get("n")]:
        raise bad_attribute(unnumbered[0], "n")
    numbers = tuple(staff.get("n", "") for staff in staves)
    instrument = next(element.iter("instrDef"), None)
    if instrument is None:
        return Player(label, numbers)
    program = whole_number(instrument, "midi.instrnum") + 1 if instrument.get("midi.instrnum") else None
    return Player(label, numbers, instrument.get("midi.instrname", "").replace("_", " "), program)


def _label(element: Element) -> str:
    return text_of(element.find("label")) or " ".join(element.get("label", "").split())


def _sign(definition: Element, tag: str, prefix: str) -> dict[str, str]:
    """A sign's attributes. It may be an element, or be spread over `meter.count`, `keysig` and the like."""
    element = definition if definition.tag == tag else definition.find(tag)
    if element is not None:
        return attributes_of(element)
    spread = attributes_of(definition)
    return {name.removeprefix(prefix).lstrip("."): text for name, text in spread.items() if name.startswith(prefix)}
