"""Notes, which may overlap, as lines that one player could play."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from score_audio.revoice.conditions import FrameNote
from score_audio.stages import PlayedNote

SHORTEST = 4  # frames; notes that come faster take turns on several lines
LONGEST_STRETCH = 1200
LONG_REST = 100


class Stretch(NamedTuple):
    """Notes that are generated together, with their neighbours in the line for context."""

    notes: list[FrameNote]
    played: list[PlayedNote]
    own: range  # the indices that are not context

    @property
    def onset(self) -> int:
        return self.notes[self.own.start].onset


def split_into_lines(notes: Sequence[PlayedNote], frame_seconds: float) -> list[list[PlayedNote]]:
    """A note follows another if the score has it so, even where the player let the two overlap."""

    def follows(note: PlayedNote, last: PlayedNote) -> bool:
        in_score = note.note.quarter >= last.note.quarter + 0.8 * last.note.length
        return note.onset >= last.onset + (SHORTEST + 1) * frame_seconds and (in_score or note.onset >= last.offset)

    lines: list[list[PlayedNote]] = []
    for note in sorted(notes, key=lambda note: (note.onset, -note.note.pitch)):
        free = [line for line in lines if follows(note, line[-1])]
        if free:
            min(free, key=lambda line: abs(line[-1].note.pitch - note.note.pitch)).append(note)
        else:
            lines.append([note])
    return lines


def on_frames(line: Sequence[PlayedNote], frame_seconds: float) -> list[FrameNote]:
    notes: list[FrameNote] = []
    for played in line:
        onset = round(played.onset / frame_seconds)
        if notes:
            notes[-1] = notes[-1]._replace(offset=min(notes[-1].offset, onset))
        offset, note = max(round(played.offset / frame_seconds), onset + SHORTEST), played.note
        notes.append(FrameNote(onset, offset, note.pitch + played.cents / 100, note.articulation, note.dynamic))
    return notes


def stretches(line: list[PlayedNote], frame_seconds: float) -> Iterator[Stretch]:
    """Cut a line between notes, so that memory is bounded and rests cost nothing."""
    notes, first = on_frames(line, frame_seconds), 0
    for stop in range(1, len(notes) + 1):
        if (
            stop == len(notes)
            or notes[stop].onset - notes[stop - 1].offset > LONG_REST
            or notes[stop].offset - notes[first].onset > LONGEST_STRETCH
        ):
            start = max(first - 2, 0)
            yield Stretch(notes[start : stop + 2], line[start : stop + 2], range(first - start, stop - start))
            first = stop
