"""The rewritten score, and each new player's part, as files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lxml import etree

from score_audio import (
    Alignment,
    Project,
    Reassignment,
    Register,
    Score,
    ScoreAudioError,
    api,
    convert_with_musescore,
    find_musescore,
    hookimpl,
    load_tree,
)
from score_audio_musescore.elements import Element
from score_audio_musescore.free_timing import Rebarring
from score_audio_musescore.players_part import players_part
from score_audio_musescore.rewrite import rewrite
from score_audio_musescore.tempo_marks import bar_seconds, mark_tempi
from score_audio_musescore.transcribe import transcribe_changes

NAME = "musescore"
SCORE = "score.musicxml"


@dataclass(frozen=True)
class MuseScoreExport:
    """The exporter. Given to the API among its `hooks`, it replaces the plain one for that call."""

    tempo: bool = False  # add the performed tempo as marks
    formats: tuple[str, ...] = ()  # suffixes such as ".pdf", which an installed MuseScore writes too
    name: str = SCORE  # of the full score's file

    @hookimpl
    def register_exporters(self, register: Register) -> None:
        register(NAME, self)

    def __call__(self, project: Project, folder: Path) -> list[Path]:
        performed = project.alignment if self.tempo else None
        files = documents(project.score_path, project.score, project.reassignment, performed)
        files = {self.name: files.pop(SCORE), **files}
        if self.formats:
            files |= _converted(files, self.formats)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return [folder / name for name in files]


def documents(
    score_path: Path, score: Score, reassignment: Reassignment, performed: Alignment | None = None
) -> dict[str, bytes]:
    """MusicXML by file name, the full score first. `score` is what was read from `score_path`."""
    rebarring = None
    if any(part.source_id for part in score.parts):
        root = load_tree(score_path).getroot()
        # Ties were merged along the order of every movement, not only the chosen one.
        one_of_several = reassignment.changes and score.movements
        whole = replace(score, order=api.inspect(score_path).order) if one_of_several else score
        staves = rewrite(root, whole, reassignment)
    else:
        if rebarring := Rebarring.of(score):
            score = replace(score, bars=rebarring.bars)
        root, staves = transcribe_changes(reassignment, rebarring)
        etree.indent(root)
    parts = {player.name: players_part(root, staff, player, score) for player, staff in staves.items()}
    if performed:
        mark_tempi(root, score.bars, rebarring.bar_seconds(performed) if rebarring else bar_seconds(performed))
    return {SCORE: _text(root)} | {f"parts/{name}.musicxml": _text(part) for name, part in parts.items()}


def _text(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True)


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
