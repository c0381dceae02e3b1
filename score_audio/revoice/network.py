"""The compact backbone: a small text-conditioned diffusion model that predicts velocity."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad, silu

from score_audio.revoice.adatt import AdaTT, Conv
from score_audio.revoice.conditions import NOTE_FEATURES
from score_audio.revoice.latent import LATENT, PARTIALS
from score_audio.revoice.prompts import TEXT_WIDTH
from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER
from score_audio.weights.networks import zeroed

LIBRARY_SLOTS = 32
RESPONSE_POINTS = 360  # a third of a semitone apart, from MIDI pitch 18 (23 Hz)
REACHES = (1, 3, 10, 40)
SAMPLING_SIGMAS = (40, 6, 2, 0.9, 0.45, 0.22, 0.1, 0.04)


@dataclass(frozen=True)
class Config:
    width: int = 160
    dilations: tuple[int, ...] = (1, 4, 2, 8, 20, 3, 1)
    controlled_blocks: int = 2
    style_width: int = 128


class Conditions(NamedTuple):
    features: Tensor  # (batch, frames, NOTE_FEATURES)
    marks: Tensor  # (batch, frames, 2): articulation, dynamic
    extent: Tensor  # (batch, frames, 2): the first and last frame of each frame's note
    pitch: Tensor  # (batch, frames)
    expression: Tensor  # (batch, frames, 2): bins of f0 and RMS
    text: Tensor  # (batch, TEXT_WIDTH)
    source: Tensor  # (batch, 2): the sample library or 0, and whether to sound like connected playing


class Encoded(NamedTuple):
    """The conditions, as far as they can be worked out without the noise."""

    content: Tensor
    signal: Tensor
    style: Tensor
    extent: Tensor
    typical: Tensor


def note_averages(latent: Tensor, extent: Tensor) -> list[Tensor]:
    """The latent averaged over each of REACHES frames either side, without crossing into another note."""
    sums, frames = pad(latent.cumsum(1), (0, 0, 1, 0)), torch.arange(latent.shape[1], device=latent.device)[:, None]
    averages = []
    for reach in REACHES:
        first, stop = torch.maximum(frames - reach, extent[..., :1]), torch.minimum(frames + reach, extent[..., 1:]) + 1
        averages.append(
            (sums.gather(1, stop.expand_as(latent)) - sums.gather(1, first.expand_as(latent))) / (stop - first)
        )
    return averages


class Block(nn.Module):
    def __init__(self, config: Config, dilation: int) -> None:
        super().__init__()
        self.modulation = zeroed(nn.Linear(config.style_width, 3 * config.width))
        self.conv = Conv(config.width, 2 * config.width, dilation)
        self.out = nn.Linear(config.width, config.width)

    def forward(self, hidden: Tensor, style: Tensor) -> Tensor:
        scale, shift, gain = self.modulation(style).chunk(3, -1)
        gate, value = self.conv(torch.addcmul(shift, layer_norm(hidden, hidden.shape[-1:]), 1 + scale)).chunk(2, -1)
        return torch.addcmul(hidden, self.out(silu(gate) * value), 1 + gain)


class Typical(nn.Module):
    """The instrument's average latent for a note. Diffusion then has only to add a player's departures from it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.body = nn.Linear(config.style_width, config.style_width)
        self.response = zeroed(nn.Linear(config.style_width, RESPONSE_POINTS))
        self.hidden = nn.Linear(config.width, config.width)
        self.head = zeroed(nn.Linear(config.width, LATENT))

    def forward(self, pitch: Tensor, content: Tensor, style: Tensor) -> Tensor:
        # Resonances stay at one frequency whatever the note, so each partial looks its own up.
        response = self.response(silu(self.body(style))).float()
        partials = 12 * torch.arange(1, PARTIALS + 1, device=pitch.device).log2()
        points = ((pitch[..., None] + partials - 18) * 3).round().long().clamp(0, RESPONSE_POINTS - 1)
        resonance = response.gather(1, points.flatten(1)).view(points.shape)
        return self.head(silu(self.hidden(silu(content)))).float() + pad(resonance, (2, LATENT - 2 - PARTIALS))


class Generator(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, width, style = config, config.width, config.style_width
        self.project = nn.Linear(LATENT, width)
        self.project_steady = zeroed(nn.Linear(LATENT, width))
        self.notes = nn.Linear(NOTE_FEATURES, width)
        self.articulation = nn.Embedding(len(ARTICULATION_ORDER), width)
        self.dynamic = nn.Embedding(len(DYNAMIC_ORDER), width)
        self.text = nn.Sequential(nn.Linear(TEXT_WIDTH, style), nn.SiLU(), nn.Linear(style, style))
        self.library = nn.Embedding(LIBRARY_SLOTS, style)
        self.connected = nn.Embedding(2, style)
        self.style_to_content = nn.Linear(style, width)
        self.noise_level = nn.Linear(16, style)
        self.mix_style = nn.Linear(style, style)
        self.blocks = nn.ModuleList(Block(config, dilation) for dilation in config.dilations)
        self.head = zeroed(nn.Linear(width, LATENT))
        self.gains = zeroed(nn.Linear(style, 2 * LATENT))
        self.smoothing = zeroed(nn.Linear(style, len(REACHES) * LATENT))
        self.smoothing_here = zeroed(nn.Linear(width, len(REACHES)))
        self.typical = Typical(config)
        self.adatt = AdaTT(list(self.blocks)[: config.controlled_blocks], width, TEXT_WIDTH)
        for table in (self.articulation, self.dynamic, self.library, self.connected):
            nn.init.normal_(table.weight, std=0.1)

    def encode(self, given: Conditions) -> Encoded:
        style = self.text(given.text) + self.library(given.source[:, 0]) + self.connected(given.source[:, 1])
        content = (
            self.notes(given.features) + self.articulation(given.marks[..., 0]) + self.dynamic(given.marks[..., 1])
        )
        content = content + self.style_to_content(style)[:, None]
        typical = self.typical(given.pitch, content, style)
        return Encoded(content, self.adatt.signal(given.expression, given.text), style, given.extent, typical)

    def velocity(self, noisy: Tensor, angle: Tensor, given: Encoded) -> Tensor:
        """For noisy = cos(angle) · latent + sin(angle) · noise, estimate cos(angle) · noise − sin(angle) · latent."""
        phases = angle.tan().log()[:, None] * torch.logspace(-0.8, 0.5, 8, device=angle.device)
        style = given.style + self.noise_level(torch.cat([phases.sin(), phases.cos()], -1))
        style = silu(self.mix_style(silu(style)))[:, None]
        averages = note_averages(noisy, given.extent)
        hidden = self.project(noisy) + self.project_steady(averages[-1]) + given.content
        hidden = self.adatt(self.blocks, hidden, given.signal, style)
        skip, gain = self.gains(style).float().chunk(2, -1)
        velocity = self.head(hidden).float() * (1 + gain) + skip * noisy
        # The blocks are too narrow to hold every partial steady, so each value is also smoothed on its own.
        amounts = self.smoothing(style).float().chunk(len(REACHES), -1)
        here = (1 + self.smoothing_here(hidden).float()).chunk(len(REACHES), -1)
        for average, amount, local in zip(averages, amounts, here, strict=True):
            velocity = torch.addcmul(velocity, noisy - average, amount * local)
        return velocity

    def forward(self, latent: Tensor, noise: Tensor, angle: Tensor, given: Conditions) -> tuple[Tensor, Tensor]:
        """The errors to learn from: of the typical latent, and of the velocity of what departs from it."""
        encoded, cos, sin = self.encode(given), angle.cos()[:, None, None], angle.sin()[:, None, None]
        departure = latent - encoded.typical.detach()
        velocity = self.velocity(cos * departure + sin * noise, angle, encoded)
        return encoded.typical - latent, velocity - (cos * noise - sin * departure)

    def sample(self, noise: Tensor, given: Conditions) -> Tensor:
        """Second-order multistep sampling, which loses less of the small fluctuations than DDIM does in few steps."""
        encoded, sigmas = self.encode(given), torch.tensor(SAMPLING_SIGMAS, device=noise.device)

        def denoise(state: Tensor, sigma: Tensor) -> Tensor:
            angle = sigma.atan()
            noisy = state * angle.cos()
            return angle.cos() * noisy - angle.sin() * self.velocity(noisy, angle.expand(len(state)), encoded)

        state, earlier = noise * sigmas[0], None
        for sigma, following in pairwise(sigmas):
            clean, step = denoise(state, sigma), (sigma / following).log()
            aim = clean if earlier is None else clean + (clean - earlier[0]) * step / (2 * earlier[1])
            state, earlier = torch.lerp(aim, state, following / sigma), (clean, step)
        return encoded.typical + denoise(state, sigmas[-1])
