"""32-bit float WAV files, written in blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from score_audio.audio.source import Audio, Block
from score_audio.errors import ScoreAudioError

WAV_LIMIT = (1 << 32) - (1 << 16)  # bytes of sound that fit beside the header; past it, files are RF64


@contextmanager
def wav_writer(path: Path, like: Audio) -> Iterator[Callable[[Block], None]]:
    """Give a function that appends a block. The blocks must add up to the channels and length of `like`."""
    kind = "WAV" if like.frames * like.channels * 4 <= WAV_LIMIT else "RF64"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            path.open("wb") as raw,
            soundfile.SoundFile(raw.fileno(), "w", like.rate, like.channels, "FLOAT", None, kind, False) as file,
        ):

            def write(block: Block) -> None:
                if block.ndim != 2 or len(block) != like.channels or not np.isfinite(block).all():
                    raise ValueError(f"a block of {path.name} is not {like.channels} channels of finite samples")
                file.write(np.stack(list(block), axis=1))  # several times as fast as copying the transpose

            yield write
            if file.frames != like.frames:
                raise ValueError(f"{path.name} got {file.frames} samples, not {like.frames}")
    except soundfile.LibsndfileError as error:
        raise ScoreAudioError(
            f"cannot write {path.name} ({error.error_string}); check that the disk has room"
        ) from error
