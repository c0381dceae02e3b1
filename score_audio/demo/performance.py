"""A performance of the demo's piece by our own synthesiser."""

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import ArrayAudio
from score_audio.demo.piece import PHRASE, TEMPO
from score_audio.revoice.solo import perform
from score_audio.score.model import Score
from score_audio.stages import PlayedNote, Progress

RATE = 44100


def render(score: Score, progress: Progress) -> ArrayAudio:
    """Play the score with some rubato, the players seated from left to right."""
    clock = beat_times(int(score.bars[-1].quarter + score.bars[-1].length))
    frames = round((clock[-1] + 1) * RATE)
    random = np.random.default_rng(0)
    mix = np.zeros((2, frames), np.float32)
    for seat, part in enumerate(score.parts):
        progress(seat / len(score.parts))
        times = clock + random.normal(0, 0.012, len(clock))  # no two players are quite together
        notes = []
        for note in part.notes:
            start, end = round(note.quarter), round(note.quarter + note.length)
            breath = 0.15 if end % PHRASE == 0 else 0
            notes.append(PlayedNote(part.name, note, 1, times[start], times[end] - breath, random.normal(0, 3), 1))
        sound = perform(notes, part.instrument, rate=RATE, frames=frames, seed=seat)
        angle = np.pi / 2 * (seat + 1) / (len(score.parts) + 1)
        mix += np.array([[np.cos(angle)], [np.sin(angle)]], np.float32) * (sound / sound.std())
    progress(1)
    return ArrayAudio(mix * np.float32(0.5 / np.abs(mix).max()), RATE)


def beat_times(quarters: int) -> NDArray[np.float64]:
    """The time of each beat: every phrase moves on in its middle and broadens at its end, the last one most."""
    beat = np.arange(quarters)
    phase = beat % PHRASE / PHRASE
    stretch = 1 - 0.06 * np.sin(np.pi * phase) + 0.3 * phase**4 + 0.4 * (beat / quarters) ** 16
    return 0.5 + np.concatenate([[0], np.cumsum(stretch * 60 / TEMPO)])
