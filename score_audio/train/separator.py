"""SCISSOR's recipe."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.separate.inputs import Inputs, make_inputs
from score_audio.separate.network import Config, Scissor
from score_audio.train.loop import Recipe
from score_audio.train.losses import WEIGHTS, Target
from score_audio.train.mixtures import Example, Mixtures
from score_audio.train.samples import Clip
from score_audio.weights.networks import mixed_precision

ECHO_STEPS = 16


def separator_recipe(clips: Sequence[Clip], rooms: Sequence[NDArray[np.float16]], batch: int) -> Recipe:
    """Making a mixture costs as much as learning from it, so half of each batch is from ECHO_STEPS before."""
    mixtures = Mixtures(clips, rooms)
    earlier: deque[list[tuple[Inputs, Target]]] = deque(maxlen=2 * ECHO_STEPS)

    def draw(rng: np.random.Generator) -> list[Example]:
        return [mixtures.draw(rng) for _ in range((batch + 1) // 2)]

    def learn(model: Scissor, examples: list[Example]) -> dict[str, float]:
        device, figures = model.filters.device, dict.fromkeys(WEIGHTS, 0.0)
        earlier.append([(make_inputs(e.scene, device), Target(torch.from_numpy(e.truth).to(device))) for e in examples])
        for inputs, target in (earlier[-1] + earlier[len(earlier) // 2])[:batch]:
            with mixed_precision(device):
                estimate = model(inputs)
            terms = target.losses(estimate)
            torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()
            for name, term in terms.items():
                figures[name] += term.item() / batch
        return figures

    return Recipe("separator", lambda config: Scissor(Config(**config)), draw, learn)
