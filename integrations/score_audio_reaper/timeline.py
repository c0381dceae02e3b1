"""Find the recording among a project's tracks, takes and lanes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from score_audio import ScoreAudioError
from score_audio_reaper.items import Item
from score_audio_reaper.rpp import Chunk, key, tokens
from score_audio_reaper.tracks import is_ours

NO_SOUND = {"MIDI", "MIDIPOOL", "EMPTY", "CLICK", "LTC", "VIDEOEFFECT"}
PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".bmp")


@dataclass(frozen=True)
class Source:
    """A track, and those of its items that play sound."""

    number: int  # from 1, as REAPER shows it
    track: Chunk
    items: Sequence[Chunk]
    muted: bool  # itself, or by a folder

    @property
    def name(self) -> str:
        return self.track.text("NAME")

    def __str__(self) -> str:
        return f"track {self.number}" + f" {self.name!r}" * bool(self.name)


def find_source(project: Chunk, wanted: str | None) -> Source:
    """`wanted` is a track's number or name."""
    found = [source for source in sources(project) if source.items and not is_ours(source.track)]
    heard = [source for source in found if not source.muted]
    if not (heard if wanted is None else found):
        raise ScoreAudioError("no track plays a sound file; put the recording on a track, or unmute it")
    if wanted is not None:
        typed = wanted.strip().casefold()
        numbered = [source for source in found if str(source.number) == typed]
        heard = numbered or [source for source in found if source.name.strip().casefold() == typed]
        if not heard:
            raise ScoreAudioError(f"no track {wanted!r} plays a sound file; choose from {_listed(found)}")
    if len(heard) > 1:
        raise ScoreAudioError(f"several tracks may hold the recording: {_listed(heard)}; choose one with --track")
    return heard[0]


def sources(project: Chunk) -> Iterator[Source]:
    folders: list[bool] = []  # whether each open one is muted
    for number, track in enumerate(project.chunks("TRACK"), 1):
        muted = bool(track.number("MUTESOLO")) or folders[-1:] == [True]
        yield Source(number, track, [item for item in track.chunks("ITEM") if _sounds(item, track)], muted)
        deeper = int(track.number("ISBUS", 1))
        if deeper > 0:
            folders.append(muted)
        elif deeper:
            del folders[deeper:]


def open_folders(project: Chunk) -> int:
    """REAPER does not trouble to close those that hold its last track."""
    depth = 0
    for track in project.chunks("TRACK"):
        depth = max(depth + min(int(track.number("ISBUS", 1)), 1), 0)
    return depth


def source_type(source: Chunk) -> str:
    return "".join(tokens(source.head)[1:2])


def innermost(source: Chunk) -> Chunk:
    """A section wraps another source."""
    while inner := source.chunks("SOURCE"):
        source = inner[0]
    return source


def has_takes(item: Chunk) -> bool:
    return any(key(entry) == "TAKE" for entry in item.body)


def _sounds(chunk: Chunk, track: Chunk) -> bool:
    item = Item.active_take(chunk)
    source = innermost(item.source)
    kind, picture = source_type(source), source.text("FILE").lower().endswith(PICTURES)
    silent = kind in NO_SOUND or kind.startswith("_OFFLINE_") or picture or not source.number("AUDIO", default=1)
    return not silent and not item.muted and item.length > 0 and _lane_plays(chunk, track)


def _lane_plays(item: Chunk, track: Chunk) -> bool:
    if track.number("FREEMODE") != 2 or not track.fields("LANESOLO"):
        return True
    lane = round(item.number("YPOS") / max(item.number("YPOS", 1, default=1), 1e-4))
    word, bit = divmod(max(lane, 0), 32)
    return bool(int(track.number("LANESOLO", word)) >> bit & 1)


def _listed(found: Sequence[Source]) -> str:
    return ", ".join(map(str, found))
