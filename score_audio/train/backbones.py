"""The two backbones, as pair construction and the second stage see them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from score_audio.revoice import stable_network
from score_audio.revoice.adatt import Scales
from score_audio.revoice.compact_player import conditions, first_noise, heard, load_generator
from score_audio.revoice.conditions import Line
from score_audio.revoice.latent import Array, Controls
from score_audio.revoice.network import Conditions
from score_audio.revoice.prompts import prompt
from score_audio.score.target import Target
from score_audio.train.analysis import HOP, analyse_line
from score_audio.train.labels import RATE
from score_audio.train.revoicer import learn_latent
from score_audio.train.sources import sound_of
from score_audio.weights import model_of
from score_audio.weights.networks import mixed_precision


class Backbone(Protocol):
    name: str
    frames: int  # of a pair
    model: Any

    def given(self, line: Line, target: Target) -> list[NDArray[Any]]:
        """The conditions of one example."""

    def sample(self, line: Line, target: Target, scales: Scales, count: int, seed: int) -> Array:
        """`count` latents from the same noise, which differ only by their scales."""

    def hear(self, latent: Array, line: Line) -> Controls: ...

    def sound(self, latent: Array, line: Line) -> Array:
        """At RATE."""

    def learn(self, model: Any, latent: Tensor, given: Sequence[Tensor], scales: Scales) -> dict[str, Tensor]: ...


class Compact:
    name, frames = "revoicer", 192

    def __init__(self, path: Path, device: str) -> None:
        self.model, self.device = load_generator(path).to(device), torch.device(device)

    def given(self, line: Line, target: Target) -> list[NDArray[Any]]:
        return conditions(line, target)

    def sample(self, line: Line, target: Target, scales: Scales, count: int, seed: int) -> Array:
        fields = map(torch.from_numpy, [first_noise(line, target, seed), *self.given(line, target)])
        noise, *given = (field.to(self.device).expand(count, *field.shape) for field in fields)
        with mixed_precision(self.device):
            return self.model.sample(noise, Conditions(*given), scales).cpu().numpy()

    def hear(self, latent: Array, line: Line) -> Controls:
        return heard(latent, line)

    def sound(self, latent: Array, line: Line) -> Array:
        return sound_of(line, heard(latent, line))

    def learn(self, model: Any, latent: Tensor, given: Sequence[Tensor], scales: Scales) -> dict[str, Tensor]:
        return learn_latent(model, latent, torch.ones_like(latent[..., 0]), Conditions(*given), scales)


class StableAudio:
    name, frames = stable_network.NAME, 1024  # the paper's 12 s

    def __init__(self, path: Path, device: str) -> None:
        self.model = stable_network.load_stable_audio(path).to(device)

    def given(self, line: Line, target: Target) -> list[NDArray[Any]]:
        return [self.model.expression(line), np.frombuffer(prompt(target).encode().ljust(128), np.uint8)]

    def sample(self, line: Line, target: Target, scales: Scales, count: int, seed: int) -> Array:
        expression = torch.from_numpy(self.model.expression(line)).repeat(count, 1, 1)
        return self.model.sample(expression, prompt(target), torch.Generator().manual_seed(seed), scales).cpu().numpy()

    def hear(self, latent: Array, line: Line) -> Controls:
        return analyse_line(self.sound(latent, line), line.notes, len(line.power))

    def sound(self, latent: Array, line: Line) -> Array:
        import soxr

        sound = self.model.decode(torch.from_numpy(latent)[None])[0].numpy()
        return np.asarray(soxr.resample(sound, self.model.rate, RATE)[: len(line.power) * HOP])

    def learn(self, model: Any, latent: Tensor, given: Sequence[Tensor], scales: Scales) -> dict[str, Tensor]:
        with mixed_precision(latent.device):
            loss = model(latent, given[0], [bytes(text).decode().rstrip() for text in given[1].tolist()], scales)
        loss.backward()
        return {"velocity": loss.detach()}


def load_backbone(path: Path, device: str) -> Backbone:
    return (StableAudio if model_of(path) == StableAudio.name else Compact)(path, device)
