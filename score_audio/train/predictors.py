"""The second stage of AdaTT's recipe: the scale predictors learn from pairs, and all else is frozen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from score_audio.revoice.adatt import Scales
from score_audio.train.backbones import Backbone
from score_audio.train.loop import Recipe


def predictors_recipe(backbone: Backbone, pairs: Sequence[list[NDArray[Any]]], batch: int, scales: Scales) -> Recipe:
    """The predictors learn those of the `scales` that are not fixed."""

    def build(_config: dict[str, Any]) -> Any:
        for predictor in backbone.model.adatt.scale_predictors():
            predictor.requires_grad_(True)
        return backbone.model

    def draw(rng: np.random.Generator) -> list[NDArray[Any]]:
        return [
            np.stack(field) for field in zip(*(pairs[i] for i in rng.integers(len(pairs), size=batch)), strict=True)
        ]

    def learn(model: Any, data: list[Tensor]) -> dict[str, Tensor]:
        latent, *given = (field.to(model.adatt.entry.weight.device) for field in data)
        return backbone.learn(model, latent, given, scales)

    return Recipe(backbone.name, build, draw, learn)
