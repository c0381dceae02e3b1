"""What a command did, and plain words for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from score_audio.project import NOTES, STEMS, Project
from score_audio.score.model import Score
from score_audio.stages import Alignment


@dataclass(frozen=True)
class Result:
    project: Project
    exports: dict[str, tuple[Path, ...]]  # by exporter
    reused: tuple[str, ...]  # the stages that did not need to run
    versions: tuple[Path, ...]  # where replaced or edited files went

    def summary(self) -> str:
        """What was found, then the files to open and to play."""
        project = self.project
        lines = _found(project.alignment)
        lines += [remark for change in project.reassignment.changes for remark in change.remarks]
        if self.reused:
            lines.append(f"Unchanged, so not run again: {', '.join(self.reused)}.")
        lines += [f"The files that this run replaced are kept in {_short(version)}" for version in self.versions]
        written = [(project.folder / NOTES, "the time of every note")]
        if project.stems:
            written.append((project.folder / STEMS, ", ".join(project.stems)))
        written += [(path, "") for paths in self.exports.values() for path in paths]
        lines += ["", "Results:", *_table((_short(path), about) for path, about in written)]
        if project.mix:
            assignments = ", ".join(str(change.assignment) for change in project.reassignment.changes)
            sounds = [(project.recording_path, "the recording"), (project.mix, f"the same, with {assignments}")]
            sounds += [(path, f"the new {instrument} alone") for (_, instrument), path in project.revoiced.items()]
            lines += ["", "Play:", *_table((_short(path), about) for path, about in sounds)]
        return "\n".join(lines)


def outline(score: Score) -> dict[str, object]:
    """What `inspect --json` prints. Notes are counted as written, with ties merged."""
    parts = [
        {"part": part.name, "label": part.label, "instrument": part.instrument, "notes": len(part.notes)}
        for part in score.parts
    ]
    return {"title": score.title, "bars_written": len(score.bars), "bars_played": len(score.order), "parts": parts}


def describe(score: Score) -> str:
    """What `inspect` prints."""
    rows = [(part.name, part.instrument, str(len(part.notes)), part.label) for part in score.parts]
    bars = f"{len(score.bars)} bars written, {len(score.order)} played: {_runs(score, score.order)}"
    lines = [score.title, bars, *_table([("PART", "INSTRUMENT", "NOTES", "PRINTED AS"), *rows])]
    return "\n".join(filter(None, lines))


def _found(alignment: Alignment) -> list[str]:
    score, lines = alignment.score, []
    if alignment.tuning:
        lines.append(f"Tuning: A = {440 * 2 ** (median(cents for _, cents in alignment.tuning) / 1200):.0f} Hz.")
    bars = _runs(score, (played.bar for played in alignment.bars)) or "none"
    lines.append(f"Bars found: {bars} ({len(alignment.notes)} notes).")
    heard = {played.part for played in alignment.notes}
    if silent := [part.name for part in score.parts if part.name not in heard]:
        lines.append(f"No notes were found for {', '.join(silent)}.")
    return lines


def _runs(score: Score, bars: Iterable[int]) -> str:
    """Bars in playing order, by their printed numbers: "1-8, 1-16"."""
    runs: list[list[int]] = []
    for bar in bars:
        if runs and bar == runs[-1][1] + 1:
            runs[-1][1] = bar
        else:
            runs.append([bar, bar])
    return ", ".join("-".join(dict.fromkeys(score.bars[bar].number for bar in run)) for run in runs)


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _table(cells: Iterable[tuple[str, ...]]) -> list[str]:
    rows = list(cells)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
