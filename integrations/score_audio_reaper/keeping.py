"""Media for users' projects. It is named after its content, so no later run has cause to touch it."""

import hashlib
from dataclasses import replace
from pathlib import Path

from score_audio import Project, checksum, share

KEPT = "kept"
MANIFEST, ALIGNMENT = "project.json", "alignment.json"
DIGITS = 10


def kept(project: Project) -> Project:
    """The project as it is now, in a folder that runs leave alone. A stem there can be re-voiced at any later time."""
    files = [project.folder / ALIGNMENT, project.recording_path, *project.stems.values()]
    content = hashlib.sha256("".join(map(checksum, files)).encode()).hexdigest()
    home = project.folder / KEPT / content[:DIGITS]
    copies = {
        file: _keep(file, home / file.relative_to(project.folder)) for file in [*files, project.folder / MANIFEST]
    }
    return replace(
        project,
        stems={name: copies[file] for name, file in project.stems.items()},
        revoiced={name: keep_revoiced(file, home) for name, file in project.revoiced.items()},
    )


def keep_revoiced(file: Path, home: Path) -> Path:
    return _keep(file, home / "revoiced" / f"{file.stem}.{checksum(file)[:DIGITS]}.wav")


def _keep(file: Path, place: Path) -> Path:
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        draft = place.with_name(f".{place.name}.tmp")  # a copy may be interrupted
        draft.unlink(missing_ok=True)
        share(file, draft)
        draft.rename(place)
    return place
