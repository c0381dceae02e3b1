"""Where sound is kept for other programs' projects. It is named after its content, so no later run touches it."""

import hashlib
from pathlib import PurePosixPath

from score_audio.manifest import MANIFEST, Manifest
from score_audio.project import ALIGNMENT, REVOICED

KEPT = "kept"
DIGITS = 10


def kept_names(manifest: Manifest) -> dict[str, str]:
    """For each file of the output folder that such a project may need, its lasting name there.

    A set of stems lies with its alignment and recording, so that it can be re-voiced at any later time.
    """
    sums = {
        name: fingerprint.checksum
        for stage, record in manifest.stages.items()
        if stage.startswith(("align", "recording", "separate", "re-voice"))
        for name, fingerprint in record.files.items()
        if name == ALIGNMENT or "/" in name
    }
    takes = {name: take_name(PurePosixPath(name).stem, sums[name]) for name in sums if name.startswith(REVOICED)}
    shared = sorted(sums.keys() - takes.keys())
    home = hashlib.sha256("".join(sums[name] for name in shared).encode()).hexdigest()[:DIGITS]
    places = {name: name for name in [*shared, MANIFEST]} | takes
    return {name: f"{KEPT}/{home}/{place}" for name, place in places.items()}


def take_name(stem: str, checksum: str) -> str:
    return f"{REVOICED}/{stem}.{checksum[:DIGITS]}.wav"
