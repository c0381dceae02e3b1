"""Small scores, played on synthetic tones whose times and tunings are known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from score_audio.align.aligner import HarmonicAligner
from score_audio.audio.source import ArrayAudio
from score_audio.harmonic.nmf import hertz
from score_audio.score.model import Bar, Note, Part, Score
from score_audio.stages import Alignment, PlayedBar, PlayedNote

RATE = 16000
align = HarmonicAligner()


def compose(bars=8, *, seed=0, order=None, tempo=120.0):
    """Three parts that wander in crotchets and minims, never in unison."""
    rng, parts = np.random.default_rng(seed), []
    for name, lowest, length in (("high", 72, 1), ("middle", 60, 1), ("low", 43, 2)):
        pitches = lowest + np.cumsum(rng.integers(1, 11, 4 * bars // length)) % 11
        notes = [Note(i * length // 4, float(i * length), length, int(pitch)) for i, pitch in enumerate(pitches)]
        parts.append(Part(name, name, "violin", tuple(notes)))
    written = tuple(Bar(str(index + 1), 4.0 * index, 4.0, tempo=tempo) for index in range(bars))
    return Score("", tuple(parts), written, tuple(order or range(bars)))


def play(score, bars=None, *, beat=0.5, rate=RATE, lead=0.3, late=None, cents=None, pauses=None, held=1.0):
    """Samples, and each note's (part, quarter, onset, offset). `late` and `cents` go by part, `pauses` by bar."""
    truth, tones, clock = [], [], lead
    for bar in score.order if bars is None else bars:
        clock += (pauses or {}).get(bar, 0)
        for part in score.parts:
            for note in part.notes:
                if note.bar == bar and part.instrument != "percussion":
                    onset = clock + (note.quarter - 4 * bar) * beat + (late or {}).get(part.name, 0)
                    truth.append((part.name, note.quarter, onset, onset + held * note.length * beat))
                    tones.append(hertz(note.pitch + (cents or {}).get(part.name, 0) / 100))
        clock += 4 * beat
    samples = np.zeros(int((clock + 0.5) * rate), np.float32)
    for (_, _, onset, offset), frequency in zip(truth, tones, strict=True):
        time = np.arange(int((offset - onset) * rate)) / rate
        tone = sum(np.sin(2 * np.pi * k * frequency * time) / k for k in range(1, 7) if k * frequency < rate / 2)
        envelope = np.minimum(1, np.minimum(time, time[-1] - time) / 0.015)
        samples[int(onset * rate) :][: len(time)] += 0.1 * tone * envelope
    return samples, truth


def mono(samples, rate=RATE):
    return ArrayAudio(samples[None].astype(np.float32), rate)


def errors(alignment, truth, edge="onset"):
    """For each true note, how far off the nearest hearing of it is."""
    return np.array(
        [
            min(
                (
                    abs(getattr(heard, edge) - (onset if edge == "onset" else offset))
                    for heard in alignment.notes
                    if (heard.part, heard.note.quarter) == (part, quarter)
                ),
                default=np.inf,
            )
            for part, quarter, onset, offset in truth
        ]
    )


def bars_of(alignment):
    return [bar.bar for bar in alignment.bars]


def assert_well_formed(alignment, audio):
    duration = audio.frames / audio.rate
    assert all(a.onset <= b.onset for a, b in pairwise(alignment.notes))
    assert all(a.onset <= b.onset for a, b in pairwise(alignment.bars))
    assert all(0 <= bar.onset <= bar.offset <= duration for bar in alignment.bars)
    for note in alignment.notes:
        assert 0 <= note.onset < note.offset <= duration
        assert 0 <= note.confidence <= 1
        assert abs(note.cents) < 400


def talk(seconds, seed=0):
    """Syllables: a buzz whose pitch glides, through one moving resonance."""
    rng, syllables = np.random.default_rng(seed), []
    while sum(map(len, syllables)) < seconds * RATE:
        count = int(rng.uniform(0.12, 0.3) * RATE)
        pitch = np.geomspace(*rng.uniform(100, 190, 2), count)
        phase, formant = 2 * np.pi * np.cumsum(pitch) / RATE, rng.uniform(400, 1800)
        buzz = sum(np.sin(k * phase) * (0.3 / k + np.exp(-(((k * pitch - formant) / 200) ** 2))) for k in range(1, 16))
        syllables += [0.1 * buzz * np.hanning(count), np.zeros(int(rng.exponential(0.05) * RATE))]
    return np.concatenate(syllables)[: int(seconds * RATE)]


def chained(*scores, movements=False):
    """One score after another, as one movement or as several."""
    bars, order, notes = [], [], {part.name: [] for part in scores[0].parts}
    for movement, score in enumerate(scores, 1):
        first = len(bars)
        order += [first + bar for bar in score.order]
        for part in score.parts:
            notes[part.name] += [replace(n, bar=n.bar + first, quarter=n.quarter + 4 * first) for n in part.notes]
        for bar in score.bars:
            changes = {"movement": movement} if movements else {"number": str(len(bars) + 1)}
            bars.append(replace(bar, quarter=4.0 * len(bars), **changes))
    parts = tuple(replace(part, notes=tuple(notes[part.name])) for part in scores[0].parts)
    return Score("", parts, tuple(bars), tuple(order))


def as_played(score, bars, missed=None):
    """The alignment of a performance of `bars` in strict time, two seconds each. `missed` goes by place in `bars`."""
    played, notes = [], []
    for place, bar in enumerate(bars):
        times = bars[: place + 1].count(bar)
        played.append(PlayedBar(bar, times, 2.0 * place, 2.0 * place + 2, (missed or {}).get(place, 0.0)))
        for part in score.parts:
            for note in (note for note in part.notes if note.bar == bar):
                onset = max(2 * place + (note.quarter - score.bars[bar].quarter) / 2, 0)
                notes.append(PlayedNote(part.name, note, times, onset, onset + note.length / 2, 0, 0.9))
    return Alignment(score, ((0.0, 0.0),), tuple(played), tuple(sorted(notes, key=lambda note: note.onset)))
