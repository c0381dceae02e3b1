"""What a command did, and plain words for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from score_audio.align.findings import describe
from score_audio.folder import OutputFolder
from score_audio.project import NOTES, STEMS, UNISONS, Project
from score_audio.score.passage import name_bars
from score_audio.separate.audibility import buried
from score_audio.separate.unison import Unisons, between_stems
from score_audio.text import short, table

LISTED = 3  # pairs of parts in unison, beside those that are re-voiced
RUNS = 8  # stretches of bars named for a pair


@dataclass(frozen=True)
class Result:
    project: Project
    exports: dict[str, tuple[Path, ...]]  # by exporter
    reused: tuple[str, ...]  # the stages that did not need to run
    versions: tuple[Path, ...]  # where replaced or edited files went
    remarks: tuple[str, ...]  # sentences for the user

    @classmethod
    def of(
        cls, project: Project, folder: OutputFolder, *, reused: Sequence[str] = (), remarks: Sequence[str] = ()
    ) -> Self:
        exports = {
            stage.removeprefix("export "): tuple(folder.path / name for name in record.found["results"])
            for stage, record in folder.manifest.stages.items()
            if stage.startswith("export")
        }
        return cls(project, exports, tuple(reused), tuple(folder.versions), tuple(remarks))

    def summary(self) -> str:
        """What was found, then the files to open and to play."""
        project = self.project
        lines = [*describe(project.alignment), *_unisons(project), *_buried(project), *self.remarks]
        if self.reused:
            lines.append(f"Unchanged, so not run again: {', '.join(self.reused)}.")
        lines += [f"The files that this run replaced are kept in {short(version)}" for version in self.versions]
        exports = dict(self.exports)
        written = [(page, "open this first: the score, to listen along with") for page in exports.pop("report", ())]
        written.append((project.folder / NOTES, "the time of every note"))
        if project.stems:
            bars = f"; silent outside bars {project.bars.text}" if project.bars else ""
            written.append((project.folder / STEMS, ", ".join(_stem(project, name) for name in project.stems) + bars))
        written += [(path, "") for paths in exports.values() for path in paths]
        lines += ["", "Results:", *table((short(path), about) for path, about in written)]
        sounds = [(path, f"the recording without {name}") for name, path in project.minus.items()]
        if project.mix:
            assignments = ", ".join(str(change.assignment) for change in project.reassignment.changes)
            sounds += [(project.recording_path, "the recording"), (project.mix, f"the same, with {assignments}")]
            sounds += [(path, f"the new {instrument} alone") for (_, instrument), path in project.revoiced.items()]
        if sounds:
            lines += ["", "Play:", *table((short(path), about) for path, about in sounds)]
        return "\n".join(lines)


def _stem(project: Project, name: str) -> str:
    parts = project.groups.get(name, (name,))
    return name if parts == (name,) else f"{name} ({', '.join(parts)})"


def _buried(project: Project) -> Iterator[str]:
    if quiet := buried(project.levels):
        names = ", ".join(f"{name} ({-level:.0f} dB)" for name, level in quiet.items())
        remedy = " Try --stems sections or --stems families." * (len(quiet) > LISTED)
        yield f"Too far below the recording to trust: {names}.{remedy}"


def _unisons(project: Project) -> Iterator[str]:
    """Every partner of a re-voiced part, then the pairs that share the most bars."""
    found = between_stems(project.alignment, project.groups, project.bars)
    assignments = [change.assignment for change in project.reassignment.changes]
    replaced = {
        (part, partner): {visit for visit in visits if any(a.part == part and a.takes(*visit) for a in assignments)}
        for (part, partner), visits in found.items()
    }
    chosen: Unisons = {pair: visits for pair, visits in replaced.items() if visits}
    pairs = [pair for pair in found if pair not in chosen and pair[::-1] not in chosen]
    others = list({frozenset(pair): pair for pair in reversed(pairs)}.values())[::-1]
    others.sort(key=lambda pair: -len(found[pair]))
    shown = dict(sorted(chosen.items(), key=lambda item: -len(item[1]))) | {
        pair: found[pair] for pair in others[:LISTED]
    }
    if shown:
        yield f"In unison, so shared between stems by estimate ({short(project.folder / UNISONS)} has every bar):"
    for (part, partner), visits in shown.items():
        runs = name_bars(project.score, {bar for bar, _ in visits}).split(", ")
        yield f"  {part} with {partner} in {', '.join(runs[:RUNS])}{' and more' * (len(runs) > RUNS)}"
    if more := len(others[LISTED:]):
        yield f"  and {more} more pair{'s' * (more > 1)}"
