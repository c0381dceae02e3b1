"""Magnitude spectrograms at one sample rate, whatever the recording's own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from score_audio.audio.source import ArrayAudio, Audio
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Progress

RATE = 12800  # keeps the partials that tell pitches apart, and makes 10 ms a power of two


@dataclass(frozen=True)
class Passage:
    """Part of a recording, resampled and in memory, but still addressed from the recording's start."""

    sound: ArrayAudio
    start: int

    @classmethod
    def read(cls, audio: Audio, start: float, stop: float) -> "Passage":
        """Seconds start to stop, with room for any window centred between them."""
        common = math.gcd(audio.rate, RATE)  # how often in a second the two rates' samples coincide
        first, last = math.floor((start - 0.25) * common), math.ceil((stop + 0.25) * common)
        samples = audio.read(first * audio.rate // common, last * audio.rate // common)
        resampled = np.stack([soxr.resample(channel, audio.rate, RATE, "MQ") for channel in samples])
        return cls(ArrayAudio(resampled, RATE), first * RATE // common)

    def magnitude(self, grid: Grid, first: int, last: int) -> Matrix:
        """(frames, bins). Channels add in power, so those in opposite phase do not cancel."""
        centre, margin = first * grid.hop - self.start, math.ceil(grid.size / grid.hop)
        samples = self.sound.read(centre - margin * grid.hop, centre + (last - first + margin) * grid.hop)
        spectra = grid.spectra(ArrayAudio(samples, RATE), margin, margin + last - first)
        return np.sqrt((np.abs(spectra) ** 2).sum(axis=0))


def frame_count(audio: Audio, grid: Grid) -> int:
    return grid.count(audio.frames * RATE // audio.rate)


def passages(audio: Audio, grid: Grid, progress: Progress) -> Iterator[tuple[Passage, int, int]]:
    """The whole recording, ten seconds at a time, each with its first and last (exclusive) frame."""
    count, step = frame_count(audio, grid), round(10 / grid.frame_seconds)
    for first in range(0, count, step):
        last = min(first + step, count)
        yield Passage.read(audio, first * grid.frame_seconds, last * grid.frame_seconds), first, last
        progress(last / count)
