"""project.json: what an output folder was made from, and which of its files are ours."""

import json
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel

from score_audio.errors import ScoreAudioError, exists
from score_audio.hashing import checksum, sha256

FORMAT = 1
MANIFEST = "project.json"


def _inside(name: str) -> str:
    if PurePath(name).anchor or ".." in PurePath(name).parts:
        raise ValueError("outside the folder")
    return name


class Fingerprint(BaseModel):
    """Tells whether a file has been edited. The hash is needed only once a copy has changed the file's time."""

    size: int
    modified_ns: int
    checksum: str

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(size=status.st_size, modified_ns=status.st_mtime_ns, checksum=checksum(path))

    def matches(self, path: Path) -> bool:
        status = path.stat()
        return status.st_size == self.size and (
            status.st_mtime_ns == self.modified_ns or checksum(path) == self.checksum
        )


class Input(BaseModel):
    path: str  # where it was when last given
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path=str(path.absolute()), sha256=sha256(path))


class Record(BaseModel):
    """One stage's result."""

    key: str  # hashes the settings and the needs
    needs: list[str]  # the keys of the results that it was made from
    settings: dict[str, Any]
    found: dict[str, Any] = {}  # what the stage measured, or wants shown
    files: dict[Annotated[str, AfterValidator(_inside)], Fingerprint] = {}


class _Header(BaseModel):
    format: int


class Manifest(_Header):
    format: int = FORMAT
    score: Input
    recording: Input
    rate: int
    channels: int
    frames: int
    assignments: list[str] = []  # those of the mix
    stages: dict[str, Record] = {}

    def by_role(self) -> dict[str, Input]:
        return {"score": self.score, "recording": self.recording}

    def files(self) -> dict[str, Fingerprint]:
        return {name: fingerprint for record in self.stages.values() for name, fingerprint in record.files.items()}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not (exists(path) and path.is_file()):
            raise ScoreAudioError(f"{folder} has no {MANIFEST}; name a folder that score-audio has written")
        try:
            content = json.loads(path.read_bytes())
            found = _Header.model_validate(content).format
            if found > FORMAT:
                raise ScoreAudioError(
                    f"{folder} has format {found} and this score-audio reads up to {FORMAT}; upgrade score-audio"
                )
            return cls.model_validate(content)
        except ValueError as error:
            raise ScoreAudioError(f"{path} is damaged or is another program's; use a new output folder") from error

    def encode(self) -> bytes:
        """With `json`, because pydantic refuses file names that are not UTF-8."""
        return json.dumps(self.model_dump(), indent=1).encode()
