"""The trained models, and how they are stored: safetensors, with the model's settings and history as metadata."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from score_audio.errors import ScoreAudioError
from score_audio.hashing import sha256

if TYPE_CHECKING:
    from torch import Tensor

SEPARATOR = Path(__file__).with_name("separator.safetensors")
CONTROL = Path(__file__).with_name("control.safetensors")  # the separator without the score, to compare with
REVOICER = Path(__file__).with_name("revoicer.safetensors")
PROMPTS = Path(__file__).with_name("prompts.safetensors")
FORMAT = 1
OPTIMISER = "optimiser."  # the prefix of what a checkpoint holds beside the weights


def fingerprint(path: Path) -> str:
    return sha256(path)[:16]


def _read(path: Path, *, tensors: bool) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {}).get("score_audio", "{}"))
            return {name: file.get_tensor(name).float() for name in (file.keys() if tensors else ())}, about
    except (OSError, SafetensorError) as error:
        raise ScoreAudioError(f"cannot read {path} as weights ({error}); name a file that `train` wrote") from error


def model_of(path: Path) -> str | None:
    return _read(path, tensors=False)[1].get("model")


def read_weights(path: Path, model: str) -> tuple[dict[str, "Tensor"], dict[str, "Tensor"], dict[str, Any]]:
    """The weights, the optimiser's state (which only checkpoints have) and the metadata of a `model` file."""
    tensors, about = _read(path, tensors=True)
    if about.get("model") != model:
        raise ScoreAudioError(f"{path} does not hold a {model}; name a file that `train {model}` wrote")
    if about["format"] > FORMAT:
        raise ScoreAudioError(f"{path} is from a newer score-audio; upgrade to use it")
    state = {name.removeprefix(OPTIMISER): tensors.pop(name) for name in list(tensors) if name.startswith(OPTIMISER)}
    return tensors, state, about


def write_weights(
    path: Path, model: str, weights: dict[str, "Tensor"], state: dict[str, "Tensor"], about: dict[str, Any]
) -> None:
    """Store at half precision, replacing the file only once the new one is whole."""
    from safetensors.torch import save

    tensors = {name: tensor.half() for name, tensor in weights.items()}
    tensors |= {OPTIMISER + name: tensor.bfloat16() for name, tensor in state.items()}
    metadata = {"score_audio": json.dumps(about | {"model": model, "format": FORMAT})}
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata))
        file.flush()
        os.fsync(file)
    partial.replace(path)
