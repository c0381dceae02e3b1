"""A room, and a dry sound played in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from score_audio.audio.source import ArrayAudio, Block
from score_audio.audio.spectra import Grid
from score_audio.revoice.latent import Array
from score_audio.revoice.position import Position

FIRST_REFLECTION = 0.012  # seconds
AIR = 10  # dB a second that air takes from 4 kHz, and three times that from 8 kHz
LEAST_DIRECT = 0.1  # of a channel's power


@dataclass(frozen=True, slots=True)
class Room:
    decay: float  # seconds in which the reverberation falls by 60 dB
    wet: float  # its share of the power

    @property
    def late(self) -> float:
        """The share of the power that comes after a tenth of a second."""
        return float(self.wet * 10 ** (-0.6 / self.decay))

    @property
    def lingering(self) -> float:
        """Seconds until a note that has ended is 12 dB under one as strong that follows it."""
        return float(self.decay * np.log10(max(1, 16 * self.wet)) / 6)


NO_ROOM = Room(0.1, 0)
LIGHT_ROOM = Room(0.84, 0.15)  # the least that we add, since no real instrument is heard without any


def room_response(room: Room, position: Position, rate: int) -> Block:
    """(channels, samples) with the position's balance. The reverberation is as even as that allows."""
    tails = _reverberation(room.decay, rate, len(position.power))
    if position.coherent:
        tails[:] = tails[0] * position.signs[:, None]
        reverberant = room.wet * position.power
    else:
        reverberant = np.minimum(room.wet, (1 - LEAST_DIRECT) * position.power)
    response = tails * np.sqrt(reverberant)[:, None]
    response[np.arange(len(response)), position.delays] += position.signs * np.sqrt(position.power - reverberant)
    return response.astype(np.float32)


def _reverberation(decay: float, rate: int, channels: int) -> Block:
    """Decaying noise with unit energy in each channel, and the same for every take."""
    length, grid = int((decay + FIRST_REFLECTION) * rate), Grid(rate, 256, 64)
    noise = np.random.default_rng(0).standard_normal((channels, length), np.float32)
    spectra = grid.spectra(ArrayAudio(noise, rate), 0, grid.count(length))
    seconds, hz = np.arange(spectra.shape[1])[:, None] * grid.frame_seconds, np.arange(spectra.shape[2]) * grid.bin_hz
    spectra *= 10 ** (-seconds * (60 / decay + AIR * (hz / 4000) ** 1.7) / 20)
    tails = grid.overlap_add(spectra)[:, grid.size // 2 :][:, :length]
    tails[:, : int(FIRST_REFLECTION * rate)] = 0
    # Weigh it where instruments have their power, or what air takes would be added to that.
    low = fft.rfft(tails)[:, : int(3000 * length / rate)]
    return np.asarray(tails / np.sqrt(np.mean(np.abs(low) ** 2, axis=1, keepdims=True)), np.float32)


def reverberate(blocks: Iterable[Array], response: Block, block_size: int) -> Iterator[Block]:
    """Convolve consecutive mono blocks of `block_size` samples."""
    size = fft.next_fast_len(block_size + response.shape[1], real=True)
    spectrum, tail = fft.rfft(response, size), np.zeros((len(response), size - block_size), np.float32)
    for block in blocks:
        wet = fft.irfft(fft.rfft(block, size) * spectrum, size)
        wet[:, : tail.shape[1]] += tail
        tail = wet[:, block_size:]
        yield wet[:, :block_size]
