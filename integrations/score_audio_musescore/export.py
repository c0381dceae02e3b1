"""The rewritten score, and each new player's part, as files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from score_audio import (
    Project,
    Register,
    ScoreAudioError,
    convert_with_musescore,
    find_musescore,
    hookimpl,
    musicxml_files,
)

NAME = "musescore"


@dataclass(frozen=True)
class MuseScoreExport:
    """The exporter. Given to the API among its `hooks`, it replaces the plain one for that call."""

    tempo: bool = False  # add the performed tempo as marks
    formats: tuple[str, ...] = ()  # suffixes such as ".pdf", which an installed MuseScore writes too
    name: str = ""  # another for the full score's file

    @hookimpl
    def register_exporters(self, register: Register) -> None:
        register(NAME, self)

    def __call__(self, project: Project, folder: Path) -> list[Path]:
        performed = project.alignment if self.tempo else None
        (usual, score), *parts = musicxml_files(
            project.score_path, project.score, project.reassignment, performed
        ).items()
        files = {self.name or usual: score, **dict(parts)}
        if self.formats:
            files |= _converted(files, self.formats)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return [folder / name for name in files]


def _converted(files: Mapping[str, bytes], formats: Sequence[str]) -> dict[str, bytes]:
    converted = {}
    for name, content in files.items():
        try:
            if not (musescore := find_musescore()):
                raise ScoreAudioError("needs MuseScore to be converted; install it, or set SCORE_AUDIO_MUSESCORE to it")
            for suffix in formats:
                made = convert_with_musescore(musescore, content, ".musicxml", suffix)
                converted[name.removesuffix(".musicxml") + suffix] = made
        except ScoreAudioError as error:
            raise ScoreAudioError(f"{name} {error}") from error
    return converted
