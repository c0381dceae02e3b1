"""Notes, which may overlap, as lines that one player could play."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from score_audio.revoice.conditions import FrameNote
from score_audio.stages import PlayedNote

SHORTEST = 4  # frames; notes that come faster take turns on several lines
TOGETHER = 0.1  # seconds
LONGEST_STRETCH = 1200
LONG_REST = 100
LONGEST_SLURRED_GAP = 25
TONGUE = 2  # frames by which a note ends before the next one's attack
QUICK = 17  # frames from one note to the next; a player slurs such a run or not, as they please
STACCATO, LONGEST_STACCATO = 0.6, 26  # of the time until the next note, and in frames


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

    def distance(note: PlayedNote, last: PlayedNote) -> tuple[int, int]:
        """Time comes first, or a melody would hop to a line that one double stop left behind."""
        return max(0, round((note.onset - last.offset) / TOGETHER)), abs(last.note.pitch - note.note.pitch)

    lines: list[list[PlayedNote]] = []
    for note in sorted(notes, key=lambda note: (note.onset, -note.note.pitch)):
        free = [line for line in lines if follows(note, line[-1])]
        if free:
            min(free, key=lambda line: distance(note, line[-1])).append(note)
        else:
            lines.append([note])
    return lines


def on_frames(line: Sequence[PlayedNote], frame_seconds: float) -> list[FrameNote]:
    """A slur closes the gap to the next note, and a staccato opens one."""
    onsets = [round(played.onset / frame_seconds) for played in line]
    # MIDI has no slurs, so there the network is left to choose in quick runs.
    unmarked = not any(played.note.slurred for played in line)
    notes, joined = list[FrameNote](), False
    for played, onset, following in zip(line, onsets, [*onsets[1:], sys.maxsize], strict=True):
        note, length, room = played.note, round(played.offset / frame_seconds) - onset, following - onset
        held = note.articulation in ("sustain", "tremolo")
        running = (
            notes and onset - notes[-1].onset < QUICK and abs(note.pitch + played.cents / 100 - notes[-1].pitch) > 0.5
        )
        slur = -1 if note.accent else 1 if joined else 0 if unmarked and held and running else -1
        if note.articulation == "short":
            length = min(length, round(STACCATO * room), LONGEST_STACCATO)
        joined = held and note.slurred and room - length < LONGEST_SLURRED_GAP
        offset = onset + (room if joined else min(max(length, SHORTEST), room - TONGUE * (room >= QUICK)))
        notes.append(FrameNote(onset, offset, note.pitch + played.cents / 100, note.articulation, note.dynamic, slur))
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
