"""Performances whose every note time is known: a score, played by FluidSynth with a wandering tempo."""

import argparse
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter, oaconvolve

from score_audio import Alignment, ArrayAudio, PlayedBar, PlayedNote, Score
from score_audio.align.findings import ways_back
from score_audio.export.midi import write_midi
from score_audio.score.corrections import only_movement
from score_audio.score.musicxml import read_musicxml

RATE = 16000


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("scores", type=Path, nargs="+", help="folders of MusicXML files")
    parser.add_argument("--soundfont", type=Path, default=Path("/usr/share/sounds/sf2/FluidR3_GM.sf2"))
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def movements(folders: Sequence[Path]) -> Iterator[tuple[str, Score, Score]]:
    """Each movement's name, its file's whole score, and that score cut down to it."""
    for path in (*sorted(folder.iterdir()) for folder in folders):
        if path.suffix in (".mxl", ".musicxml", ".xml"):
            whole = read_musicxml(path)
            for movement in sorted({bar.movement for bar in whole.bars}):
                yield f"{path.stem} {movement}", whole, only_movement(whole, movement)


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


def perform(
    score: Score, order: Sequence[int], rng: np.random.Generator, spread: float = 0.015, fermatas: float = 0
) -> Alignment:
    """The tempo is up to a quarter off the mark and wanders by a tenth. Each note is off by about `spread` seconds,
    and the share `fermatas` of the bars hold their last chord for a second more."""
    sway = gaussian_filter1d(rng.standard_normal(len(order)), 2) * 0.25 + rng.uniform(-0.22, 0.22)
    lengths = [score.bars[bar].length * 60 / (score.bars[bar].tempo or 100) for bar in order] * np.exp(sway)
    holds = rng.random(len(order)) < fermatas if fermatas else np.zeros(len(order))
    barlines = 1 + np.append(0, np.cumsum(lengths + holds))
    written = defaultdict(list)
    for part in score.parts:
        for note in part.notes:
            written[note.bar].append((part.name, note))
    passes, bars, notes = Counter[int](), [], []
    for index, hold, start, end in zip(order, holds.tolist(), barlines.tolist(), barlines[1:].tolist(), strict=False):
        passes[index] += 1
        bars.append(PlayedBar(index, passes[index], start, end))
        bar = score.bars[index]
        beat = (end - hold - start) / bar.length
        for name, note in written[index]:
            onset = start + (note.quarter - bar.quarter) * beat + rng.normal(0, spread)
            held = note.length * beat * (0.55 if note.articulation == "short" else 0.95)
            held += hold * (note.quarter + note.length > bar.quarter + bar.length - 1e-6)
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


def roughened(audio: ArrayAudio, rng: np.random.Generator) -> ArrayAudio:
    """A bad recording: 20 cents of flutter, 3 s of reverberation, rumble 6 dB down and, half of the time, no bass."""
    time = np.arange(audio.frames)
    flutter = 2 * np.pi * 5.5 / audio.rate
    sound = np.interp(time + 0.012 * np.sin(flutter * time) / flutter, time, audio.samples[0]).astype(np.float32)
    sound = in_hall(ArrayAudio(sound[None], audio.rate), rng, 3).samples
    sound = np.diff(sound, prepend=0) if rng.random() < 0.5 else sound
    rumble = lfilter([1], [1, -0.9], rng.standard_normal(audio.frames))
    return ArrayAudio((sound + 0.5 * sound.std() * rumble / rumble.std()).astype(np.float32), audio.rate)


def excerpt(performance: Alignment, start: float, stop: float) -> Alignment:
    """The notes that begin between two times, counted from the first."""
    notes = [played for played in performance.notes if start <= played.onset < stop]
    moved = (replace(n, onset=n.onset - start, offset=min(n.offset, stop) - start) for n in notes)
    return replace(performance, bars=(), notes=tuple(moved))


def onset_errors(truth: Alignment, found: Iterable[PlayedNote]) -> np.ndarray:
    """For each note found, how far it is from the nearest time at which it was played."""
    onsets = defaultdict(list)
    for played in truth.notes:
        onsets[played.part, played.note].append(played.onset)
    return np.array([min((abs(n.onset - at) for at in onsets[n.part, n.note]), default=np.inf) for n in found])
