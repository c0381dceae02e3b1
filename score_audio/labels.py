"""The folder's own label files, which go out as an export and come back as corrections."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from score_audio.align.anchors import in_order, read_anchors
from score_audio.builtin import LABELS
from score_audio.folder import OutputFolder
from score_audio.job import Job
from score_audio.manifest import Manifest
from score_audio.stages import Anchor

STAGE = f"export {LABELS}"


def with_earlier_anchors(job: Job, inputs: Manifest, folder: OutputFolder) -> Job:
    """One of our label files, unedited, stands for the anchors that made it.

    A run replaces the edited file that it was given, so without this the same command would never settle.
    """
    labels, earlier = job.options["labels"], _earlier_anchors(job, inputs, folder)
    if not labels or earlier is None or Path(labels).resolve() not in _files(folder, edited=False):
        return job
    typed = read_anchors(job.score, job.options["anchor"], None)
    # A typed anchor replaces an earlier one for its bar.
    kept = [old for old in earlier if not any(_same_place(old, new) for new in typed)]
    return replace(job, anchors=in_order(job.score, [*kept, *typed]))


def unused_corrections(job: Job, inputs: Manifest, folder: OutputFolder) -> list[str]:
    """Sentences for a user who has corrected the alignment, and has not said so this time."""
    if job.options["labels"]:
        return []
    if edited := _files(folder, edited=True):
        return [f"Your edits to {LABELS}/{edited[0].name} were not used; give that file with --labels."]
    if _earlier_anchors(job, inputs, folder) and not job.anchors:
        return ["The last run's --anchor and --labels were not given again, so the alignment is without them."]
    return []


def _same_place(old: Anchor, new: Anchor) -> bool:
    return old.bar == new.bar and old.pass_number == new.pass_number


def _files(folder: OutputFolder, *, edited: bool) -> list[Path]:
    record = folder.manifest.stages.get(STAGE)
    files = {folder.path / name: fingerprint for name, fingerprint in record.files.items()} if record else {}
    return [path for path, fingerprint in files.items() if path.is_file() and fingerprint.matches(path) != edited]


def _earlier_anchors(job: Job, inputs: Manifest, folder: OutputFolder) -> tuple[Anchor, ...] | None:
    """Those of the stored alignment, if that is of the same score and recording."""
    record = folder.manifest.stages.get("align")
    if not record or (record.settings["score"], record.settings["recording"]) != (job.digest, inputs.recording.sha256):
        return None
    return TypeAdapter(tuple[Anchor, ...]).validate_python(record.settings["anchors"])
