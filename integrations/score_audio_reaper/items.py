"""Items that play one sound file, and the edits that we make to copies of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import PurePath
from typing import Self

from score_audio_reaper.rpp import Chunk, key, name_token, path_token, seconds_token, tokens

type Span = tuple[float, float]  # seconds

# REAPER reads any other kind of file, such as M4A, through its video decoder.
SOURCE_TYPES = {
    **dict.fromkeys((".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".caf"), "WAVE"),
    **{".flac": "FLAC", ".mp3": "MP3", ".ogg": "VORBIS", ".oga": "VORBIS", ".opus": "OPUS", ".wv": "WAVPACK"},
}
ENVELOPES = {"<VOLENV", "<PANENV", "<MUTEENV", "<PITCHENV", "<PARMENV"}
SAME = 1e-7  # seconds

_IDENTITY = {"IGUID", "GUID", "EGUID", "FXID", "IID", "SEL", "GROUP", ""}  # REAPER makes these anew for a copy
# What holds only of an item's own track or file.
_OWN = {"YPOS", "COLOR", "TAKECOLOR", "RECPASS", "COMP", "TKM", "TM", "TMINFO", "<NOTES", "<EXT", "<EXTI", "<SOURCE"}
# The lines of an item that are not those of its first take.
_SHARED = {"POSITION", "SNAPOFFS", "LENGTH", "LOOP", "BEAT", "FADEIN", "FADEOUT", "FADELPF", "FADEFLAG", "MUTE"}
_SHARED |= {"MIXFLAG", "YPOS"}


@dataclass(frozen=True)
class Item:
    chunk: Chunk  # with a single take

    @classmethod
    def new(cls, length: float) -> Self:
        lines = "LOOP 0", "BEAT 0", _fade("FADEIN", 0), _fade("FADEOUT", 0), "MUTE 0 0", 'NAME ""', "VOLPAN 1 0 1 -1"
        return cls(Chunk.of("ITEM", "POSITION 0", f"LENGTH {seconds_token(length)}", *lines, "SOFFS 0"))

    @classmethod
    def active_take(cls, item: Chunk) -> Self:
        """Takes are not chunks: the first follows the item's own lines, and a TAKE line starts each of the others."""
        takes: list[list[str | Chunk]] = [[]]
        active = 0
        for entry in item.body:
            if isinstance(entry, str) and key(entry) == "TAKE":
                active = len(takes) if "SEL" in tokens(entry) else active
                takes.append([])
            else:
                takes[-1].append(entry)
        take = Chunk(item.head, takes[active], item.tail)
        if active:
            pan, gain, law = (take.number("TAKEVOLPAN", index, usual) for index, usual in enumerate((0, 1, -1)))
            own = [entry for entry in take.body if key(entry) != "TAKEVOLPAN"]
            take.body = [entry for entry in takes[0] if key(entry) in _SHARED]
            take.body += [f"VOLPAN {item.number('VOLPAN', default=1)} {pan} {gain} {law}", *own]
        return cls(take)

    @property
    def start(self) -> float:
        return self.chunk.number("POSITION")

    @property
    def length(self) -> float:
        return self.chunk.number("LENGTH")

    @property
    def end(self) -> float:
        return self.start + self.length

    @property
    def offset(self) -> float:
        return self.chunk.number("SOFFS")

    @property
    def rate(self) -> float:
        return self.chunk.number("PLAYRATE", default=1)

    @property
    def muted(self) -> bool:
        """The second field is -1 where a solo overrides the mute."""
        return bool(self.chunk.number("MUTE")) and self.chunk.number("MUTE", 1) != -1

    @property
    def source(self) -> Chunk:
        return next(iter(self.chunk.chunks("SOURCE")), Chunk.of("SOURCE EMPTY"))

    def source_time(self, seconds: float) -> float:
        return self.offset + (seconds - self.start) * self.rate

    def project_time(self, seconds: float) -> float:
        return self.start + (seconds - self.offset) / self.rate

    def having(self, *lines: str) -> Self:
        """A copy with these lines."""
        chunk = _copy(self.chunk)
        for line in lines:
            chunk.put(line)
        return replace(self, chunk=chunk)

    def playing(self, path: PurePath, name: str) -> Self:
        """A copy with another file, and the same gain, pan, fades, rate, channel mode, envelopes and effects."""
        item = self.having(f"NAME {name_token(name)}", "LOOP 0")
        kind, body, place = SOURCE_TYPES.get(path.suffix.lower(), "VIDEO"), item.chunk.body, item.chunk.place("<SOURCE")
        before, after = ([entry for entry in part if key(entry) not in _OWN] for part in (body[:place], body[place:]))
        trimmed = " 1" * (kind == "MP3")  # or REAPER plays the encoder's delay too
        item.chunk.body = [*before, Chunk.of(f"SOURCE {kind}", f"FILE {path_token(path.as_posix())}{trimmed}"), *after]
        return item

    def without(self, spans: Iterable[Span], fade: float) -> list[Self]:
        """Pieces, of which those in the `spans` of the file are muted. Linear fades are centred on a span's ends."""
        edges = [-inf]  # a piece plays from each even edge, and is muted from each odd one
        for opens, closes in sorted(spans):
            if len(edges) > 1 and self.project_time(opens - fade / 2) <= edges[-1] + fade / self.rate:
                edges[-1] = max(edges[-1], self.project_time(closes - fade / 2))
            else:
                edges += [self.project_time(opens + fade / 2), self.project_time(closes - fade / 2)]
        pieces = []
        for index, (start, end) in enumerate(zip(edges, [*edges[1:], inf], strict=True)):
            if min(end, self.end) - max(start, self.start) > SAME:
                piece = self._cut(start, end, 0 if index % 2 else fade / self.rate)
                pieces.append(piece.having("MUTE 1 0") if index % 2 else piece)
        return pieces

    def _cut(self, start: float, end: float, fade: float) -> Self:
        start, end = max(start, self.start), min(end, self.end)
        piece = self.having(
            f"POSITION {seconds_token(start)}",
            f"LENGTH {seconds_token(end - start)}",
            f"SOFFS {seconds_token(self.source_time(start))}",
            *[_fade("FADEIN", min(fade, end - start))] * (start > self.start),
            *[_fade("FADEOUT", min(fade, end - start))] * (end < self.end),
        )
        if start > self.start:
            _shift_envelopes(piece.chunk, (self.start - start) * self.rate)
        return piece


def rejoined(items: Sequence[Item]) -> Iterator[Item]:
    """Undo `without`, for items of one file in time order."""
    held = None
    for before, item in zip((None, *items), items, strict=False):
        joins = before and abs(before.end - item.start) + abs(before.source_time(item.start) - item.offset) < SAME
        if held and before and joins and (before.muted or item.muted) and before.rate == item.rate:
            fade = item.chunk.lines("FADEOUT") or [_fade("FADEOUT", 0)]
            held = held.having(f"LENGTH {seconds_token(item.end - held.start)}", fade[0].strip())
            continue
        if held:
            yield held
        held = item.having("MUTE 0 0")
    if held:
        yield held


def _fade(name: str, seconds: float) -> str:
    return f"{name} 0 {seconds_token(seconds)} 0 0 0 0"  # shape 0 is linear


def _copy(chunk: Chunk) -> Chunk:
    body = [entry for entry in chunk.body if key(entry) not in _IDENTITY]
    return Chunk(chunk.head, [_copy(entry) if isinstance(entry, Chunk) else entry for entry in body], chunk.tail)


def _shift_envelopes(chunk: Chunk, seconds: float) -> None:
    """A take's points are timed from the start of its item."""
    for index, entry in enumerate(chunk.body):
        if isinstance(entry, Chunk):
            _shift_envelopes(entry, seconds)
        elif key(chunk) in ENVELOPES and key(entry) == "PT":
            time = Chunk("", [entry]).number("PT") + seconds
            chunk.body[index] = " ".join(["PT", seconds_token(time), *(field or '""' for field in tokens(entry)[2:])])
