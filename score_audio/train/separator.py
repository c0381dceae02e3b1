"""SCISSOR's recipe."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.separate.inputs import Inputs, make_inputs
from score_audio.separate.network import Config, Scissor
from score_audio.separate.tokens import PADDED_BINS, Tokens
from score_audio.train.loop import Recipe, mixed_precision
from score_audio.train.losses import WEIGHTS, Target
from score_audio.train.mixtures import Example, Mixtures
from score_audio.train.samples import Clip

ECHO_STEPS = 16
ROW_MULTIPLE = 96


def separator_recipe(clips: Sequence[Clip], rooms: Sequence[NDArray[np.float16]], batch: int) -> Recipe:
    """Making a mixture costs as much as learning from it, so half of each batch is from ECHO_STEPS before."""
    mixtures = Mixtures(clips, rooms)
    earlier: deque[list[tuple[Inputs, Target]]] = deque(maxlen=2 * ECHO_STEPS)

    def draw(rng: np.random.Generator) -> list[Example]:
        return [mixtures.draw(rng) for _ in range((batch + 1) // 2)]

    def learn(model: Scissor, examples: list[Example]) -> dict[str, float]:
        device, figures = model.filters.device, dict.fromkeys(WEIGHTS, 0.0)
        earlier.append([_prepare(example, device) for example in examples])
        for inputs, target in (earlier[-1] + earlier[len(earlier) // 2])[:batch]:
            with mixed_precision(device):
                estimate = model(inputs)
            terms = target.losses(estimate)
            torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()
            for name, term in terms.items():
                figures[name] += term.item() / batch
        return figures

    return Recipe("separator", lambda config: Scissor(Config(**config)), draw, learn)


def _prepare(example: Example, device: torch.device) -> tuple[Inputs, Target]:
    """Pad the tokens with rows that land outside the fine bins, since torch builds kernels anew for each shape."""
    inputs = make_inputs(example.scene, device)
    spare = ROW_MULTIPLE - len(inputs.tokens.player) % ROW_MULTIPLE
    padded = {
        name: torch.cat([rows, rows.new_full((spare, *rows.shape[1:]), PADDED_BINS - 1 if name == "cells" else 0)])
        for name, rows in vars(inputs.tokens).items()
    }
    return replace(inputs, tokens=Tokens(**padded)), Target(torch.from_numpy(example.truth).to(device))
