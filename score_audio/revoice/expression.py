"""What the old player did, as read from their stem."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import Array

BLOCK_FRAMES = 1024
CLEAR = 0.9


@dataclass(frozen=True, eq=False)
class Levels:
    power: NDArray[np.float64]  # (channels, frames)
    covariance: NDArray[np.float64]  # (channels, channels), over the whole stem


def frame_power(samples: Array, hop: int) -> Array:
    frames = samples.reshape(len(samples), -1, hop)
    return np.einsum("cfs,cfs->cf", frames, frames) / hop


def measure_levels(stem: Audio, hop: int) -> Levels:
    powers, covariance = [], np.zeros((stem.channels, stem.channels))
    for start in range(0, stem.frames, BLOCK_FRAMES * hop):
        block = stem.read(start, start + BLOCK_FRAMES * hop)
        powers.append(frame_power(block, hop))
        covariance += block @ block.T
    return Levels(np.hstack(powers).astype(float), covariance)


def measure_bend(stem: Audio, hop: int, note: FrameNote, shift: int) -> Array:
    """Cents from the note's tuning in each of its frames; NaN where the stem has no clear pitch."""
    samples, pitch = stem.read(note.onset * hop, note.offset * hop), note.pitch - shift
    if pitch > 69 + 12 * np.log2(stem.rate / 5 / 440):  # too few samples in a period
        return np.full(note.offset - note.onset, np.nan, np.float32)
    loudest = samples[np.argmax(np.einsum("cs,cs->c", samples, samples))]
    tracked, clarity = track_pitch(loudest, stem.rate, hop, low=pitch - 0.8, high=pitch + 0.8)
    bend = np.where(clarity > CLEAR, 100 * (tracked - pitch), np.nan)[:-1].astype(np.float32)
    bend[:3] = bend[-2:] = np.nan  # how a note starts and ends is the new instrument's affair
    return bend
