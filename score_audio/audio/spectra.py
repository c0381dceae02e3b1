"""Short-time spectra of any stretch of a sound, on one grid of frames."""

from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from score_audio.audio.source import Audio, Block

if TYPE_CHECKING:
    from torch import Tensor

type Spectra = NDArray[np.complex64]  # (channels, frames, bins)


def hann(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)


@dataclass(frozen=True)
class Grid:
    """Frame i is a Hann window of `size` samples, centred on sample i * hop."""

    rate: int
    size: int
    hop: int

    @property
    def bin_hz(self) -> float:
        return self.rate / self.size

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.rate

    def count(self, samples: int) -> int:
        return samples // self.hop + 1

    def spectra(self, audio: Audio, first: int, last: int) -> Spectra:
        """Frames first to last (exclusive), scaled so that a full-scale sine peaks near 1 at any rate."""
        return self.transform(self.samples(audio, first, last))

    def samples(self, audio: Audio, first: int, last: int) -> Block:
        """What those frames cover."""
        start = first * self.hop - self.size // 2
        return audio.read(start, start + (last - first - 1) * self.hop + self.size)

    def transform[Array: (NDArray[Any], Tensor)](self, samples: Array) -> Array:
        """From (..., samples) to (..., frames, bins). A tensor stays on its device, here and in `overlap_add`."""
        window = hann(self.size) * np.float32(4 / self.size)
        if isinstance(samples, np.ndarray):
            return fft.rfft(sliding_window_view(samples, self.size, axis=-1)[..., :: self.hop, :] * window)
        return _torch().fft.rfft(samples.unfold(-1, self.size, self.hop) * samples.new_tensor(window))

    def overlap_add[Array: (NDArray[Any], Tensor)](self, spectra: Array) -> Array:
        """Invert `spectra`, from the first frame's start to the last one's end. The hop must divide the size.

        Within size - hop of either end, the neighbouring frames have yet to be added.
        """
        library = np if isinstance(spectra, np.ndarray) else _torch()
        overlap, window = self.size // self.hop, hann(self.size)
        window *= np.float32(self.size / 4 * self.hop / np.sum(window**2))
        frames = library.fft.irfft(spectra, self.size)
        frames *= library.asarray(window, device=frames.device)
        *leading, count, _ = frames.shape
        total = library.zeros((*leading, count + overlap - 1, self.hop), dtype=library.float32, device=frames.device)
        for offset in range(overlap):
            total[..., offset : offset + count, :] += frames[..., offset * self.hop : (offset + 1) * self.hop]
        return total.reshape(*leading, -1)


def _torch() -> ModuleType:
    """Only called with a tensor in hand, so the aligner never waits for it."""
    import torch

    return torch
