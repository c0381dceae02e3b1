"""XML from a file that may be zipped, within the limits. Nothing is fetched or expanded."""

import io
import re
import unicodedata
import zipfile
import zlib
from contextlib import suppress

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.files import EXPORT_AGAIN

NOT_MUSICXML = "is not MusicXML; export the score as MusicXML (.musicxml or .mxl) or MIDI (.mid)"
_CONTAINER = "META-INF/container.xml"
_SCORE_NAME = re.compile(r"(?!META-INF/|__MACOSX/|Excerpts/).*\.((music)?xml|mscx|mei)", re.IGNORECASE)


def is_zipped(content: bytes) -> bool:
    return content.startswith(b"PK")


def root_of(content: bytes) -> Element:
    return parse(_unzip(content) if is_zipped(content) else content)


def parse(content: bytes) -> Element:
    # Only a fatal error counts: a malformed or repeated xml:id, which MEI files often have, harms nothing.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, recover=True)
    root = None
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(content.lstrip(), parser)
    fatal = parser.error_log.filter_from_fatals()
    if fatal or root is None:
        if not fatal or (b"<" not in content[:8] and b"<score-" not in content):
            raise ScoreAudioError(NOT_MUSICXML)
        reason = f"{' '.join(fatal[0].message.split())}, line {fatal[0].line}"
        raise ScoreAudioError(f"is cut short or damaged ({reason}); {EXPORT_AGAIN}")
    declarations = root.getroottree().docinfo.internalDTD
    declared = declarations is not None and declarations.entities()  # type: ignore[union-attr]
    if declared or next(root.iter(etree.Entity), None) is not None:
        raise ScoreAudioError(f"uses XML entities, which are never expanded; {EXPORT_AGAIN}")
    return root


def text_of(element: Element | None) -> str:
    """All the text within, on one line."""
    text = "" if element is None else "".join(map(str, element.itertext()))
    return " ".join(unicodedata.normalize("NFC", text).split())


def attributes_of(element: Element) -> dict[str, str]:
    return {str(name): str(text) for name, text in element.items()}


def add(parent: Element, tag: str, text: object = None, /, **attributes: str) -> Element:
    child = etree.SubElement(parent, tag, attributes)
    child.text = None if text is None else str(text)
    return child


def _unzip(content: bytes) -> bytes:
    def member(name: str) -> bytes:
        with archive.open(name) as file:
            return file.read(files.MAX_XML_BYTES)  # bounded even if the stated size is false

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files.check_size(sum(entry.file_size for entry in archive.infolist()), files.MAX_XML_BYTES)
            names = archive.namelist()
            listed = parse(member(_CONTAINER)).iter("{*}rootfile") if _CONTAINER in names else ()
            # MuseScore lists its style sheet first.
            paths = [name for entry in listed if not (name := entry.get("full-path", "")).endswith(".mss")]
            scores = [name for name in paths if name in names][:1] or list(filter(_SCORE_NAME.fullmatch, names))
            if len(scores) != 1:
                raise ScoreAudioError("is a zip file that does not hold one score; unpack it and give the score itself")
            return member(scores[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise ScoreAudioError(f"is cut short or damaged (it cannot be unzipped); {EXPORT_AGAIN}") from None
