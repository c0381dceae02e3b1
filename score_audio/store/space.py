"""Refuse at once a job whose results will not fit on the disk."""

import shutil
from pathlib import Path

from score_audio.errors import ScoreAudioError
from score_audio.planning.job import Job
from score_audio.score.passage import visits
from score_audio.store.cache import Cache
from score_audio.store.disk import Drive
from score_audio.store.kept_names import KEPT_STAGES, kept_files
from score_audio.store.manifest import Manifest

SPARE = 1.05  # for the tables and the exports


def check_space(job: Job, cache: Cache) -> None:
    """What the run replaces goes to a version, so it frees nothing."""
    folder, due = cache.folder, [stage for stage in cache.plan if not cache.is_fresh(stage)]
    if not due:
        return
    drive = Drive.probe(folder.scratch("probe"))
    own, copies = (
        SPARE * sum(_size(stage, job, cache.inputs, drive) for stage in stages)
        for stages in (due, _copied(job, cache, due, drive))
    )
    free = shutil.disk_usage(folder.path).free
    if own + copies > free:
        remedies = ["make room", "choose a folder on another disk"]
        if len(job.groups) > 4:
            remedies.append("write fewer stems with --stems families or --only")
        if own < free and "separate" in due:
            remedies.append("use `separate`, which keeps no copy of the stems for REAPER")
        raise ScoreAudioError(
            f"the results need about {_amount(own + copies)} and {folder.path} has {_amount(free)} free; "
            + ", or ".join(remedies)
        )


def _copied(job: Job, cache: Cache, due: list[str], drive: Drive) -> list[str]:
    """The stages whose sound `run` copies to kept/ and to a version, once for each copy."""
    if drive.clones or not job.reassignment:
        return []
    stored, sound = cache.folder.manifest, [stage for stage in cache.plan if stage.startswith(KEPT_STAGES)]
    is_kept = bool(kept_files(cache.folder.path, stored))
    copies = [stage for stage in sound if stage in due or "separate" in due or not is_kept]
    new_take = "mix" in stored.stages and ("mix" in due or "mix" not in cache.plan)
    if new_take and not (drive.links and is_kept):
        copies += sound * (1 + is_kept)
    return copies


def _size(stage: str, job: Job, inputs: Manifest, drive: Drive) -> float:
    sound = 4 * inputs.channels * inputs.frames
    if stage in inputs.by_role():
        return Path(inputs.by_role()[stage].path).stat().st_size
    if stage == "separate":
        share = 1.0
        if job.bars and drive.holes:
            share = sum(job.bars.takes(*visit) for visit in visits(job.score)) / len(job.score.order)
        return sound * (1 + share * len(job.groups))
    if stage in job.handovers and not drive.holes and job.handovers[stage].held_settings(job.score):
        return 2 * sound  # the file of held notes is silent but for a few seconds
    return sound if stage.startswith(("minus", "re-voice", "mix")) else 0


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
