"""Round played rhythms to ones that can be written. Times are in divisions of a quarter note."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import remainder
from statistics import median

from score_audio.score.model import Bar, Note

DIVISIONS = 24
FINEST = 3  # a 32nd note
# Steps into which a beat may be cut, each with the error per note that it must save to be worth reading.
STEPS = {6: 0.0, 8: 0.3, 3: 0.9, 4: 1.0}
VOICES = 4  # the most that MuseScore allows on a staff


@dataclass
class Beat:
    bar: int
    start: int
    stop: int
    step: int = FINEST

    @property
    def triplets(self) -> bool:
        return self.step % FINEST != 0

    def snap(self, time: float) -> int:
        return min(self.start + round((time - self.start) / self.step) * self.step, self.stop)


@dataclass
class Chord:
    start: int
    stop: int
    notes: dict[int, Note]  # by pitch, rising


class Grid:
    """One staff's beats, each cut into the steps that best explain the notes in it."""

    def __init__(self, bars: Sequence[Bar], notes: Sequence[Note]) -> None:
        self.in_bar = [_beats(index, bar) for index, bar in enumerate(bars)]
        self._beats = [*beats for beats in self.in_bar]
        onsets = defaultdict(set)
        for note in notes:
            onsets[self.beat_at(note.quarter * DIVISIONS).start].add(note.quarter * DIVISIONS)
        for beat in self._beats:
            steps = [step for step in STEPS if step % FINEST == 0 or beat.stop - beat.start == DIVISIONS]
            beat.step = min(steps, key=lambda step: _misfit(step, [time - beat.start for time in onsets[beat.start]]))

    def beat_at(self, time: float) -> Beat:
        return self._beats[max(bisect_right(self._beats, time, key=lambda beat: beat.start) - 1, 0)]

    def snap(self, time: float) -> int:
        return self.beat_at(time).snap(time)

    @property
    def end(self) -> int:
        return self._beats[-1].stop

    def bar_length(self, bar: int) -> int:
        return sum(beat.stop - beat.start for beat in self.in_bar[bar])


def by_hand(notes: Sequence[Note]) -> bool:
    """Whether many notes start off every written value, as in playing."""
    times = [note.quarter * DIVISIONS for note in notes]
    return sum(min(abs(remainder(time, step)) for step in STEPS) > 0.2 for time in times) > len(times) / 4


def voices(notes: Sequence[Note], grid: Grid, *, loose: bool) -> list[list[Chord]]:
    """At least one voice. Where more are needed than a staff can hold, the oldest held chord is cut short."""
    starts = [
        min(grid.snap(note.quarter * DIVISIONS), grid.snap(grid.end - grid.beat_at(grid.end).step)) for note in notes
    ]
    onsets = sorted(set(starts))
    ends: dict[int, list[float]] = defaultdict(list)
    for note, start in zip(notes, starts, strict=True):
        ends[start].append((note.quarter + note.length) * DIVISIONS)
    chords: dict[tuple[int, int], dict[int, Note]] = defaultdict(dict)
    for note, start in zip(notes, starts, strict=True):
        stop = _loose_stop(ends[start], note, start, onsets, grid) if loose else None
        chords[start, stop or _stop(note, start, onsets, grid)][note.pitch] = note
    result: list[list[Chord]] = [[]]
    for (start, stop), pitches in sorted(chords.items(), key=lambda item: (item[0][0], -max(item[1]))):
        voice = next((voice for voice in result if not voice or voice[-1].stop <= start), None)
        if voice is None and len(result) < VOICES:
            result.append(voice := [])
        elif voice is None:
            voice = min(result, key=lambda voice: voice[-1].start)
            voice[-1].stop = start
            if voice[-1].start == start:
                pitches = voice.pop().notes | pitches
        voice.append(Chord(start, stop, dict(sorted(pitches.items()))))
    return result


def beat_length(metre: tuple[int, int]) -> int:
    return DIVISIONS * 3 // 2 if metre[1] == 8 and metre[0] % 3 == 0 else DIVISIONS


def _beats(index: int, bar: Bar) -> list[Beat]:
    start, stop = (round(quarter * DIVISIONS / FINEST) * FINEST for quarter in (bar.quarter, bar.quarter + bar.length))
    length = beat_length(bar.metre)
    return [Beat(index, time, min(time + length, stop)) for time in range(start, stop, length)]


def _misfit(step: int, times: Sequence[float]) -> float:
    return sum(abs(time - round(time / step) * step) + STEPS[step] for time in times)


def _loose_stop(ends: Sequence[float], note: Note, start: int, onsets: Sequence[int], grid: Grid) -> int | None:
    """Fingers leave their keys at no exact time. A chord ends together, at an onset or a beat if one is near."""
    end = (note.quarter + note.length) * DIVISIONS
    end = median(other for other in [*ends, end] if abs(other - end) <= abs(end - start) / 3)
    index, beat = bisect_right(onsets, end), grid.beat_at(end)
    for stops in (onsets[max(index - 1, 0) : index + 1], (beat.start, beat.stop)):
        for stop in sorted(stops, key=lambda stop: abs(stop - end)):
            if stop > start and abs(end - stop) < min(0.8 * (stop - start), DIVISIONS * 0.6):
                return stop
    return None


def _stop(note: Note, start: int, onsets: Sequence[int], grid: Grid) -> int:
    """A player lets go a little before or after the next note or beat: write the length that they meant."""
    end = (note.quarter + note.length) * DIVISIONS
    slack = min(note.length, 2) * DIVISIONS * 0.24
    following = bisect_right(onsets, max(end - min(slack, 5), start))
    for stop in [*onsets[following : following + 1], grid.beat_at(end - 1e-6).stop]:
        if start < stop and stop - end <= slack and (end != grid.snap(end) or end == stop):
            return stop
    return max(grid.snap(end), grid.snap(start + grid.beat_at(start).step))
