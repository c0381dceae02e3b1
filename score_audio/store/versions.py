"""versions/: what later runs replaced. Each has the folder's whole layout, so that an export's links still work."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from score_audio.project import REVOICED
from score_audio.store.disk import copy, move, share_protected, sync_file, sync_folders
from score_audio.store.kept_names import kept_files
from score_audio.store.manifest import MANIFEST, Manifest

VERSIONS = "versions"
UNFINISHED = ".unfinished"  # ends a version's name until all its files are in it
LEAVING = ".leaving.json"  # in such a version, the files that are to move there


def make_version(folder: Path, manifest: Manifest, leaving: Sequence[str], scratch: Path) -> Path:
    """Move the files that are `leaving` to a new version. Once one has moved, `finish_versions` can move the rest."""
    shared = _fill(folder, manifest, leaving, scratch)
    (scratch / MANIFEST).write_bytes(manifest.encode())
    (scratch / LEAVING).write_text(json.dumps(leaving), "ascii")
    sync_file(scratch / MANIFEST)
    sync_file(scratch / LEAVING)
    sync_folders(scratch, shared)
    name = f"{VERSIONS}/{_next_name(folder, manifest)}"
    move(scratch, folder / (name + UNFINISHED))
    sync_folders(folder, [name])
    finish_versions(folder)
    return folder / name


def finish_versions(folder: Path) -> None:
    for version in (folder / VERSIONS).glob(f"[0-9]*{UNFINISHED}"):
        if (version / LEAVING).exists():
            leaving = json.loads((version / LEAVING).read_bytes())
            for name in leaving:
                if os.path.lexists(folder / name) and not os.path.lexists(version / name):
                    move(folder / name, version / name)
            sync_folders(version, leaving)
            sync_folders(folder, leaving)
            (version / LEAVING).unlink()
        move(version, version.with_suffix(""))
        sync_folders(version.parent)


def latest_version(folder: Path) -> Path | None:
    return max(filter(_number, (folder / VERSIONS).glob("*")), key=_number, default=None)


def _fill(folder: Path, manifest: Manifest, leaving: Sequence[str], version: Path) -> list[str]:
    """Add the files that stay. The user may edit those in place, so only their copies under kept/ are ever linked."""
    files, twins, added = manifest.files(), {}, []
    for name, place in kept_files(folder, manifest):
        if name in files and files[name].matches(folder / place):
            twins[name] = folder / place
            share_protected(folder / place, version / place)
        else:
            copy(folder / place, version / place)
        added.append(place)
    for name in files.keys() - leaving:
        if (folder / name).is_file():
            if name in twins and files[name].matches(folder / name):
                share_protected(twins[name], version / name)
            else:
                copy(folder / name, version / name)
            added.append(name)
    return added


def _next_name(folder: Path, manifest: Manifest) -> str:
    latest = latest_version(folder)
    takes = (Path(name) for name in manifest.files() if name.startswith(f"{REVOICED}/"))
    mixed = "+".join(take.stem for take in takes if (folder / take).is_file())
    return f"{1 + (_number(latest) if latest else 0):02}-{mixed[:48].rstrip('.') or 'earlier'}"


def _number(version: Path) -> int:
    text = version.name.partition("-")[0]
    return int(text) if text.isdecimal() else 0
