"""The last step of every reader: from what a file says about its parts to `Part`s."""

from collections.abc import Iterable, Sequence

from score_audio.score.identify import Clues, identify
from score_audio.score.instruments import UNKNOWN
from score_audio.score.model import Note, Part
from score_audio.score.names import part_names


def build_parts(clues: Sequence[Clues], notes: Sequence[Iterable[Note]], ids: Sequence[str]) -> tuple[Part, ...]:
    """One part for each item of the three sequences. A part with no label takes its instrument's."""
    players = identify(clues)
    labels = [
        part.label
        or (part.instrument_name or "Part" if instrument == UNKNOWN else instrument.replace("-", " ").title())
        for part, (instrument, _) in zip(clues, players, strict=True)
    ]
    names = part_names(labels)
    return tuple(
        Part(name, label, instrument, _without_unisons(own), section, source_id)
        for name, label, (instrument, section), own, source_id in zip(names, labels, players, notes, ids, strict=True)
    )


def _without_unisons(notes: Iterable[Note]) -> tuple[Note, ...]:
    """In order. Where voices start one pitch together, the recording has one note: the longest."""
    ordered = sorted(notes, key=lambda note: (round(note.quarter, 6), note.pitch, note.length))
    return tuple({(round(note.quarter, 6), note.pitch): note for note in ordered}.values())
