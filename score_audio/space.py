"""Refuse at once a job whose results will not fit on the disk."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from score_audio.errors import ScoreAudioError
from score_audio.job import Job
from score_audio.manifest import Manifest
from score_audio.score.passage import visits

SPARE = 1.05  # for the tables and the exports


def check_space(folder: Path, job: Job, inputs: Manifest, stages: Iterable[str]) -> None:
    """`stages` are those to be made. What they replace stays until they are whole, so it frees nothing."""
    needed, free = SPARE * sum(_size(stage, job, inputs) for stage in stages), shutil.disk_usage(folder).free
    if job.reassignment and not _has_hard_links(folder):
        needed *= 2  # `run` also keeps the sound under kept/
    if needed > free:
        fewer = ", or write fewer stems with --stems families or --only" if len(job.groups) > 4 else ""
        raise ScoreAudioError(
            f"the results need about {_amount(needed)} and {folder} has {_amount(free)} free; "
            f"make room, or choose a folder on another disk{fewer}"
        )


def _has_hard_links(folder: Path) -> bool:
    with TemporaryDirectory(prefix=".score-audio.", dir=folder) as scratch:
        Path(scratch, "file").touch()
        try:
            Path(scratch, "link").hardlink_to(Path(scratch, "file"))
        except OSError:
            return False
    return True


def _size(stage: str, job: Job, inputs: Manifest) -> float:
    sound = 4 * inputs.channels * inputs.frames
    if stage in inputs.by_role():
        return Path(inputs.by_role()[stage].path).stat().st_size
    if stage == "separate":
        share = sum(job.bars.takes(*visit) for visit in visits(job.score)) / len(job.score.order) if job.bars else 1
        return sound * (1 + share * len(job.groups))
    return sound if stage.startswith(("minus", "re-voice", "mix")) else 0


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
