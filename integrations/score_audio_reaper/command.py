"""`score-audio reaper`."""

from pathlib import Path
from typing import Any

import click

from score_audio import BatchOptions, RunOptions, show_batch, with_options
lazy from score_audio_reaper.mailbox import serve as serve_script
lazy from score_audio_reaper.projects import process as process_projects


@click.group()
def reaper() -> None:
    """Add stems to REAPER projects."""


@reaper.command()
@click.argument("projects", metavar="PROJECT.rpp|FOLDER...", nargs=-1, required=True)
@click.option("--score", metavar="FILE", help="The score, if it is not the one beside each project.")
@click.option("--track", metavar="NAME|NUMBER", help="The track that holds the recording.")
@click.option("--tempo-map", is_flag=True, help="Replace the tempo map, so that the grid follows the players.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing.")
@with_options(BatchOptions)
@with_options(RunOptions)
def process(**options: Any) -> None:
    """Save a copy of each project, with stems in place of its recording."""
    show_batch(process_projects, "Nothing was written. " * options["dry_run"], **options)


@reaper.command(hidden=True)
@click.argument("request", type=click.Path(path_type=Path, resolve_path=True))
def serve(request: Path) -> None:
    """Do the work that a ReaScript asks for."""
    serve_script(request)
