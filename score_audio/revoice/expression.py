"""What the old player did, as read from their stem."""

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice.conditions import FrameNote, without_edges
from score_audio.revoice.latent import FRAME_SECONDS, Array, average
from score_audio.revoice.room import Room
from score_audio.stages import Ensemble

BLOCK_FRAMES = 1024
CLEAR = 0.9
CORRECTIONS = 0.5, 4  # the least and the most by which a stem's power is multiplied


def frame_power(samples: Array, hop: int, shared_with: Array | None = None) -> Array:
    other = samples if shared_with is None else shared_with
    return np.einsum("cfs,cfs->cf", samples.reshape(len(samples), -1, hop), other.reshape(len(other), -1, hop)) / hop


def measure_power(stem: Audio, hop: int, ensemble: Ensemble | None = None) -> NDArray[np.float64]:
    """The player's, as (channels, frames), filled up to a whole number of blocks.

    A stem is quieter than its player, as a separator shrinks what it is unsure of. Its product with the recording
    is not, but is noisy, so it only corrects the stem's average. In balance the two err on opposite sides.
    """
    size, own, shared = BLOCK_FRAMES * hop, [], []
    for start in range(0, stem.frames, size):
        block = stem.read(start, start + size)
        own.append(frame_power(block, hop))
        shared.append(frame_power(block, hop, ensemble.recording.read(start, start + size)) if ensemble else own[-1])
    power = np.hstack(own).astype(float)
    lower, higher = average(power) + 1e-30, average(np.hstack(shared))
    each, together = (higher / lower).clip(*CORRECTIONS), (higher.sum(axis=0) / lower.sum(axis=0)).clip(*CORRECTIONS)
    return np.asarray(power * np.sqrt(each * together))


def measure_bend(stem: Audio, hop: int, room: Room, note: FrameNote, shift: int) -> Array:
    """Cents from the note's tuning in each of its frames; NaN where the stem has no clear pitch of its own."""
    samples, pitch = stem.read(note.onset * hop, note.offset * hop), note.pitch - shift
    if pitch > 69 + 12 * np.log2(stem.rate / 5 / 440):  # too few samples in a period
        return np.full(note.offset - note.onset, np.nan, np.float32)
    loudest = samples[np.argmax(np.einsum("cs,cs->c", samples, samples))]
    tracked, clarity = track_pitch(loudest, stem.rate, hop, low=pitch - 0.8, high=pitch + 0.8)
    clarity[: round(room.lingering / FRAME_SECONDS)] = 0  # the note before would pass for a scoop
    return without_edges(np.where(clarity > CLEAR, 100 * (tracked - pitch), np.nan)[:-1].astype(np.float32))
