"""What both networks share: how a layer starts, how they are loaded, and the precision at which they run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from score_audio.errors import ScoreAudioError
from score_audio.weights import read_weights


def zeroed(layer: nn.Linear, bias: float = 0) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, bias)
    return layer


def load_network[Network: nn.Module](
    path: Path, model: str, kind: Callable[[Any], Network], config: Callable[..., object]
) -> Network:
    """A `kind` of network, built from the file's settings and ready to run."""
    tensors, _, about = read_weights(path, model)
    network = kind(config(**about["config"]))
    set_weights(network, tensors, path)
    return network.requires_grad_(False).eval()


def set_weights(network: nn.Module, tensors: dict[str, torch.Tensor], path: Path) -> None:
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise ScoreAudioError(f"{path} is for another form of the network; train it again with this version") from error


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, and otherwise float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
