"""What each item of the recording plays, and what only REAPER could play."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import log2
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from score_audio import LONGEST, ScoreAudioError
from score_audio_reaper.items import SAME, Item, Span
from score_audio_reaper.rpp import Chunk, key
from score_audio_reaper.timeline import has_takes, innermost, source_type

CROSSFADE = 5  # seconds; items that overlap for longer are layers, not an edit
RATES = 0.01, 100


@dataclass(frozen=True)
class Cut:
    item: Item
    file: Path
    section: Span | None  # where the item's source is only this stretch of the file


def find_cuts(items: Sequence[Chunk], project: Chunk, home: Path) -> list[Cut]:
    """In time order. `home` is the project's folder."""
    find = cache(lambda stated: _find_file(stated, home, project.text("RECORD_PATH")))
    cuts = []
    for chunk in items:
        item = Item.active_take(chunk)
        if cause := _unplayable(chunk, item):
            raise ScoreAudioError(f"{_called(item)} {cause}; glue it in REAPER, and save")
        start, length = item.source.number("STARTPOS"), item.source.number("LENGTH")
        section = (start, start + length) if source_type(item.source) == "SECTION" else None
        cuts.append(Cut(item, find(innermost(item.source).text("FILE")), section))
    cuts.sort(key=lambda cut: cut.item.start)
    for before, after in pairwise(cut.item for cut in cuts):
        if before.end - after.start > min(CROSSFADE, before.length - SAME, after.length - SAME):
            raise ScoreAudioError(
                f"{_called(after)} lies over {_called(before)}; trim or mute one, or glue them in REAPER, and save"
            )
    if sum(cut.item.length * cut.item.rate for cut in cuts) > LONGEST:
        raise ScoreAudioError(f"the recording is longer than {LONGEST / 3600:g} hours; cut it into acts or movements")
    return cuts


def cautions(cuts: Sequence[Cut]) -> Iterator[str]:
    """Where the stems, though edited just as the source is, may not do what it did."""
    items = [cut.item for cut in cuts]
    if any(_is_stretched(item) for item in items):
        yield "REAPER stretches or shifts each stem separately, so their sum will differ slightly from the source."
    if any(abs(_semitones(item)) >= 0.5 for item in items):
        yield "The files are compared with the score at their own pitch, not at the pitch that the project plays."
    if any(item.chunk.chunks("TAKEFX") for item in items):
        yield "Each stem has a copy of the take's effects. Compressors and the like belong on the source's track."
    if any(source_type(innermost(item.source)) == "VIDEO" for item in items):
        yield "If the source is a video, muting it also hides its picture."
    if any(_keeps_mp3_delay(innermost(item.source)) for item in items):
        yield "An MP3 item plays with its encoder's delay, so the stems may be about 25 ms early. Glue it to be exact."


def _unplayable(chunk: Chunk, item: Item) -> str:
    source, inner = item.source, innermost(item.source)
    section = source_type(source) == "SECTION"
    runs_over = item.chunk.number("LOOP") and item.source_time(item.end) > source.number("LENGTH") + SAME
    causes = {
        "plays all its takes at once": chunk.number("ALLTAKES") and has_takes(chunk),
        "has stretch markers": item.chunk.lines("SM"),
        "is reversed": section and int(source.number("MODE")) & 2,
        "is a section of a section": section and inner not in source.chunks("SOURCE"),
        "loops a section with a crossfade": section and runs_over and source.number("OVERLAP"),
        "is a subproject": source_type(inner) == "RPP_PROJECT",
        "has sample or spectral edits": any(key(entry) in ("<SPLS", "SPECTRAL_EDIT") for entry in item.chunk.body),
        "has a play rate out of range": not RATES[0] <= item.rate <= RATES[1],
        "plays no file": not inner.text("FILE"),
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def _called(item: Item) -> str:
    return f"the item {item.chunk.text('NAME')!r} at {item.start:.2f} s"


def _keeps_mp3_delay(source: Chunk) -> bool:
    """As an item from an old REAPER does."""
    return source_type(source) == "MP3" and source.fields("FILE")[1:2] in ([], ["0"])


def _keeps_pitch(item: Item) -> bool:
    return bool(item.chunk.number("PLAYRATE", 1, default=1))


def _is_stretched(item: Item) -> bool:
    return bool(item.chunk.number("PLAYRATE", 2)) or (item.rate != 1 and _keeps_pitch(item))


def _semitones(item: Item) -> float:
    return item.chunk.number("PLAYRATE", 2) + (0 if _keeps_pitch(item) else 12 * log2(item.rate))


def _find_file(stated: str, home: Path, recordings: str) -> Path:
    """As stated, or else by its name, where a project that has come from another computer keeps it."""
    path = PurePosixPath(stated.replace("\\", "/"))
    for folder in (home / path.parent, home, home / recordings.replace("\\", "/"), home / path.parent.name):
        with suppress(OSError, ValueError):  # another computer's folder may be unreadable here, or no valid name
            if (folder / path.name).is_file():
                return folder / path.name
            for file in sorted(folder.iterdir()):
                if _folded(file.name) == _folded(path.name) and file.is_file():
                    return file
    raise ScoreAudioError(f"its media file {path.as_posix()!r} is missing; put it beside the project")


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()
