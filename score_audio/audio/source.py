"""What every stage reads sound through."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Block = NDArray[np.float32]  # (channels, samples)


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
        block = np.zeros((self.channels, stop - start), np.float32)
        first, last = max(start, 0), min(stop, self.frames)
        if first < last:
            block[:, first - start : last - start] = self.samples[:, first:last]
        return block
