"""Where sound is kept for other programs' projects. It is named after its content, so no later run touches it."""

import hashlib
from pathlib import Path, PurePosixPath

from score_audio.project import ALIGNMENT, HELD, REVOICED
from score_audio.store.manifest import MANIFEST, Manifest

KEPT = "kept"
KEPT_STAGES = ("align", "recording", "separate", "re-voice")  # prefixes
DIGITS = 10


def kept_names(manifest: Manifest) -> tuple[str, dict[str, str]]:
    """The folder for this set of stems and, for each file that such a project may need, its name in there.

    Stems lie with their alignment and recording, so that they can be re-voiced at any later time.
    """
    sums = {
        name: fingerprint.checksum
        for stage, record in manifest.stages.items()
        if stage.startswith(KEPT_STAGES)
        for name, fingerprint in record.files.items()
        if name == ALIGNMENT or "/" in name
    }
    takes = {name: take_name(name, sums[name]) for name in sums if name.startswith((REVOICED, HELD))}
    shared = sorted(sums.keys() - takes.keys())
    home = hashlib.sha256("".join(sums[name] for name in shared).encode()).hexdigest()[:DIGITS]
    return f"{KEPT}/{home}", {name: name for name in [*shared, MANIFEST]} | takes


def kept_files(folder: Path, manifest: Manifest) -> list[tuple[str, str]]:
    """Each result's name, and that of a kept file for it. The user's edits may have made numbered folders necessary."""
    home, names = kept_names(manifest)
    files = ((name, copy / place) for copy in sorted(folder.glob(f"{home}*")) for name, place in names.items())
    return [(name, file.relative_to(folder).as_posix()) for name, file in files if file.is_file()]


def take_name(name: str, checksum: str) -> str:
    return str(PurePosixPath(name).with_suffix(f".{checksum[:DIGITS]}.wav"))
