"""The default separator."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from score_audio import weights
from score_audio.audio.spectra import Spectra
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.scene import FINE_BINS, Scene
from score_audio.weights.devices import current_device

if TYPE_CHECKING:
    from score_audio.separate.network import Scissor

MOST_SCENES = 2  # at once, to bound memory


class ScissorSeparator(ChunkedSeparator):
    """SCISSOR with the shipped weights, or with others from `train separator`. Torch is loaded on first use."""

    def __init__(self, path: Path = weights.SEPARATOR) -> None:
        self.path = path

    @cached_property
    def version(self) -> str:
        return f"scissor-3-{weights.fingerprint(self.path)}"

    @cached_property
    def network(self) -> "Scissor":
        from score_audio.separate.network import Config, Scissor
        from score_audio.weights.networks import load_network

        return load_network(self.path, "separator", Scissor, Config)

    @property
    def reads_notes(self) -> bool:
        return self.network.config.score

    @property
    def hears_everyone(self) -> bool:
        """The paper's model finds a part by its identity, with notes or without."""
        return self.network.tokens is None

    @contextmanager
    def threads(self) -> Iterator[int]:
        """Much of a scene's work is in steps too small to share, so cores do better with a scene each."""
        import torch

        self.network.to(current_device())
        cores = torch.get_num_threads()
        scenes = min(cores, MOST_SCENES)
        torch.set_num_threads(cores // scenes)
        try:
            yield scenes
        finally:
            torch.set_num_threads(cores)

    def masks(self, scene: Scene, groups: Sequence[list[int]]) -> Iterator[Spectra]:
        import torch

        from score_audio.separate.cues import band_filters
        from score_audio.separate.inputs import Inputs
        from score_audio.weights.networks import mixed_precision

        device = self.network.instrument.weight.device
        inputs, filters = Inputs.of(scene, device), band_filters(device)
        with mixed_precision(device):
            estimate = self.network(inputs)
        _, frames, bins = scene.spectra.shape
        for players in groups:
            fine = torch.complex(*estimate.mask[:, players].sum(1)).cpu().numpy()
            coarse = (estimate.band_allocation[players].sum(0) @ filters[:, FINE_BINS:]).cpu().numpy()
            mask = np.empty((len(fine), frames, max(bins, filters.shape[1])), np.complex64)
            mask[..., :FINE_BINS] = fine
            mask[..., FINE_BINS : filters.shape[1]] = coarse
            mask[..., filters.shape[1] :] = coarse[:, -1:]
            yield mask[..., :bins]
