"""A label for each bar played. Once edited, either file can be given back as anchors."""

import csv
from pathlib import Path

from score_audio.align.naming import BarNames
from score_audio.project import Project
from score_audio.stages import Alignment


def export_labels(project: Project, folder: Path) -> list[Path]:
    labelled = list(zip(project.alignment.bars, _texts(project.alignment), strict=True))
    audacity, visualiser = folder / "bars.audacity.txt", folder / "bars.sonic-visualiser.csv"
    # Points, not regions: one drag then moves a barline.
    audacity.write_text("".join(f"{bar.onset:.6f}\t{bar.onset:.6f}\t{text}\n" for bar, text in labelled), "utf-8")
    with visualiser.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows((f"{bar.onset:.6f}", text) for bar, text in labelled)
    return [audacity, visualiser]


def _texts(alignment: Alignment) -> list[str]:
    """Brackets mark a bar whose beginning is not heard, and so make its label no anchor."""
    names = BarNames(alignment.score)
    texts = [names(bar.bar, bar.pass_number if bar.pass_number > 1 else None) for bar in alignment.bars]
    return [f"({text})" if bar.missed else text for bar, text in zip(alignment.bars, texts, strict=True)]
