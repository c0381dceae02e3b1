"""Give another program's project sound files that no later run replaces or moves."""

import filecmp
import hashlib
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from score_audio.hashing import checksum
from score_audio.project import REVOICED, Project
from score_audio.score.names import slug
from score_audio.store.disk import copy, move, remove_if_empty, sync_folders
from score_audio.store.folder import SCRATCH
from score_audio.store.kept_names import kept_names, take_name
from score_audio.store.manifest import MANIFEST, Manifest


def results_beside(document: Path, name: str, source: object) -> Path:
    """The output folder for one `source` of a user's score or project. The source counts by its text."""
    code = hashlib.sha256(ascii(source).encode()).hexdigest()[:6]
    return document.parent / "score-audio" / f"{slug(name) or 'recording'}-{code}"


def kept(project: Project) -> Project:
    """The same, with its recording, stems, re-voiced files and held notes under `kept/`."""
    folder = project.folder
    usual, names = kept_names(Manifest.read(folder))

    def is_free(home: Path) -> bool:
        """The user may have edited a file, here or there, so that its name no longer tells its content."""
        pairs = ((folder / name, home / place) for name, place in names.items() if name != MANIFEST)
        return all(filecmp.cmp(file, place) for file, place in pairs if place.exists())

    home = next(filter(is_free, (folder / (usual + f"-{number}" * (number > 1)) for number in count(1))))
    places = {folder / name: _keep(folder / name, home / place, folder) for name, place in names.items()}
    return replace(
        project,
        recording_path=places[project.recording_path],
        stems={name: places[file] for name, file in project.stems.items()},
        revoiced={name: places[file] for name, file in project.revoiced.items()},
        held={name: places[file] for name, file in project.held.items()},
    )


def keep_take(file: Path, folder: Path) -> Path:
    """Put a new re-voiced file in an output folder, beside those of other takes."""
    return _keep(file, folder / take_name(f"{REVOICED}/{file.name}", checksum(file)), folder)


def _keep(file: Path, place: Path, folder: Path) -> Path:
    """A copy, since a hard link would follow the user's edits of either name."""
    if not place.exists():
        (folder / SCRATCH).mkdir(exist_ok=True)  # which the next run clears, if this one is killed
        with TemporaryDirectory(dir=folder / SCRATCH) as scratch:
            copy(file, Path(scratch, place.name))
            move(Path(scratch, place.name), place)
        remove_if_empty([folder / SCRATCH])
        sync_folders(folder, [place.relative_to(folder).as_posix()])
    return place
