"""What tells one file's content from another's."""

import hashlib
from pathlib import Path

import xxhash


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: Path) -> str:
    """Ten times as fast, for gigabytes of stems that need only be told from edited ones."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
