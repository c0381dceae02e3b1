"""`score-audio batch`."""

from collections.abc import Callable
from typing import Any

import click

from score_audio.batch.options import BatchOptions
from score_audio.cli.group import hooks
from score_audio.cli.options import with_options
from score_audio.options import RunOptions
lazy from score_audio import api
lazy from score_audio.batch.jobs import Batch
lazy from score_audio.cli.progress import progress_bars


@click.command()
@click.argument("manifest")
@with_options(BatchOptions)
@with_options(RunOptions)
def batch(**options: Any) -> None:
    """Do `run` for each job of a CSV or TOML file.

    A job has a score, a recording, an output, and any options of `run`. Those given here are its defaults.
    """
    show_batch(api.batch, **options)


def show_batch(work: Callable[..., Batch], preface: str = "", **options: Any) -> None:
    """Print each outcome as it comes and then the summary, and exit with status 1 if any job failed."""
    with progress_bars() as progress:
        done = work(**options, hooks=hooks(), progress=progress, notice=click.echo, told=click.echo)
    click.echo(f"\n{preface}{done.summary()}")
    if done.having("failed"):
        click.get_current_context().exit(1)
