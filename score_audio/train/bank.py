"""A small, lossy pack of labelled clips, for a training machine that has neither the samples nor an audio library."""

import json
import lzma
import zipfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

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
NOISE_STEP = 3.0  # dB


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
        sizes = [(step, [room.size]) for room, (_, step) in zip(corpus.rooms, room_bytes, strict=True)]
        about = {"model": model, "clips": clips, "rooms": sizes}
        bank.writestr("index.json", json.dumps(about), zipfile.ZIP_DEFLATED)
    return len(clips)


def read_bank(path: Path, model: str) -> Corpus:
    try:
        with zipfile.ZipFile(path) as bank:
            index = json.loads(bank.read("index.json"))
            if index["model"] != model:
                raise ScoreAudioError(f"{path} is a bank for the {index['model']}; make one with `train bank {model}`")
            packed = [bank.read(f"clip{number}") for number in range(len(index["clips"]))]
            with ThreadPoolExecutor() as pool:
                clips = list(pool.map(_read_clip, index["clips"], packed))
            rooms = [_unpack(bank.read(f"room{n}"), *room).reshape(2, -1) for n, room in enumerate(index["rooms"])]
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise ScoreAudioError(f"cannot read {path}; name a folder of samples, or a file from `train bank`") from error
    return Corpus(clips, rooms)


def _read_clip(about: dict[str, Any], packed: bytes) -> Clip:
    notes = [Label(*label) for label in about["notes"]]
    return Clip(Entry(**about["entry"]), notes, _unpack(packed, about["step"], about["shape"]))


def _fairly_shuffled(clips: Sequence[Clip]) -> list[Clip]:
    seen: Counter[tuple[object, ...]] = Counter()

    def turn(clip: Clip) -> int:
        seen[clip.entry.kind] += len(clip.data)
        return seen[clip.entry.kind]

    return sorted((clips[index] for index in np.random.default_rng(0).permutation(len(clips))), key=turn)


def _pack(data: NDArray[np.float16]) -> tuple[bytes, float]:
    """Sound, or a table of controls. The number is the scale that unpacking needs."""
    return (_pack_sound if data.ndim == 1 else _pack_controls)(data.astype(np.float32))


def _unpack(packed: bytes, scale: float, shape: list[int]) -> NDArray[np.float16]:
    unpack = _unpack_sound if len(shape) == 1 else _unpack_controls
    return unpack(lzma.decompress(packed), scale, shape).astype(np.float16)


def _pack_sound(samples: NDArray[np.float32]) -> tuple[bytes, float]:
    """Most of a tone's cosine transform rounds to zero. Each value takes a byte; the few that need two follow."""
    spectrum = fft.dct(samples, norm="ortho")
    step = float(max(AUDIO_STEP * samples.std(), np.abs(spectrum).max() / 32767))
    whole = np.trunc(spectrum / step + 0.36 * np.sign(spectrum))  # a wide zero saves more than it costs
    large = np.abs(whole) > 126
    data = np.where(large, 127, whole).astype("i1").tobytes() + whole[large].astype("<i2").tobytes()
    return lzma.compress(data, filters=[{"id": lzma.FILTER_LZMA2, "preset": 4, "lc": 2, "pb": 0}]), step


def _unpack_sound(data: bytes, step: float, shape: list[int]) -> NDArray[np.floating]:
    whole = np.frombuffer(data, "i1", shape[0]).astype(np.float32)
    whole[whole == 127] = np.frombuffer(data[shape[0] :], "<i2")
    return fft.idct(whole * np.float32(step), norm="ortho")


def _pack_controls(values: NDArray[np.float32]) -> tuple[bytes, float]:
    # A strong partial is steady and needs fine steps; a weak one flutters by more than a coarse step.
    bend, partials, noise = np.split(values, [1, 1 + PARTIALS], axis=1)
    top = float(partials.max())
    whole = np.hstack([bend / BEND_STEP, PARTIAL_LEVELS * 10 ** ((partials - top) / 80), noise / NOISE_STEP]).round()
    changes = np.diff(whole, axis=0, prepend=0).T.astype("<i2")
    folded = (changes << 1) ^ (changes >> 15)  # small changes of either sign have a high byte of 0
    return lzma.compress(folded.ravel().view("u1").reshape(-1, 2).T.tobytes()), top


def _unpack_controls(data: bytes, top: float, shape: list[int]) -> NDArray[np.floating]:
    low, high = np.frombuffer(data, "u1").reshape(2, *shape[::-1]).astype(np.int32)
    folded = (low + 256 * high).T
    whole = ((folded >> 1) ^ -(folded & 1)).cumsum(axis=0, dtype=np.float32)
    bend, partials, noise = np.split(whole, [1, 1 + PARTIALS], axis=1)
    decibels = top + 80 * np.log10(partials.clip(0.01) / PARTIAL_LEVELS)
    return np.hstack([bend * BEND_STEP, decibels, noise * NOISE_STEP])
