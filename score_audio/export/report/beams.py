"""Beams for a score that has none. Notation programs add their own, but Verovio draws only what it is given."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from score_audio.export.musicxml.elements import Element, make, put
from score_audio.export.musicxml.rhythm import DIVISIONS, beat_length
from score_audio.score.model import Bar
from score_audio.score.spelling import NOTE_TYPES
from score_audio.score.walk import walk_part

FLAGGED = NOTE_TYPES[NOTE_TYPES.index("eighth") :]


def add_beams(part: Element, bars: Sequence[Bar]) -> None:
    """Join the short notes within each beat."""
    beats: dict[tuple[object, ...], list[Element]] = defaultdict(list)
    for note in walk_part(part, bars):
        if note.length and note.element.find("chord") is None:
            bar = bars[note.bar]
            origin = bar.quarter if note.bar else bar.length  # a pickup's beats count back from its end
            beat = round((note.quarter - origin) * DIVISIONS) // beat_length(bar.metre)
            beats[note.bar, beat, note.element.findtext("staff"), note.element.findtext("voice")].append(note.element)
    for notes in beats.values():
        for flagged, group in groupby(notes, _is_flagged):
            run = list(group)
            if flagged and len(run) > 1:
                for element, role in zip(run, ["begin", *["continue"] * (len(run) - 2), "end"], strict=True):
                    put(element, make("beam", role, number="1"))


def _is_flagged(note: Element) -> bool:
    return note.findtext("type") in FLAGGED and note.find("rest") is None
