"""`score-audio train adatt`: what follows the re-voicer's first stage, and that stage on Stable Audio Open."""

from pathlib import Path
from typing import Any

import click

from score_audio.errors import ScoreAudioError
from score_audio.score.vocabulary import TIMBRES
from score_audio.train.options import DEVICE, FILE, SEED, run_options

EXISTING = click.Path(path_type=Path, exists=True, dir_okay=False)


@click.group()
def adatt() -> None:
    """AdaTT's pairs, second stage, ablation and large backbone."""


@adatt.command()
@click.argument("samples", type=FILE)
@click.argument("weights", type=EXISTING)
@click.option("-o", "--output", type=FILE, required=True, help="A new folder.")
@click.option("--each", type=click.IntRange(min=1), default=8, show_default=True, help="Lines in each direction.")
@click.option("--to", type=click.Choice(TIMBRES), multiple=True, help="Only to this instrument. May be repeated.")
@DEVICE
@SEED
def pairs(samples: Path, weights: Path, output: Path, device: str, **options: Any) -> None:
    """Make pairs of a line and its transfer by the first stage's WEIGHTS, and list them in pairs.csv."""
    from score_audio.train import api
    from score_audio.train.backbones import load_backbone
    from score_audio.train.pairs import make_pairs

    api.check_new(output)
    api.check_device(device)
    backbone, clips = load_backbone(weights, device), api.load_corpus("revoicer", samples, click.echo).clips
    make_pairs(backbone, clips, output, **options, report=click.echo)


@adatt.command()
@click.argument("folders", metavar="PAIRS...", type=FILE, nargs=-1, required=True)
@click.argument("weights", type=EXISTING)
@click.option(
    "--smart-control", is_flag=True, help="Leave the text-guided predictors out, as the paper's ablation does."
)
@run_options(minutes=5, batch=12, learning_rate=0.003)
def predictors(folders: tuple[Path, ...], weights: Path, output: Path, smart_control: bool, **options: Any) -> None:
    """Train the scale predictors of the first stage's WEIGHTS on the pairs that pairs.csv keeps."""
    from score_audio.revoice.adatt import ADATT, SMART_CONTROL
    from score_audio.train import api
    from score_audio.train.backbones import load_backbone
    from score_audio.train.pairs import read_pairs
    from score_audio.train.predictors import predictors_recipe

    kept = [pair for folder in folders for pair in read_pairs(folder)]
    backbone, run = load_backbone(weights, "cpu"), api.run_for(output, **options)
    api.check_run(backbone.name, output, run)
    recipe = predictors_recipe(backbone, kept, run.batch, SMART_CONTROL if smart_control else ADATT)
    api.fit_and_export(recipe, run, output, click.echo, start=weights)


@adatt.command("stable-audio")
@click.argument("samples", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("backbone", type=click.Path(path_type=Path, exists=True, file_okay=False))
@run_options(minutes=60, batch=8, learning_rate=0.0001)
def stable_audio(samples: Path, backbone: Path, output: Path, **options: Any) -> None:
    """Train a ControlNet for Stable Audio Open, whose model_config.json and model.safetensors are in BACKBONE."""
    from score_audio.revoice.stable_network import NAME
    from score_audio.train import api
    from score_audio.train.stable_audio import stable_audio_recipe

    run = api.run_for(output, **options)
    api.check_run(NAME, output, run)
    recipe = stable_audio_recipe(api.load_corpus("separator", samples, click.echo).clips, backbone, run.batch)
    api.fit_and_export(recipe, run, output, click.echo)


@adatt.command()
@click.argument("samples", type=FILE)
@click.argument("weights", type=EXISTING, nargs=-1, required=True)
@click.option("--each", type=click.IntRange(min=1), default=2, show_default=True, help="Lines in each direction.")
@click.option("--plot", type=FILE, help="Draw the vibratos into this new PNG file.")
@DEVICE
def ablation(samples: Path, weights: tuple[Path, ...], each: int, plot: Path | None, device: str) -> None:
    """Measure the chroma score, note F1 and vibrato of transfers by each of the WEIGHTS."""
    from score_audio.train import ablation, api
    from score_audio.train.backbones import load_backbone
    from score_audio.train.sources import Sources

    if plot:
        api.check_new(plot)
        if plot.suffix.lower() != ".png":
            raise ScoreAudioError(f"{plot} is no PNG file; end its name in .png")
    api.check_device(device)
    names = [path.stem for path in weights] if len({path.stem for path in weights}) == len(weights) else weights
    backbones = {str(name): load_backbone(path, device) for name, path in zip(names, weights, strict=True)}
    sources, seed = Sources(api.load_corpus("revoicer", samples, click.echo).clips), 1 << 20  # not the pairs' lines
    for name, backbone in backbones.items():
        chroma, f1 = ablation.structure(backbone, sources, each, seed)
        click.echo(f"{name}: chroma {chroma:.3f}, note F1 {f1:.3f}")
    possible = [claim for claim in ablation.CLAIMS if set(claim) <= sources.instruments]
    claims = {claim: ablation.vibratos(backbones, sources, claim, 10 * each, seed) for claim in possible}
    for (instrument, target), found in claims.items():
        for name, vibrato in found.items():
            click.echo(f"{instrument} to {target}, {name}: {vibrato.cents:.1f} cents, {vibrato.decibels:.2f} dB")
    if plot:
        if not claims:
            raise ScoreAudioError("there is no vibrato to plot; add a violin, and a flute, clarinet or horn")
        ablation.plot(plot, claims)
