"""Cut a recording into scenes, as long as memory allows where they stand."""

from collections.abc import Iterator

import numpy as np

from score_audio.audio.spectra import Grid
from score_audio.separate.casting import Casting
from score_audio.separate.scene import LEAD
from score_audio.separate.sheet import RING

# Frames that a scene may contribute. The NMF learns its templates better from more. They are few and even, so that
# scenes can share a batch.
LENGTHS = (384, 256, 192, 128, 96, 64)
CONTEXT = 8  # frames either side that it only looks at
PLAYER_LOAD = 3  # the memory that a player takes in a frame, where a note takes 1
MOST_LOAD = 11_000


def cut(casting: Casting, grid: Grid, frames: range, *, everyone: bool) -> Iterator[range]:
    """`everyone` counts the parts that rest, too."""
    step = grid.frame_seconds
    onsets, rings = (casting.onsets - LEAD) / step, (casting.offsets + RING) / step
    parts = np.unique([played.part for played in casting.notes], return_inverse=True)[1]
    start = frames.start
    while start < frames.stop:
        first = start - CONTEXT
        for length in LENGTHS:
            last = start + length + CONTEXT
            heard = casting.heard(first * step, last * step)
            players = len(casting.players if everyone else np.unique(parts[heard]))
            notes = np.sum(rings[heard].clip(first, last) - onsets[heard].clip(first, last))
            if PLAYER_LOAD * players * (last - first) + notes <= MOST_LOAD:
                break
        yield range(start, min(start + length, frames.stop))
        start += length
