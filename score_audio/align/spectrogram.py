"""Magnitude spectrograms at one sample rate, whatever the recording's own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soxr

from score_audio.audio.decoding import RawAudio
from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Progress, no_progress

RATE = 12800  # keeps the partials that tell pitches apart, and makes 10 ms a power of two


@contextmanager
def resampled(audio: Audio, progress: Progress = no_progress) -> Iterator[Audio]:
    """The recording at RATE. It is read three times, so it is kept, in a temporary file."""
    stream, step = soxr.ResampleStream(audio.rate, RATE, audio.channels, quality="MQ"), 10 * audio.rate
    with tempfile.TemporaryFile() as file:
        for start in range(0, audio.frames, step):
            stop = min(start + step, audio.frames)
            file.write(stream.resample_chunk(audio.read(start, stop).T, last=stop == audio.frames).tobytes())
            progress(stop / audio.frames)
        yield RawAudio(file, RATE, audio.channels)


def magnitude(samples: Block, grid: Grid) -> Matrix:
    """(frames, bins). Channels add in power, so those in opposite phase do not cancel."""
    return np.sqrt(power(samples, grid))


def power(samples: Block, grid: Grid) -> Matrix:
    return (np.abs(grid.transform(samples)) ** 2).sum(axis=0)


def passages(audio: Audio, grid: Grid, progress: Progress) -> Iterator[tuple[int, int]]:
    """The first and last (exclusive) frame of every ten seconds."""
    count, step = grid.count(audio.frames), round(10 / grid.frame_seconds)
    for first in range(0, count, step):
        last = min(first + step, count)
        yield first, last
        progress(last / count)
