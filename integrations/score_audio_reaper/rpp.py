"""REAPER's project format: lines of tokens, in nested chunks. It has three kinds of quote and no escapes."""

import re

from score_audio import ScoreAudioError

QUOTES = "\"'`"
CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")
LONGEST_NAME = 500  # REAPER drops a line of more than 4096 bytes


def chunk(head: str, *lines: str) -> str:
    """`lines` may be chunks themselves."""
    return "\n  ".join([f"<{head}", *(line.replace("\n", "\n  ") for line in lines)]) + "\n>"


def name_token(name: str) -> str:
    """A name on one line. If it holds every kind of quote its backticks become apostrophes, as in REAPER."""
    name = CONTROL.sub(" ", name)[:LONGEST_NAME]
    return _quoted(name) or f"`{name.replace('`', QUOTES[1])}`"


def path_token(path: str) -> str:
    """Unlike a name, a path is no use unless it is exact."""
    token = _quoted(path)
    if token is None or CONTROL.search(path):
        raise ScoreAudioError(
            f"a REAPER project cannot refer to {path!r}; rename it without line breaks, or without one kind of quote"
        )
    return token


def seconds_token(frames: int, rate: int) -> str:
    return f"{frames / rate:.14f}".rstrip("0").rstrip(".")


def encode(project: str) -> bytes:
    return f"{project}\n".replace("\n", "\r\n").encode(errors="surrogateescape")


def _quoted(text: str) -> str | None:
    return next((f"{quote}{text}{quote}" for quote in QUOTES if quote not in text), None)
