"""An output folder's results, as exporters, hooks and API users see them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from score_audio.errors import ScoreAudioError
from score_audio.manifest import Input, Manifest
from score_audio.score.assignment import parse_assignment
from score_audio.score.model import Score
from score_audio.score.reassign import Reassignment, reassign
from score_audio.stages import Alignment

ALIGNMENT = "alignment.json"
NOTES = "notes.csv"
INPUTS = "inputs"
STEMS = "stems"
REVOICED = "revoiced"
MIX = "mix.wav"
RESIDUAL = "residual"

ALIGNMENT_JSON = TypeAdapter(Alignment)


def input_file(role: str, given: Input) -> str:
    """The folder keeps a copy of the score and of the recording, so that it and its versions work wherever they go."""
    return f"{INPUTS}/{role}{Path(given.path).suffix.lower()}"


def stem_file(name: str) -> str:
    return f"{STEMS}/{name}.wav"


def revoiced_file(part: str, instrument: str) -> str:
    return f"{REVOICED}/{part}.{instrument}.wav"


@dataclass(frozen=True)
class Project:
    """All paths are absolute, and lie in `folder`. Every sound file has the recording's rate, channels and length."""

    folder: Path
    score_path: Path
    recording_path: Path
    alignment: Alignment
    reassignment: Reassignment  # with no changes until there is a mix
    stems: dict[str, Path]  # by part name in score order, then "residual"; empty until the parts are separated
    revoiced: dict[tuple[str, str], Path]  # by (part, instrument)
    mix: Path | None
    rate: int
    channels: int
    frames: int

    @property
    def score(self) -> Score:
        """As it was read, before any reassignment."""
        return self.alignment.score

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(folder).resolve()
        manifest = Manifest.read(folder)
        try:
            alignment = ALIGNMENT_JSON.validate_json((folder / ALIGNMENT).read_bytes())
        except (FileNotFoundError, ValidationError) as error:
            raise ScoreAudioError(f"{folder / ALIGNMENT} is missing or damaged; run again to remake it") from error
        score = alignment.score
        assignments = [parse_assignment(text, score) for text in manifest.assignments]
        stems = [*(part.name for part in score.parts), RESIDUAL] if "separate" in manifest.stages else []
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
        )
