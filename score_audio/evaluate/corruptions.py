"""Ways for a score to be wrong, in the five families of the SCISSOR paper. The sound is never changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from zlib import crc32

import numpy as np

from score_audio.stages import Alignment, PlayedNote

type Notes = Sequence[PlayedNote]
SHORTEST = 0.01  # seconds; a note that a change leaves shorter is gone


@dataclass(frozen=True)
class Setting:
    parts: Sequence[str]  # those that play
    seconds: float
    random: np.random.Generator

    def some(self, notes: Notes, share: float) -> tuple[Notes, Notes]:
        """Exactly that share of the notes, at random, and the rest."""
        shuffled = [notes[index] for index in self.random.permutation(len(notes))]
        count = round(share * len(notes))
        return shuffled[:count], shuffled[count:]

    def stretch(self, share: float) -> tuple[float, float]:
        """It starts in the first half, so that there is music after it to be displaced."""
        start = self.random.uniform(0.1, 0.5) * self.seconds
        return start, start + share * self.seconds


@dataclass(frozen=True)
class Corruption:
    family: str
    name: str
    change: Callable[[Setting, Notes], Notes]

    def __call__(self, alignment: Alignment, seconds: float, seed: int) -> Alignment:
        """What the aligner would have given had it believed the wrong score, for a sound `seconds` long."""
        parts = list(dict.fromkeys(played.part for played in alignment.notes))
        # By the pitches, so that pieces get different draws, and keep them whatever their folders are called.
        piece = bytes(note.pitch % 128 for part in alignment.score.parts for note in part.notes)
        setting = Setting(parts, seconds, np.random.default_rng([seed, crc32(self.name.encode()), crc32(piece)]))
        changed = self.change(setting, alignment.notes)
        inside = [replace(played, onset=max(played.onset, 0), offset=min(played.offset, seconds)) for played in changed]
        return with_notes(alignment, [played for played in inside if played.offset - played.onset >= SHORTEST])


def with_notes(alignment: Alignment, notes: Notes) -> Alignment:
    """The score's own notes change too, so that no separator can read the right ones there."""
    written = {
        part.name: {played.note for played in notes if played.part == part.name} for part in alignment.score.parts
    }
    parts = tuple(
        replace(part, notes=tuple(sorted(written[part.name], key=lambda note: (note.quarter, note.pitch, note.length))))
        for part in alignment.score.parts
    )
    in_order = tuple(sorted(notes, key=lambda played: played.onset))
    return replace(alignment, score=replace(alignment.score, parts=parts), notes=in_order)


def _later(played: PlayedNote, seconds: float) -> PlayedNote:
    return replace(played, onset=played.onset + seconds, offset=played.offset + seconds)


def _higher(played: PlayedNote, semitones: int) -> PlayedNote:
    return replace(played, note=replace(played.note, pitch=min(max(played.note.pitch + semitones, 0), 127)))


def jitter(seconds: float, setting: Setting, notes: Notes) -> Notes:
    return [_later(played, setting.random.uniform(-seconds, seconds)) for played in notes]


def delay(seconds: float, _setting: Setting, notes: Notes) -> Notes:
    return [_later(played, seconds) for played in notes]


def slow(share: float, _setting: Setting, notes: Notes) -> Notes:
    return [replace(played, onset=played.onset * (1 + share), offset=played.offset * (1 + share)) for played in notes]


def mispitch(steps: Sequence[int], share: float, setting: Setting, notes: Notes) -> Notes:
    wrong, right = setting.some(notes, share)
    return [*right, *(_higher(played, int(setting.random.choice(steps))) for played in wrong)]


def delete(share: float, setting: Setting, notes: Notes) -> Notes:
    return setting.some(notes, share)[1]


def add(share: float, setting: Setting, notes: Notes) -> Notes:
    """Copies of real notes, at other times, so that they lie in the part's range."""
    copied = setting.some(notes, share)[0]
    return [*notes, *(_later(played, setting.random.uniform(0, setting.seconds) - played.onset) for played in copied)]


def drop_parts(count: int, setting: Setting, notes: Notes) -> Notes:
    missing = setting.random.permutation(setting.parts)[:count].tolist()
    return [played for played in notes if played.part not in missing]


def relabel(share: float, setting: Setting, notes: Notes) -> Notes:
    others = {part: [other for other in setting.parts if other != part] or [part] for part in setting.parts}
    wrong, right = setting.some(notes, share)
    return [*right, *(replace(played, part=str(setting.random.choice(others[played.part]))) for played in wrong)]


def swap_parts(setting: Setting, notes: Notes) -> Notes:
    pair = setting.random.permutation(setting.parts)[:2].tolist()
    swapped = dict(zip(pair, reversed(pair), strict=True))
    return [replace(played, part=swapped.get(played.part, played.part)) for played in notes]


def cut(share: float, setting: Setting, notes: Notes) -> Notes:
    """The score lacks a stretch that is played, so all that follows comes early."""
    start, end = setting.stretch(share)
    before = [played for played in notes if played.onset < start]
    return [*before, *(_later(played, start - end) for played in notes if played.onset >= end)]


def repeat(share: float, setting: Setting, notes: Notes) -> Notes:
    """The score repeats a stretch that is played once, so all that follows comes late."""
    start, end = setting.stretch(share)
    first = [played for played in notes if played.onset < end]
    return [*first, *(_later(played, end - start) for played in notes if played.onset >= start)]


wrong_pitches = partial(mispitch, (-2, -1, 1, 2))
wrong_octaves = partial(mispitch, (-12, 12))


def combine(setting: Setting, notes: Notes) -> Notes:
    for change, amount in ((jitter, 0.2), (wrong_pitches, 0.25), (delete, 0.25), (relabel, 0.25), (cut, 0.1)):
        notes = change(amount, setting, notes)
    return notes


def _series(family: str, name: str, change: Callable[..., Notes], *amounts: float) -> list[Corruption]:
    return [Corruption(family, name.format(amount), partial(change, amount)) for amount in amounts]


CORRUPTIONS = (
    *_series("timing", "jitter of {:g} s", jitter, 0.05, 0.1, 0.2, 0.4),
    *_series("timing", "late by {:g} s", delay, 0.1, 0.25, 0.5, 1),
    *_series("timing", "tempo off by {:.0%}", slow, 0.02, 0.05, 0.1),
    *_series("pitch", "{:.0%} wrong pitches", wrong_pitches, 0.1, 0.25, 0.5),
    *_series("pitch", "{:.0%} wrong octaves", wrong_octaves, 0.25, 0.5),
    Corruption("pitch", "all a semitone higher", partial(mispitch, (1,), 1)),
    *_series("note presence", "{:.0%} of notes deleted", delete, 0.25, 0.5, 0.75),
    *_series("note presence", "{:.0%} extra notes", add, 0.25, 0.5),
    Corruption("note presence", "one part missing", partial(drop_parts, 1)),
    Corruption("note presence", "two parts missing", partial(drop_parts, 2)),
    Corruption("note presence", "score withheld", partial(delete, 1)),
    *_series("instrument identity", "{:.0%} of notes relabelled", relabel, 0.25, 0.5, 1),
    Corruption("instrument identity", "two parts swapped", swap_parts),
    *_series("structure", "{:.0%} cut", cut, 0.1, 0.2),
    *_series("structure", "{:.0%} repeated", repeat, 0.2),
    Corruption("structure", "all five families combined", combine),
)
