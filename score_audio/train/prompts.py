"""The prompts that the re-voicer is trained on, and the table of their embeddings."""

import json
from itertools import product
from pathlib import Path

import numpy as np

from score_audio.errors import ScoreAudioError
from score_audio.revoice.prompts import TEMPLATES, TEXT_WIDTH, prompt
from score_audio.score.vocabulary import INSTRUMENT_ORDER

T5 = "google-t5/t5-base"
SOFT, LOUD = ("soft", "quiet"), ("loud", "powerful")
DYNAMIC_WORDS = {"pp": SOFT, "p": SOFT, "f": LOUD, "ff": LOUD}
ARTICULATION_WORDS = {"sustain": "legato", "short": "staccato", "pizzicato": "pizzicato", "tremolo": "tremolo"}
BOWED = ("violin", "viola", "cello", "double-bass")
SECTIONS = (*BOWED, "voice")


def all_prompts() -> list[str]:
    players = [(name, False) for name in INSTRUMENT_ORDER[1:]] + [(name, True) for name in SECTIONS]
    return [
        prompt(name, section=section, manner=tuple(filter(None, words)), template=template)
        for (name, section), template in product(players, range(len(TEMPLATES)))
        for words in product(("", *SOFT, *LOUD), ("", *ARTICULATION_WORDS.values()))
        if name in BOWED or words[1] not in ("pizzicato", "tremolo")
    ]


def embed_prompts(path: Path) -> None:
    """Write T5's mean state for each prompt, whitened, since prompts that differ by one word lie close together.

    The file also holds the whitening, which any other text must go through.
    """
    import torch
    from safetensors.numpy import save_file

    try:
        from transformers import AutoTokenizer, T5EncoderModel
    except ImportError as error:
        raise ScoreAudioError("embedding prompts needs T5; run `pip install transformers sentencepiece`") from error

    texts, means = all_prompts(), []
    tokenizer, encoder = AutoTokenizer.from_pretrained(T5), T5EncoderModel.from_pretrained(T5).eval()
    for first in range(0, len(texts), 64):
        batch = tokenizer(texts[first : first + 64], padding=True, return_tensors="pt")
        with torch.no_grad():
            mask = batch.attention_mask[..., None]
            means.append(((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy())
    states = np.concatenate(means)
    centre = states.mean(axis=0)
    _, strengths, axes = np.linalg.svd((states - centre) / len(states) ** 0.5, full_matrices=False)
    # Weak axes are left weak: they hold the wording, not the meaning.
    whitening = axes[:TEXT_WIDTH].T / np.hypot(strengths[:TEXT_WIDTH], strengths[TEXT_WIDTH // 3])
    tensors = {"embeddings": (states - centre) @ whitening * 2, "centre": centre, "whitening": whitening * 2}
    halves = {name: np.ascontiguousarray(tensor, np.float16) for name, tensor in tensors.items()}
    save_file(halves, path, {"prompts": json.dumps(texts), "encoder": T5})
