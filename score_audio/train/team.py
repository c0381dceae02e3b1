"""Training in several processes, as torchrun starts them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn


def is_first() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def team(device_name: str) -> Iterator[tuple[int, int, torch.device]]:
    """This process's rank, how many there are, and its device."""
    device = torch.device(device_name)
    if not distributed.is_torchelastic_launched():
        yield 0, 1, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size(), device
    finally:
        distributed.destroy_process_group()


def agree(model: nn.Module, left: float) -> float:
    """Average the gradients over the team, and the share of time `left`, so that all take the same steps."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return left
    gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
    together = nn.utils.parameters_to_vector([*gradients, gradients[0].new_tensor([left])])
    distributed.all_reduce(together)
    together /= distributed.get_world_size()
    nn.utils.vector_to_parameters(together[:-1], gradients)
    return together[-1].item()
