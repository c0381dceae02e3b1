"""Decide which stages must run, and which stored results are out of date."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from score_audio.builtin import LABELS
from score_audio.store.folder import OutputFolder
from score_audio.store.manifest import Manifest, Record

SIDE_RESULTS = ("export", "minus")  # no stage draws on them, and they stay for as long as they are true


def digest(value: object) -> str:
    """A hash of JSON values and of dataclasses, which count by their text."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()


def planned(needs: Iterable[Record], /, **settings: Any) -> Record:
    keys = [need.key for need in needs]
    return Record(key=digest([keys, settings]), needs=keys, settings=settings)


@dataclass
class Cache:
    folder: OutputFolder
    inputs: Manifest  # this run's, which replace the stored ones along with the first result
    plan: dict[str, Record]
    assignments: Sequence[str] | None  # None where the command does not state them, and so leaves the mix alone

    def is_fresh(self, stage: str) -> bool:
        """Exports are there to be edited. Any other file must be as we wrote it, since later stages trust it."""
        stored = self.folder.manifest.stages.get(stage)
        if not stored or stored.key != self.plan[stage].key or self.folder.missing(stage):
            return False
        return stage.startswith("export") or not self.folder.edited(stage)

    def store(self, stage: str, source: Path, found: dict[str, Any] | None = None) -> None:
        """Move in the files of a finished stage, in place of everything that this run makes stale."""
        self.clear(replacing=stage)
        if stage == "mix":
            self.folder.manifest.assignments = list(self.assignments or [])
        self.folder.store(stage, self.plan[stage].model_copy(update={"found": found or {}}), source)

    def clear(self, replacing: str | None = None) -> None:
        """Remove what this run makes stale, and record its inputs."""
        stored = self.folder.manifest.stages
        stale = self._stale()
        leaving = [stage for stage in stored if stage in stale or stage == replacing]
        self.folder.remove(leaving, keep=any(map(self._worth_keeping, stale)))
        assignments = self.folder.manifest.assignments if "mix" in stored else []
        self.folder.manifest = self.inputs.model_copy(update={"stages": stored, "assignments": assignments})
        self.folder.save()

    def _worth_keeping(self, stage: str) -> bool:
        """Whether the user may want a stale result back: it was costly, or is a take or a correction."""
        if stage == "align":
            return bool(self.folder.manifest.stages[stage].settings["anchors"])
        return not stage.startswith(("score", "recording", "minus")) and stage != f"export {LABELS}"

    def _stale(self) -> list[str]:
        stored = self.folder.manifest.stages
        current = {record.key for record in self.plan.values()}
        # The plan says nothing of the later stages, nor of exporters that are not loaded. They stand on their needs.
        unplanned = {
            stage: record
            for stage, record in stored.items()
            if stage not in self.plan and (self.assignments is None or stage.startswith(SIDE_RESULTS))
        }
        while standing := {r.key for r in unplanned.values() if current.issuperset(r.needs)} - current:
            current |= standing
        return [stage for stage, record in stored.items() if record.key not in current]
