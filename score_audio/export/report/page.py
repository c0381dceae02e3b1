"""The "report" exporter."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from score_audio.align.findings import describe
from score_audio.export.report import sound
from score_audio.export.report.engraving import engrave
from score_audio.export.report.media import Media
from score_audio.export.report.takes import list_takes
from score_audio.export.report.timeline import played_bars
from score_audio.project import Project

# Joined into one, since a page on disk may not import modules.
SCRIPTS = ("elements", "player", "bars", "score", "timeline", "mixer", "notes", "main")


def export_report(project: Project, folder: Path) -> list[Path]:
    media = Media(project.folder, folder)
    with ThreadPoolExecutor(1) as beside:
        engraved = beside.submit(engrave, project, media)
        takes, engraving = list_takes(project, media), engraved.result()
    data = {
        "folder": folder.name,
        "seconds": project.frames / project.rate,
        "pieces": {"rate": sound.RATE, "seconds": sound.PIECE, "margin": sound.MARGIN},
        "engraving": engraving,
        "bars": list(played_bars(project.alignment, engraving["bars"])),
        "takes": [asdict(take) for take in takes],
        "findings": describe(project.alignment),
    }
    path = folder.with_suffix(".html")
    page = Template(_asset("page.html")).substitute(
        title=escape(project.score.title or project.folder.name),
        style=_asset("page.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
    )
    path.write_text(page, "utf-8", errors="replace")
    return [path]


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
