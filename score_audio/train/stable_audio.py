"""The first stage on Stable Audio Open: its ControlNet learns to reconstruct 12 s of real playing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch
from torch import Tensor

from score_audio.revoice.adatt import CONTROLNET
from score_audio.revoice.conditions import FrameNote, Line
from score_audio.revoice.latent import Array, average
from score_audio.revoice.prompts import prompt
from score_audio.revoice.stable_network import NAME, Config, StableAudio
from score_audio.score.target import Target
from score_audio.train.analysis import HOP, analyse_clip
from score_audio.train.backbones import StableAudio as Backbone
from score_audio.train.crops import Crops
from score_audio.train.labels import RATE
from score_audio.train.loop import Recipe
from score_audio.train.samples import Clip
from score_audio.weights.networks import mixed_precision

SYNONYMS = (("monophonic", "one-voice"), ("single", "lone"), ("melody", "line"))


def stable_audio_recipe(clips: Sequence[Clip], folder: Path, batch: int) -> Recipe:
    """`clips` hold sound, and `folder` the backbone."""
    crops, sounds = Crops([analyse_clip(clip) for clip in clips]), {clip.entry: clip.data for clip in clips}

    def example(rng: np.random.Generator) -> tuple[Array, Line, str]:
        """Whole clips of one kind, end to end: a cut in a waveform would click."""
        takes, entry = [first := crops.pick(rng)], first.entry
        while sum(take.frames for take in takes) < Backbone.frames:
            takes.append(crops.alike[entry.kind][rng.integers(len(crops.alike[entry.kind]))])
        notes, rows = list[FrameNote](), list[int]()
        for take in takes:
            notes += [note.moved(len(rows)) for note in take.notes]
            rows += range(take.start, take.start + take.frames)
        start = int(rng.integers(len(rows) - Backbone.frames + 1))
        rows = rows[start : start + Backbone.frames]
        sound = np.concatenate([np.pad(sounds[t.entry], (0, t.frames * HOP - len(sounds[t.entry]))) for t in takes])
        power, text = average(crops.power[rows]), prompt(Target(entry.instrument, entry.section))
        for word, synonym in SYNONYMS:
            text = text.replace(word, synonym) if rng.random() < 0.25 else text
        line = Line([note.moved(-start) for note in notes], crops.bend[rows], (power / power.max()).astype(np.float32))
        return 0.7 * sound[start * HOP :][: Backbone.frames * HOP].astype(np.float32), line, text

    def build(config: dict[str, Any]) -> StableAudio:
        model = StableAudio(replace(Config(**config) if config else Config(""), folder=str(folder.resolve())))
        for predictor in model.adatt.scale_predictors():
            predictor.requires_grad_(False)
        return model

    def learn(model: StableAudio, examples: "_Examples") -> dict[str, Tensor]:
        waves, lines, prompts = zip(*examples.all, strict=True)
        expression = torch.from_numpy(np.stack([model.expression(line) for line in lines]))
        audio = torch.from_numpy(np.stack([soxr.resample(wave, RATE, model.rate) for wave in waves]))
        latent = model.encode(torch.nn.functional.pad(audio, (0, expression.shape[1] * model.hop - audio.shape[1])))
        with mixed_precision(model.device):
            loss = model(latent, expression, prompts, CONTROLNET)
        loss.backward()
        return {"velocity": loss.detach()}

    return Recipe(NAME, build, lambda rng: _Examples([example(rng) for _ in range(batch)]), learn)


class _Examples:
    """Keeps the loader from turning the lines into tensors."""

    def __init__(self, examples: list[tuple[Array, Line, str]]) -> None:
        self.all = examples
