"""Rooms, microphones and noise for the separator's examples, a batch at a time on the training device."""

from collections.abc import Sequence
from math import pi

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn.functional import interpolate

from score_audio.separate.cues import BAND_BINS, power_of
from score_audio.separate.scene import separation_grid
from score_audio.train.labels import RATE

GRID = separation_grid(RATE)
RUN_UP = 28  # frames played before a scene, so that it opens with notes ringing
LONGEST_TAIL = int(1.5 * RATE)
REVERBERANT = {1: 0.25, 2: 0.88}  # by channels


def samples_for(frames: int) -> int:
    return (RUN_UP + frames + 1) * GRID.hop


class Studio:
    """Tensors are (slots, channels, scenes, ...). The last slot is all that is not in the score."""

    def __init__(self, rooms: Sequence[NDArray[np.float16]], device: torch.device) -> None:
        self.device = device
        self.rooms = torch.zeros(2, len(rooms), 2 * RATE, device=device)
        for index, room in enumerate(rooms):
            self.rooms[:, index, 130 : room.shape[1]] = torch.from_numpy(room[:, 130:])  # without the direct sound

    def record(self, signals: Tensor, channels: int) -> Tensor:
        """The spectra of each slot. Mono signals are put on a stage with `channels` microphones first."""
        signals = signals.to(self.device, non_blocking=self.device.type == "cuda").float()
        if signals.shape[1] == 1:
            signals = self._place(signals, channels)
        window = torch.hann_window(GRID.size, device=self.device) * (4 / GRID.size)
        frames = signals[..., RUN_UP * GRID.hop - GRID.size // 2 :].unfold(-1, GRID.size, GRID.hop)
        slots, _, scenes = signals.shape[:3]
        # As a low sample rate or a codec would.
        top = torch.where(self._chance(0.2, scenes, 1, 1), self._between(370, 1700, scenes, 1, 1), BAND_BINS)
        passed = torch.arange(BAND_BINS, device=self.device) < top
        spectra = torch.fft.rfft(frames * window)[..., :BAND_BINS] * (self._colouring(2.5, slots, 1, scenes) * passed)

        loudness = power_of(spectra[:, 0, :, ::8]).sum((0, 3)).mean(1).sqrt()
        spectra[-1] += self._noise(*spectra.shape[1:4]) * (loudness[:, None, None] * passed)
        return spectra

    def _between(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high)

    def _chance(self, chance: float, *shape: int) -> Tensor:
        return self._between(0, 1, *shape) < chance

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device)

    def _colouring(self, decibels: float, *shape: int) -> Tensor:
        """Random, smooth equalisers, with axes added for frames and bins."""
        count, points = int(np.prod(shape)), 512
        knots = self._normal(count, 12) + self._normal(count, 1) * torch.linspace(-1.2, 1.75, 12, device=self.device)
        curves = interpolate(knots[None] * decibels, points, mode="linear", align_corners=True)[0]
        octaves = (torch.arange(BAND_BINS, device=self.device) + 6.0).log2()
        place = (octaves - octaves[0]) / (octaves[-1] - octaves[0]) * (points - 1)
        return (10 ** (curves[:, place.long()] / 20)).view(*shape, 1, BAND_BINS)

    def _place(self, dry: Tensor, channels: int) -> Tensor:
        slots, _, scenes, samples = dry.shape
        taps = torch.arange(LONGEST_TAIL, device=self.device)
        late = taps > self._between(0.004, 0.03, scenes, 1) * RATE
        envelope = (taps * (-6.9 / RATE) / self._between(0.3, 2.5, scenes, 1)).exp() * late
        response = self._normal(slots, channels, scenes, LONGEST_TAIL) * envelope
        if count := self.rooms.shape[1]:  # stretched, so that each player has other reflections
            stretched = (taps * self._between(0.85, 1.15, slots, scenes, 1)).long()
            chosen = torch.randint(count, (scenes, 1), device=self.device)
            measured = self.rooms[:channels, chosen, stretched].transpose(0, 1)
            response = torch.where(self._chance(0.4, scenes, 1), measured, response)
        wetness = self._between(-13, 6, scenes, 1) + 1.5 * self._normal(slots, 1, scenes, 1)
        wet = 10 ** (wetness / 20) * self._chance(REVERBERANT[channels], scenes, 1)
        response *= wet / (response.square().sum((1, 3), keepdim=True).sqrt() + 1e-9)

        if channels == 2:
            angle = self._between(-1, 1, slots, 1, scenes, 1) * self._between(0.05, 0.75, scenes, 1)
            sides = torch.cat([angle, -angle], 1)
            delays = (sides * 30 * self._chance(0.35, scenes, 1)).clamp(min=0).long()  # of spaced microphones
            response.scatter_add_(3, delays, (pi / 4 + sides).cos())
        else:
            response[..., 0] += 1
        size = next_fast_len(samples + LONGEST_TAIL, real=True)
        sound, body, room = (torch.fft.rfft(x, size) for x in (dry, self._body(slots, scenes), response))
        return torch.fft.irfft(sound * body * room, size)[..., :samples]

    def _body(self, slots: int, scenes: int) -> Tensor:
        """Resonances that make each instrument another one, and turn some of a vibrato into changes of level."""
        seconds, shape = torch.arange(RATE // 25, device=self.device) / RATE, (slots, 1, scenes)
        ringing = self._normal(*shape, len(seconds)) * (-seconds / self._between(0.001, 0.01, *shape, 1)).exp()
        level = 10 ** (self._between(-18, -4, *shape, 1) / 20) * self._chance(0.5, *shape, 1)
        return (seconds == 0) + ringing * (level / ringing.norm(dim=-1, keepdim=True))

    def _noise(self, channels: int, scenes: int, frames: int) -> Tensor:
        """Hiss, sometimes in bursts like clapping, and rumble, for music with a power of 1 in a frame."""

        def at_level(sizes: Tensor, chance: float, loudest: float) -> Tensor:
            loud, soft = self._between(-35, loudest, scenes, 1, 1), self._between(-70, -35, scenes, 1, 1)
            decibels = torch.where(self._chance(chance, scenes, 1, 1), loud, soft)
            return sizes * (10 ** (decibels / 20) / sizes.norm(dim=2, keepdim=True))

        bins = torch.arange(BAND_BINS, device=self.device) + 4.0
        hiss = at_level(self._colouring(4, scenes) * bins ** -self._between(-0.1, 1.3, scenes, 1, 1), 0.25, -6)
        rumble = at_level(1 / (1 + (bins / self._between(6, 14, scenes, 1, 1)) ** 6), 0.3, -10)
        bursts = (1.2 * self._chance(0.33, scenes, 1, 1) * self._normal(scenes, frames, 1)).exp()
        shape = torch.hypot(hiss * bursts / bursts.square().mean(1, keepdim=True).sqrt(), rumble)
        return torch.randn(channels, *shape.shape, dtype=torch.complex64, device=self.device) * shape
