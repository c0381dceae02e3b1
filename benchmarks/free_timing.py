"""Play the opening of each score with no click, and count the rhythms that are written as the composer wrote them.

python benchmarks/free_timing.py SCORE...
"""

import sys
from dataclasses import replace

import numpy as np

from score_audio import Bar, Score, api
from score_audio.export.musicxml.free_timing import Rebarring
from score_audio.export.musicxml.rhythm import DIVISIONS, beat_length

QUARTERS = 96  # played of each score
JITTER, LAG = 0.015, 0.02  # seconds by which each note is off, and each player for a beat or so
SWAY = 0.1  # the share by which the tempo drifts


def played(score: Score, random: np.random.Generator) -> Score:
    """As a MIDI file would hold it: in 4/4 at 120, whatever the music does."""
    pace = 60 / np.clip(score.bars[1].tempo or 100, 50, 180)
    grid, phases = np.arange(QUARTERS + 64), random.uniform(0, 2 * np.pi, 2)
    sway = (np.sin(grid / 3 + phases[0]) + np.sin(grid / 11 + phases[1])) / 2
    clock = 2 * np.cumsum(pace * (1 + SWAY * sway))
    parts = []
    for part in score.parts:
        notes, own = [], clock + 2 * random.normal(0, LAG, len(grid))
        for note in part.notes:
            start, stop = np.interp([note.quarter, note.quarter + 0.9 * note.length], grid, own)
            notes.append(replace(note, quarter=start + 2 * random.normal(0, JITTER), length=stop - start))
        parts.append(replace(part, notes=tuple(notes), source_id=""))
    bars = tuple(Bar(str(n + 1), 4 * n, 4, tempo=120) for n in range(int(clock[-1] // 4) + 1))
    return Score("", tuple(parts), bars, tuple(range(len(bars))))


def compare(path: str) -> tuple[float, float]:
    """The share of intervals between onsets that are right, and of downbeats that fall on a beat."""
    score = api.inspect(path)
    parts = [replace(p, notes=tuple(n for n in p.notes if 0 <= n.quarter < QUARTERS)) for p in score.parts]
    file = played(replace(score, parts=tuple(parts)), np.random.default_rng(0))
    rebarring = Rebarring.of(file)
    assert rebarring
    true = np.array([note.quarter for part in parts for note in part.notes]).round(4)
    found = rebarring.place(np.array([note.quarter for part in file.parts for note in part.notes]))
    onsets = np.unique(true)
    written = np.array([np.median(found[true == onset]) for onset in onsets])
    right, scale = max((np.isclose(np.diff(written), s * np.diff(onsets), atol=0.01).mean(), s) for s in (0.5, 1, 2))
    beat = beat_length(rebarring.bars[0].metre) / DIVISIONS
    on_beat = np.mean(written[np.isin(onsets, [bar.quarter for bar in score.bars])] % beat == 0)
    metres = f"{score.bars[1].metre} as {rebarring.bars[0].metre}"
    print(f"{path.rpartition('/')[2]}: {metres}, values times {scale}: {right:.0%} right, {on_beat:.0%} on the beat")
    return right, float(on_beat)


if __name__ == "__main__":
    figures = np.array([compare(path) for path in sys.argv[1:]])
    print("median", np.median(figures, 0).round(2), "mean", figures.mean(0).round(2))
