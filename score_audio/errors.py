"""The root error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ScoreAudioError(Exception):
    """Something that the user can put right. Its message is one line: the cause, then the remedy."""


def explain(error: Exception) -> str:
    """One line for any error, where no traceback would be seen."""
    return str(error) if isinstance(error, ScoreAudioError) else f"{error!r}; this is a fault in score-audio"


@contextmanager
def file_errors() -> Iterator[None]:
    """A context in which the system's complaints about files become ours."""
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise ScoreAudioError(f"{cause}; check the path, its permissions and the room on its disk") from error


def exists(path: Path) -> bool:
    """Raises where the system will not say. `Path.exists` would call a file in a forbidden folder missing."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    return True
