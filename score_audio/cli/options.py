"""Turn the API's options into the command line's."""

from collections.abc import Callable
from typing import Any

import click

from score_audio.options import Texts, choices, listed

type Function = Callable[..., Any]

_TYPES = {bool: bool, int: int, int | None: int, float: float}  # any other is text


def with_options(kind: type) -> Callable[[Function], Function]:
    """A decorator that gives a command every option of a `kind`, such as RunOptions."""

    def decorate(command: Function) -> Function:
        for name, (type_, about) in reversed(listed(kind).items()):
            command = click.option(
                f"--{name.replace('_', '-')}",
                type=click.Choice(choices(type_), False) if choices(type_) else _TYPES.get(type_, str),
                is_flag=type_ is bool,
                multiple=type_ == Texts,
                default=about.default,
                show_default=about.default not in (None, ()),
                metavar=about.metavar,
                help=about.help + " May be repeated." * (type_ == Texts),
            )(command)
        return command

    return decorate
