"""What every score reader does first and last: get the bytes, and refuse what is not a score."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from pathlib import Path

from score_audio.errors import ScoreAudioError

MAX_XML_BYTES = 100_000_000  # as text, so after unzipping
MAX_MIDI_BYTES = MAX_KERN_BYTES = 5_000_000
MAX_PARTS = 500
MAX_BARS = 50_000  # as played
MAX_PART_BARS = 500_000  # parts × bars as written
MAX_QUARTERS = 500_000  # as played

EXPORT_AGAIN = "export it again from the program that made it"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in errors from code that sees only its contents. Theirs finish the sentence, with the remedy."""
    try:
        yield
    except ScoreAudioError as error:
        raise ScoreAudioError(f"score {str(path)!r} {error}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except FileNotFoundError:
        raise ScoreAudioError("does not exist; check the path") from None
    except OSError as error:
        raise ScoreAudioError(f"cannot be read ({error.strerror}); give a score file that you can open") from None
    if not content:
        raise ScoreAudioError(f"is empty; {EXPORT_AGAIN}")
    check_size(len(content), limit)
    return content


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ScoreAudioError(f"holds more than {limit // 1_000_000} MB; export one movement at a time")


def check_part_count(parts: Sized) -> None:
    if len(parts) > MAX_PARTS:
        raise ScoreAudioError(f"has {len(parts)} parts, and the limit is {MAX_PARTS}; export fewer parts")


def check_bar_count(count: int) -> None:
    if count > MAX_BARS:
        raise ScoreAudioError(f"plays more than {MAX_BARS} bars; check its repeats, or export one movement at a time")


def check_extent(parts: Sized, bars: int) -> None:
    check_part_count(parts)
    check_bar_count(bars)
    if len(parts) * bars > MAX_PART_BARS:
        raise ScoreAudioError(f"has over {MAX_PART_BARS} bars in all its parts together; export one movement at a time")


def check_length(quarters: float) -> None:
    if quarters > MAX_QUARTERS:
        raise ScoreAudioError(f"plays more than {MAX_QUARTERS} quarter notes; check its durations and its repeats")
