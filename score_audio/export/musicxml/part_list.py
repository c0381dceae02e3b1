"""Say which instrument plays a part. Programs differ in the clue that they trust, so every clue must agree."""

import re

from score_audio.export.musicxml.elements import Element, make
from score_audio.export.musicxml.notation import NOTATIONS
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Part


def score_part(part: Part, part_id: str) -> Element:
    entry = make("score-part", make("part-name", part.label), id=part_id)
    if part.instrument == "percussion":
        keys = sorted({note.pitch + 1 for note in part.notes})
        for key in keys:
            entry.append(make("score-instrument", make("instrument-name", part.label), id=f"{part_id}-I{key}"))
        for key in keys:
            midi = make("midi-channel", 10), make("midi-unpitched", key)
            entry.append(make("midi-instrument", *midi, id=f"{part_id}-I{key}"))
    elif instrument := INSTRUMENTS.get(part.instrument):
        declared = make("score-instrument", make("instrument-name", instrument.label), id=f"{part_id}-I1")
        if notation := NOTATIONS.get(part.instrument):
            entry.append(make("part-abbreviation", " ".join([notation.abbreviation, *re.findall(r"\d+", part.name)])))
            declared.append(make("instrument-sound", notation.sound))
        if part.section:
            declared.append(make("ensemble"))
        entry.append(declared)
        entry.append(make("midi-instrument", make("midi-program", instrument.program), id=f"{part_id}-I1"))
    return entry
