"""Label files as Audacity and Sonic Visualiser save them."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from score_audio.errors import ScoreAudioError

MAX_BYTES = 5_000_000  # a label for every bar of an opera takes a tenth of this

_TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d{1,2})?|[.,]\d+) ?s?", re.IGNORECASE)


class Label(NamedTuple):
    line: int
    seconds: float
    text: str


def parse_time(text: str) -> float | None:
    """Seconds from "83.5", "83,5", "1:23.5" or "0:01:23.5". None if it is not a time."""
    match = _TIME.fullmatch(text.strip())
    if not match:
        return None
    hours, minutes, seconds = (float(field.replace(",", ".")) for field in match.groups("0"))
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        return None
    return 3600 * hours + 60 * minutes + seconds


def read_labels(path: Path) -> list[Label]:
    """Each label's start and text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ScoreAudioError(f"{path} is over {MAX_BYTES // 10**6} MB, so it is no label file; export the labels")
        if path.suffix.lower() == ".svl":
            return list(_layer(path))
        return list(_table(path))
    except OSError as error:
        raise ScoreAudioError(f"cannot read {path}: {error.strerror}; check the label file's path") from error
    except (ValueError, IndexError, ZeroDivisionError, csv.Error, etree.XMLSyntaxError) as error:
        raise ScoreAudioError(
            f"{path} is not a label file; export the labels as UTF-8 text, as CSV or as an .svl layer"
        ) from error


def _layer(path: Path) -> Iterator[Label]:
    root = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
    rate = float(root.findall(".//model")[0].get("sampleRate", ""))
    for point in root.iter("point"):
        yield Label(point.sourceline, int(point.get("frame", "")) / rate, point.get("label", ""))  # type: ignore[arg-type]


def _table(path: Path) -> Iterator[Label]:
    """The time comes first and the text last. Between them may be an end, a value or a duration."""
    lines = path.read_text("utf-8-sig").split("\n")
    # The first mark that follows a time at the start of a line. A comma comes last, as it may be a decimal one.
    starts = {mark: re.compile(rf'[\s"]*\d[\d.,:eE+-]*[ "]*{mark}') for mark in "\t;,"}
    delimiter = next((mark for mark, start in starts.items() if any(map(start.match, lines))), "\t")
    begun = False
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
        # Audacity puts a label's frequency range on a line of its own, after a backslash. "#REF!" is no comment.
        if not any(cells) or re.match(r"\\|#(?![A-Z/0]+[!?]$|N/A$)", cells[0]):
            continue
        if cells[0].upper() == "FRAME":
            raise ScoreAudioError(f"{path} counts in sample frames; export it again with times in seconds")
        seconds = parse_time(cells[0])
        if seconds is not None:
            begun = True
            yield Label(number, seconds, _text(cells[1:]))
        elif begun or re.search(r"\d", "".join(cells[1:])) or cells[0][:1].isdigit():  # or else it is a heading
            raise ScoreAudioError(
                f"{path}, line {number}: cannot read the time {cells[0][:40]!r}; "
                "start each line with seconds, then a tab or a comma"
            )


def _text(cells: list[str]) -> str:
    """The last cell, or the one before any empty ones that a spreadsheet added."""
    filled = [cell for cell in cells if cell]
    if not filled or (not cells[-1] and parse_time(filled[-1]) is not None):
        return ""  # a label with an end or a value, but no text
    return filled[-1]
