"""What the old player did, as read from their stem."""

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import Array

BLOCK_FRAMES = 1024
CLEAR = 0.9


def frame_power(samples: Array, hop: int) -> Array:
    frames = samples.reshape(len(samples), -1, hop)
    return np.einsum("cfs,cfs->cf", frames, frames) / hop


def measure_power(stem: Audio, hop: int) -> NDArray[np.float64]:
    """(channels, frames), filled up to a whole number of blocks."""
    size = BLOCK_FRAMES * hop
    blocks = (stem.read(start, start + size) for start in range(0, stem.frames, size))
    return np.hstack([frame_power(block, hop) for block in blocks]).astype(float)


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
