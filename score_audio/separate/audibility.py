"""How loud each stem is against the recording while its parts play, and which are too buried to trust."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from score_audio.audio.source import Block
from score_audio.stages import Alignment

BURIED = -15.0  # dB; docs/commands.md gives the measurement behind it
FLOOR = -100.0  # dB, for a stem that is silent
STEP = 0.02  # seconds, to which the notes' times are rounded


class Meter:
    """Told the stems block by block, so that they need not be read again."""

    def __init__(self, alignment: Alignment, groups: Mapping[str, Sequence[str]], rate: int) -> None:
        steps = round(max((note.offset for note in alignment.notes), default=0) / STEP) + 2
        playing = {name: np.zeros(steps, bool) for name in groups}
        homes = {part: name for name, parts in groups.items() for part in parts}
        for note in alignment.notes:
            if note.part in homes:
                playing[homes[note.part]][round(max(note.onset, 0) / STEP) : round(note.offset / STEP) + 1] = True
        # The samples at which each stem's parts start and stop playing, in turn.
        self._edges = {
            name: np.round(np.flatnonzero(np.diff(flags, prepend=False)) * STEP * rate).astype(int)
            for name, flags in playing.items()
        }
        self._own: dict[str, float] = defaultdict(float)
        self._whole: dict[str, float] = defaultdict(float)

    def add(self, start: int, recording: Block, stems: Mapping[str, Block]) -> None:
        for name, stem in stems.items():
            runs = np.clip(self._edges[name] - start, 0, recording.shape[1]).reshape(-1, 2)
            for first, last in runs[runs[:, 0] < runs[:, 1]]:
                self._own[name] += _energy(stem[:, first:last])
                self._whole[name] += _energy(recording[:, first:last])

    def levels(self) -> dict[str, float]:
        """In dB, for the stems whose parts play."""
        shares = {name: self._own[name] / self._whole[name] for name in self._edges if self._whole[name]}
        return {name: round(10 * math.log10(max(share, 10 ** (FLOOR / 10))), 1) for name, share in shares.items()}


def _energy(block: Block) -> float:
    return float(np.einsum("ij,ij->", block, block))


def buried(levels: Mapping[str, float]) -> dict[str, float]:
    return {name: level for name, level in levels.items() if level < BURIED}
