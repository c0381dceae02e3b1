"""Where an MP3 file's sound starts. Decoders differ, so we start where REAPER does.

FFmpeg trims the start only of a file whose header is signed by LAME or by FFmpeg itself.
"""

import re
from pathlib import Path

DECODER_DELAY = 529  # samples
USUAL_DELAY = 576  # of the encoder, where the file does not say
LONGEST_DELAY = 3200  # a larger one is not believed
LAYER_2_DELAY = 482  # of the encoder and the decoder together

_LONGEST_FRAME = 1441  # bytes
_HEADER = re.compile(rb"\xff[\xe0-\xff].{11,34}?(?:(VBRI)|(?:Xing|Info)\0\0\0(.))", re.DOTALL)
_OPTIONAL_FIELDS = (4, 4, 100, 4)  # bytes in a Xing header, by the bit that says each is there
_DELAY_FIELD = 21  # bytes after those


def untrimmed_delay(path: Path, first_frame: int, frame_samples: int) -> int:
    """The samples to drop from layer 3 sound that FFmpeg has not trimmed. `first_frame` is the byte where it began."""
    with path.open("rb") as file:
        before = file.read(first_frame - file.seek(max(first_frame - _LONGEST_FRAME, 0)))
    header = _HEADER.search(before)
    if not header:
        return DECODER_DELAY + USUAL_DELAY
    if header[1]:  # REAPER takes this kind for a frame of sound
        return DECODER_DELAY + USUAL_DELAY - frame_samples
    place = header.end() + sum(size for bit, size in enumerate(_OPTIONAL_FIELDS) if header[2][0] >> bit & 1)
    delay = int.from_bytes(before[place + _DELAY_FIELD :][:2]) >> 4
    return DECODER_DELAY + (delay if delay <= LONGEST_DELAY else 0)
