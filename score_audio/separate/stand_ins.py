"""When few of many parts are wanted, the others need only be told from those, and not from each other."""

from collections.abc import Collection
from dataclasses import replace

from score_audio.stages import Alignment, PlayedNote

FEWEST = 6  # unwanted parts that are worth folding
TOGETHER = 0.08  # seconds within which two onsets of one pitch are one note


def with_stand_ins(alignment: Alignment, wanted: Collection[str]) -> Alignment:
    """The first unwanted part of each instrument also plays the later ones' notes, and a doubled note once.

    One player for a whole family would be a little quicker, but costs some stems 1 dB.
    """
    others = [part for part in alignment.score.parts if part.name not in wanted]
    if len(others) < FEWEST:
        return alignment
    firsts: dict[str, str] = {}
    players = {part.name: firsts.setdefault(part.instrument, part.name) for part in others}
    notes: list[PlayedNote] = []
    latest: dict[object, int] = {}  # for each player's pitch, an index into notes
    for played in alignment.notes:
        player = players.get(played.part, played.part)
        key = player, played.note.pitch, played.note.ornament
        same = notes[latest[key]] if key in latest and played.part in players else None
        if same and played.onset - same.onset < TOGETHER:
            notes[latest[key]] = replace(same, offset=max(same.offset, played.offset))
        else:
            latest[key] = len(notes)
            notes.append(replace(played, part=player))
    parts = tuple(part for part in alignment.score.parts if players.get(part.name, part.name) == part.name)
    return replace(alignment, score=replace(alignment.score, parts=parts), notes=tuple(notes))
