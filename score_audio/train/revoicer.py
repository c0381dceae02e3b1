"""The first stage of AdaTT's recipe: reconstruction, with the scale predictors held at their initial values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from score_audio.revoice.latent import LATENT, PARTIALS
from score_audio.revoice.network import Conditions, Config, Generator
from score_audio.train.crops import Crops
from score_audio.train.loop import Recipe
from score_audio.train.samples import Clip
from score_audio.weights.networks import mixed_precision

# Pitch and level are heard most, then the low partials.
EMPHASIS = torch.cat(
    [torch.full((2,), 4.0), 2.5 / torch.arange(1, PARTIALS + 1) ** 0.4, torch.full((LATENT - 2 - PARTIALS,), 0.6)]
)


def revoicer_recipe(clips: Sequence[Clip], batch: int) -> Recipe:
    crops = Crops(clips)

    def draw(rng: np.random.Generator) -> list[np.ndarray]:
        return [np.stack(field) for field in zip(*(crops.draw(rng) for _ in range(batch)), strict=True)]

    return Recipe("revoicer", _build, draw, _learn)


def _build(config: dict[str, Any]) -> Generator:
    model = Generator(Config(**config))
    for predictor in model.adatt.scale_predictors():
        predictor.requires_grad_(False)
    return model


def _learn(model: Generator, batch: list[torch.Tensor]) -> dict[str, torch.Tensor]:
    device = model.head.weight.device
    latent, weight, *conditions = (field.to(device, non_blocking=True) for field in batch)
    # Noise levels are spread evenly over a batch, from those that hide the instrument to those of a small flutter.
    quantiles = (torch.arange(len(latent), device=device) + torch.rand((), device=device)) / len(latent)
    angle = (1.9 * torch.special.ndtri(quantiles.clamp(0.02, 0.98))).exp().atan()
    with mixed_precision(device):
        errors = model(latent, torch.randn_like(latent), angle, Conditions(*conditions))
    typical, velocity = ((error.square() * weight * EMPHASIS.to(device)).mean() for error in errors)
    (10 * velocity + 3 * typical).backward()
    return {"velocity": velocity.detach(), "typical": typical.detach()}
