"""32-bit float WAV files, written in blocks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from score_audio.audio.reading import sndfile_name
from score_audio.audio.source import Audio, Block
from score_audio.errors import ScoreAudioError

WAV_LIMIT = (1 << 32) - (1 << 16)  # bytes of sound that fit beside the header; past it, files are RF64
_SET_ADD_PEAK_CHUNK = 0x1050  # a libsndfile command that soundfile does not wrap


class Writer:
    """Call it to append a block. Silence is passed over, which takes no time, and on most disks no room."""

    def __init__(self, file: soundfile.SoundFile, name: str) -> None:
        self._file, self._name = file, name
        self.frames = self._written = 0  # the file's own count leaves out what was passed over

    def __call__(self, block: Block) -> None:
        peak = np.maximum(block.max(initial=0), -block.min(initial=0))
        if block.ndim != 2 or len(block) != self._file.channels or not np.isfinite(peak):
            raise ValueError(f"a block of {self._name} is not {self._file.channels} channels of finite samples")
        if peak:
            self._put(self.frames, block)
        self.skip(block.shape[1])

    def skip(self, frames: int) -> None:
        self.frames += frames

    def finish(self) -> None:
        if self._written < self.frames:
            self._put(self.frames - 1, np.zeros((self._file.channels, 1), np.float32))

    def _put(self, start: int, block: Block) -> None:
        if start != self._written:
            self._file.seek(start)
        self._file.write(np.stack(list(block), axis=1))  # several times as fast as copying the transpose
        self._written = start + block.shape[1]


@contextmanager
def wav_writer(path: Path, like: Audio) -> Iterator[Writer]:
    """The blocks must add up to the channels and length of `like`."""
    kind = "WAV" if like.frames * like.channels * 4 <= WAV_LIMIT else "RF64"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with soundfile.SoundFile(sndfile_name(path), "w", like.rate, like.channels, "FLOAT", format=kind) as file:
            if kind == "WAV":  # that chunk holds the time of writing, so the same sound would give other bytes
                soundfile._snd.sf_command(file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0)
            writer = Writer(file, path.name)
            yield writer
            if writer.frames != like.frames:
                raise ValueError(f"{path.name} got {writer.frames} samples, not {like.frames}")
            writer.finish()
    except soundfile.LibsndfileError as error:
        raise ScoreAudioError(
            f"cannot write {path.name} ({error.error_string}); check that the disk has room"
        ) from error


def write_wav(path: Path, sound: Iterable[Block], *, like: Audio) -> None:
    with wav_writer(path, like) as write:
        for block in sound:
            write(block)
