"""One function per command. `score_audio.api` is imported only when one of them runs, so --help is quick."""

import json
from collections.abc import Callable
from typing import Any

import click

import score_audio
from score_audio.builtin import DEFAULT_ALIGNER, DEFAULT_REVOICER, DEFAULT_SEPARATOR, DEMO_FOLDER
from score_audio.cli.group import HOOKS, TRACEBACK, Main, hooks
from score_audio.plugins import Plugins

Function = Callable[..., Any]


def _files(command: Function) -> Function:
    output = click.option("-o", "--output", "folder", required=True, metavar="DIR", help="The folder for the results.")
    return click.argument("score")(click.argument("recording")(output(command)))


def _stage(option: str, default: str) -> Callable[[Function], Function]:
    return click.option(option, default=default, show_default=True, metavar="NAME", help="One that `plugins` lists.")


def _show(work: Function, **options: Any) -> None:
    from score_audio.cli.progress import progress_bars

    with progress_bars() as progress:
        result = work(**options, hooks=hooks(), progress=progress)
    click.echo(result.summary())


@click.group(
    "score-audio", cls=Main, params=[HOOKS, TRACEBACK], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(score_audio.__version__)
def main() -> None:
    """Align a score with its recording, separate the parts, and replay a part on another instrument."""


@main.command()
@click.option("-o", "--output", "folder", default=DEMO_FOLDER, show_default=True, metavar="DIR", help="Where to write.")
def demo(folder: str) -> None:
    """Do the whole job on a short built-in piece."""
    click.echo("Old Hundredth, for string quartet. The recording is rendered by our synthesiser, not played by people.")
    _show(score_audio.api.demo, folder=folder)


@main.command()
@click.argument("score")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def inspect(score: str, as_json: bool) -> None:
    """Show a score's parts, instruments and bars."""
    from score_audio.result import describe, outline

    music = score_audio.api.inspect(score, hooks=hooks())
    click.echo(json.dumps(outline(music), indent=1) if as_json else describe(music))


@main.command()
@_files
@_stage("--aligner", DEFAULT_ALIGNER)
def align(**options: Any) -> None:
    """Find every note of the score in the recording."""
    _show(score_audio.api.align, **options)


@main.command()
@_files
@_stage("--aligner", DEFAULT_ALIGNER)
@_stage("--separator", DEFAULT_SEPARATOR)
def separate(**options: Any) -> None:
    """Align, then split the recording into a stem per part."""
    _show(score_audio.api.separate, **options)


@main.command()
@_files
@click.option(
    "--assign",
    multiple=True,
    metavar="PART=INSTRUMENT[:BARS]",
    help="Such as viola=horn or violin-2=flute:17-32. May be repeated.",
)
@click.option("--seed", default=0, show_default=True, help="Another seed gives another take.")
@_stage("--aligner", DEFAULT_ALIGNER)
@_stage("--separator", DEFAULT_SEPARATOR)
@_stage("--revoicer", DEFAULT_REVOICER)
def run(**options: Any) -> None:
    """Align, separate, replay parts on other instruments, mix and export."""
    _show(score_audio.api.run, **options)


@main.command()
@click.argument("name")
@click.argument("folder", metavar="DIR")
def export(**options: Any) -> None:
    """Run one exporter, such as musescore or reaper, on an output folder."""
    _show(score_audio.api.export, **options)


@main.command()
def plugins() -> None:
    """List the plugins that are loaded, and what they offer."""
    loaded, page = Plugins(hooks()), click.HelpFormatter()
    page.write_text(f"Plugins: {', '.join(loaded.names)}")
    for kind, offers in loaded.offers.items():
        with page.section(f"{kind.capitalize()}s"):
            page.write_dl([(name, f"{offer.summary} [{offer.plugin}]".strip()) for name, offer in offers.items()])
    click.echo(page.getvalue(), nl=False)
