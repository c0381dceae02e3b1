"""The default separator."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from score_audio import weights
from score_audio.audio.spectra import Grid
from score_audio.separate.chunks import ChunkedSeparator
from score_audio.separate.scene import Cast

if TYPE_CHECKING:
    import torch

    from score_audio.separate.masking import Masks
    from score_audio.separate.network import Scissor


class ScissorSeparator(ChunkedSeparator):
    """SCISSOR with the shipped weights, or with others from `train separator`. Torch is loaded on first use."""

    def __init__(self, path: Path = weights.SEPARATOR) -> None:
        self.path = path

    @cached_property
    def version(self) -> str:
        return f"scissor-7-{weights.fingerprint(self.path)}"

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

    def move_to(self, device: "torch.device") -> None:
        self.network.to(device)

    def masks(self, grid: Grid, spectra: "torch.Tensor", casts: Sequence[Cast]) -> "Masks":
        from score_audio.separate.inputs import Inputs
        from score_audio.separate.masking import OFFSET_BINS, RUMBLE_BINS, Masks, above_rumble, even_shares
        from score_audio.weights.networks import mixed_precision

        inputs = Inputs.of(grid, spectra, casts)
        with mixed_precision(spectra.device):
            estimate = self.network(inputs)
        if not self.hears_everyone:
            low = estimate.mask.unflatten(3, (len(casts), -1))[..., :RUMBLE_BINS]
            low *= above_rumble(grid, casts).to(low.device)[:, None, :, None]
        estimate.mask[..., :OFFSET_BINS] = even_shares(inputs.sheet)
        return Masks(estimate.mask, estimate.band_allocation[:-1])
