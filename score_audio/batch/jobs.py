"""A job of a batch, one attempt at it, and what came of them all."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from filelock import Timeout

from score_audio.errors import ScoreAudioError, explain, file_errors
from score_audio.plugins import Plugins
from score_audio.text import table

Status = Literal["done", "skipped", "failed"]

PATIENCE = 5  # seconds to wait for a folder that is in use, as it is for a moment after its worker is killed


class Skip(ScoreAudioError):
    """There is nothing to do for this job, which in a batch is no failure."""


@dataclass
class Toolbox:
    """What a worker keeps from one job to the next: its plugins, and so the models that they have loaded."""

    hooks: Sequence[object]
    _loaded: dict[tuple[Path, ...], Plugins] = field(default_factory=dict)

    def plugins(self, *files: Path) -> Plugins:
        """To pass to the API as `hooks`: the batch's own, then these files."""
        if files not in self._loaded:
            self._loaded[files] = Plugins([*self.hooks, *files])
        return self._loaded[files]


class BatchJob(NamedTuple):
    name: str
    work: Callable[[Toolbox], Sequence[str]]  # gives lines for the user; the first says what came of it
    shares: Hashable = None  # jobs that share something, such as a folder, take turns


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    lines: tuple[str, ...]

    def __str__(self) -> str:
        return "\n  ".join([f"{_one_line(self.name)}: {self.status}", *self.lines])


@dataclass(frozen=True)
class Batch:
    outcomes: tuple[Outcome, ...]  # in the order of the jobs

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def summary(self) -> str:
        """A row for each job, with the failures last, where they are seen."""
        groups = {status: found for status in get_args(Status) if (found := self.having(status))}
        rows = (
            (one.status, _one_line(one.name), _one_line("".join(one.lines[:1])))
            for found in groups.values()
            for one in found
        )
        return "\n".join([", ".join(f"{len(found)} {status}" for status, found in groups.items()) + ":", *table(rows)])


def attempt(job: BatchJob, toolbox: Toolbox) -> Outcome:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            with file_errors():
                return Outcome(job.name, "done", tuple(job.work(toolbox)))
        except (Exception, SystemExit) as error:  # a fault of ours must not cost a night's other jobs either
            if not isinstance(error.__cause__, Timeout) or time.monotonic() > deadline:
                return failure(job, error)
        time.sleep(PATIENCE / 20)


def failure(job: BatchJob, error: Exception | SystemExit) -> Outcome:
    text = f"it called sys.exit({error.code!r}); check its plugins" if isinstance(error, SystemExit) else explain(error)
    return Outcome(job.name, "skipped" if isinstance(error, Skip) else "failed", (text,))


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
