"""Performances whose every note time is known: a score, played by FluidSynth with a wandering tempo."""

import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d
from scipy.signal import oaconvolve

from score_audio import Alignment, ArrayAudio, PlayedBar, PlayedNote, Score
from score_audio.align.findings import ways_back
from score_audio.export.midi import write_midi

RATE = 16000


def random_order(score: Score, rng: np.random.Generator) -> list[int]:
    """Each repeat is skipped half of the time. After a D.C. or D.S., one with no endings is taken again likewise."""
    kinds, order, jumped = ways_back(score), list[int](), -1
    repeats = {source: target for (source, target), kind in kinds.items() if kind == "repeat"}
    for bar, following in zip(score.order, [*score.order[1:], -1], strict=True):
        order.append(bar)
        kind = kinds.get((bar, following))
        if kind == "repeat" and rng.random() < 0.5:
            del order[len(order) - 1 - order[::-1].index(following) :]
        elif kind and kind != "repeat":
            jumped = bar
        elif not kind and bar < jumped and bar in repeats and rng.random() < 0.5:
            order += order[len(order) - 1 - order[::-1].index(repeats[bar]) :]
    return order


def perform(score: Score, order: Sequence[int], rng: np.random.Generator) -> Alignment:
    """The tempo is up to a quarter off the mark and wanders by a tenth; each note is off by about 15 ms."""
    sway = gaussian_filter1d(rng.standard_normal(len(order)), 2) * 0.25 + rng.uniform(-0.22, 0.22)
    lengths = [score.bars[bar].length * 60 / (score.bars[bar].tempo or 100) for bar in order] * np.exp(sway)
    barlines = 1 + np.append(0, np.cumsum(lengths))
    written = defaultdict(list)
    for part in score.parts:
        for note in part.notes:
            written[note.bar].append((part.name, note))
    passes, bars, notes = Counter[int](), [], []
    for index, start, end in zip(order, barlines.tolist(), barlines[1:].tolist(), strict=False):
        passes[index] += 1
        bars.append(PlayedBar(index, passes[index], start, end))
        bar = score.bars[index]
        beat = (end - start) / bar.length
        for name, note in written[index]:
            onset = start + (note.quarter - bar.quarter) * beat + rng.normal(0, 0.015)
            held = note.length * beat * (0.55 if note.articulation == "short" else 0.95)
            notes.append(PlayedNote(name, note, passes[index], onset, onset + held, 0, 1))
    return Alignment(score, (), tuple(bars), tuple(sorted(notes, key=lambda played: played.onset)))


def render(performance: Alignment, soundfont: Path) -> ArrayAudio:
    with tempfile.TemporaryDirectory() as scratch:
        midi, sound = Path(scratch, "in.mid"), Path(scratch, "out.wav")
        write_midi(performance, midi)
        options = f"-ni -q -R 0 -C 0 -r {RATE} -O float -o synth.dynamic-sample-loading=1".split()
        subprocess.run(["fluidsynth", *options, "-F", sound, soundfont.absolute(), midi], check=True)
        return ArrayAudio(soundfile.read(sound, dtype="float32")[0].mean(axis=1)[None], RATE)


def in_hall(audio: ArrayAudio, rng: np.random.Generator, seconds: float = 1.6) -> ArrayAudio:
    """With reverberation as strong as the direct sound."""
    time = np.arange(int(seconds * audio.rate)) / audio.rate
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / seconds) * (time > 0.015)
    response /= np.linalg.norm(response)
    response[0] = 1
    return replace(audio, samples=oaconvolve(audio.samples, response[None].astype(np.float32))[:, : audio.frames])
