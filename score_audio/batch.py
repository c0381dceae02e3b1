"""Run many jobs, carry on past those that fail, and sum up."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from score_audio.errors import ScoreAudioError, explain, file_errors

Status = Literal["done", "skipped", "failed"]
Work = Callable[[], Sequence[str]]  # gives lines for the user; the first says what came of it


class Skip(ScoreAudioError):
    """There is nothing to do for this job, which in a batch is no failure."""


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    lines: tuple[str, ...]

    def __str__(self) -> str:
        return "\n  ".join([f"{self.name}: {self.status}", *self.lines])


@dataclass(frozen=True)
class Batch:
    outcomes: tuple[Outcome, ...]

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def summary(self) -> str:
        """A line for each job, with the failures last, where they are seen."""
        groups = {status: found for status in get_args(Status) if (found := self.having(status))}
        lines = [f"  {one.status:8}{one.name}: {one.lines[0]}" for found in groups.values() for one in found]
        return "\n".join([", ".join(f"{len(found)} {status}" for status, found in groups.items()) + ":", *lines])


def run_batch(jobs: Iterable[tuple[str, Work]], told: Callable[[Outcome], None] | None = None) -> Batch:
    """`jobs` are pairs of a name and its work. Each outcome is `told` as soon as it is known."""
    outcomes = []
    for name, work in jobs:
        outcomes.append(_attempt(name, work))
        if told:
            told(outcomes[-1])
    return Batch(tuple(outcomes))


def _attempt(name: str, work: Work) -> Outcome:
    try:
        with file_errors():
            return Outcome(name, "done", tuple(work()))
    except Exception as error:  # a fault of ours must not cost a night's other jobs either
        return Outcome(name, "skipped" if isinstance(error, Skip) else "failed", (explain(error),))
