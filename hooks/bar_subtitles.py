"""Bar numbers and rehearsal marks as WebVTT subtitles, in DIR/subtitles/, for a video of a rehearsal.

score-audio export subtitles DIR --hooks bar_subtitles.py
"""

from html import escape
from pathlib import Path

from score_audio import Project, Register, hookimpl


def write_subtitles(project: Project, folder: Path) -> list[Path]:
    cues = ["WEBVTT"]
    for played in project.alignment.bars:
        bar = project.score.bars[played.bar]
        mark = f"[{bar.mark}] " if bar.mark else ""
        again = f", pass {played.pass_number}" if played.pass_number > 1 else ""
        text = " ".join(f"{mark}bar {bar.number}{again}".split())
        cues.append(f"{clock(played.onset)} --> {clock(played.offset)}\n{escape(text, quote=False)}")
    path = folder / "bars.vtt"
    path.write_text("\n\n".join(cues) + "\n", encoding="utf-8")
    return [path]


def clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


@hookimpl
def register_exporters(register: Register) -> None:
    register("subtitles", write_subtitles, "Bar numbers as WebVTT subtitles")
