"""The default separator."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from score_audio import weights
from score_audio.audio.spectra import Spectra
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.scene import FINE_BINS, Scene

if TYPE_CHECKING:
    from score_audio.separate.network import Scissor


class ScissorSeparator(ChunkedSeparator):
    """SCISSOR with the shipped weights, or with others from `train separator`. Torch is loaded on first use."""

    def __init__(self, path: Path = weights.SEPARATOR) -> None:
        self.path = path

    @cached_property
    def version(self) -> str:
        return f"scissor-1-{weights.fingerprint(self.path)}"

    @cached_property
    def network(self) -> "Scissor":
        from score_audio.separate.network import Config, Scissor
        from score_audio.weights.networks import load_network

        return load_network(self.path, "separator", Scissor, Config)

    def masks(self, scene: Scene) -> Iterator[Spectra]:
        from score_audio.separate.inputs import make_inputs
        from score_audio.separate.network import channel_masks
        from score_audio.weights.networks import mixed_precision

        filters = self.network.filters
        with threadpool_limits(1, "blas"):  # numpy's idle threads spin, and halve the speed of torch's
            inputs = make_inputs(scene, filters.device)
        with mixed_precision(filters.device):
            estimate = self.network(inputs)
        channels, frames, bins = scene.spectra.shape
        for player in range(len(scene.players)):
            fine = channel_masks(estimate.mask[:, player, None], channels)[0].cpu().numpy()
            coarse = (estimate.band_allocation[player] @ filters[:, FINE_BINS:]).cpu().numpy()
            mask = np.empty((len(fine), frames, max(bins, filters.shape[1])), np.complex64)
            mask[..., :FINE_BINS] = fine
            mask[..., FINE_BINS : filters.shape[1]] = coarse
            mask[..., filters.shape[1] :] = coarse[:, -1:]
            yield mask[..., :bins]
