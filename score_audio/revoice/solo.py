"""Playing notes with no performance to follow."""

from collections.abc import Sequence

import numpy as np

from score_audio import weights
from score_audio.audio.source import Block
from score_audio.revoice.compact_player import CompactPlayer, load_generator
from score_audio.revoice.latent import average, frame_hop
from score_audio.score.target import Target
from score_audio.stages import PlayedNote

DECIBELS = {"pp": -36, "p": -32, "mp": -29, "mf": -26, None: -26, "f": -23, "ff": -20}


def perform(notes: Sequence[PlayedNote], instrument: str, *, rate: int, frames: int, seed: int = 0) -> Block:
    """`frames` mono samples of the notes, at their written dynamics."""
    hop = frame_hop(rate)
    power = np.zeros(frames // hop + 1)
    for played in notes:
        first, last = (round(time * rate / hop) for time in (played.onset, played.offset))
        power[first:last] += 10 ** (DECIBELS[played.note.dynamic] / 10)
    network, target = load_generator(weights.REVOICER), Target(instrument)
    player = CompactPlayer(network, notes, target, power=average(power), rate=rate, seed=seed, bend=None)
    return next(player.blocks(len(power)))[None, :frames]
