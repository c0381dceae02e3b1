"""Putting a dry instrument where the old one was, and at its level."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from score_audio.audio.source import Block
from score_audio.revoice.expression import frame_power
from score_audio.revoice.latent import AVERAGE_FRAMES, Array, average

DRIEST, WETTEST = 0.15, 0.6  # the reverberation's share of the power


def room_response(covariance: NDArray[np.float64], rate: int) -> Block:
    """An impulse response with the stem's balance, and as much reverberation as its channels are unalike.

    One channel tells nothing of the room. It gets the least, since no real instrument is heard without any.
    """
    power = np.diag(covariance) + 1e-30
    strengths, directions = np.linalg.eigh(covariance)
    diffuse = 2 * strengths[-2] / (strengths[-2:].sum() + 1e-30) if len(power) > 1 else 0
    wet = min(max(diffuse, DRIEST), WETTEST)
    seconds = 0.6 + 1.6 * wet
    direct = directions[:, -1] * np.sign(directions[:, -1].sum() or 1) * np.sqrt(1 - wet)
    time = np.arange(int(seconds * rate)) / rate
    response = np.random.default_rng(0).standard_normal((len(power), len(time)))
    response *= 10 ** (-3 * time / seconds) * (time > 0.012)
    response *= np.sqrt(wet) / np.linalg.norm(response)
    response[:, 0] = direct
    gains = np.sqrt(power / power.mean()) / (np.linalg.norm(response, axis=1) + 1e-30)
    return (response * gains[:, None]).astype(np.float32)


def reverberate(blocks: Iterable[Array], response: Block, block_size: int) -> Iterator[Block]:
    """Convolve consecutive mono blocks of `block_size` samples."""
    size = fft.next_fast_len(block_size + response.shape[1], real=True)
    spectrum, tail = fft.rfft(response, size), np.zeros((len(response), size - block_size), np.float32)
    for block in blocks:
        wet = fft.irfft(fft.rfft(block, size) * spectrum, size)
        wet[:, : tail.shape[1]] += tail
        tail = wet[:, block_size:]
        yield wet[:, :block_size]


def follow_level(
    blocks: Iterator[Block], wanted: NDArray[np.floating], sounding: NDArray[np.bool_], hop: int
) -> Iterator[Block]:
    """Ride each channel's gain, within 8 dB, so that its average power is `wanted`. Rests are never raised."""
    margin, done, limit = 2 * AVERAGE_FRAMES, 0, np.log(10 ** (8 / 20))
    power = np.zeros_like(wanted)
    following = next(blocks, None)
    while following is not None:
        block, following = following, next(blocks, None)
        stop = done + block.shape[1] // hop
        power[:, done:stop] = frame_power(block, hop)
        if following is not None:
            power[:, stop : stop + margin] = frame_power(following[:, : margin * hop], hop)
        near = slice(max(0, done - margin), stop + margin)
        error = np.log((wanted[:, near] + 1e-20) / (average(power[:, near]) + 1e-20)) / 2
        gains = np.exp(average(error.clip(-limit, limit * sounding[near])))
        frames = np.arange(block.shape[1]) / hop + (done - near.start)
        yield block * np.array([np.interp(frames, np.arange(len(gain)), gain) for gain in gains], np.float32)
        done = stop
