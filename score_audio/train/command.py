"""`score-audio train`. On a machine with only the training libraries: `python -m score_audio.train.command`."""

from pathlib import Path
from typing import Any

import click

from score_audio.train.adatt_command import adatt
from score_audio.train.options import FILE, run_options


@click.group()
def train() -> None:
    """Train a model from a folder of samples."""


def _add_model(model: str, summary: str, *, batch: int, learning_rate: float) -> click.Command:
    @train.command(model, help=f"{summary} SAMPLES is a folder with a manifest.csv, or a bank.")
    @click.argument("samples", type=FILE)
    @run_options(minutes=60, batch=batch, learning_rate=learning_rate)
    def command(samples: Path, output: Path, **options: Any) -> None:
        from score_audio.train import api

        recipe = {name: options.pop(name) for name in ("variant", "multitracks") if name in options}
        api.train(model, samples, output, api.run_for(output, **options), **recipe, report=click.echo)

    return command


_add_model("separator", "Train SCISSOR.", batch=2, learning_rate=0.003).params += [
    click.Option(
        ["--multitracks"],
        type=FILE,
        multiple=True,
        help="Fine-tune on this folder of multitracks as well. A new checkpoint then starts from the shipped weights.",
    ),
    click.Option(
        ["--variant"],
        type=click.Choice(["ours", "paper", "control"]),
        default="ours",
        help="For a new checkpoint: our model, the paper's (no tokens), or its audio-only control.",
    ),
]
_add_model("revoicer", "Train AdaTT's compact generator.", batch=24, learning_rate=0.002)
train.add_command(adatt)


@train.command()
@click.argument("model", type=click.Choice(["separator", "revoicer"]))
@click.argument("samples", type=FILE)
@click.option("-o", "--output", type=FILE, required=True)
@click.option("--megabytes", type=click.FloatRange(min=2), default=34, show_default=True)
def bank(model: str, samples: Path, output: Path, megabytes: float) -> None:
    """Pack samples into one small file to train from."""
    from score_audio.train import api

    api.make_bank(model, samples, output, megabytes=megabytes, report=click.echo)


@train.command()
@click.option("-o", "--output", type=FILE, required=True)
def prompts(output: Path) -> None:
    """Fit the projection of T5, which is downloaded, and embed the instruments' names."""
    from score_audio.train import api

    api.make_prompts(output)


if __name__ == "__main__":
    train()
