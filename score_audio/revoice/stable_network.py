"""Stable Audio Open, frozen, under AdaTT. Latents are (batch, channels, frames), as stable-audio-tools has them."""

import json
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad

from score_audio.errors import ScoreAudioError
from score_audio.revoice.adatt import ADATT, AdaTT, Scales, Signal
from score_audio.revoice.conditions import Line, owners, quantise
from score_audio.revoice.latent import FRAME_SECONDS
from score_audio.weights.networks import load_network

NAME = "stable-audio"
CENTRE, SPAN = 62, 3600  # the pitch control's middle as a MIDI pitch, and its reach in cents


@dataclass(frozen=True)
class Config:
    folder: str  # with the backbone's model_config.json and model.safetensors
    controlled_blocks: int = 12
    steps: int = 50
    guidance: float = 3.0


class _Controlled(nn.Module):
    """Takes the place of the transformer's layers, and runs them under control."""

    def __init__(self, blocks: nn.ModuleList) -> None:
        super().__init__()
        self.blocks = blocks

    def forward(self, hidden: Tensor, adatt: AdaTT, signal: Signal, **arguments: Any) -> Tensor:
        # Guidance doubles the batch, and the global conditions come as tokens before the first frame.
        times, before = len(hidden) // len(signal.features), hidden.shape[1] - signal.features.shape[1]
        features = pad(signal.features, (0, 0, before, 0)).repeat(times, 1, 1)
        alpha = signal.alpha.repeat(times, 1, 1) if isinstance(signal.alpha, Tensor) else signal.alpha
        return adatt(self.blocks, hidden, Signal(features, alpha), **arguments)


class StableAudio(nn.Module):
    """Only AdaTT is in its state, so its files hold none of the gated weights."""

    backbone: Any

    def __init__(self, config: Config) -> None:
        super().__init__()
        backbone = _load_backbone(Path(config.folder))
        transformer = backbone.model.model.transformer
        text_width = backbone.conditioner.conditioners["prompt"].output_dim
        self.config, self.rate, self.hop = config, backbone.sample_rate, int(backbone.pretransform.downsampling_ratio)
        self.adatt = AdaTT(transformer.layers[: config.controlled_blocks], transformer.dim, text_width)
        self.adatt.requires_grad_(True)
        transformer.layers = nn.ModuleList([_Controlled(transformer.layers)])
        self.__dict__["backbone"] = backbone

    @property
    def device(self) -> torch.device:
        """Where AdaTT is. The backbone follows it there."""
        device = self.adatt.entry.weight.device
        if next(self.backbone.parameters()).device != device:
            self.backbone.to(device)
        return device

    def expression(self, line: Line) -> NDArray[np.int64]:
        """The bins of f0 and RMS in each latent frame. With no score to read, this backbone takes the pitch whole."""
        step = self.hop / self.rate / FRAME_SECONDS
        frames = ((np.arange(np.ceil(len(line.power) / step)) + 0.5) * step).astype(int).clip(0, len(line.power) - 1)
        onsets, offsets = np.array([note[:2] for note in line.notes])[owners(line.notes, frames)].T
        cents = 100 * (line.pitch[frames] - CENTRE) + np.nan_to_num(line.bend[frames])
        sounding = (onsets <= frames) & (frames < offsets)
        return quantise(np.where(sounding, cents, np.nan), line.power[frames] * sounding, SPAN)

    @torch.no_grad()
    def encode(self, audio: Tensor) -> Tensor:
        """For mono `audio` (batch, samples) at the backbone's rate."""
        channels = self.backbone.pretransform.io_channels
        return torch.as_tensor(self.backbone.pretransform.encode(audio.to(self.device)[:, None].repeat(1, channels, 1)))

    @torch.no_grad()
    def decode(self, latent: Tensor) -> Tensor:
        return torch.as_tensor(self.backbone.pretransform.decode(latent.to(self.device))).mean(1).float().cpu()

    def _velocity(self, expression: Tensor, prompts: Sequence[str], scales: Scales) -> partial[Tensor]:
        """A function of the noisy latent and of the time, which runs from 0 (clean) to 1."""
        device, seconds = self.device, expression.shape[1] * self.hop / self.rate
        with torch.no_grad():
            asked = [{"prompt": prompt, "seconds_start": 0, "seconds_total": seconds} for prompt in prompts]
            cond = self.backbone.conditioner(asked, device)
        states, mask = cond["prompt"][0].float(), cond["prompt"][1][..., None]
        signal = self.adatt.signal(expression.to(device), (states * mask).sum(1) / mask.sum(1), scales)
        return partial(self.backbone, cond=cond, adatt=self.adatt, signal=signal, use_checkpointing=False)

    def forward(self, latent: Tensor, expression: Tensor, prompts: Sequence[str], scales: Scales) -> Tensor:
        """The mean squared error of the velocity, at random times."""
        latent = latent.to(self.device).float()
        time, noise = torch.rand(len(latent), device=latent.device), torch.randn_like(latent)
        cos, sin = (wave(time * torch.pi / 2)[:, None, None] for wave in (torch.cos, torch.sin))
        velocity = self._velocity(expression, prompts, scales)(cos * latent + sin * noise, time, cfg_dropout_prob=0.1)
        return (velocity - (cos * noise - sin * latent)).square().mean()

    @torch.no_grad()
    def sample(self, expression: Tensor, prompt: str, random: torch.Generator, scales: Scales = ADATT) -> Tensor:
        """The examples of a batch share their noise."""
        from stable_audio_tools.inference.sampling import sample_v

        noise = torch.randn(1, self.backbone.io_channels, expression.shape[1], generator=random)
        noise, times = noise.to(self.device).repeat(len(expression), 1, 1), torch.linspace(1, 0, self.config.steps + 1)
        velocity = self._velocity(expression, [prompt] * len(expression), scales)
        return torch.as_tensor(sample_v(velocity, noise, times[:-1], disable_tqdm=True, cfg_scale=self.config.guidance))


def load_stable_audio(path: Path) -> StableAudio:
    return load_network(path, NAME, StableAudio, Config)


def _load_backbone(folder: Path) -> Any:
    settings, tensors = folder / "model_config.json", folder / "model.safetensors"
    if not (settings.is_file() and tensors.is_file()):
        raise ScoreAudioError(f"{folder} lacks {settings.name} or {tensors.name}; download Stable Audio Open into it")
    try:
        with redirect_stdout(StringIO()):  # it says which optional kernels it lacks
            from stable_audio_tools import create_model_from_config

            backbone = create_model_from_config(json.loads(settings.read_bytes()))
    except (ImportError, OSError) as error:
        raise ScoreAudioError(
            f"cannot load stable-audio-tools ({error}); install it as docs/revoicing-model.md says"
        ) from error
    if backbone.diffusion_objective != "v":
        raise ScoreAudioError(f"the model in {folder} does not predict velocity; use Stable Audio Open 1.0")
    backbone.load_state_dict(load_file(tensors))
    return backbone.requires_grad_(False).eval()
