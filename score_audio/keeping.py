"""Give another program's project sound files that no later run replaces or moves."""

import hashlib
from dataclasses import replace
from pathlib import Path

from score_audio.folder import share
from score_audio.hashing import checksum
from score_audio.kept_names import kept_names, take_name
from score_audio.manifest import Manifest
from score_audio.project import Project
from score_audio.score.names import slug


def results_beside(document: Path, name: str, source: object) -> Path:
    """The output folder for one `source` of a user's score or project. The source counts by its text."""
    code = hashlib.sha256(ascii(source).encode()).hexdigest()[:6]
    return document.parent / "score-audio" / f"{slug(name) or 'recording'}-{code}"


def kept(project: Project) -> Project:
    """The same, with its recording, stems and re-voiced files under `kept/`, but for any that the user has edited."""
    folder, manifest = project.folder, Manifest.read(project.folder)
    files = {name: known for record in manifest.stages.values() for name, known in record.files.items()}
    places = {}
    for name, lasting in kept_names(manifest).items():
        edited = name in files and not files[name].matches(folder / name)
        places[folder / name] = folder / name if edited else _keep(folder / name, folder / lasting)
    return replace(
        project,
        recording_path=places[project.recording_path],
        stems={name: places[file] for name, file in project.stems.items()},
        revoiced={name: places[file] for name, file in project.revoiced.items()},
    )


def keep_take(file: Path, folder: Path) -> Path:
    """Put a new re-voiced file in an output folder, beside those of other takes."""
    return _keep(file, folder / take_name(file.stem, checksum(file)))


def _keep(file: Path, place: Path) -> Path:
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        draft = place.with_name(f".{place.name}.tmp")  # a copy may be interrupted
        draft.unlink(missing_ok=True)
        share(file, draft)
        draft.rename(place)
    return place
