"""Putting a dry instrument where the old one was, at its level, and in its room. Any backbone can use it."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from score_audio.audio.source import Audio, Block
from score_audio.revoice.expression import BLOCK_FRAMES, frame_power
from score_audio.revoice.latent import AVERAGE_FRAMES, Array, frame_hop
from score_audio.revoice.position import measure_position
from score_audio.revoice.room import Room, reverberate, room_response
from score_audio.stages import Progress

type Power = NDArray[np.floating]  # (channels, frames)

# The first ride follows the player's dynamics. The slower ones put right what its smoothing and its limit leave.
RIDES = ((AVERAGE_FRAMES, 10), (3 * AVERAGE_FRAMES, 4), (9 * AVERAGE_FRAMES, 2))  # frames, and the most dB
MARGIN = sum(frames for frames, _ in RIDES) + AVERAGE_FRAMES


def place(
    dry: Iterable[Array], stem: Audio, power: Power, sounding: NDArray[np.bool_], room: Room, progress: Progress
) -> Iterator[Block]:
    """Give blocks in the stem's format, from mono ones of BLOCK_FRAMES frames that are near its level.

    `power` is from `measure_power`, and `sounding` says in which of its frames a note is played.
    """
    hop, done = frame_hop(stem.rate), 0
    response = room_response(room, measure_position(stem, power, hop), stem.rate)
    for block in _follow_level(reverberate(dry, response, BLOCK_FRAMES * hop), power, sounding, hop):
        yield block[:, : stem.frames - done]
        done += block.shape[1]
        progress(min(1, done / stem.frames))


def _follow_level(blocks: Iterator[Block], wanted: Power, sounding: NDArray[np.bool_], hop: int) -> Iterator[Block]:
    """Ride each channel's gain so that its power is `wanted`, looking one block ahead."""
    power, done = np.zeros_like(wanted), 0
    following = next(blocks, None)
    while following is not None:
        block, following = following, next(blocks, None)
        stop = done + block.shape[1] // hop
        power[:, done:stop] = frame_power(block, hop)
        if following is not None:
            power[:, stop : stop + MARGIN] = frame_power(following[:, : MARGIN * hop], hop)
        near = slice(max(0, done - MARGIN), stop + MARGIN)
        gains = _gains(power[:, near], wanted[:, near], sounding[near])
        frames = np.arange(block.shape[1]) / hop + (done - near.start - 0.5)
        yield block * np.array([np.interp(frames, np.arange(len(gain)), gain) for gain in gains], np.float32)
        done = stop


def _gains(power: Power, wanted: Power, sounding: NDArray[np.bool_]) -> Power:
    """Only notes count, and their edges: in a rest the stem holds other players, and the room must ring on freely."""
    gains, counted = np.ones_like(power), sounding
    for frames, most in RIDES:
        theirs, ours = (_mean(values * counted, frames).clip(1e-20) for values in (wanted, power * gains**2))
        decibels = (10 * np.log10(theirs / ours)).clip(-most, most)
        gains *= 10 ** (_mean(decibels * counted, frames) / (_mean(counted * 1.0, frames) + 0.01) / 20)
        counted = maximum_filter1d(sounding, AVERAGE_FRAMES)
    return gains


def _mean(values: Power, frames: int) -> Power:
    return np.asarray(uniform_filter1d(values, frames, mode="nearest"))
