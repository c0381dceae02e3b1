"""Made-up music for the separator to practise on: parts that share a harmony, and so share partials."""

from typing import NamedTuple

import numpy as np

CHORDS = ((0, 4, 7), (0, 4, 7), (0, 3, 7), (0, 3, 7), (0, 4, 7, 10), (0, 3, 6), (0, 5, 7), (0, 3, 7, 10))


class Event(NamedTuple):
    onset: float
    offset: float
    key: int


class Harmony:
    def __init__(self, rng: np.random.Generator, seconds: float, melody: list[Event]) -> None:
        """With a melody, each chord contains the note that sounds half-way through it."""
        self.rng, self.seconds = rng, seconds
        self.beat = float(np.exp(rng.uniform(np.log(0.35), np.log(1.1))))
        self.start = -rng.uniform(0, self.beat)
        self.span = self.beat * rng.choice([1, 1, 2])
        self.chords = []
        for time in np.arange(self.start, seconds + self.span, self.span) + self.span / 2:
            chord = CHORDS[rng.integers(len(CHORDS))]
            sounding = [event.key for event in melody if event.onset <= time < event.offset]
            root = sounding[0] - rng.choice(chord) if sounding else rng.integers(12)
            self.chords.append({(root + step) % 12 for step in chord})

    def line(self, low: int, high: int, centre: float, *, voices: int = 1, quick: bool = False) -> list[Event]:
        """A part that keeps near `centre`, with up to `voices` notes at a time."""
        rng = self.rng
        styles = ([1, 1, 1, 0.5, 2], [1, 2, 2, 4], [0.5, 0.5, 1], [0.25, 0.5])
        stillness = 12 if rng.random() < 0.15 else 1  # an accompaniment repeats its notes
        lengths = styles[rng.choice(4, p=[0.1, 0, 0.55, 0.35] if quick else [0.57, 0.15, 0.2, 0.08])]
        rests, keys = rng.choice([0.03, 0.3], p=[0.75, 0.25]), np.arange(low, high + 1)
        tacet = rng.uniform(-0.5, 0.9) * self.seconds + np.array([0, rng.uniform(0.3, 0.8) * self.seconds])
        tacet *= rng.random() < 0.12
        events, time, previous = [], self.start, centre
        while time < self.seconds:
            length = rng.choice(lengths)
            for repeat in range(max(1, round(1 / length))):
                chord = self.chords[min(int((time - self.start + 1e-3) / self.span), len(self.chords) - 1)]
                fits = np.where([key % 12 in chord for key in keys], 1, 0.5 if repeat % 2 else 0.02)
                liking = fits * np.exp(-np.abs(keys - previous) / 3 - np.abs(keys - centre) / 6)
                liking[keys == previous] *= stillness
                count = min(int(rng.integers(1, voices + 1)), len(keys))
                chosen = rng.choice(keys, count, replace=False, p=liking / liking.sum())
                if rng.random() > rests and not tacet[0] < time < tacet[1]:
                    events += [Event(time, time + length * self.beat, int(key)) for key in chosen]
                previous, time = chosen[0], time + length * self.beat
        return events
