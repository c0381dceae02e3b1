"""Sound for the page: short pieces of Ogg Opus, inside scripts.

A page on disk may not fetch a file, nor take an <audio> element's samples, but it may load a script. And pieces
decoded as they are needed play exactly together, in little memory.
"""

import io
import json
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np
import soxr

from score_audio.audio.source import Audio, Block
from score_audio.audio.threads import cores, in_threads

RATE = 48000  # Opus's own
PIECE = 8  # seconds
MARGIN = 0.08  # seconds more at each end, in which the codec settles and the page crossfades
SILENT = 3e-5  # a peak of -90 dB
BITS = {1: 64000, 2: 96000}  # a second, by channels
# At its lowest complexity Opus encodes three times as fast as Vorbis.
OPUS = {"compression_level": "0", "application": "lowdelay", "frame_duration": "60"}
MOST_THREADS = 8


def write_pieces(sounds: Mapping[str, Audio], folder: Path) -> None:
    """`folder`/N.js hands the page the Nth piece of each sound that is not silent there."""
    like = next(iter(sounds.values()))
    step, margin = PIECE * like.rate, round(MARGIN * like.rate)
    starts = range(0, like.frames, step)
    # A sound at a time, so that memory does not grow with the number of parts.
    blocks = (
        sound.read(start - margin, min(start + step, like.frames) + margin)
        for start in starts
        for sound in sounds.values()
    )
    with closing(in_threads(partial(_text, rate=like.rate), blocks, min(cores(), MOST_THREADS))) as texts:
        for number in range(len(starts)):
            heard = {name: text for name in sounds if (text := next(texts))}
            (folder / f"{number}.js").write_text(f"document.currentScript.sounds = {json.dumps(heard)};\n", "ascii")


def _text(block: Block, rate: int) -> str:
    return b64encode(_opus(block, rate)).decode() if max(block.max(), -block.min()) > SILENT else ""


def _opus(block: Block, rate: int) -> bytes:
    if len(block) > 2:
        block = block.mean(axis=0, keepdims=True)
    layout = "stereo" if len(block) == 2 else "mono"
    samples = np.stack(list(block), axis=1)
    if rate != RATE:
        samples = soxr.resample(samples, rate, RATE, "MQ")
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
    frame.sample_rate = RATE
    file = io.BytesIO()
    with av.open(file, "w", "ogg", {"fflags": "+bitexact"}) as container:  # or its serial number is random
        stream = container.add_stream(
            "libopus", RATE, {**OPUS, "b": str(BITS[len(block)])}, layout=layout, format="flt"
        )
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()
