"""SCISSOR's recipe."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from score_audio.separate.cues import listen
from score_audio.separate.inputs import Inputs
from score_audio.separate.network import Config, Scissor
from score_audio.train.acoustics import GRID, Studio
from score_audio.train.loop import Recipe
from score_audio.train.losses import WEIGHTS, losses
from score_audio.train.mixtures import Batch
from score_audio.weights.networks import mixed_precision

VARIANTS = {"ours": Config(), "paper": Config(tokens=False), "control": Config(tokens=False, score=False)}


def separator_recipe(
    sources: Sequence[Callable[[np.random.Generator, int], Batch]],
    rooms: Sequence[NDArray[np.float16]],
    scenes: int,
    variant: str = "ours",
) -> Recipe:
    """Each source gives as many batches as the others. `variant` is what to build if nothing is resumed."""
    studio = cache(partial(Studio, rooms))

    def draw(rng: np.random.Generator) -> Batch:
        return sources[int(rng.integers(len(sources)))](rng, scenes)

    def learn(model: Scissor, batch: Batch) -> dict[str, Tensor]:
        device = model.instrument.weight.device
        truth = studio(device).record(batch.signals, batch.channels)
        inputs = Inputs(GRID, listen(truth.sum(0)), batch.sheet.to(device))
        with mixed_precision(device):
            estimate = model(inputs)
        terms = losses(estimate, truth)
        torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()
        return {name: term.detach() for name, term in terms.items()}

    def build(config: dict[str, Any]) -> Scissor:
        return Scissor(Config(**config) if config else VARIANTS[variant])

    return Recipe("separator", build, draw, learn, _token_blocks)


def _token_blocks(model: Scissor) -> list[nn.Module]:
    return list(model.tokens.blocks) if model.tokens else []
