"""The options that every command which trains has."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)
DEVICE = click.option("--device", default="cpu", show_default=True)
SEED = click.option("--seed", type=click.IntRange(min=0), default=0)


def run_options(*, minutes: float, batch: int, learning_rate: float) -> Callable[[Any], Any]:
    """`output`, and the arguments of `api.run_for`."""
    options = (
        click.option("-o", "--output", type=FILE, required=True, help="Where to write the weights."),
        click.option("--checkpoint", type=FILE, help="Resumed if it exists; saved every minute. [default: beside -o]"),
        click.option("--minutes", type=POSITIVE, default=minutes, show_default=True),
        click.option("--batch", type=click.IntRange(min=1), default=batch, show_default=True),
        click.option("--learning-rate", type=POSITIVE, default=learning_rate, show_default=True),
        click.option(
            "--cool-down",
            type=click.FloatRange(0, 1),
            default=0.5,
            show_default=True,
            help="The share of the run over which the learning rate falls to zero. Give 0 if another run will follow.",
        ),
        DEVICE,
        click.option("--workers", type=click.IntRange(min=0), default=0, help="Processes that make the data."),
        click.option("--compile", is_flag=True, help="Use torch.compile, which needs a C++ compiler."),
        SEED,
    )
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)
