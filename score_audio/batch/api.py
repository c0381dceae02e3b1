"""`api.batch`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from score_audio import api
from score_audio.align.findings import describe
from score_audio.batch.jobs import Batch, BatchJob, Outcome, Skip, Toolbox
from score_audio.batch.manifests import Entry, read_jobs
from score_audio.batch.runner import run_batch
from score_audio.errors import ScoreAudioError, file_errors
from score_audio.options import RunOptions, complete
from score_audio.pipeline import Report, no_report
from score_audio.plugins import Hooks
from score_audio.trust import cautions


def batch(
    manifest: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Callable[[str], None] | None = None,
    told: Callable[[Outcome], None] | None = None,
    **options: Unpack[RunOptions],
) -> Batch:
    """Do `run` for each job of a CSV or TOML file. `options` hold for every job that does not state its own."""
    shared = complete(RunOptions, options)
    if shared["labels"]:
        shared["labels"] = Path(shared["labels"]).absolute()
    with file_errors():
        entries = read_jobs(Path(manifest))
    on_cpu = all(entry.options.get("device", shared["device"]) == "cpu" for entry in entries)
    return run_batch(
        (BatchJob(entry.name, partial(_run, entry, shared)) for entry in entries),
        workers=workers,
        scheduler=scheduler,
        hooks=hooks,
        device="cpu" if on_cpu else "auto",
        told=told,
        progress=progress,
        notice=notice,
    )


def _run(entry: Entry, shared: Mapping[str, Any], toolbox: Toolbox) -> list[str]:
    if entry.fault:
        raise ScoreAudioError(entry.fault)
    score, recording, folder = entry.files
    made: dict[str, float] = {}
    options = {**shared, **entry.options}
    result = api.run(
        score, recording, folder, hooks=toolbox.plugins(*entry.hooks), progress=made.__setitem__, **options
    )
    if not made and not result.versions:
        raise Skip("it is up to date")
    project = result.project
    stems, changes = len(project.groups), project.reassignment.changes
    return [
        ", ".join([f"{stems} stem{'s' * (stems != 1)}", *(str(change.assignment) for change in changes)]),
        *describe(project.alignment),
        *cautions(project),
        *result.remarks,
        *(f"The files that this run replaced are kept in {version}" for version in result.versions),
    ]
