"""The built-in prompts, and their T5 embeddings, which ship with the weights."""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from score_audio.score.instruments import INSTRUMENTS
from score_audio.weights import PROMPTS

TEXT_WIDTH = 64
# The paper's template, and a synonymous one.
TEMPLATES = (
    "a {manner}monophonic single melody of {name} playing {players}, {family} instrument.",
    "a {manner}single line played by {name} {players}, from the {family} family.",
)


def prompt(instrument: str, *, section: bool = False, manner: tuple[str, ...] = (), template: int = 0) -> str:
    return TEMPLATES[template].format(
        manner="".join(f"{word} " for word in manner),
        name=instrument.replace("-", " "),
        players="as a section" if section else "solo",
        family=INSTRUMENTS[instrument].family.removesuffix("s"),
    )


@cache
def embeddings() -> dict[str, NDArray[np.float32]]:
    with safe_open(PROMPTS, "np") as file:
        texts = json.loads(file.metadata()["prompts"])
        return dict(zip(texts, file.get_tensor("embeddings").astype(np.float32), strict=True))
