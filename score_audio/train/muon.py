"""Muon (Jordan and others): momentum whose singular values are all brought near 1.

Torch's own works in bfloat16, which takes most of a step on a CPU that lacks it, and on one matrix at a time, which
keeps a GPU waiting.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.02
POLYNOMIAL = 3.4445, -4.775, 2.0315  # of the Newton-Schulz iteration
ADAM_RMS = 0.2  # the size of a typical step of Adam's, so that one learning rate serves both


def orthogonalised(matrices: Tensor) -> Tensor:
    """Of (count, rows, columns)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    first, third, fifth = POLYNOMIAL
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=third, alpha=fifth), matrices, beta=first)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        alike, rate = defaultdict(list), self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            if matrix.grad is not None:
                alike[matrix.shape].append(matrix)
                if not self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        for shape, matrices in alike.items():
            gradients, momenta = [m.grad for m in matrices], [self.state[m]["momentum_buffer"] for m in matrices]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            steps = orthogonalised(torch.stack(gradients).lerp_(torch.stack(momenta), MOMENTUM)).contiguous()
            torch._foreach_mul_(matrices, 1 - rate * WEIGHT_DECAY)
            torch._foreach_add_(matrices, list(steps), alpha=-rate * ADAM_RMS * max(shape) ** 0.5)
