"""What a command did, and plain words for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from score_audio.align.findings import describe
from score_audio.project import NOTES, STEMS, Project
from score_audio.store.folder import OutputFolder
from score_audio.text import short, table
from score_audio.trust import cautions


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
        lines = [*describe(project.alignment), *cautions(project), *self.remarks]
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
