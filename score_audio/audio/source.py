"""What every stage reads sound through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

type Block = NDArray[np.float32]  # (channels, samples)


class Audio(Protocol):
    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    @property
    def frames(self) -> int: ...

    def read(self, start: int, stop: int) -> Block:
        """Samples start to stop, with zeros where that lies outside the sound."""
        ...


@dataclass(frozen=True, eq=False)
class ArrayAudio:
    """Sound held in memory."""

    samples: Block
    rate: int

    @property
    def channels(self) -> int:
        return self.samples.shape[0]

    @property
    def frames(self) -> int:
        return self.samples.shape[1]

    def read(self, start: int, stop: int) -> Block:
        return padded(lambda first, last: self.samples[:, first:last], start, stop, self.channels, self.frames)


def padded(read: Callable[[int, int], Block], start: int, stop: int, channels: int, end: int, begin: int = 0) -> Block:
    """A new block of samples start to stop, for which `read` is asked only for those from `begin` to `end`."""
    block = np.zeros((channels, stop - start), np.float32)
    first, last = max(start, begin), min(stop, end)
    if first < last:
        block[:, first - start : last - start] = read(first, last)
    return block
