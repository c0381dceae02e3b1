"""Every hook. `register_*` hooks only offer things by name; `after_*` hooks react to a stage's results."""

from typing import Protocol

import pluggy

lazy from score_audio.project import Project

hookspec = pluggy.HookspecMarker("score_audio")
hookimpl = pluggy.HookimplMarker("score_audio")


class Register(Protocol):
    def __call__(self, name: str, target: object, summary: str = "") -> None:
        """Offer `target`: the thing itself, or "module:attribute" to import when it is used. A class is called."""


@hookspec
def register_score_readers(register: Register) -> None:
    """Offer a `(path) -> Score`, named by its file suffix, such as ".mid"."""


@hookspec
def register_aligners(register: Register) -> None:
    """Offer an `Aligner`."""


@hookspec
def register_separators(register: Register) -> None:
    """Offer a `Separator`."""


@hookspec
def register_revoicers(register: Register) -> None:
    """Offer a `Revoicer`."""


@hookspec
def register_exporters(register: Register) -> None:
    """Offer a `(project, folder) -> list[Path]`. What it writes in `folder` is moved to `project.folder / name`."""


@hookspec
def register_installers(register: Register) -> None:
    """Offer a `(program, folder) -> str` for `score-audio install NAME`, which prints the text.

    `program` is the command line that starts score-audio. `folder` is the user's --to, or None.
    """


@hookspec
def register_commands(register: Register) -> None:
    """Offer a click command or group."""


@hookspec
def after_align(project: Project) -> None:
    """`project.alignment` is ready."""


@hookspec
def after_separate(project: Project) -> None:
    """`project.stems` are ready."""


@hookspec
def after_mix(project: Project) -> None:
    """`project.revoiced` and `project.mix` are ready."""
