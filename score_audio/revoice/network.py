"""The compact backbone: a small text-conditioned diffusion model that predicts velocity."""

from dataclasses import dataclass
from itertools import pairwise
from math import atan, cos, sin
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, layer_norm, pad, silu

from score_audio.revoice.adatt import ADATT, AdaTT, Conv, Scales, Signal
from score_audio.revoice.conditions import MARKS, NOTE_FEATURES
from score_audio.revoice.latent import LATENT, PARTIALS
from score_audio.revoice.prompts import AXES, TEXT_WIDTH
from score_audio.weights.networks import zeroed

LIBRARY_SLOTS = 32
SOURCES = (LIBRARY_SLOTS, 3, 4, 2)
RESPONSE_POINTS = 360  # a third of a semitone apart, from MIDI pitch 18 (23 Hz)
REACHES = (1, 3, 10, 40)
SAMPLING_SIGMAS = (30, 2, 0.7, 0.25, 0.08)
GUIDED_STEP, GUIDANCE = 1, 1.8  # where the instrument is decided; a guided step costs two
# The upper partials alone. Exaggerating the rest would starve a horn of its fundamental, and add hiss and wobble.
GUIDED_VALUES = slice(4, 2 + PARTIALS)
# Real notes' spectra differ by player, microphone and room, and a line has one of each: so much of that is left out.
SAME_PLAYER = 0.7


@dataclass(frozen=True)
class Config:
    width: int = 192
    dilations: tuple[int, ...] = (1, 4, 8, 2, 16, 32, 3, 1)
    controlled_blocks: int = 2
    style_width: int = 128
    dropout: float = 0.1


class Conditions(NamedTuple):
    features: Tensor  # (batch, frames, NOTE_FEATURES)
    marks: Tensor  # (batch, frames, 4): see Content
    extent: Tensor  # (batch, frames, 2): the first and last frame of each frame's note
    pitch: Tensor  # (batch, frames)
    expression: Tensor  # (batch, frames, 2): bins of f0 and RMS
    text: Tensor  # (batch, TEXT_WIDTH)
    # (batch, 4): library; single notes (1) or phrases (2); hiss, 1 to 3 (each 0 if open); 1 if its speed was changed
    source: Tensor


class Encoded(NamedTuple):
    """The conditions, as far as they can be worked out without the noise."""

    content: Tensor
    signal: Signal
    style: Tensor
    extent: Tensor
    typical: Tensor


def note_averages(latent: Tensor, extent: Tensor) -> list[Tensor]:
    """The latent averaged over each of REACHES frames either side, without crossing into another note."""
    batch, frames, _ = latent.shape
    sums, here = pad(latent.cumsum(1), (0, 0, 1, 0)).flatten(0, 1), torch.arange(frames, device=latent.device)
    rows, averages = (frames + 1) * torch.arange(batch, device=latent.device)[:, None], []
    for reach in REACHES:
        first, stop = torch.maximum(here - reach, extent[..., 0]), torch.minimum(here + reach, extent[..., 1]) + 1
        averages.append((embedding(rows + stop, sums) - embedding(rows + first, sums)) / (stop - first)[..., None])
    return averages


class Labels(nn.Module):
    """The sum of an embedding for each of several labels, of which each has so many `values`."""

    def __init__(self, values: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.values = values
        self.table = nn.Parameter(0.1 * torch.randn(sum(values), width))

    def forward(self, labels: Tensor) -> Tensor:
        chosen = [labels[..., i, None] == torch.arange(n, device=labels.device) for i, n in enumerate(self.values)]
        return torch.cat(chosen, -1).float() @ self.table


class Block(nn.Module):
    def __init__(self, config: Config, dilation: int) -> None:
        super().__init__()
        self.modulation = zeroed(nn.Linear(config.style_width, 3 * config.width))
        self.conv = Conv(config.width, 2 * config.width, dilation)
        self.dropout = config.dropout
        self.out = nn.Linear(config.width, config.width)

    def forward(self, hidden: Tensor, style: Tensor) -> Tensor:
        scale, shift, gain = self.modulation(style).chunk(3, -1)
        gate, value = self.conv(torch.addcmul(shift, layer_norm(hidden, hidden.shape[-1:]), 1 + scale)).chunk(2, -1)
        return torch.addcmul(hidden, self.out(dropout(silu(gate) * value, self.dropout, self.training)), 1 + gain)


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
        self.project_typical = zeroed(nn.Linear(LATENT, width))
        self.notes = nn.Linear(NOTE_FEATURES, width)
        self.marks = Labels(MARKS, width)
        self.text = nn.Sequential(nn.Linear(TEXT_WIDTH, style), nn.SiLU(), nn.Linear(style, style))
        self.source = Labels(SOURCES, style)
        self.style_to_content = nn.Linear(style, width)
        self.noise_level = nn.Linear(16, style)
        self.mix_style = nn.Linear(style, style)
        self.blocks = nn.ModuleList(Block(config, dilation) for dilation in config.dilations)
        self.head = zeroed(nn.Linear(width, LATENT))
        self.gains = zeroed(nn.Linear(style, 2 * LATENT))
        self.smoothing = zeroed(nn.Linear(style, len(REACHES) * LATENT))
        self.smoothing_here = zeroed(nn.Linear(width, len(REACHES) * LATENT))
        self.typical = Typical(config)
        self.adatt = AdaTT(list(self.blocks)[: config.controlled_blocks], width, TEXT_WIDTH)

    def _plan(self, given: Conditions) -> tuple[Tensor, Tensor, Tensor]:
        """The style, the content and the typical latent."""
        style = self.text(given.text * 3) + self.source(given.source)
        content = self.notes(given.features) + self.marks(given.marks) + self.style_to_content(style)[:, None]
        return style, content, self.typical(given.pitch, content, style)

    def louder(self, given: Conditions) -> Tensor:
        """How the typical spectrum changes from a middling dynamic to fortissimo, as a change of the latent."""
        loud = torch.arange(TEXT_WIDTH, device=given.text.device) == AXES.index("loud")
        # Only single notes were recorded at every dynamic.
        plain = given._replace(source=torch.zeros_like(given.source), marks=pad(given.marks[..., :1], (0, 3)))
        pp, ff = (self._plan(plain._replace(text=given.text.masked_fill(loud, value)))[2] for value in (-1, 1))
        return pad((ff - pp)[..., 2:] / 2, (2, 0))

    def encode(self, given: Conditions, scales: Scales) -> Encoded:
        style, content, typical = self._plan(given)
        content = content + self.project_typical(typical.detach())
        return Encoded(content, self.adatt.signal(given.expression, given.text, scales), style, given.extent, typical)

    def velocity(self, noisy: Tensor, angle: Tensor, given: Encoded) -> Tensor:
        """For noisy = cos(angle) · latent + sin(angle) · noise, estimate cos(angle) · noise − sin(angle) · latent."""
        phases = angle.tan().log()[:, None] * torch.logspace(-0.8, 0.5, 8, device=angle.device)
        style = given.style + self.noise_level(torch.cat([phases.sin(), phases.cos()], -1))
        style = silu(self.mix_style(silu(style)))[:, None]
        averages = note_averages(noisy, given.extent)
        hidden = self.project(noisy) + self.project_steady(averages[-1]) + given.content
        hidden = self.adatt(self.blocks, hidden, given.signal, style=style)
        skip, gain = self.gains(style).float().chunk(2, -1)
        velocity = self.head(hidden).float() * (1 + gain) + skip * noisy
        # The blocks are too narrow to hold every partial steady, so each value is also smoothed on its own.
        amounts = self.smoothing(style).float() * (1 + self.smoothing_here(hidden).float())
        for average, amount in zip(averages, amounts.chunk(len(REACHES), -1), strict=True):
            velocity = torch.addcmul(velocity, noisy - average, amount)
        return velocity

    def forward(
        self, latent: Tensor, noise: Tensor, angle: Tensor, given: Conditions, scales: Scales
    ) -> tuple[Tensor, Tensor]:
        """The errors to learn from: of the typical latent, and of the velocity of what departs from it."""
        encoded, kept, added = self.encode(given, scales), angle.cos()[:, None, None], angle.sin()[:, None, None]
        departure = latent - encoded.typical.detach()
        velocity = self.velocity(kept * departure + added * noise, angle, encoded)
        return encoded.typical - latent, velocity - (kept * noise - added * departure)

    def sample(self, noise: Tensor, given: Conditions, scales: Scales = ADATT) -> Tensor:
        """Adams-Bashforth steps in the angle, which lose less of the small fluctuations than as few of DDIM's.

        Classifier-free guidance leads away from what would be played with no prompt.
        """
        encoded = self.encode(given, scales)
        unprompted = self.encode(given._replace(text=torch.zeros_like(given.text)), scales)
        apart = encoded.typical - unprompted.typical
        noise = noise - SAME_PLAYER * pad(note_averages(noise[..., 2:], given.extent)[-1], (2, 0))
        angles = [atan(sigma) for sigma in SAMPLING_SIGMAS]
        state, earlier = noise * sin(angles[0]), None
        for index, (angle, following) in enumerate(pairwise([*angles, 0])):
            now = state.new_full((len(state),), angle)
            velocity = self.velocity(state, now, encoded)
            if index == GUIDED_STEP:
                blank = self.velocity(state + cos(angle) * apart, now, unprompted)
                velocity[..., GUIDED_VALUES] += GUIDANCE * (velocity - blank - sin(angle) * apart)[..., GUIDED_VALUES]
            step = following - angle
            aim = velocity + (velocity - earlier[0]) * (step / (2 * earlier[1])) if earlier and following else velocity
            state, earlier = state + step * aim, (velocity, step)
        return encoded.typical + state
