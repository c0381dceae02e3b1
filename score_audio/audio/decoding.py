"""Compressed sound, decoded once into a temporary file, because seeking in it is slow and seldom exact."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from score_audio.audio import mp3
from score_audio.audio.source import Block, padded
from score_audio.errors import ScoreAudioError
from score_audio.stages import LONGEST


class RawAudio:
    """A file of interleaved 32-bit floats. The first `skip` samples are left out, or if it is negative, added."""

    def __init__(self, file: IO[bytes], rate: int, channels: int, skip: int = 0) -> None:
        self._file, self._skip = file, skip
        self._stored = file.seek(0, os.SEEK_END) // (4 * channels)
        self.rate, self.channels, self.frames = rate, channels, max(self._stored - skip, 0)

    def read(self, start: int, stop: int) -> Block:
        return padded(
            self._read, start + self._skip, stop + self._skip, self.channels, self._stored, max(self._skip, 0)
        )

    def _read(self, first: int, last: int) -> Block:
        self._file.seek(4 * self.channels * first)
        data = self._file.read(4 * self.channels * (last - first))
        return np.frombuffer(data, np.float32).reshape(-1, self.channels).T


def decode(path: Path, container: InputContainer, scratch: IO[bytes]) -> RawAudio:
    """The first sound track, starting where a DAW starts it."""
    interleave = av.AudioResampler(format="flt")
    rate = channels = skip = 0
    for packet, frame in _frames(path, container):
        if not rate:
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            skip = _delay(path, container, packet, frame)
        elif (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
            raise ScoreAudioError(f"{path} changes its rate or channels part of the way through; export it as WAV")
        for plain in interleave.resample(frame):
            scratch.write(plain.to_ndarray().tobytes())
        check_length(path, (scratch.tell() / (4 * channels) - skip) / rate)
    if not rate:
        raise ValueError("nothing could be decoded")
    return RawAudio(scratch, rate, channels, skip)


def check_length(path: Path, seconds: float) -> None:
    if seconds > LONGEST:
        raise ScoreAudioError(f"{path} is longer than {LONGEST / 3600:g} hours; cut it into acts or movements")


def _frames(path: Path, container: InputContainer) -> Iterator[tuple[av.Packet, av.AudioFrame]]:
    begun = damaged = False
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged = begun  # before the first sound or after the last, it is only a tag
            continue
        if damaged and frames and packet.size:
            raise ScoreAudioError(f"{path} is damaged part of the way through; copy, download or export it again")
        for frame in frames:
            begun = True
            yield packet, frame


def _delay(path: Path, container: InputContainer, packet: av.Packet, frame: av.AudioFrame) -> int:
    """The samples by which the first decoded frame comes before the file's time 0."""
    sound = container.streams.audio[0]
    if container.format.name == "mp3":
        if sound.start_time:  # FFmpeg has trimmed it
            return 0
        if sound.codec_context.name.startswith("mp3"):
            return mp3.untrimmed_delay(path, packet.pos or 0, frame.samples)
        return mp3.LAYER_2_DELAY
    for picture in container.streams.video:  # the sound may come in later
        start, unit = picture.start_time, picture.time_base
        if start is not None and unit and frame.time is not None and not picture.disposition & Disposition.attached_pic:
            return min(round((start * unit - frame.time) * frame.sample_rate), 0)
    return 0
