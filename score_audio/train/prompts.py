"""Fitting the projection from T5's states to the network's text embedding, on made-up prompts."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from score_audio.revoice.latent import Array
from score_audio.revoice.prompts import T5, load_t5, meaning, prompt, read_with_t5
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.target import Target
from score_audio.score.vocabulary import TIMBRES
from score_audio.weights.networks import mixed_precision

EXAMPLES = 4000
RIDGE = 3.0
LOUDNESS = {
    -1: "soft, softly, quiet, quietly, very soft, pianissimo, piano, pp, hushed, whispering, faint, gentle, gently",
    -0.6: "distant, mellow, tender, delicate, dolce, dark, veiled, subdued, far away, calm, not loud, not too loud",
    0.6: "bright, brilliant, bold, strong, heroic, intense, brassy, piercing, not soft",
    1: "loud, loudly, very loud, powerful, forte, fortissimo, ff, blaring, forceful, fierce, mighty, harsh",
}
ARTICULATION = {
    "sustain": "legato, smooth, smoothly, slurred, flowing, connected, sustained, cantabile",
    "short": "staccato, short, detached, spiccato, crisp, clipped, staccatissimo, bouncing, in short notes",
    "pizzicato": "pizzicato, plucked, pizz, plucking",
    "tremolo": "tremolo, trembling, tremolando, shimmering",
}
OTHER_WORDS = (
    "beautiful, old, lovely, french, baroque, romantic, classical, modern, sad, happy, real, natural, good, high, low, "
    "slow, fast, orchestral, expressive, noble, wooden, golden, fine, simple, lonely, young, in a hall, in a church, "
    "at night, for a film, like mozart, professional, live, acoustic, warm, rich, clear, with feeling, dry, close, "
    "jazzy, folk, not staccato, nice, typical, melancholy, playful, mysterious, german, in tune, from the orchestra"
)
FORMS = (
    "a {0} {name}",
    "{0} {name}",
    "{name}, {0}",
    "{name} playing {0}",
    "the {name}, played {0}",
    "a {0} {name} {1}",
)
NAMES = [Target(name) for name in TIMBRES]
NAMES += [Target(name, section=True) for name in TIMBRES if INSTRUMENTS[name].family == "strings"]


def worded_prompts(rng: np.random.Generator, vocabulary: list[str]) -> Iterator[tuple[Target, Array]]:
    """Prompts as a user might write them, each with what it means. The `vocabulary` is taken to mean nothing."""

    def pick(words: str) -> str:
        return str(rng.choice(words.split(", ")))

    while True:
        name = NAMES[rng.integers(len(NAMES))]
        loud = float(rng.choice(list(LOUDNESS))) if rng.random() < 0.55 else 0
        articulation = str(rng.choice(list(ARTICULATION))) if rng.random() < 0.5 else None
        words = [pick(OTHER_WORDS) for _ in range(rng.integers(0 if loud or articulation else 1, 3))]
        words += [pick(LOUDNESS[loud]) for _ in range(1 + (rng.random() < 0.2))] if loud else []
        words += [pick(ARTICULATION[articulation])] if articulation else []
        words += [vocabulary[rng.integers(len(vocabulary))] for _ in range(rng.integers(3))]
        manner = (", ", " ", " and ")[rng.integers(3)]
        called = name.instrument.replace("-", " ") + " section" * name.section
        text = rng.choice(FORMS).format(manner.join(rng.permutation(words)), pick("melody, line, sound"), name=called)
        if rng.random() < 0.3:  # a longer description, in common words
            text += " " + " ".join(vocabulary[int(len(vocabulary) ** rng.random())] for _ in range(rng.integers(2, 12)))
        meant = meaning(name.timbre, section=name.section, loud=loud, articulation=articulation)
        yield Target(name.instrument, name.section, text), meant


def embed_prompts(path: Path) -> None:
    """Write the projection, which is a ridge regression, and the embeddings of the instruments' names."""
    named = [(name, meaning(name.timbre, section=name.section)) for name in NAMES]
    tokens = load_t5()[0].convert_ids_to_tokens(range(32000))  # the commonest first
    vocabulary = [token[1:] for token in tokens if re.fullmatch("▁[a-z]{2,}", token)]
    worded = sorted(
        islice(worded_prompts(np.random.default_rng(0), vocabulary), EXAMPLES), key=lambda w: len(w[0].prompt)
    )
    targets, meanings = zip(*named, *worded, strict=True)
    texts = [prompt(target) for target in targets]
    with mixed_precision(torch.device("cpu")):
        states = np.concatenate([read_with_t5(texts[first : first + 32]) for first in range(0, len(texts), 32)])
    weighted = states.T.astype(float) * [1 if target.prompt else 100 for target in targets]
    projection = np.linalg.solve(weighted @ states + RIDGE * np.eye(len(weighted)), weighted @ np.array(meanings))
    tensors = {"projection": projection, "embeddings": states[: len(NAMES)] @ projection}
    about = {"prompts": json.dumps(texts[: len(NAMES)]), "encoder": T5}
    save_file({name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}, path, about)
