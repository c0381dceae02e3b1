"""Synthetic players, with their notes."""

import numpy as np

from score_audio import Alignment, Bar, Note, Part, PlayedNote, Score
from score_audio.harmonic.nmf import hertz


def line(part, pitches, *, start=0.3, seconds=0.6, cents=0.0):
    """Notes end to end; None is a rest."""
    return [
        PlayedNote(part, Note(0, i, 1, pitch), 1, start + i * seconds, start + (i + 1) * seconds, cents, 1)
        for i, pitch in enumerate(pitches)
        if pitch is not None
    ]


def play(notes, rate, seconds, *, partials=12):
    time = np.arange(int(rate * seconds)) / rate
    signal = np.zeros(len(time))
    for played in notes:
        f0 = hertz(played.note.pitch - played.note.shift + played.cents / 100)
        span = slice(int(played.onset * rate), int(played.offset * rate))
        envelope = np.minimum(time[span] - played.onset, played.offset - time[span]).clip(0, 0.02) / 0.02
        for k in range(1, min(partials, int(0.45 * rate / f0)) + 1):
            signal[span] += 0.1 * envelope * np.sin(2 * np.pi * k * f0 * time[span] + k * k) / k
    return signal.astype(np.float32)


def aligned(instruments, notes):
    """`instruments` maps each part's name to its instrument."""
    parts = tuple(
        Part(name, name, instrument, tuple(played.note for played in notes if played.part == name))
        for name, instrument in instruments.items()
    )
    score = Score("", parts, (Bar("1", 0, 64),), (0,))
    return Alignment(score, ((0, 0),), (), tuple(sorted(notes, key=lambda played: played.onset)))


def sdr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / (np.sum((reference - estimate) ** 2) + 1e-20))
