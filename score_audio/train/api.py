"""Training, from a folder of samples to a file of weights."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from score_audio.errors import ScoreAudioError
from score_audio.train.analysis import analyse_clip
from score_audio.train.bank import read_bank, write_bank
from score_audio.train.loop import Recipe, Run, fit
from score_audio.train.manifest import read_manifest
from score_audio.train.mixtures import Mixtures
from score_audio.train.prompts import embed_prompts
from score_audio.train.revoicer import revoicer_recipe
from score_audio.train.samples import Corpus, read_clips, read_rooms
from score_audio.train.separator import separator_recipe
from score_audio.train.team import is_first
from score_audio.weights import SEPARATOR, read_weights, write_weights

Report = Callable[[str], None]


def load_corpus(model: str, samples: Path, report: Report) -> Corpus:
    """`samples` is a folder with a manifest.csv, or a bank."""
    if not samples.is_dir():
        return read_bank(samples, model)
    entries = read_manifest(samples / "manifest.csv")
    report(f"Reading {len(entries)} clips")
    clips = read_clips(samples, entries)
    corpus = (
        Corpus(list(clips), read_rooms(samples)) if model == "separator" else Corpus([*map(analyse_clip, clips)], [])
    )
    if not corpus.clips:
        raise ScoreAudioError(f"no clip in {samples} has its stated pitch; check the manifest's pitch column")
    report(f"Found notes in {len(corpus.clips)} of them")
    return corpus


def train(
    model: str,
    samples: Path,
    output: Path,
    run: Run,
    *,
    variant: str = "ours",
    multitracks: Sequence[Path] = (),
    report: Report = print,
) -> None:
    """Train the "separator" or the "revoicer", resuming `run.checkpoint` if it exists, and write its weights.

    The separator also takes a `variant`, and folders of `multitracks` to fine-tune on.
    """
    report = report if is_first() else lambda _line: None
    if multitracks and (model, variant) != ("separator", "ours"):
        raise ScoreAudioError("only our separator can be fine-tuned on multitracks; leave them or the variant out")
    check_run(model, output, run)
    sources = []
    if multitracks:
        from score_audio.train.multitracks import Multitracks  # which needs the audio and score libraries

        sources.append(Multitracks(multitracks, report).draw)
    clips, rooms = load_corpus(model, samples, report)
    if model == "separator":
        recipe = separator_recipe([*sources, Mixtures(clips).draw], rooms, run.batch, variant)
    else:
        recipe = revoicer_recipe(clips, run.batch)
    fit_and_export(recipe, run, output, report, start=SEPARATOR if multitracks else None)


def run_for(output: Path, checkpoint: Path | None, **options: Any) -> Run:
    return Run(checkpoint or output.parent / f"{output.stem}.checkpoint.safetensors", **options)


def fit_and_export(recipe: Recipe, run: Run, output: Path, report: Report, *, start: Path | None = None) -> None:
    fit(recipe, run, report, start=start)
    if is_first():
        export_weights(recipe.name, run.checkpoint, output)
        report(f"Wrote {output}")


def export_weights(model: str, checkpoint: Path, output: Path) -> None:
    """A checkpoint without its optimiser."""
    weights, _, about = read_weights(checkpoint, model)
    write_weights(output, model, weights, {}, about)


def make_bank(model: str, samples: Path, output: Path, *, megabytes: float, report: Report = print) -> None:
    check_new(output)
    kept = write_bank(output, model, load_corpus(model, samples, report), megabytes)
    report(f"Wrote {kept} clips to {output}")


def make_prompts(output: Path) -> None:
    check_new(output)
    embed_prompts(output)


def check_run(model: str, output: Path, run: Run) -> None:
    if output.resolve() == run.checkpoint.resolve():
        raise ScoreAudioError(f"{output} can't be both the weights and the checkpoint; name two files")
    for path in (output, run.checkpoint):
        _check_writable(path)
        if path.exists():
            read_weights(path, model)  # so that no other file is overwritten
    if output.exists() and not run.checkpoint.exists():
        raise ScoreAudioError(
            f"{output} exists but {run.checkpoint} does not, so new weights would replace trained ones; "
            "name its checkpoint, or another output"
        )
    if run.workers and not hasattr(os, "fork"):
        raise ScoreAudioError("--workers needs a system that can fork, which Windows cannot; leave it out")
    check_device(run.device)


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ScoreAudioError(f"torch cannot use the device {device!r}; try --device cpu") from error


def check_new(path: Path) -> None:
    _check_writable(path)
    if path.exists():
        raise ScoreAudioError(f"{path} exists; remove it or name another file")


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise ScoreAudioError(f"{path} is a folder; name a file")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ScoreAudioError(f"cannot write {path}; choose a folder that exists and that you can write to")
