"""A small, lossy pack of labelled clips, for a training machine that has neither the samples nor an audio library."""

import json
import lzma
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from score_audio.errors import ScoreAudioError
from score_audio.revoice.latent import PARTIALS
from score_audio.train.labels import Label
from score_audio.train.manifest import Entry
from score_audio.train.samples import Clip, Corpus

AUDIO_STEP = 0.05  # of a clip's RMS
BEND_STEP = 0.5  # cents
PARTIAL_LEVELS = 170
NOISE_STEP = 2.0  # dB


def write_bank(path: Path, model: str, corpus: Corpus, megabytes: float) -> int:
    """Keep as many clips as fit, taking them evenly from every instrument, library and style. Returns how many."""
    room_bytes = [_pack(room.ravel()) for room in corpus.rooms]
    left = megabytes * 2**20 - sum(len(packed) for packed, _ in room_bytes)
    clips: list[dict[str, object]] = []
    with zipfile.ZipFile(path, "w") as bank:
        for clip in _fairly_shuffled(corpus.clips):
            packed, step = _pack(clip.data)
            about = {"entry": asdict(clip.entry), "notes": clip.notes, "step": step, "shape": clip.data.shape}
            cost = len(packed) + len(json.dumps(about)) + 100  # and the zip's own entry
            if cost < left:
                bank.writestr(f"clip{len(clips)}", packed)
                clips.append(about)
                left -= cost
        for index, (packed, _) in enumerate(room_bytes):
            bank.writestr(f"room{index}", packed)
        about = {"model": model, "clips": clips, "rooms": [step for _, step in room_bytes]}
        bank.writestr("index.json", json.dumps(about), zipfile.ZIP_DEFLATED)
    return len(clips)


def read_bank(path: Path, model: str) -> Corpus:
    try:
        with zipfile.ZipFile(path) as bank:
            index = json.loads(bank.read("index.json"))
            if index["model"] != model:
                raise ScoreAudioError(f"{path} is a bank for the {index['model']}; make one with `train bank {model}`")
            clips = [
                Clip(
                    Entry(**clip["entry"]),
                    [Label(*label) for label in clip["notes"]],
                    _unpack(bank.read(f"clip{number}"), clip["step"], clip["shape"]),
                )
                for number, clip in enumerate(index["clips"])
            ]
            rooms = [_unpack(bank.read(f"room{n}"), step, [-1]).reshape(2, -1) for n, step in enumerate(index["rooms"])]
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise ScoreAudioError(f"cannot read {path}; name a folder of samples, or a file from `train bank`") from error
    return Corpus(clips, rooms)


def _fairly_shuffled(clips: Sequence[Clip]) -> list[Clip]:
    seen: Counter[tuple[object, ...]] = Counter()

    def turn(clip: Clip) -> int:
        seen[clip.entry.kind] += len(clip.data)
        return seen[clip.entry.kind]

    return sorted((clips[index] for index in np.random.default_rng(0).permutation(len(clips))), key=turn)


def _pack(data: NDArray[np.float16]) -> tuple[bytes, float]:
    """Most of a tone's cosine transform rounds to zero, and so does most of a control's change from frame to frame."""
    values = data.astype(np.float32)
    if data.ndim == 1:
        spectrum = fft.dct(values, norm="ortho")
        step = float(max(AUDIO_STEP * values.std(), np.abs(spectrum).max() / 32767))
        whole = np.round(spectrum / step)
        return lzma.compress(whole.astype("<i2").tobytes(), preset=1), step
    # A strong partial is steady and needs fine steps; a weak one flutters by more than a coarse step.
    bend, partials, noise = np.split(values, [1, 1 + PARTIALS], axis=1)
    top = float(partials.max())
    whole = np.hstack([bend / BEND_STEP, PARTIAL_LEVELS * 10 ** ((partials - top) / 80), noise / NOISE_STEP]).round()
    changes = np.diff(whole, axis=0, prepend=0).T.astype("<i2")
    folded = (changes << 1) ^ (changes >> 15)  # small changes of either sign have a high byte of 0
    return lzma.compress(folded.ravel().view("u1").reshape(-1, 2).T.tobytes()), top


def _unpack(packed: bytes, step: float, shape: list[int]) -> NDArray[np.float16]:
    if len(shape) == 1:
        return fft.idct(np.frombuffer(lzma.decompress(packed), "<i2") * np.float32(step), norm="ortho").astype(
            np.float16
        )
    low, high = np.frombuffer(lzma.decompress(packed), "u1").reshape(2, *shape[::-1]).astype(np.int32)
    folded = (low + 256 * high).T
    whole = ((folded >> 1) ^ -(folded & 1)).cumsum(axis=0, dtype=np.float32)
    bend, partials, noise = np.split(whole, [1, 1 + PARTIALS], axis=1)
    decibels = step + 80 * np.log10(partials.clip(0.01) / PARTIAL_LEVELS)
    return np.hstack([bend * BEND_STEP, decibels, noise * NOISE_STEP]).astype(np.float16)
