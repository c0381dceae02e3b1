"""A made-up piece of any length for any number of parts: its score, its true alignment and its sound."""

from functools import cache
from itertools import cycle, groupby, islice

import numpy as np
from lxml import etree
from lxml.builder import E  # type: ignore[import-not-found]

from score_audio.audio.source import Block
from score_audio.harmonic.nmf import hertz
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Bar, Note, Part, Score
from score_audio.stages import Alignment, PlayedBar, PlayedNote

RATE = 44100
TEMPO = 100
SEATS = ("viola", "cello", "violin", "flute", "oboe", "clarinet", "bassoon", "trumpet", "trombone", "double-bass")
RHYTHMS = ((2, 2), (1, 1, 1, 1), (1, 1, 2), (0.5, 0.5, 1, 1, 0.5, 0.5), (1, 0.5, 0.5, 0.5, 0.5, 1))
SCALE = ("C", "D", "E", "F", "G", "A", "B"), (0, 2, 4, 5, 7, 9, 11)


def invent(seconds: float, parts: int) -> Alignment:
    """Random chords, two to a bar, in rubato. The first four parts always play; the others rest half of the time."""
    rng, count = np.random.default_rng(0), round(seconds * TEMPO / 240)
    bars = tuple(Bar(str(index + 1), 4 * index, 4, tempo=TEMPO) for index in range(count))
    roots = rng.integers(7, size=2 * count)
    written = []
    for seat, name in enumerate(islice(cycle(SEATS), parts)):
        instrument, notes = INSTRUMENTS[name], []
        assert instrument.amateur
        pitches, resting = np.arange(instrument.amateur[0] + 3, instrument.amateur[0] + 22), rng.random(count) < 0.5
        for bar in (bar for bar in range(count) if seat < 4 or not resting[bar // 4]):
            rhythm = RHYTHMS[rng.integers(len(RHYTHMS))]
            for quarter, length in zip(4 * bar + np.cumsum([0, *rhythm[:-1]]), rhythm, strict=True):
                chord = np.take(SCALE[1], roots[int(quarter // 2)] + np.array([0, 2, 4]), mode="wrap")
                notes.append(Note(bar, float(quarter), length, int(rng.choice(pitches[np.isin(pitches % 12, chord)]))))
        number = seat // len(SEATS) + 1
        written.append(Part(f"{name}-{number}", f"{name.title()} {number}", name, tuple(notes)))

    beats = np.arange(4 * count + 1)
    clock = 0.3 + (beats + 0.3 * np.sin(beats / 5)) * (seconds - 1) / (4 * count)

    def times(quarter: float, length: float) -> list[float]:
        return list(np.interp([quarter, quarter + length], beats, clock).tolist())

    played = []
    for part in written:
        for note in part.notes:
            onset, offset = times(note.quarter, note.length)
            played.append(PlayedNote(part.name, note, 1, onset + rng.normal(0, 0.015), offset, 0, 1))
    heard = tuple(PlayedBar(index, 1, *times(bar.quarter, bar.length)) for index, bar in enumerate(bars))
    score = Score("Invented", tuple(written), bars, tuple(range(count)))
    return Alignment(score, ((0, 0),), heard, tuple(sorted(played, key=lambda note: note.onset)))


class Rendition:
    """Stereo sound of an alignment's notes, made as it is read. The players sit from left to right."""

    rate, channels = RATE, 2

    def __init__(self, alignment: Alignment, only: str | None = None) -> None:
        self.notes = [played for played in alignment.notes if only in (None, played.part)]
        self.spans = (RATE * np.array([(played.onset, played.offset) for played in self.notes])).astype(int)
        self.frames = round(RATE * (alignment.bars[-1].offset + 0.7))
        parts = alignment.score.parts
        angles = np.linspace(0.3, np.pi / 2 - 0.3, len(parts))
        gains = 0.15 / len(parts) ** 0.5 * np.array([np.cos(angles), np.sin(angles)], np.float32)
        self.seats = {part.name: (seat % len(SEATS), gains[:, [seat]]) for seat, part in enumerate(parts)}

    def read(self, start: int, stop: int) -> Block:
        block = np.zeros((2, stop - start), np.float32)
        for index in np.flatnonzero((self.spans[:, 0] < stop) & (self.spans[:, 1] > start)):
            (onset, offset), (timbre, gains) = self.spans[index], self.seats[self.notes[index].part]
            sound = _tone(self.notes[index].note.pitch, timbre)[: offset - onset].copy()
            sound[-1000:] *= np.linspace(1, 0, 1000)
            first, last = max(start, onset), min(stop, offset)
            block[:, first - start : last - start] += gains * sound[first - onset : last - onset]
        return block


@cache
def _tone(pitch: int, timbre: int) -> Block:
    time = np.arange(2 * RATE, dtype=np.float32) / RATE
    phase = 2 * np.pi * float(hertz(pitch)) * (time + 1e-4 * np.sin((30 + timbre) * time))
    levels = np.random.default_rng(timbre).uniform(0.4, 1, 10).tolist()
    return np.minimum(time / 0.02, 1) * sum(level / k * np.sin(k * phase) for k, level in enumerate(levels, 1))


def musicxml(score: Score) -> bytes:
    names = (E("score-part", E("part-name", part.label), id=part.name) for part in score.parts)
    root = E("score-partwise", E("part-list", *names), version="3.1")
    for part in score.parts:
        notes = {bar: list(map(_note, own)) for bar, own in groupby(part.notes, lambda note: note.bar)}
        measures = [
            E.measure(*notes.get(index) or [E.note(E.rest(measure="yes"), E.duration("8"))], number=bar.number)
            for index, bar in enumerate(score.bars)
        ]
        measures[0].insert(0, E.attributes(E.divisions("2"), E.time(E.beats("4"), E("beat-type", "4"))))
        measures[0].insert(1, E.sound(tempo=str(TEMPO)))
        root.append(E.part(*measures, id=part.name))
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8")


def _note(note: Note) -> etree._Element:
    pitch = E.pitch(E.step(SCALE[0][SCALE[1].index(note.pitch % 12)]), E.octave(str(note.pitch // 12 - 1)))
    kind = {0.5: "eighth", 1: "quarter", 2: "half"}[note.length]
    return E.note(pitch, E.duration(str(round(2 * note.length))), E.type(kind))
