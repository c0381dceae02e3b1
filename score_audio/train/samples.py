"""Reading a folder of samples into labelled clips."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.errors import ScoreAudioError
from score_audio.train.labels import RATE, Label, label_notes
from score_audio.train.manifest import Entry


@dataclass(frozen=True, eq=False)
class Clip:
    entry: Entry
    notes: list[Label]
    data: NDArray[np.float16]  # mono samples at RATE, or whatever a recipe has made of them


class Corpus(NamedTuple):
    clips: list[Clip]
    rooms: list[NDArray[np.float16]]


def read_clips(folder: Path, entries: list[Entry]) -> Iterator[Clip]:
    """The clips in which notes were found, each with a peak of 1."""
    for file in {entry.file for entry in entries}:
        if not (folder / file).is_file():
            raise ScoreAudioError(f"{folder / file} does not exist; add it or take it out of the manifest")
    read_file = lru_cache(maxsize=1)(_read)
    for entry in sorted(entries, key=lambda entry: (entry.file, entry.start)):
        samples, rate = read_file(folder / entry.file)
        if entry.start + entry.frames > len(samples):
            raise ScoreAudioError(f"{entry.file} ends before its clip at {entry.start} does; correct the manifest")
        signal = _resample(samples[entry.start : entry.start + entry.frames].mean(axis=1), rate)
        if notes := label_notes(signal, entry):
            yield Clip(entry, notes, (signal / np.abs(signal).max()).astype(np.float16))


def read_rooms(folder: Path) -> list[NDArray[np.float16]]:
    """The impulse responses in `rooms/`, as (2, samples) from the direct sound on."""
    rooms = []
    for path in sorted((folder / "rooms").glob("*.*")):
        if path.suffix.lower() in (".flac", ".wav"):
            samples, rate = _read(path)
            response = _resample(samples[:, [0, -1]], rate).T
            direct = int(np.abs(response).sum(axis=0).argmax())
            rooms.append((response[:, direct : direct + 2 * RATE] / np.abs(response).max()).astype(np.float16))
    return rooms


# soundfile and soxr are imported late so that training from a bank needs neither.
def _read(path: Path) -> tuple[NDArray[np.float32], int]:
    import soundfile

    try:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise ScoreAudioError(f"cannot read {path} as audio; replace it or take it out of the manifest") from error
    if not (samples.any() and np.isfinite(samples).all()):
        raise ScoreAudioError(f"{path} is silent or holds NaNs; replace it")
    return samples, rate


def _resample(samples: NDArray[np.float32], rate: int) -> NDArray[np.float32]:
    import soxr

    return samples if rate == RATE else soxr.resample(samples, rate, RATE)
