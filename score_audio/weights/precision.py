"""The precision at which the networks are trained and run."""

import torch


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, and otherwise float32."""
    native = device.type == "cuda" or (device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16")))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
