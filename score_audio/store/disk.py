"""Moving, copying and syncing files, on any system's drives."""

import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from reflink_copy import reflink

from score_audio.errors import ScoreAudioError

CHUNK = 1 << 20  # bytes
PATIENCE = (0.05, 0.25, 1.0)  # seconds to wait for a virus scanner or an indexer to let go of a file


def publish(draft: Path, target: Path) -> None:
    """Put a finished file in place from the same drive. Even after a power cut, `target` is whole: old or new."""
    sync_file(draft)
    move(draft, target)
    sync_folders(target.parent)


def move(source: Path, target: Path) -> None:
    """Windows moves no file that another program has open, and replaces none."""
    for wait in (*PATIENCE, None):
        try:
            source.replace(room_for(target))
            return
        except PermissionError as error:
            if wait is None:
                raise ScoreAudioError(
                    f"cannot move {source} to {target}; close any program that has either open, "
                    "or change the permissions, then run again"
                ) from error
            time.sleep(wait)


def copy(source: Path, target: Path) -> None:
    """An independent file with the same time: a clone where the drive has them, or else with the same holes."""
    if not _succeeds(reflink, source.resolve(), room_for(target)):
        (_copy_with_holes if _has_holes(source) else shutil.copyfile)(source, target)
    status = source.stat()
    with suppress(PermissionError):  # some network drives; the time only saves reading the file again
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    sync_file(target)


def share(source: Path, target: Path) -> None:
    """For files that nobody edits. A hard link takes no room, but exFAT and many network drives have none."""
    if not _succeeds(os.link, source.resolve(), room_for(target)):
        copy(source, target)


def share_protected(source: Path, target: Path) -> None:
    """Editing one name of a hard link would change the others, so it is made read-only. A clone needs no such care."""
    if _succeeds(reflink, source.resolve(), room_for(target)):
        sync_file(target)
        return
    share(source, target)
    if target.stat().st_nlink > 1:
        with suppress(PermissionError):  # another user's file
            target.chmod(stat.S_IMODE(target.stat().st_mode) & ~0o222)


def sync_file(path: Path) -> None:
    with path.open("r+b" if sys.platform == "win32" else "rb") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # which say that the drive has no such thing
                raise


def sync_folders(root: Path, names: Iterable[str] = ()) -> None:
    """Make it last that these names under `root` have come or gone. Windows has no way to ask for that."""
    if sys.platform == "win32":
        return
    for folder in sorted({root, *(root / parent for name in names for parent in PurePath(name).parents)}, reverse=True):
        with suppress(OSError):  # it has gone too, or is on a network drive
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
                if sys.platform == "darwin" and folder == root:
                    import fcntl

                    fcntl.fcntl(handle, fcntl.F_FULLFSYNC)  # there, fsync leaves it all in the drive's own cache
            finally:
                os.close(handle)


def room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        _succeeds(Path.rmdir, folder)


def remove_tree(folder: Path) -> None:
    if sys.platform == "win32":  # which deletes no read-only file
        for file in folder.rglob("*"):
            _succeeds(os.chmod, file, stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Drive:
    """Its ways to save room."""

    clones: bool
    links: bool
    holes: bool

    @classmethod
    def probe(cls, scratch: Path) -> Self:
        file = scratch / "file"
        with file.open("wb") as opened:
            opened.truncate(2 * CHUNK)
        clones, links = _succeeds(reflink, file, scratch / "clone"), _succeeds(os.link, file, scratch / "link")
        return cls(clones, links, _has_holes(file))


def _has_holes(file: Path) -> bool:
    status = file.stat()
    return 512 * getattr(status, "st_blocks", status.st_size) <= status.st_size - CHUNK


def _copy_with_holes(source: Path, target: Path) -> None:
    silence = bytes(CHUNK)
    with source.open("rb") as old, target.open("wb") as new:
        while chunk := old.read(CHUNK):
            if chunk == silence:
                new.seek(CHUNK, os.SEEK_CUR)
            else:
                new.write(chunk)
        new.truncate()


def _succeeds(action: Callable[..., object], *arguments: object) -> bool:
    try:
        action(*arguments)
    except OSError:
        return False
    return True
