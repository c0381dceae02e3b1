"""Label files, which go out as an export and come back as corrections."""

from dataclasses import replace
from pathlib import Path

from score_audio.align.anchors import in_order, read_anchors
from score_audio.builtin import LABELS
from score_audio.planning.inputs import check_file
from score_audio.planning.job import Job
from score_audio.stages import Anchor
from score_audio.store.manifest import MANIFEST, Manifest
from score_audio.store.versions import latest_version


class Corrections:
    """Those that a folder holds from earlier runs on this score and recording."""

    def __init__(self, job: Job, inputs: Manifest, folder: Path) -> None:
        self._job, self._folder = job, folder
        stages = Manifest.read(folder).stages if (folder / MANIFEST).exists() else {}
        settings = stages["align"].settings if "align" in stages else {}
        same = (settings.get("score"), settings.get("recording")) == (job.digest, inputs.recording.sha256)
        self._anchors = [Anchor(**anchor) for anchor in settings["anchors"]] if same else []
        exported = stages[f"export {LABELS}"].files if same and f"export {LABELS}" in stages else {}
        files = {folder / name: fingerprint for name, fingerprint in exported.items()}
        self._edited = {path: not fingerprint.matches(path) for path, fingerprint in files.items() if path.is_file()}

    def with_labels(self) -> Job:
        """The job, with the anchors of its label file. One of ours, unedited, stands for the anchors that made it.

        A run replaces the edited file that it was given, so otherwise the same command would never settle.
        """
        job, labels = self._job, self._job.options["labels"]
        if labels is None:
            return job
        file = self._moved(Path(labels)) or Path(labels)
        check_file(file, "label file")
        if self._edited.get(file.resolve(), True):
            return replace(job, anchors=read_anchors(job.score, job.options["anchor"], file))
        retyped = {(anchor.bar, anchor.pass_number) for anchor in job.anchors}
        kept = [anchor for anchor in self._anchors if (anchor.bar, anchor.pass_number) not in retyped]
        return replace(job, anchors=in_order(job.score, [*kept, *job.anchors]))

    def _moved(self, given: Path) -> Path | None:
        """Where the edited file went, if the run that took it was stopped before writing new labels."""
        name, version = f"{LABELS}/{given.name}", latest_version(self._folder)
        if given.exists() or given.resolve() != self._folder / name or not version or not (version / name).is_file():
            return None
        ours = Manifest.read(version).files().get(name)
        return None if ours and ours.matches(version / name) else version / name

    def unused(self) -> list[str]:
        """Sentences for a user who has corrected the alignment, and has not said so this time."""
        if self._job.options["labels"] is not None:
            return []
        if edited := [path.name for path, changed in self._edited.items() if changed]:
            return [f"Your edits to {LABELS}/{edited[0]} were not used; give that file with --labels."]
        if self._anchors and not self._job.anchors:
            return ["The last run's --anchor and --labels were not given again, so the alignment is without them."]
        return []
