"""What each stage takes and gives. Times are seconds into the recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from score_audio.audio.source import Audio, Block
from score_audio.score.model import Note, Part, Score
from score_audio.score.target import Target

LONGEST = 4 * 3600  # seconds of recording

type Progress = Callable[[float], None]  # told the share of the work done, from 0 to 1


def no_progress(_done: float) -> None:
    """The default for callers that show none."""


def share(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that takes the work from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)


@dataclass(frozen=True, slots=True)
class PlayedNote:
    part: str  # Part.name
    note: Note
    pass_number: int  # 1 the first time that its bar is heard, 2 on the repeat
    onset: float
    offset: float
    cents: float  # from equal temperament at A = 440 Hz, so it includes the ensemble's tuning
    confidence: float  # 0 to 1


@dataclass(frozen=True, slots=True)
class PlayedBar:
    bar: int  # index into Score.bars
    pass_number: int
    onset: float
    offset: float
    missed: float = 0.0  # quarter notes before `onset` that are not heard, where an excerpt or a cut comes in mid-bar


@dataclass(frozen=True, slots=True)
class Anchor:
    """The user's word that a bar begins at a time."""

    bar: int  # index into Score.bars
    pass_number: int | None  # None: whichever pass that is
    seconds: float
    within: float = 0.0  # how far off `seconds` may be


@dataclass(frozen=True, slots=True)
class Alignment:
    score: Score
    tuning: tuple[tuple[float, float], ...]  # (seconds, cents from A = 440 Hz)
    bars: tuple[PlayedBar, ...]  # by onset
    notes: tuple[PlayedNote, ...]  # by onset; only those that were played


@dataclass(frozen=True, slots=True)
class Ensemble:
    """The whole performance, which shows the room and the stage that a new instrument must fit into."""

    recording: Audio
    notes: Sequence[PlayedNote]  # of every part, by onset
    parts: Sequence[Part] = ()  # their instruments: a pedalled piano must not pass for a cathedral


class Aligner(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the results would, so that stored ones are made again."""
        ...

    def __call__(
        self,
        score: Score,
        audio: Audio,
        *,
        anchors: Sequence[Anchor] = (),
        force: bool = False,
        progress: Progress = no_progress,
    ) -> Alignment:
        """Find only bars of `score.order`. Refuse a recording of another piece, unless `force` is set."""
        ...


class Separator(Protocol):
    @property
    def version(self) -> str: ...

    def __call__(
        self,
        alignment: Alignment,
        audio: Audio,
        *,
        groups: Mapping[str, Sequence[str]] | None = None,
        span: tuple[int, int] | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[dict[str, Block]]:
        """Yield consecutive blocks of every stem, which together cover `span` (in samples; by default, all).

        `groups` maps each stem's name to its parts' names. By default every part is a stem.
        """
        ...


class Revoicer(Protocol):
    @property
    def version(self) -> str: ...

    def __call__(
        self,
        notes: Sequence[PlayedNote],
        stem: Audio,
        target: Target,
        *,
        ensemble: Ensemble | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
    ) -> Iterator[Block]:
        """Play `notes`, which may overlap, as `target` asks and as the player of `stem` did.

        Yields consecutive blocks with the stem's rate, channels and total length.
        """
        ...
