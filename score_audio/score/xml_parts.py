"""What a MusicXML file says about who plays a part."""

import re
from collections import Counter
from collections.abc import Sequence

from lxml.etree import _Element as Element

from score_audio.score.identify import Clues
from score_audio.score.walk import Event
from score_audio.score.xml_files import text_of


def read_clues(part: Element, events: Sequence[Event]) -> Clues:
    """Where the player changes instrument, the clues are to the one that has most notes."""
    kinds = [event.element.find("pitch") is None for event in events if event.pitch is not None]
    unpitched = 2 * sum(kinds) > len(kinds)
    entries = part.getroottree().iterfind("part-list/score-part")
    entry = next((entry for entry in entries if entry.get("id") == part.get("id")), None)
    if entry is None:
        return Clues("", unpitched=unpitched)
    label = text_of(entry.find("part-name"))
    if label in ("", "MusicXML Part"):  # the latter is Finale's name for a staff that has none
        label = text_of(entry.find("part-abbreviation"))
    if re.fullmatch(r"[\d\WIVX]*", label):  # a player's number, with the instrument on the bracket
        label = f"{_group_name(entry)} {label}".strip()
    first = entry.find("score-instrument")
    instrument = entry if first is None else _most_played(entry, first, events)
    patches = sorted(entry.findall("midi-instrument"), key=lambda patch: patch.get("id") != instrument.get("id"))
    program = text_of(patches[0].find("midi-program")) if patches else ""
    size = next(instrument.iter("solo", "ensemble"), None)
    return Clues(
        label,
        text_of(instrument.find("instrument-name")),
        text_of(instrument.find("instrument-sound")),
        int(program) if re.fullmatch(r"\d{1,3}", program) else None,
        unpitched,
        None if size is None else size.tag == "ensemble",
        doubling=first is not None and instrument is not first,
    )


def _most_played(entry: Element, first: Element, events: Sequence[Event]) -> Element:
    """A <score-instrument>, or the <instrument-change> that redefines one."""
    declared = {instrument.get("id"): instrument for instrument in entry.iterchildren("score-instrument")}
    if len(declared) == 1 and not any(e.element.find("sound/instrument-change") is not None for e in events):
        return first
    held, notes = first, Counter({first: 0})
    for event in events:
        for change in event.element.iter("instrument", "instrument-change"):
            if change.tag == "instrument-change":
                declared[change.get("id")] = change
            held = declared.get(change.get("id"), held)
        notes[held] += event.pitch is not None
    return max(notes, key=notes.__getitem__)


def _group_name(entry: Element) -> str:
    """The name on the innermost named bracket around a part."""
    closed = set()
    for group in entry.itersiblings("part-group", preceding=True):
        number = group.get("number", "1")
        if group.get("type") == "stop":
            closed.add(number)
        elif number not in closed and (name := text_of(group.find("group-name"))):
            return name
    return ""
