"""The table that says which clip lies where in a folder of samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from score_audio.errors import ScoreAudioError
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Articulation, Dynamic
from score_audio.spreadsheet import YES_NO, read_rows

REQUIRED = ("file", "start", "frames", "instrument", "pitch", "articulation")
SYNONYMS = {"cor-anglais": "english-horn"}


@dataclass(frozen=True)
class Entry:
    file: str
    start: int
    frames: int
    instrument: str
    section: bool
    pitch: int | None  # None for a phrase
    articulation: Articulation
    dynamic: Dynamic | None
    library: str

    @property
    def kind(self) -> tuple[str, bool, str, Articulation, bool]:
        """Clips of one kind can follow one another in a line. The last field is true of phrases."""
        return self.instrument, self.section, self.library, self.articulation, self.pitch is None


def read_manifest(path: Path) -> list[Entry]:
    entries = []
    for line, row in read_table(path, REQUIRED):
        try:
            entries.append(_entry(row))
        except ValueError as error:
            raise ScoreAudioError(f"{path}, line {line}: {error}") from error
    if not entries:
        raise ScoreAudioError(f"{path} lists no clips; add a row for each")
    return entries


def read_table(path: Path, required: tuple[str, ...]) -> list[tuple[int, dict[str, str]]]:
    """The number and the cells of each line of a CSV file, as any spreadsheet saves it."""
    try:
        header, rows = read_rows(path, required)
    except OSError as error:
        raise ScoreAudioError(f"cannot read {path} ({error.strerror}); name a folder that has it") from error
    return [(line, dict(zip(header, cells + [""] * len(header), strict=False))) for line, cells in rows]


def _word(cell: str) -> str:
    return "-".join(cell.lower().split())


def _entry(row: dict[str, str]) -> Entry:
    def whole(column: str) -> int:
        digits = row[column].removesuffix(".0")
        if not digits.isdecimal():
            raise ValueError(f"{column} is {row[column]!r}; write a whole number in plain digits")
        return int(digits)

    def choice(column: str, value: str, choices: tuple[str, ...]) -> str:
        if value not in choices:
            raise ValueError(f"{column} is {row[column]!r}; use one of {', '.join(filter(None, choices))}")
        return value

    instrument, style = _word(row["instrument"]), _word(row["articulation"])
    is_phrase = style.startswith("phrase")
    if is_phrase or style == "struck":
        style = "short" if style == "phrase-staccato" else "sustain"
    pitch = None if is_phrase else whole("pitch")
    if pitch is not None and not 21 <= pitch <= 108:
        raise ValueError(f"pitch is {pitch}; write a MIDI number from 21 to 108")
    return Entry(
        file=row["file"],
        start=whole("start"),
        frames=whole("frames"),
        instrument=choice("instrument", SYNONYMS.get(instrument, instrument), tuple(INSTRUMENTS)),
        section=YES_NO[choice("section", row.get("section", "").lower().removesuffix(".0"), tuple(YES_NO))],
        pitch=pitch,
        articulation=choice("articulation", style, get_args(Articulation)),  # type: ignore[arg-type]
        dynamic=choice("dynamic", row.get("dynamic", "").lower(), ("", *get_args(Dynamic))) or None,  # type: ignore[arg-type]
        library=row.get("library", "").lower(),
    )
