"""The page's media, in folders named for what they were made from, so that nothing is made twice."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from score_audio.hashing import checksum
from score_audio.store.cache import digest
from score_audio.store.disk import share
from score_audio.store.manifest import Manifest
from score_audio.store.versions import VERSIONS

FORMAT = 1  # raise it when the same source would give other media
INDEX = "index.json"


class Media:
    """Fills `folder` from earlier pages where it can. Files are linked, so a page in `versions/` keeps its own."""

    def __init__(self, project_folder: Path, folder: Path) -> None:
        self.folder = folder
        self.earlier = [*sorted((project_folder / VERSIONS).glob(f"*/{folder.name}")), project_folder / folder.name]
        stages = Manifest.read(project_folder).stages.values()
        self._made = {project_folder / name: (s.key, mark) for s in stages for name, mark in s.files.items()}

    def content(self, path: Path) -> str:
        """Tells what one of the project's files holds: how it was made or, if it has been edited, its bytes."""
        stage_key, fingerprint = self._made[path]
        return stage_key if fingerprint.matches(path) else checksum(path)

    @staticmethod
    def key(kind: str, *sources: object) -> str:
        return f"{kind}-{digest([FORMAT, sources])[:12]}"

    def get(self, key: str, make: Callable[[Path], object]) -> Any:
        """Have `make` fill the folder `key`, unless it can be reused. Gives what `make` returned, as JSON values."""
        own = self.folder / key
        if not self.reuse(key):
            own.mkdir()
            about = make(own)
            files = own.glob("[!.]*")  # on some drives, macOS adds hidden ones
            index = {"files": sorted(file.name for file in files), "about": about}
            (own / INDEX).write_text(json.dumps(index), "utf-8")
        return json.loads((own / INDEX).read_bytes())["about"]

    def reuse(self, key: str) -> bool:
        """Whether the folder `key` is there, once it has been taken from any earlier page that has all of it."""
        own = self.folder / key
        if (own / INDEX).exists():
            return True
        for source in (page / key for page in reversed(self.earlier)):
            if (source / INDEX).is_file():
                names = [*json.loads((source / INDEX).read_bytes())["files"], INDEX]
                if {file.name for file in source.iterdir()}.issuperset(names):
                    own.mkdir()
                    for name in names:
                        share(source / name, own / name)
                    return True
        return False
