"""Rooms, microphones and noise for training mixtures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from score_audio.audio.source import Block
from score_audio.train.labels import RATE

LONGEST_TAIL = int(1.3 * RATE)


def colouring(rng: np.random.Generator, bins: int, decibels: float) -> NDArray[np.float32]:
    """A random, smooth equaliser."""
    octaves = np.log2(np.arange(bins) / bins + 0.003)
    knots = np.linspace(octaves[0], 0, 12)
    curve = rng.normal(0, decibels, len(knots)) + rng.normal(0, 0.35 * decibels) * (knots + 5)
    return (10 ** (np.interp(octaves, knots, curve) / 20)).astype(np.float32)


def place(rng: np.random.Generator, players: Block, rooms: Sequence[NDArray[np.float16]]) -> Block:
    """Dry (players, samples) -> (players, channels, samples) on one stage: mono or stereo, dry or in a room."""
    count, samples = players.shape
    channels, reverberant = [(1, False), (1, True), (2, False), (2, True)][rng.choice(4, p=[0.4, 0.12, 0.06, 0.42])]
    angles = np.full(count, np.pi / 4) + rng.uniform(-1, 1, count) * rng.uniform(0.1, 0.75)
    direct = np.stack([np.cos(angles), np.sin(angles)], 1) if channels == 2 else np.ones((count, 1))
    if not reverberant:
        return players[:, None] * direct[..., None].astype(np.float32)

    room = rooms[int(rng.integers(len(rooms)))] if rooms and rng.random() < 0.4 else None
    time = np.arange(LONGEST_TAIL, dtype=np.float32) / RATE
    envelope = np.exp(time * np.float32(-6.9 / rng.uniform(0.3, 2.3))) * (time > rng.uniform(0.004, 0.03))
    wetness, spacing = rng.uniform(-13, 5), rng.choice([0, 30], p=[0.65, 0.35])
    size = fft.next_fast_len(samples + LONGEST_TAIL, real=True)
    placed = np.empty((count, channels, samples), np.float32)
    for player, angle in enumerate(angles):
        if room is None:
            response = rng.standard_normal((channels, LONGEST_TAIL), np.float32) * envelope
        else:  # stretched, so that each player has other reflections
            taps = (np.arange(LONGEST_TAIL) * rng.uniform(0.85, 1.15)).astype(int)
            response = room[:channels, taps[taps < room.shape[1]]].astype(np.float32)
            response[:, :130] = 0
        response *= 10 ** ((wetness + rng.normal(0, 1.5)) / 20) / (np.linalg.norm(response) + 1e-9)
        delays = np.maximum(0, np.array([1, -1]) * spacing * (angle - np.pi / 4)).astype(int)
        response[np.arange(channels), delays[:channels]] += direct[player]
        placed[player] = fft.irfft(fft.rfft(players[player], size) * fft.rfft(response, size), size)[:, :samples]
    return placed


def noise(rng: np.random.Generator, shape: tuple[int, int, int]) -> NDArray[np.complex64]:
    """Spectra of hiss or rumble, sometimes in bursts like clapping, with a power near 1 per frame."""
    channels, frames, bins = shape
    spectra = rng.standard_normal((channels, frames, 2 * bins), np.float32).view(np.complex64)
    slope = colouring(rng, bins, 4) * (np.arange(bins, dtype=np.float32) + 4) ** np.float32(-rng.uniform(0, 1))
    bursts = np.exp(rng.choice([0, 0, 1.2]) * rng.standard_normal((frames, 1))).astype(np.float32)
    return spectra * (slope / np.linalg.norm(slope)) * (bursts / np.sqrt(2 * np.mean(bursts**2)))
