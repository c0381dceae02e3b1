"""When few of many parts are wanted, the others need only be told from those, and not from each other."""

from collections.abc import Collection
from dataclasses import replace

from score_audio.separate.unison import notes_in_unison
from score_audio.stages import Alignment, PlayedNote

FEWEST = 6  # unwanted parts that are worth folding
TOGETHER = 0.08  # seconds within which two onsets of one pitch are one note


def with_stand_ins(alignment: Alignment, wanted: Collection[str]) -> Alignment:
    """The first unwanted part of each instrument also plays the later ones' notes, and a doubled note once.

    A note in unison with a wanted one keeps its player, or the wanted part would take more than its share.
    One player for a whole family would be a little quicker, but costs some stems 1 dB.
    """
    others = [part for part in alignment.score.parts if part.name not in wanted]
    if len(others) < FEWEST:
        return alignment
    firsts: dict[str, str] = {}
    players = {part.name: firsts.setdefault(part.instrument, part.name) for part in others}
    partners = {id(other) for own, other in notes_in_unison(alignment.score, alignment.notes) if own.part in wanted}
    notes: list[PlayedNote] = []
    latest: dict[object, int] = {}  # for each player's pitch, an index into notes
    for played in alignment.notes:
        player = played.part if id(played) in partners else players.get(played.part, played.part)
        key = player, played.note.pitch, played.note.ornament
        same = notes[latest[key]] if key in latest and played.part in players else None
        if same and played.onset - same.onset < TOGETHER:
            notes[latest[key]] = replace(same, offset=max(same.offset, played.offset))
        else:
            latest[key] = len(notes)
            notes.append(replace(played, part=player))
    return replace(alignment, notes=tuple(notes))
