"""The notes of one staff in one bar."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score.mei.edition import XML_ID, bad_attribute, whereabouts, whole_number
from score_audio.score.mei.staves import Staff, write_changes
from score_audio.score.spelling import NOTE_VALUES, STEPS, key_alteration
from score_audio.score.xml_files import add

ACCIDENTALS = {"n": 0, "s": 1, "f": -1, "ss": 2, "x": 2, "ff": -2, "ns": 1, "nf": -1, "ts": 3, "xs": 3, "tf": -3}
_LENGTHS = {"long": Fraction(16), "breve": Fraction(8), **{str(2**n): Fraction(4, 2**n) for n in range(11)}}
_TYPES = {length: name for name, length in NOTE_VALUES.items()}
_ARTICULATIONS = {
    "stacc": "staccato",
    "stacciss": "staccatissimo",
    "spicc": "spiccato",
    "acc": "accent",
    "marc": "strong-accent",
    "ten": "tenuto",
}
_TIMED = ("note", "chord", "rest", "space")
_EVENTS = (*_TIMED, "clef", "keySig", "meterSig")
_GROUPS = ("beam", "tuplet", "bTrem", "fTrem", "graceGrp", "ligature")
_THOROUGH = 4  # stated for each one left out
_SHORTHAND = ("beatRpt", "mRpt", "halfmRpt", "mRpt2", "multiRpt")


@dataclass(frozen=True, slots=True)
class Placed:
    """A note, chord or rest, and the MusicXML <note>s that stand for it."""

    source: Element
    notes: list[Element]
    bar: int
    offset: Fraction  # quarters


@dataclass(slots=True)
class Layers:
    """Writes layers, and remembers what the marks that point at their notes will need."""

    tie_ends: Collection[str]  # ids
    tuplet_spans: Mapping[str, tuple[Fraction, str]]  # by the id at which each starts: its ratio and its last id
    by_id: dict[str | None, Placed] = field(default_factory=dict)
    durations: list[tuple[Element, Fraction]] = field(default_factory=list)  # filled in once all are known
    unstated: set[Element] = field(default_factory=set)  # the <alter>s that only a key or an earlier sign gave
    stated: int = 0  # how many sharps and flats the file gave that are not printed

    def timed(self, parent: Element, length: Fraction) -> None:
        self.durations.append((add(parent, "duration"), length))

    def write(
        self, layer: Element, measure: Element, staff: Staff, voice: int, bar: int
    ) -> tuple[list[Placed], Fraction]:
        """Append a <layer> to a MusicXML <measure>. Gives what was placed, and its length."""
        placed, offset = [], Fraction(0)
        value, span, span_end = staff.default_length, Fraction(1), ""
        for event in _events(layer):
            if event.tag not in _TIMED:
                staff.define(event)
                write_changes(measure, [staff])
                continue
            heads = event.findall("note") or [event]
            ids = [element.get(XML_ID, "?") for element in (event, *heads)]
            span, span_end = next((self.tuplet_spans[id] for id in ids if id in self.tuplet_spans), (span, span_end))
            timing = event if event.get("dur") else heads[0]
            value = timing.get("dur", value)
            if value not in _LENGTHS:
                raise bad_attribute(timing, "dur")
            dots = min(whole_number(event, "dots", whole_number(timing, "dots", len(event.findall("dot")))), 4)
            ratio = _ratio(event) * span
            grace = any(e.get("grace") for e in (event, heads[0])) or _inside(event, "graceGrp") is not None
            length = Fraction(0) if grace else _LENGTHS[value] * (2 - Fraction(1, 2**dots)) * ratio
            notes = []
            for index, head in enumerate(heads):
                note = add(measure, "note")
                self._sound(note, head, event, staff, length, in_chord=index > 0)
                add(note, "voice", voice)
                _shape(note, _LENGTHS[value], dots, ratio)
                add(note, "staff", staff.number)
                _marks(note, head, event, _LENGTHS[value], first=not index)
                notes.append(note)
                self.by_id[head.get(XML_ID)] = Placed(head, [note], bar, offset)
            placed.append(whole := Placed(event, notes, bar, offset))
            self.by_id[event.get(XML_ID)] = whole
            offset += length
            span = Fraction(1) if span_end in ids else span
        return placed, offset

    def spell(self, placed: list[Placed], staff: Staff, fifths: int) -> None:
        """Give each note of a staff's bar its alteration, which MEI may leave to the key and to earlier accidentals."""
        earlier: dict[tuple[str, str], int] = {}
        for event in sorted(placed, key=lambda event: event.offset):
            for head, note in zip(event.source.findall("note") or [event.source], event.notes, strict=True):
                if (pitch := note.find("pitch")) is None:
                    continue
                line, alter = (head.get("pname", ""), head.get("oct", "")), pitch[1]
                heard, shown = (_accidental(head, name) for name in ("accid.ges", "accid"))
                tied = head.get(XML_ID) in self.tie_ends or note.find("tie[@type='stop']") is not None
                if shown is not None:
                    earlier[line] = shown
                if heard is not None or shown is not None:
                    alter.text = str(shown if heard is None else heard)
                    self.stated += bool(heard) and shown is None
                elif tied and line in staff.alters:
                    alter.text = staff.alters[line].text
                    self.unstated.update([alter] if staff.alters[line] in self.unstated else [])
                else:
                    alter.text = str(implied := earlier.get(line, key_alteration(line[0].upper(), fifths)))
                    self.unstated.update([alter] if implied else [])
                staff.alters[line] = alter

    def trust_what_is_stated(self) -> None:
        """A file that spells out its unprinted sharps and flats means a natural by silence, whatever its keys say."""
        if self.stated > _THOROUGH * len(self.unstated):
            for alter in self.unstated:
                alter.text = "0"

    def _sound(
        self, note: Element, head: Element, event: Element, staff: Staff, length: Fraction, in_chord: bool
    ) -> None:
        if not length:
            add(note, "grace")
        if in_chord:
            add(note, "chord")
        if head.tag == "space" or head.get("visible") == "false":
            note.set("print-object", "no")
        if head.tag != "note":
            add(note, "rest")
        elif staff.unpitched or not head.get("pname"):
            add(note, "unpitched")
        else:
            if (step := head.get("pname", "").upper()) not in STEPS:
                raise bad_attribute(head, "pname")
            pitch = add(note, "pitch")
            add(pitch, "step", step)
            add(pitch, "alter")
            add(pitch, "octave", whole_number(head, "oct.ges" if head.get("oct.ges") else "oct"))
        if length:
            self.timed(note, length)
        for tied in head.get("tie", event.get("tie", "")).split():
            for kind in {"i": ["start"], "m": ["stop", "start"], "t": ["stop"]}.get(tied, ()):
                add(note, "tie", type=kind)


def notation(note: Element, *path: str, text: object = None, **attributes: str) -> None:
    """Add a mark to a MusicXML note, such as `"ornaments", "trill-mark"`."""
    parent = note
    for tag in ("notations", *path[:-1]):
        found = parent.find(tag)
        parent = add(parent, tag) if found is None else found
    add(parent, path[-1], text, **attributes)


def _events(group: Element) -> Iterator[Element]:
    for child in group:
        if child.tag in _SHORTHAND:
            raise ScoreAudioError(f"repeats notes by {whereabouts(child)}, which is not read; write those notes out")
        if child.tag in _GROUPS:
            yield from _events(child)
        elif child.tag in _EVENTS and (child.tag != "space" or child.get("dur")):
            yield child


def _inside(event: Element, tag: str) -> Element | None:
    return next(event.iterancestors(tag), None)


def tuplet_ratio(tuplet: Element) -> Fraction:
    count = whole_number(tuplet, "num", 3, lowest=1)
    return Fraction(whole_number(tuplet, "numbase", 2 ** (count.bit_length() - 1), lowest=1), count)


def _ratio(event: Element) -> Fraction:
    """Both notes of a tremolo between two are written with the length of the whole."""
    ratio = Fraction(1)
    for group in event.iterancestors("tuplet", "fTrem"):
        ratio *= tuplet_ratio(group) if group.tag == "tuplet" else Fraction(1, 2)
    return ratio


def _accidental(head: Element, name: str) -> int | None:
    signs = (element.get(name) for element in (head, *head.iterchildren("accid")))
    return next((ACCIDENTALS[sign] for sign in signs if sign in ACCIDENTALS), None)


def _shape(note: Element, value: Fraction, dots: int, ratio: Fraction) -> None:
    add(note, "type", _TYPES[float(value)])
    for _ in range(dots):
        add(note, "dot")
    if ratio != 1:
        modification = add(note, "time-modification")
        add(modification, "actual-notes", ratio.denominator)
        add(modification, "normal-notes", ratio.numerator)


def _marks(note: Element, head: Element, event: Element, value: Fraction, *, first: bool) -> None:
    for tie in note.findall("tie"):
        notation(note, "tied", type=tie.get("type", ""))
    if not first:
        return
    for sign in (sign for element in event.iter("*") for sign in element.get("artic", "").split()):
        if sign in _ARTICULATIONS:
            notation(note, "articulations", _ARTICULATIONS[sign])
    for end in event.get("slur", "").split():
        if end[0] in "it":
            notation(note, "slur", type="start" if end[0] == "i" else "stop", number=end[1:] or "1")
    for depth, tuplet in enumerate(reversed(list(event.iterancestors("tuplet"))), 1):
        members = [member for member in _events(tuplet) if member.tag in _TIMED]
        for member, kind in ((members[0], "start"), (members[-1], "stop")):
            if member is event:
                notation(note, "tuplet", type=kind, number=str(depth))
    tremolo = next(event.iterancestors("bTrem", "fTrem"), None)
    slashes = next((e.get("stem.mod", "")[0] for e in (event, head) if e.get("stem.mod", "")[1:] == "slash"), None)
    if tremolo is not None and (unit := _LENGTHS.get(tremolo.get("unitdur", ""))):
        slashes = str(max(1, int(min(value, Fraction(1)) / unit).bit_length() - 1))
    if tremolo is not None and tremolo.tag == "fTrem":
        kind = "stop" if any(True for _ in event.itersiblings("note", "chord", preceding=True)) else "start"
        notation(note, "ornaments", "tremolo", text=slashes or tremolo.get("beams", 3), type=kind)
    elif tremolo is not None or slashes:
        notation(note, "ornaments", "tremolo", text=slashes or 3, type="single")
