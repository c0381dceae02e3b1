"""The first stage of AdaTT's recipe: reconstruction, without the scale predictors."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from score_audio.revoice.adatt import Scales
from score_audio.revoice.latent import CEILINGS, NOISE_BANDS, PARTIALS
from score_audio.revoice.network import Conditions, Config, Generator
from score_audio.train.crops import Crops
from score_audio.train.loop import Recipe
from score_audio.train.samples import Clip
from score_audio.weights.networks import mixed_precision

# Pitch and level are heard most, then the low partials.
EMPHASIS = np.hstack([6, 4, 2.5 / np.arange(1, PARTIALS + 1) ** 0.4, np.full(NOISE_BANDS, 0.35)])


def revoicer_recipe(clips: Sequence[Clip], batch: int) -> Recipe:
    crops = Crops(clips)

    @cache
    def table(device: torch.device) -> Tensor:
        return torch.from_numpy(crops.latent).to(device)

    def draw(rng: np.random.Generator) -> list[np.ndarray]:
        return [np.stack(field) for field in zip(*(crops.draw(rng) for _ in range(batch)), strict=True)]

    def learn(model: Generator, data: list[Tensor]) -> dict[str, Tensor]:
        device = model.head.weight.device
        fields = (field.to(device, non_blocking=device.type == "cuda") for field in data)
        rows, level, weight, scales, *given = (f.float() if f.is_floating_point() else f.long() for f in fields)
        latent = table(device)[rows].float()
        latent[..., 1] = level
        return learn_latent(model, latent, weight, Conditions(*given), Scales(*scales.T[..., None, None]))

    return Recipe("revoicer", _build, draw, learn)


def _build(config: dict[str, Any]) -> Generator:
    model = Generator(Config(**config))
    for predictor in model.adatt.scale_predictors():
        predictor.requires_grad_(False)
    return model


@cache
def _constants(device: torch.device) -> Tensor:
    highest_pitches = 69 + 12 * np.log2(CEILINGS / 440)
    return torch.tensor(np.array([EMPHASIS, highest_pitches]), dtype=torch.float32, device=device)


def noise_angles(count: int, device: torch.device) -> Tensor:
    """Spread evenly over a batch, from the noise that hides the instrument to that of a small flutter."""
    quantiles = (torch.arange(count, device=device) + torch.rand((), device=device)) / count
    return (1.9 * torch.erfinv(2 * quantiles.clamp(0.015, 0.98) - 1) * 2**0.5 - 0.2).exp().atan()


def learn_latent(
    model: Generator, latent: Tensor, weight: Tensor, given: Conditions, scales: Scales
) -> dict[str, Tensor]:
    """Back-propagate the losses. `weight` is that of each frame."""
    emphasis, highest_pitches = _constants(latent.device)
    audible = given.pitch[..., None] < highest_pitches
    weight = torch.where(audible, weight[..., None], 0.03)
    weight[..., 1] = 1  # the level matters in a rest too
    angle = noise_angles(len(latent), latent.device)
    with mixed_precision(latent.device):
        errors = model(latent * audible, torch.randn_like(latent), angle, given, scales)
    typical, velocity = ((error.square() * weight * emphasis).mean() for error in errors)
    (10 * velocity + 3 * typical).backward()
    return {"velocity": velocity.detach(), "typical": typical.detach()}
