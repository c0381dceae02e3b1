"""One function per command. `score_audio.api` is imported only when one of them runs, so --help is quick."""

import json
from typing import Any

import click

import score_audio
from score_audio.builtin import DEMO_FOLDER
from score_audio.cli.group import HOOKS, TRACEBACK, Main, hooks
from score_audio.cli.options import Function, with_options
from score_audio.options import (
    AlignOptions,
    DeviceOptions,
    InspectOptions,
    RunOptions,
    SeparateOptions,
    TransferOptions,
)
from score_audio.plugins import Plugins
lazy from score_audio import api
lazy from score_audio.cli.progress import progress_bars
lazy from score_audio.outline import outline_json, outline_text


def _files(command: Function) -> Function:
    output = click.option("-o", "--output", "folder", required=True, metavar="DIR", help="The folder for the results.")
    return click.argument("score")(click.argument("recording")(output(command)))


def _show(work: Function, **options: Any) -> None:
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
@with_options(DeviceOptions)
def demo(**options: Any) -> None:
    """Do the whole job on a short built-in piece."""
    click.echo("Old Hundredth, for string quartet. The recording is rendered by our synthesiser, not played by people.")
    _show(api.demo, **options, notice=click.echo)


@main.command()
@click.argument("score")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_options(InspectOptions)
def inspect(as_json: bool, **options: Any) -> None:
    """Show a score's parts, instruments and bars."""
    music = api.inspect(**options, hooks=hooks())
    click.echo(json.dumps(outline_json(music), indent=1) if as_json else outline_text(music))


@main.command()
@_files
@with_options(AlignOptions)
def align(**options: Any) -> None:
    """Find every note of the score in the recording."""
    _show(api.align, **options, notice=click.echo)


@main.command()
@_files
@with_options(SeparateOptions)
def separate(**options: Any) -> None:
    """Align, then split the recording into a stem per part."""
    _show(api.separate, **options, notice=click.echo)


@main.command()
@_files
@with_options(RunOptions)
def run(**options: Any) -> None:
    """Align, separate, replay parts on other instruments, mix and export."""
    _show(api.run, **options, notice=click.echo)


@main.command()
@click.argument("recording", metavar="SOLO_AUDIO")
@click.option("--to", required=True, metavar="INSTRUMENT", help="A name, or a prompt such as 'a soft, distant horn'.")
@click.option("-o", "--output", required=True, metavar="FILE", help="The WAV file to write.")
@with_options(TransferOptions)
def transfer(**options: Any) -> None:
    """Replay a solo recording, with no score, on another instrument."""
    _show(api.transfer, **options, notice=click.echo)


@main.command()
@click.argument("name")
@click.argument("folder", metavar="DIR")
def export(**options: Any) -> None:
    """Run one exporter, such as musescore or reaper, on an output folder."""
    _show(api.export, **options)


@main.command()
@click.argument("name")
@click.option("--to", metavar="DIR", help="Where to put them, if not in that program's usual place.")
def install(**options: Any) -> None:
    """Put our scripts in another program, such as musescore or reaper."""
    click.echo(api.install(**options, hooks=hooks()))


@main.command()
def plugins() -> None:
    """List the plugins that are loaded, and what they offer."""
    loaded, page = Plugins(hooks()), click.HelpFormatter()
    page.write_text(f"Plugins: {', '.join(loaded.names)}")
    for kind, offers in loaded.offers.items():
        if not offers:
            continue
        with page.section(f"{kind.capitalize()}s"):
            page.write_dl([(name, f"{offer.summary} [{offer.plugin}]".strip()) for name, offer in offers.items()])
    click.echo(page.getvalue(), nl=False)
