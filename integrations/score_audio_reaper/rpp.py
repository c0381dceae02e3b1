"""REAPER's project format: lines of tokens, in nested chunks. It has three kinds of quote and no escapes.

A line that was read is written back byte for byte. A new one is indented, and ended like the file's first.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import isfinite
from typing import Self

from score_audio import ScoreAudioError

QUOTES = "\"'`"
CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")
LONGEST_NAME = 500  # REAPER drops a line of more than 4096 bytes
DEEPEST = 100  # chunks within chunks; real projects have under ten
LARGEST = 1e10  # past any time, gain or mask of lanes

_BLANK = " \t\r\n\ufeff"
_TOKEN = re.compile(r""""([^"]*)"|'([^']*)'|`([^`]*)`|([^ \t]+)""")


class Verbatim(str):
    """A line as it was read, with its indentation and its ending."""


@dataclass
class Chunk:
    head: str  # such as "<SOURCE WAVE"
    body: list[str | Chunk] = field(default_factory=list)
    tail: str = ">"

    @classmethod
    def of(cls, head: str, *body: str | Chunk) -> Self:
        return cls(f"<{head}", list(body))

    def chunks(self, name: str) -> list[Chunk]:
        return [entry for entry in self.body if isinstance(entry, Chunk) and key(entry) == f"<{name}"]

    def lines(self, name: str) -> list[str]:
        return [entry for entry in self.body if isinstance(entry, str) and key(entry) == name]

    def fields(self, name: str) -> list[str]:
        """Those of the first line with this key."""
        return next((tokens(entry)[1:] for entry in self.body if isinstance(entry, str) and key(entry) == name), [])

    def text(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def number(self, name: str, index: int = 0, default: float = 0) -> float:
        """Later versions add fields, so a missing one has a default."""
        fields = self.fields(name)
        if index >= len(fields):
            return default
        try:
            value = float(fields[index])
        except ValueError:
            value = LARGEST
        if not isfinite(value) or abs(value) >= LARGEST:
            raise ScoreAudioError(f"{name} cannot be {fields[index][:40]!r}; save the project again in REAPER")
        return value

    def put(self, line: str) -> None:
        """In place of the first line with its key, or else ahead of the inner chunks."""
        place = self.place(key(line))
        if place < len(self.body):
            self.body[place] = line
        else:
            self.body.insert(next((n for n, entry in enumerate(self.body) if isinstance(entry, Chunk)), place), line)

    def place(self, *names: str) -> int:
        """Where the first entry with any of these keys is, or the end."""
        return next((n for n, entry in enumerate(self.body) if key(entry) in names), len(self.body))


@dataclass
class Document:
    """A file: one chunk, and whatever lies around it."""

    entries: list[str | Chunk]
    newline: str = "\r\n"

    @classmethod
    def parse(cls, content: bytes) -> Self:
        stack = [Chunk("")]
        for raw in content.splitlines(keepends=True):
            line = Verbatim(raw.decode(errors="surrogateescape"))
            first = line.lstrip(_BLANK)[:1]
            if first == "<":
                stack[-1].body.append(chunk := Chunk(line))
                stack.append(chunk)
                if len(stack) > DEEPEST:
                    raise ScoreAudioError("its chunks are nested too deeply; give a project that REAPER saved")
            elif first == ">" and len(stack) > 1:
                stack.pop().tail = line
            else:
                stack[-1].body.append(line)
        opening = next((entry for entry in stack[0].body if key(entry)), "")
        if key(opening) != "<REAPER_PROJECT":
            raise ScoreAudioError("it is not a REAPER project; give an .rpp file that REAPER saved")
        if len(stack) > 1:
            raise ScoreAudioError("it is cut short; save it again, or use REAPER's backup of it")
        document = cls(stack[0].body)
        document.newline = document.root.head[len(document.root.head.rstrip("\r\n")) :]
        if key(stack[0].body[-1]) == ">" or len(stack[0].chunks("TRACK")):
            raise ScoreAudioError("it ends before its last lines; save it again, or use REAPER's backup of it")
        return document

    @property
    def root(self) -> Chunk:
        return next(entry for entry in self.entries if isinstance(entry, Chunk))

    def encode(self) -> bytes:
        return "".join(_written(self.entries, "", self.newline)).encode(errors="surrogateescape")


def _written(entries: Iterable[str | Chunk], indent: str, newline: str) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, Chunk):
            yield from _written([entry.head], indent, newline)
            yield "".join(_written(entry.body, f"{indent}  ", newline))
            yield from _written([entry.tail], indent, newline)
        else:
            yield entry if isinstance(entry, Verbatim) else f"{indent}{entry}{newline}"


def key(entry: str | Chunk) -> str:
    """The first word. That of a chunk starts with `<`."""
    line = entry.head if isinstance(entry, Chunk) else entry
    return line.strip(_BLANK).partition(" ")[0].partition("\t")[0]


def tokens(line: str) -> list[str]:
    return ["".join(groups) for groups in _TOKEN.findall(line.strip(_BLANK))]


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


def seconds_token(seconds: float) -> str:
    return f"{seconds:.14f}".rstrip("0").rstrip(".")


def _quoted(text: str) -> str | None:
    return next((f"{quote}{text}{quote}" for quote in QUOTES if quote not in text), None)
