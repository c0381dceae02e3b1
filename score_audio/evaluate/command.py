"""`score-audio evaluate`."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from score_audio.builtin import DEFAULT_ALIGNER, DEFAULT_SEPARATOR
from score_audio.cli.group import hooks
from score_audio.cli.options import with_options
from score_audio.options import DeviceOptions
lazy from score_audio.cli.progress import progress_bars
lazy from score_audio.evaluate import api


@click.command()
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True)
@click.option(
    "--separator",
    "separators",
    multiple=True,
    metavar="NAME|FILE",
    help=f"One that `plugins` lists, or SCISSOR's weights. May be repeated.  [default: {DEFAULT_SEPARATOR}]",
)
@click.option("--corruptions", is_flag=True, help="Also with 33 wrong scores, beside the audio-only control.")
@click.option("--seconds", type=float, help="Score only this much, from the middle of each piece.")
@click.option("--seed", default=0, show_default=True, help="Another seed corrupts other notes.")
@click.option("--aligner", default=DEFAULT_ALIGNER, show_default=True, metavar="NAME", help="One that `plugins` lists.")
@click.option("--json", "as_json", is_flag=True, help="Print every part's figures as JSON.")
@with_options(DeviceOptions)
def evaluate(as_json: bool, **options: Any) -> None:
    """Score separators on multitracks. A FOLDER has a score and a sound file for each part, or holds such folders."""
    with progress_bars() as progress:
        found = api.evaluate(**options, hooks=hooks(), progress=progress, notice=partial(click.echo, err=True))
    click.echo(json.dumps([*map(asdict, found.measurements)], indent=1) if as_json else found.summary())
