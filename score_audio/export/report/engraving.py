"""Engrave the bars that were played, and measure where everything lies, as shares of its system's picture."""

import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.export.report.media import Media
from score_audio.export.report.notation import notation, staff_counts
from score_audio.project import Project

SVG = "{http://www.w3.org/2000/svg}"
NOTEHEAD = 230  # its width, in Verovio's units
WIDTH_PER_STAFF, NARROWEST, WIDEST = 350, 2600, 9000  # so that a whole system fits a landscape window


@dataclass
class EngravedBar:
    system: int
    left: float
    right: float
    columns: list[tuple[float, float]]  # (quarter, x) of its notes


@dataclass
class System:
    width: float
    height: float
    parts: dict[str, tuple[float, float]]  # the top and the bottom of each one's staves


@dataclass
class Engraving:
    folder: str
    systems: list[System] = field(default_factory=list)
    bars: dict[str, EngravedBar] = field(default_factory=dict)  # by index into Score.bars
    failure: str = ""


def engrave(project: Project, media: Media) -> dict[str, Any]:
    """An `Engraving`, as JSON values."""
    played = [bar.bar for bar in project.alignment.bars] or [0]
    first, last = min(played), max(played)
    players = [(part.name, part.instrument) for part in project.score.parts]
    key = media.key("score", media.content(project.score_path), players, project.score.bars, first, last)
    try:
        return dict(media.get(key, lambda folder: asdict(_engrave(project, first, last, folder))))
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {error.returncode}"
        return asdict(Engraving(key, failure=f"Verovio could not engrave this score ({said})."))


def _engrave(project: Project, first: int, last: int, folder: Path) -> Engraving:
    root, engraving = notation(project), Engraving(folder.name)
    counts = staff_counts(root)
    width = min(max(WIDTH_PER_STAFF * sum(counts), NARROWEST), WIDEST)
    program = [sys.executable, "-P", "-m", f"{__package__}.engraver", *map(str, (folder, width, first + 1, last + 1))]
    subprocess.run(program, input=etree.tostring(root, encoding="utf-8"), capture_output=True, check=True)
    edges = pairwise(accumulate(counts, initial=1))
    staves = {part.name: range(*own) for part, own in zip(project.score.parts, edges, strict=True)}
    for number in range(len(list(folder.glob("[0-9]*.svg")))):
        _measure(etree.fromstring((folder / f"{number}.svg").read_bytes()), staves, engraving)
    return engraving


def _measure(picture: Element, staves: dict[str, range], engraving: Engraving) -> None:
    page = next(inner for inner in picture.iterchildren(f"{SVG}svg"))
    width, height = _numbers(page, "viewBox")[2:]
    left, top = _numbers(_groups(page, "page-margin")[0], "transform")
    heights: dict[int, list[float]] = defaultdict(list)
    for measure in _groups(page, "measure"):
        ends = []
        for staff in _groups(measure, "staff"):
            for line in staff.iterchildren(f"{SVG}path"):
                start, y, end, _ = _numbers(line, "d")
                ends += [(left + start) / width, (left + end) / width]
                heights[int(staff.get("data-n", 0))].append(round((top + y) / height, 4))
        columns = defaultdict(list)
        for note in _groups(measure, "note"):
            at, head = re.fullmatch(r"at-([\d.]+)-\d+", note.get("id", "")), note.find(f"{SVG}g/{SVG}use")
            if at and head is not None:
                columns[float(at[1])].append((left + _numbers(head, "transform")[0] + NOTEHEAD / 2) / width)
        if ends and (bar := re.fullmatch(r"bar-(\d+)", measure.get("id", ""))):
            places = [(quarter, round(median(xs), 4)) for quarter, xs in sorted(columns.items())]
            engraving.bars[bar[1]] = EngravedBar(
                len(engraving.systems), round(min(ends), 4), round(max(ends), 4), places
            )
    lines = {name: [*heights[staff] for staff in own] for name, own in staves.items()}
    engraving.systems.append(System(width, height, {name: (min(ys), max(ys)) for name, ys in lines.items() if ys}))


def _groups(parent: Element, kind: str) -> list[Element]:
    return [group for group in parent.iter(f"{SVG}g") if group.get("class") == kind]


def _numbers(element: Element, attribute: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?[\d.]+", element.get(attribute, ""))]
