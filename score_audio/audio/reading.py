"""Sound files behind the Audio protocol, checked before any work is done on them."""

import errno
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import av
import numpy as np
import soundfile
from av.container import InputContainer

from score_audio.audio.decoding import check_length, decode
from score_audio.audio.source import Audio, Block, padded
from score_audio.errors import ScoreAudioError

BLOCK = 1 << 17  # samples

_PCM_CONTAINERS = {"wav", "w64", "aiff", "caf"}
# libsndfile reads a short file without complaint, and says so only in its log.
_WRONG_SIZE = re.compile(r"(?:RIFF|riff|Riff size|FORM|data|SSND) +: (\d+) \(should be (\d+)\)")
_SLACK_BYTES = 64  # some programs miscount their headers
_SLACK_SECONDS = 0.25  # stated durations may include an encoder's padding


class FileAudio:
    """An uncompressed file, read only where asked."""

    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.frames: int = file.frames

    def read(self, start: int, stop: int) -> Block:
        return padded(self._read, start, stop, self.channels, self.frames)

    def _read(self, first: int, last: int) -> Block:
        self._file.seek(first)
        return self._file.read(last - first, "float32", always_2d=True).T


def sndfile_name(path: Path) -> str | bytes:
    """Any name, as libsndfile takes it. On Windows it cannot use Python's file descriptors."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


def blocks(audio: Audio) -> Iterator[Block]:
    for start in range(0, audio.frames, BLOCK):
        yield audio.read(start, min(start + BLOCK, audio.frames))


@contextmanager
def open_wav(path: Path) -> Iterator[Audio]:
    """Open a file that we wrote, and so need not check."""
    path.stat()  # libsndfile would call a missing file a "System error"
    with soundfile.SoundFile(sndfile_name(path)) as file:
        yield FileAudio(file)


@contextmanager
def open_recording(path: Path) -> Iterator[Audio]:
    """Open any sound or video file, refusing one that is cut short, silent or not sound at all."""
    with ExitStack() as stack:
        try:
            audio = _uncompressed(path, stack)
            _check_samples(path, audio)
        except (av.FFmpegError, soundfile.SoundFileError, ValueError) as error:
            raise ScoreAudioError(
                f"{path} is not a sound file, or is damaged or cut short; give a whole recording, such as WAV or MP3"
            ) from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            with suppress(OSError):  # closing the file tries to write its end once more
                stack.close()
            raise ScoreAudioError(
                f"{tempfile.gettempdir()} has no room to decode {path}; make room, or set TMPDIR to another folder"
            ) from error
        yield audio


def _uncompressed(path: Path, stack: ExitStack) -> Audio:
    # An absolute path is never taken for a URL.
    with av.open(path.absolute()) as container:
        if not container.streams.audio:
            raise ScoreAudioError(f"{path} has no sound track; give a recording, such as WAV or MP3")
        check_length(path, _stated_seconds(container) or 0)
        audio: Audio
        if container.format.name in _PCM_CONTAINERS and container.streams.audio[0].name.startswith("pcm_"):
            file = stack.enter_context(soundfile.SoundFile(sndfile_name(path)))
            audio, whole = FileAudio(file), not _lacks_bytes(file)
            check_length(path, audio.frames / audio.rate)
        else:
            audio = decode(path, container, stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
            whole = not _ends_early(path, container, audio.frames / audio.rate)
    if not whole:
        raise ScoreAudioError(
            f"{path} is cut short, after {audio.frames / audio.rate:.1f} s; copy, download or export it again"
        )
    return audio


def _lacks_bytes(file: soundfile.SoundFile) -> bool:
    sizes = [(int(stated), int(found)) for stated, found in _WRONG_SIZE.findall(file.extra_info)]
    return any(stated > found + _SLACK_BYTES and not _is_placeholder(stated) for stated, found in sizes)


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe cannot go back, so it states about the largest size that 32 bits hold."""
    return any(abs(size - limit) <= 1 << 24 for limit in (1 << 31, 1 << 32))


def _stated_seconds(container: InputContainer) -> float | None:
    """Other lengths are guessed from the bit rate. An MP3 states its own in the header that gives its start."""
    stream, kind = container.streams.audio[0], container.format.name.split(",")[0]
    if kind == "matroska" and len(container.streams) == 1 and container.duration:
        return container.duration / av.time_base
    stated = kind in {"flac", "mov", "ogg"} or (kind == "mp3" and stream.start_time)
    return float(stream.duration * stream.time_base) if stated and stream.duration and stream.time_base else None


def _ends_early(path: Path, container: InputContainer, seconds: float) -> bool:
    if container.format.name == "ogg":  # its length is that of whatever pages are there, but the last is flagged
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - (1 << 16)))
            return not re.search(rb"OggS\x00[\x04-\x07]", file.read())
    return seconds < (_stated_seconds(container) or 0) - _SLACK_SECONDS


def _check_samples(path: Path, audio: Audio) -> None:
    heard = False
    for index, block in enumerate(blocks(audio)):
        if not np.isfinite(block).all():
            seconds = (index * BLOCK + np.isfinite(block).all(axis=0).argmin()) / audio.rate
            raise ScoreAudioError(f"{path} holds NaN or infinite samples, from {seconds:.1f} s; export it again")
        heard = heard or bool(block.any())
    if not heard:
        raise ScoreAudioError(f"{path} is {'silent' if audio.frames else 'empty'}; give a recording of the score")
