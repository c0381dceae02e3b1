"""Every notated format becomes one kind of document, partwise MusicXML, from which the `Score` is read."""

import re
from copy import copy
from functools import lru_cache
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.kern import kern_to_mei
from score_audio.score.mei.document import mei_to_musicxml
from score_audio.score.musescore import EXPORT_BY_HAND, convert_with_musescore, find_musescore
from score_audio.score.xml_files import NOT_MUSICXML, is_zipped, parse, root_of

_KERN = (".krn", ".kern")
_convert = lru_cache(maxsize=1)(convert_with_musescore)  # a run reads its score, and its exporters read it again


def load_tree(path: str | Path) -> etree._ElementTree:
    """The file as a <score-partwise> document, converted if it is timewise, MuseScore's own, MEI or kern."""
    path = Path(path)
    with files.blaming(path):
        if path.suffix.lower() in _KERN:
            content = kern_to_mei(files.read_bytes(path, files.MAX_KERN_BYTES))
        else:
            content = files.read_bytes(path, files.MAX_XML_BYTES)
        root = root_of(content)
        match etree.QName(root).localname:
            case "score-timewise":
                _to_partwise(root)
            case "museScore":
                root = _from_musescore(root, content)
            case "mei":
                root = mei_to_musicxml(root)
        if root.tag != "score-partwise":
            raise ScoreAudioError(NOT_MUSICXML)
    for part, entry in zip(root.iterfind("part"), root.iterfind("part-list/score-part"), strict=False):
        part.set("id", part.get("id") or entry.get("id", ""))
    return root.getroottree()


def load_musescore_tree(path: str | Path) -> etree._ElementTree:
    """The <museScore> document of a .mscz or .mscx file. This needs no MuseScore."""
    with files.blaming(Path(path)):
        root = root_of(files.read_bytes(Path(path), files.MAX_XML_BYTES))
        if root.tag != "museScore":
            raise ScoreAudioError("is not in MuseScore's own format; save it from MuseScore as .mscz")
    return root.getroottree()


def _from_musescore(root: Element, content: bytes) -> Element:
    parts = root.findall("Score/Part")
    files.check_extent(parts, len(root.findall("Score/Staff[1]/Measure")))
    version = re.match(r"\d{1,2}", root.get("version", ""))
    needed = max(3, int(version[0]) if version else 0)
    musescore = find_musescore()
    if not musescore or musescore.major < needed:
        installed = f"only MuseScore {musescore.major}" if musescore else "none"
        raise ScoreAudioError(
            f"needs MuseScore {needed} or later to be read, and {installed} was found; {EXPORT_BY_HAND}"
        )
    converted = parse(_convert(musescore, content, ".mscz" if is_zipped(content) else ".mscx", ".musicxml"))
    if len(converted.findall("part")) < len(parts):
        raise ScoreAudioError(f"lost parts when {musescore.program} converted it; {EXPORT_BY_HAND}")
    return converted


def _to_partwise(root: Element) -> None:
    root.tag = "score-partwise"
    root.getroottree().docinfo.clear()  # its DOCTYPE names the other kind
    measures = root.findall("measure")
    cells = [{cell.get("id", ""): cell for cell in measure.findall("part")} for measure in measures]
    names = dict.fromkeys(name for row in cells for name in row)
    files.check_extent(names, len(measures))
    for measure in measures:
        measure[:] = []
        root.remove(measure)
    for name in names:
        part = etree.SubElement(root, "part", id=name)
        for measure, row in zip(measures, cells, strict=True):
            part.append(copy(measure))
            part[-1].extend(list(row.get(name, ())))
