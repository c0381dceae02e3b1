"""What every score reader does first and last: get the bytes, and refuse what is not a score."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from pathlib import Path

from score_audio.errors import ScoreAudioError

MAX_XML_BYTES = 100_000_000  # as text, so after unzipping
MAX_MIDI_BYTES = 5_000_000
MAX_PARTS = 500
MAX_BARS = 50_000  # as played

EXPORT_AGAIN = "export it again from the program that made it"
MUSESCORE_FORMAT = "is in MuseScore's own format; in MuseScore choose File > Export > MusicXML, and give that file"


def refusal(path: Path, problem: str) -> ScoreAudioError:
    """`problem` finishes a sentence that starts with the file's name, and gives the remedy."""
    return ScoreAudioError(f"score {str(path)!r} {problem}")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in errors from code that sees only its contents."""
    try:
        yield
    except ScoreAudioError as error:
        raise refusal(path, str(error)) from None


def refuse_musescore_format(path: Path) -> None:
    if path.suffix.lower() in (".mscz", ".mscx"):
        raise refusal(path, MUSESCORE_FORMAT)


def read_bytes(path: Path, limit: int) -> bytes:
    refuse_musescore_format(path)
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except FileNotFoundError:
        raise refusal(path, "does not exist; check the path") from None
    except OSError as error:
        raise refusal(path, f"cannot be read ({error.strerror}); give a MusicXML or MIDI file you can open") from None
    if not content:
        raise refusal(path, f"is empty; {EXPORT_AGAIN}")
    check_size(path, len(content), limit)
    return content


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise refusal(path, f"holds more than {limit // 1_000_000} MB; export one movement at a time")


def check_part_count(parts: Sized) -> None:
    if len(parts) > MAX_PARTS:
        raise ScoreAudioError(f"has {len(parts)} parts, and the limit is {MAX_PARTS}; export fewer parts")


def check_bar_count(count: int) -> None:
    if count > MAX_BARS:
        raise ScoreAudioError(f"plays more than {MAX_BARS} bars; check its repeats, or export one movement at a time")
