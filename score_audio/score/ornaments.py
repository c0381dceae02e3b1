"""What an ornamented note sounds, once it has times. A score counts it as the one note that is written.

Nobody knows how fast a player will trill, so what listens uses `neighbours`, and what plays uses `spell_out`.
"""

from itertools import cycle, pairwise
from typing import NamedTuple

from score_audio.score.model import Note

STEP_SECONDS = 0.075  # of a trill or a turn, where the note leaves room
_LEISURELY = 2  # a turn may take this many times as long
_QUICKEST = 0.04  # seconds; a measured tremolo that would be faster is played as fast as this


class Tone(NamedTuple):
    step: int  # semitones from the note's pitch
    onset: float
    offset: float


def spell_out(note: Note, onset: float, offset: float) -> list[Tone]:
    """One way to play `note` between two times in seconds: tones that follow one another and fill it."""
    ornament = note.ornament
    if ornament is None:
        return [Tone(0, onset, offset)]
    start = onset + ornament.delay * (offset - onset)
    room, count = offset - start, len(ornament.steps)
    if ornament.repeats:
        each = max(ornament.pace * (offset - onset) / note.length, _QUICKEST) if ornament.pace else STEP_SECONDS
        count *= max(1, round(room / each / count))
        each = room / count
    else:
        each = min(STEP_SECONDS, room / count)
    spans = pairwise([*(start + each * index for index in range(count)), offset])
    tones = [Tone(step, *span) for step, span in zip(cycle(ornament.steps), spans, strict=False)]
    if start == onset:
        return tones
    if tones[0].step == 0 and not ornament.pace:  # the held note is not struck again
        return [tones[0]._replace(onset=onset), *tones[1:]]
    return [Tone(0, onset, start), *tones]


def neighbours(note: Note, onset: float, offset: float) -> list[Tone]:
    """Each other pitch of the note's ornament, and the whole time in which it may be heard."""
    ornament = note.ornament
    if ornament is None:
        return []
    start = onset + ornament.delay * (offset - onset)
    brief = not (ornament.repeats or ornament.delay)
    stop = min(offset, start + _LEISURELY * STEP_SECONDS * (len(ornament.steps) - 1)) if brief else offset
    return [Tone(step, start, stop) for step in dict.fromkeys(ornament.steps) if step]


def with_neighbours(note: Note, onset: float, offset: float) -> list[Tone]:
    """Every pitch that a note may sound, and when: its own throughout, and then its ornament's."""
    return [Tone(0, onset, offset), *neighbours(note, onset, offset)]
