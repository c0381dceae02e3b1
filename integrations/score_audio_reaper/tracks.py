"""New tracks. REAPER lists them flat, and each says by how many folders the next one is deeper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from score_audio import INSTRUMENTS
from score_audio_reaper.rpp import Chunk, name_token

OTHER = "other"
COLOURS = {  # red, green, blue
    "strings": (205, 133, 63),
    "woodwind": (76, 160, 96),
    "brass": (222, 190, 50),
    "keyboard": (86, 130, 210),
    "voice": (205, 96, 150),
    "percussion": (140, 104, 200),
    OTHER: (130, 140, 150),
}
MARK = "score_audio"  # the key of a track's extension data, by which we know it for ours


@dataclass
class Track:
    name: str
    colour: int
    items: Sequence[Chunk] = ()
    children: list[Track] = field(default_factory=list)
    muted: bool = False


def family(instrument: str) -> str:
    return INSTRUMENTS[instrument].family if instrument in INSTRUMENTS else OTHER


def colour(family: str) -> int:
    return 0x1000000 + int.from_bytes(bytes(COLOURS[family]), "little")


def track_channels(channels: int) -> int:
    return channels + channels % 2


def is_ours(track: Chunk) -> bool:
    return any(data.lines(MARK) for data in track.chunks("EXT"))


def shared_lines(track: Chunk) -> list[str]:
    """Its channels, timebase and playback offset, which a track needs if it is to play items in the same way."""
    return [line.strip() for name in ("NCHAN", "BEAT", "PLAYOFFS") for line in track.lines(name)[:1]]


def track_chunks(tracks: Sequence[Track], settings: Sequence[str]) -> list[Chunk]:
    """`settings` are lines that every track has, in place of the usual ones."""
    rows = list(_flat(tracks, 0))
    depths = [depth for _, depth in rows[1:]] + [0]
    chunks = [_chunk(track, following - depth) for (track, depth), following in zip(rows, depths, strict=True)]
    for chunk in chunks:
        for line in settings:
            chunk.put(line)
    return chunks


def folder_line(deeper: int) -> str:
    return f"ISBUS {1 if deeper > 0 else 2 if deeper else 0} {deeper}"


def _flat(tracks: Sequence[Track], depth: int) -> Iterator[tuple[Track, int]]:
    for track in tracks:
        yield track, depth
        yield from _flat(track.children, depth + 1)


def _chunk(track: Track, deeper: int) -> Chunk:
    return Chunk.of(
        "TRACK",
        f"NAME {name_token(track.name)}",
        f"PEAKCOL {track.colour}",
        "VOLPAN 1 0 1 -1 1",  # a pan law of 0 dB, since the project's would cost each folder its 3 or 6 dB
        f"MUTESOLO {track.muted:d} 0 0",
        folder_line(deeper),
        "MAINSEND 1 0",
        Chunk.of("EXT", f"{MARK} 1"),
        *track.items,
    )
