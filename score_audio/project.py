"""An output folder's results, as exporters, hooks and API users see them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from score_audio.errors import ScoreAudioError
from score_audio.planning.grouping import Groups
from score_audio.score.assignment import parse_assignment
from score_audio.score.model import Score
from score_audio.score.passage import Passage, parse_passage
from score_audio.score.reassign import Reassignment, reassign
from score_audio.stages import Alignment
from score_audio.store.manifest import Input, Manifest

ALIGNMENT = "alignment.json"
NOTES = "notes.csv"
INPUTS = "inputs"
STEMS = "stems"
UNISONS = "unisons.csv"
MINUS = "minus"
REVOICED = "revoiced"
HELD = "held"
MIX = "mix.wav"
RESIDUAL = "residual"

ALIGNMENT_JSON = TypeAdapter(Alignment)


def input_file(role: str, given: Input) -> str:
    """The folder keeps a copy of the score and of the recording, so that it and its versions work wherever they go."""
    return f"{INPUTS}/{role}{Path(given.path).suffix.lower()}"


def stem_file(name: str) -> str:
    return f"{STEMS}/{name}.wav"


def minus_file(name: str) -> str:
    return f"{MINUS}/{name}.wav"


def revoiced_file(part: str, instrument: str) -> str:
    return f"{REVOICED}/{part}.{instrument}.wav"


def held_file(part: str, instrument: str) -> str:
    return f"{HELD}/{part}.{instrument}.wav"


def read_alignment(folder: Path) -> Alignment:
    try:
        return ALIGNMENT_JSON.validate_json((folder / ALIGNMENT).read_bytes())
    except (FileNotFoundError, ValidationError) as error:
        raise ScoreAudioError(f"{folder / ALIGNMENT} is missing or damaged; run again to remake it") from error


@dataclass(frozen=True)
class Project:
    """All paths are absolute, and lie in `folder`. Every sound file has the recording's rate, channels and length."""

    folder: Path
    score_path: Path
    recording_path: Path
    alignment: Alignment
    reassignment: Reassignment  # with no changes until there is a mix
    stems: dict[str, Path]  # by name in score order, then "residual"; empty until the parts are separated
    revoiced: dict[tuple[str, str], Path]  # by (part, instrument)
    mix: Path | None
    rate: int
    channels: int
    frames: int
    groups: Groups = field(default_factory=dict)  # the parts in each stem; a re-voiced part has its own, by its name
    bars: Passage | None = None  # where only these are separated
    levels: dict[str, float] = field(default_factory=dict)  # dB of each stem against the recording, while it plays
    minus: dict[str, Path] = field(default_factory=dict)  # play-along recordings, by what they lack
    held: dict[tuple[str, str], Path] = field(default_factory=dict)  # `Handover.held`, where there is any

    @property
    def score(self) -> Score:
        """As it was read and corrected, before any reassignment."""
        return self.alignment.score

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(folder).resolve()
        return cls.of(folder, Manifest.read(folder), read_alignment(folder))

    @classmethod
    def of(cls, folder: Path, manifest: Manifest, alignment: Alignment) -> Self:
        score = alignment.score
        assignments = [parse_assignment(text, score) for text in manifest.assignments]
        separated = manifest.stages.get("separate")
        settings = separated.settings if separated else {}
        groups = {name: tuple(parts) for name, parts in settings.get("groups", [])}
        stems = [*groups, RESIDUAL] if separated else []
        minus = [record.settings["name"] for stage, record in manifest.stages.items() if stage.startswith("minus")]
        held = {(a.part, a.instrument): held_file(a.part, a.instrument) for a in assignments}
        return cls(
            folder=folder,
            score_path=folder / input_file("score", manifest.score),
            recording_path=folder / input_file("recording", manifest.recording),
            alignment=alignment,
            reassignment=reassign(score, assignments),
            stems={name: folder / stem_file(name) for name in stems},
            revoiced={(a.part, a.instrument): folder / revoiced_file(a.part, a.instrument) for a in assignments},
            mix=folder / MIX if assignments else None,
            rate=manifest.rate,
            channels=manifest.channels,
            frames=manifest.frames,
            groups=groups,
            bars=parse_passage(settings["bars"], score) if settings.get("bars") else None,
            levels=separated.found["levels"] if separated else {},
            minus={name: folder / minus_file(name) for name in minus},
            held={pair: folder / name for pair, name in held.items() if name in manifest.files()},
        )
