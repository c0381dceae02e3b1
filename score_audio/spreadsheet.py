"""Read a CSV file as any spreadsheet saves it."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from score_audio.errors import ScoreAudioError

YES_NO = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
END = "end of file"

type Row = tuple[int, list[str]]  # the number of its line, and its cells


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise ScoreAudioError(f"{path} is not UTF-8 text; save it as UTF-8, or as CSV UTF-8") from error


def read_rows(path: Path, required: Collection[str]) -> tuple[list[str], list[Row]]:
    """The first row with the `required` headings, in lower case with hyphens, and the filled rows below it."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = _rows(text, delimiter)
        for top, (_, cells) in enumerate(rows):
            if set(required) <= set(header := _headings(cells)):
                if rows[-1][1] != [END]:
                    raise ScoreAudioError(f"{path}, line {rows[-1][0]}: a quotation mark is never closed; close it")
                return header, [row for row in rows[top + 1 : -1] if any(row[1]) and _headings(row[1]) != header]
    raise ScoreAudioError(f"{path} has no header row, or lacks a column; it needs {', '.join(required)}")


def _rows(text: str, delimiter: str) -> list[Row]:
    """The last is END alone, unless an open quote swallows it."""
    reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error:  # a cell past all reason
        rows.append((line, []))
    return rows


def _headings(cells: list[str]) -> list[str]:
    return ["-".join(cell.lower().split()) for cell in cells]
