"""AdaTT (Kim et al.) over any stack of residual blocks. Tensors are (batch, frames, width)."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from score_audio.revoice.conditions import F0_BINS, RMS_BINS
from score_audio.weights.networks import zeroed


class Scales(NamedTuple):
    """Values to use in place of the predictors', as numbers or as (batch, 1, 1)."""

    alpha: Tensor | float | None = None
    f0: Tensor | float | None = None
    rms: Tensor | float | None = None


# The three models of the paper's ablation.
CONTROLNET, SMART_CONTROL, ADATT = Scales(1, 1, 1), Scales(None, 1, 1), Scales()


class Signal(NamedTuple):
    features: Tensor
    alpha: Tensor | float | None


class Conv(nn.Linear):
    """A convolution of three taps, as one matrix product: on a CPU that is faster than Conv1d."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__(3 * inputs, outputs)
        self.dilation = dilation

    def forward(self, input: Tensor) -> Tensor:
        padded = pad(input, (0, 0, self.dilation, self.dilation))
        return super().forward(torch.cat([padded[:, : -2 * self.dilation], input, padded[:, 2 * self.dilation :]], -1))


def scale_predictor(inputs: int, bias: float) -> nn.Sequential:
    hidden = 16
    return nn.Sequential(
        Conv(inputs, hidden), nn.SiLU(), Conv(hidden, hidden), nn.SiLU(), zeroed(Conv(hidden, 1), bias), nn.Sigmoid()
    )


class Control(nn.Module):
    """One quantised contour as features z, scaled by its text-guided predictor: β · z, with β starting at 1."""

    def __init__(self, bins: int, width: int, text_width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(bins, width)
        # Neighbouring bins start alike, which a short training could not otherwise learn.
        angles = torch.linspace(0, 1, bins)[:, None] * torch.logspace(0, 1.4, width) + torch.arange(width)
        self.table.weight.data = angles.sin()
        self.conv = Conv(width, width)
        self.predictor = scale_predictor(width + text_width, bias=0)

    def forward(self, bins: Tensor, text: Tensor, beta: Tensor | float | None) -> Tensor:
        known = (bins >= 0)[..., None]
        features = self.conv(self.table(bins.clamp(min=0)) * known) * known
        if beta is None:
            beta = 2 * self.predictor(torch.cat([features, text[:, None].expand(-1, bins.shape[1], -1)], -1))
        return beta * features


class AdaTT(nn.Module):
    """A ControlNet of copies of a backbone's first blocks, with the paper's two kinds of scale predictor."""

    def __init__(self, blocks: Iterable[nn.Module], width: int, text_width: int, control_width: int = 64) -> None:
        super().__init__()
        self.f0 = Control(F0_BINS, control_width, text_width)
        self.rms = Control(RMS_BINS, control_width, text_width)
        self.conv_ffn = nn.Sequential(Conv(control_width, width), nn.SiLU(), nn.Linear(width, width))
        self.entry = zeroed(nn.Linear(width, width))
        self.copies = nn.ModuleList(deepcopy(block) for block in blocks)
        self.joins = nn.ModuleList(zeroed(nn.Linear(width, width)) for _ in self.copies)
        self.predictors = nn.ModuleList(scale_predictor(2 * width, bias=3) for _ in self.copies)  # α starts at 0.95

    def scale_predictors(self) -> list[nn.Module]:
        return [self.f0.predictor, self.rms.predictor, *self.predictors]

    def signal(self, expression: Tensor, text: Tensor, scales: Scales) -> Signal:
        """The control signal for bins (batch, frames, 2) of f0 and RMS. It is the same at every noise level."""
        both = self.f0(expression[..., 0], text, scales.f0) + self.rms(expression[..., 1], text, scales.rms)
        return Signal(self.entry(self.conv_ffn(both)), scales.alpha)

    def forward(self, backbone: Iterable[nn.Module], hidden: Tensor, signal: Signal, **arguments: Any) -> Tensor:
        """Run the backbone's blocks under control. `arguments` go to every block."""
        controlled = hidden + signal.features
        for index, block in enumerate(backbone):
            if index < len(self.copies):
                controlled = self.copies[index](controlled, **arguments)
                change = self.joins[index](controlled)
                if (alpha := signal.alpha) is None:
                    alpha = self.predictors[index](torch.cat([hidden, hidden + change], -1))
                hidden = hidden + alpha * change
            hidden = block(hidden, **arguments)
        return hidden
