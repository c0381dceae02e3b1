"""The output folder's CSV files."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from score_audio.planning.grouping import Groups
from score_audio.score.model import Bar
from score_audio.score.passage import Passage
from score_audio.separate.unison import between_stems
from score_audio.stages import Alignment


def write_notes(path: Path, alignment: Alignment) -> None:
    bars = [_number(bar) for bar in alignment.score.bars]
    rows = (
        (
            n.part,
            bars[n.note.bar],
            round(n.note.quarter, 6),
            n.note.pitch,
            *(round(value, 4) for value in (n.onset, n.offset, n.confidence)),
        )
        for n in alignment.notes
    )
    _write(path, "part,bar,quarter,pitch,onset,offset,confidence", rows)


def write_unisons(path: Path, alignment: Alignment, groups: Groups, bars: Passage | None) -> None:
    rows = (
        (part, partner, _number(alignment.score.bars[bar]))
        for (part, partner), visits in between_stems(alignment, groups, bars).items()
        for bar in sorted({bar for bar, _ in visits})
    )
    _write(path, "part,with,bar", rows)


def _number(bar: Bar) -> str:
    """Never a spreadsheet formula."""
    return bar.number if bar.number[:1].isalnum() or bar.number[1:].isdecimal() else f"'{bar.number}"


def _write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
