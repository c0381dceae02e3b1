"""How good a stem is at each level against the recording, on rendered scores whose true stems are known.

python benchmarks/buried.py SOUNDFONT SCORE...
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from rendering import RATE, in_hall, perform, render

from score_audio import ArrayAudio, Score, api
from score_audio.builtin import DEFAULT_SEPARATOR
from score_audio.evaluate.metrics import measure
from score_audio.separate.audibility import Meter

SECONDS = 20
SPREAD = 6  # dB, either way, by which each part's level is changed
EDGES = (-100, -24, -21, -18, -15, -12, -9, -6, 100)  # dB


def levels_and_ratios(score: Score, soundfont: Path, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
    """For each part of an excerpt, its stem's level and SDR. The separator is given the true note times."""
    whole = perform(score, score.order[rng.integers(len(score.order) // 2) :], rng)
    bars = tuple(bar for bar in whole.bars if bar.onset < SECONDS)
    played = replace(whole, bars=bars, notes=tuple(note for note in whole.notes if note.onset < bars[-1].offset))
    tracks = {}
    for name in dict.fromkeys(note.part for note in played.notes):
        alone = replace(played, notes=tuple(note for note in played.notes if note.part == name))
        samples = in_hall(render(alone, soundfont), rng).read(0, SECONDS * RATE)
        tracks[name] = ArrayAudio(samples * 10 ** (rng.uniform(-SPREAD, SPREAD) / 20), RATE)
    mixture = ArrayAudio(np.sum([track.samples for track in tracks.values()], axis=0), RATE)
    groups = {name: [name] for name in tracks}
    blocks = list(api.plugins().find("separator", DEFAULT_SEPARATOR).loaded(played, mixture, groups=groups))
    meter = Meter(played, groups, RATE)
    meter.add(0, mixture.samples, {name: np.hstack([block[name] for block in blocks]) for name in groups})
    levels = meter.levels()
    return ((levels[name], ratio.whole) for name, ratio in measure(tracks, blocks).items())


def main(soundfont: str, *scores: str) -> None:
    rng = np.random.default_rng(0)
    found = [*levels_and_ratios(api.inspect(path), Path(soundfont), rng) for path in scores]
    levels, ratios = np.transpose(found)
    print("level, dB    stems  median SDR  under 1 dB")
    for low, high in pairwise(EDGES):
        if len(among := ratios[(low <= levels) & (levels < high)]):
            print(f"{low:4} to {high:3}  {len(among):5}  {np.median(among):10.1f}  {np.mean(among < 1):10.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
