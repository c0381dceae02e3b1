"""Reading MusicXML, plain or zipped. `walk.py` and `xml_notes.py` lead from a `Score` back to its elements."""

import io
import re
import zipfile
import zlib
from copy import copy
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.score import files
from score_audio.score.files import EXPORT_AGAIN, refusal
from score_audio.score.identify import Clues
from score_audio.score.model import Score
from score_audio.score.parts import build_parts
from score_audio.score.walk import walk_events
from score_audio.score.xml_bars import read_bars
from score_audio.score.xml_notes import is_unpitched, notes_of

_NOT_MUSICXML = "is not MusicXML; export the score as MusicXML (.musicxml or .mxl) or MIDI (.mid)"
_CONTAINER = "META-INF/container.xml"


def read_musicxml(path: str | Path) -> Score:
    """Read a .musicxml, .xml or .mxl file, at sounding pitch and with ties merged."""
    path = Path(path)
    root = load_tree(path).getroot()
    with files.blaming(path):
        parts = root.findall("part")
        files.check_part_count(parts)
        for part in parts:
            files.check_bar_count(len(part))
        events = [list(walk_events(part)) for part in parts]
        bars, order = read_bars(parts, [event for own in events for event in own])
        listed = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
        clues = [_clues(listed.get(part.get("id")), is_unpitched(own)) for part, own in zip(parts, events, strict=True)]
        notes = [[note for note, _ in notes_of(own, bars, order)] for own in events]
        ids = [part.get("id", "") for part in parts]
        return Score(_title(root), build_parts(clues, notes, ids), bars, order)


def load_tree(path: str | Path) -> etree._ElementTree:
    """The file's <score-partwise> document; a timewise one is converted. Nothing is fetched or expanded."""
    path = Path(path)
    content = files.read_bytes(path, files.MAX_XML_BYTES)
    root = _parse(path, _unzip(path, content) if content.startswith(b"PK") else content)
    if root.tag == "score-timewise":
        _to_partwise(root)
        root.getroottree().docinfo.clear()  # its DOCTYPE names the other kind
    if root.tag == "museScore":
        raise refusal(path, files.MUSESCORE_FORMAT)
    if root.tag != "score-partwise":
        raise refusal(path, _NOT_MUSICXML)
    for part, entry in zip(root.iterfind("part"), root.iterfind("part-list/score-part"), strict=False):
        part.set("id", part.get("id") or entry.get("id", ""))
    return root.getroottree()


def _parse(path: Path, content: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if b"<" not in content[:8] and b"<score-" not in content:
            raise refusal(path, _NOT_MUSICXML) from None
        reason = " ".join(error.msg.split())
        raise refusal(path, f"is cut short or damaged ({reason}); {EXPORT_AGAIN}") from None
    declarations = root.getroottree().docinfo.internalDTD
    declared = declarations is not None and declarations.entities()  # type: ignore[union-attr]
    if declared or next(root.iter(etree.Entity), None) is not None:
        raise refusal(path, f"uses XML entities, which are never expanded; {EXPORT_AGAIN}")
    return root


def _unzip(path: Path, content: bytes) -> bytes:
    def member(name: str) -> bytes:
        files.check_size(path, archive.getinfo(name).file_size, files.MAX_XML_BYTES)
        with archive.open(name) as file:
            return file.read(files.MAX_XML_BYTES)  # bounded even if the stated size is false

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = archive.namelist()
            if any(name.endswith(".mscx") for name in names):
                raise refusal(path, files.MUSESCORE_FORMAT)
            listed = _parse(path, member(_CONTAINER)).iter("{*}rootfile") if _CONTAINER in names else ()
            scores = [name for entry in listed if (name := entry.get("full-path", "")) in names][:1] or [
                name for name in names if re.fullmatch(r"(?!META-INF/|__MACOSX/).*\.(music)?xml", name, re.IGNORECASE)
            ]
            if len(scores) != 1:
                raise refusal(path, "is a zip file that does not hold one score; unpack it and give the score itself")
            return member(scores[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise refusal(path, f"is cut short or damaged (it cannot be unzipped); {EXPORT_AGAIN}") from None


def _to_partwise(root: Element) -> None:
    root.tag = "score-partwise"
    measures = root.findall("measure")
    cells = [{cell.get("id", ""): cell for cell in measure.findall("part")} for measure in measures]
    for measure in measures:
        measure[:] = []
        root.remove(measure)
    for name in dict.fromkeys(name for row in cells for name in row):
        part = etree.SubElement(root, "part", id=name)
        for measure, row in zip(measures, cells, strict=True):
            part.append(copy(measure))
            part[-1].extend(list(row.get(name, ())))


def _text(parent: Element, path: str) -> str:
    return " ".join((parent.findtext(path) or "").split())


def _title(root: Element) -> str:
    titles = (_text(root, "work/work-title"), _text(root, "movement-title"))
    return ": ".join(dict.fromkeys(title for title in titles if title))


def _clues(entry: Element | None, unpitched: bool) -> Clues:
    if entry is None:
        return Clues("", unpitched=unpitched)
    label = _text(entry, "part-name")
    if label == "MusicXML Part":  # Finale's name for a staff that has none
        label = ""
    if re.fullmatch(r"[\d\WIVX]*", label):  # a player's number, with the instrument on the bracket
        label = f"{_group_name(entry)} {label}".strip()
    program = _text(entry, "midi-instrument/midi-program")
    size = next(entry.iter("solo", "ensemble"), None)
    return Clues(
        label,
        _text(entry, "score-instrument/instrument-name"),
        _text(entry, "score-instrument/instrument-sound"),
        int(program) if re.fullmatch(r"\d{1,3}", program) else None,
        unpitched,
        None if size is None else size.tag == "ensemble",
    )


def _group_name(entry: Element) -> str:
    """The name on the innermost named bracket around a part."""
    closed = set()
    for group in entry.itersiblings("part-group", preceding=True):
        number = group.get("number", "1")
        if group.get("type") == "stop":
            closed.add(number)
        elif number not in closed and (name := _text(group, "group-name")):
            return name
    return ""
