"""Prompts, and what the network is told of one: T5's reading of it, projected onto the axes of `meaning`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from safetensors import safe_open

from score_audio.errors import ScoreAudioError
from score_audio.revoice.latent import Array
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.target import Target
from score_audio.score.vocabulary import ARTICULATION_ORDER, FAMILY_ORDER, TIMBRES
from score_audio.weights import PROMPTS

T5 = "google-t5/t5-base"
AXES = (*TIMBRES, *FAMILY_ORDER, "section", "loud", *ARTICULATION_ORDER[1:])
TEXT_WIDTH = len(AXES)
MANNER = slice(AXES.index("loud"), None)
SAID = 0.5  # how far along an axis a prompt must lie for that to count


def meaning(timbre: str, *, section: bool = False, loud: float = 0, articulation: str | None = None) -> Array:
    """The embedding of a prompt that says exactly this. `loud` runs from -1 to 1."""
    values = {timbre: 1, INSTRUMENTS[timbre].family: 1, "section": section, "loud": loud, articulation: 1}
    return np.array([values.get(axis, 0) for axis in AXES], np.float32)


def prompt(target: Target) -> str:
    """The paper's template, after the user's own words if there are any."""
    name, family = target.timbre.replace("-", " "), INSTRUMENTS[target.timbre].family.removesuffix("s")
    players = "as a section" if target.section else "solo"
    own = f"{target.prompt.lower().rstrip('.!')}: " if target.prompt else ""
    return f"{own}a monophonic single melody of {name} playing {players}, {family} instrument."


@cache
def embed(target: Target) -> Array:
    """Only free text needs T5: the embeddings of the names ship."""
    with safe_open(PROMPTS, "np") as file:
        names, projection = json.loads(file.metadata()["prompts"]), file.get_tensor("projection")
        embedding = np.array(file.get_tensor("embeddings")[names.index(prompt(replace(target, prompt="")))])
    if target.prompt:
        # Other words blur the instrument, which is known already, and stir every axis a little.
        manner = (read_with_t5([prompt(target)])[0] @ projection)[MANNER]
        embedding[MANNER] = np.where(np.append(abs(manner[0]), manner[1:]) > SAID, manner.clip(-1, 1), 0)
    return embedding


def read_with_t5(texts: Sequence[str]) -> Array:
    """A row for each text: the mean and the greatest of its tokens' states, and a constant."""
    import torch

    tokenizer, encoder = load_t5()
    tokens = tokenizer(list(texts), padding=True, return_tensors="pt")
    with torch.no_grad():
        states, mask = encoder(**tokens).last_hidden_state.float(), tokens.attention_mask[..., None]
    mean, greatest = (states * mask).sum(1) / mask.sum(1), states.masked_fill(mask == 0, -torch.inf).amax(1)
    return torch.cat([3 * mean, greatest, torch.ones(len(texts), 1)], 1).numpy()


def check_t5() -> None:
    """Refuse free text where its extra is missing, without the seconds that importing it takes."""
    if not find_spec("transformers"):
        raise ScoreAudioError(
            "free text needs T5; run `pip install 'score-audio[text]'`, or give the instrument's name alone"
        )


@cache
def load_t5() -> tuple[Any, Any]:
    check_t5()
    from transformers import AutoTokenizer, T5EncoderModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return AutoTokenizer.from_pretrained(T5), T5EncoderModel.from_pretrained(T5).eval()
    except OSError as error:
        raise ScoreAudioError(
            f"cannot download {T5}, which reads free text; go online once, or give the instrument's name alone"
        ) from error
