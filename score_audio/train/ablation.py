"""The paper's objective measures of transfers, and what becomes of a vibrato. All are taken from the sound."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from score_audio.errors import ScoreAudioError
from score_audio.revoice.adatt import ADATT
from score_audio.revoice.conditions import Line
from score_audio.revoice.latent import FRAME_SECONDS, Array, Controls
from score_audio.revoice.vibrato import vibrato_depth
from score_audio.score.target import Target
from score_audio.train.analysis import HOP, analyse_line
from score_audio.train.backbones import Backbone
from score_audio.train.judge import chroma_score
from score_audio.train.labels import label_notes
from score_audio.train.manifest import Entry
from score_audio.train.sources import Source, Sources

FRAMES = 256
CLAIMS = (("violin", "flute"), ("clarinet", "violin"), ("violin", "horn"))
SOURCE = "source"
ONSET_TOLERANCE = 0.05 / FRAME_SECONDS
_PHRASE = Entry("", 0, 0, "", False, None, "sustain", None, "")


class Vibrato(NamedTuple):
    cents: float  # medians over the held notes
    decibels: float
    example: Controls  # the first line


def _play(backbone: Backbone, source: Source, target: str, seed: int) -> tuple[Array, Controls]:
    sound = backbone.sound(backbone.sample(source.line, Target(target), ADATT, 1, seed)[0], source.line)
    return sound, analyse_line(sound, source.line.notes, FRAMES)


def note_f1(line: Line, sound: Array, instrument: str) -> float:
    """Between the line's notes and those that a pitch tracker finds, to 50 ms and 50 cents."""
    found, matches = label_notes(sound, replace(_PHRASE, instrument=instrument)), set()
    for note in line.notes:
        near = (
            n for n in found if abs(n.onset / HOP - note.onset) <= ONSET_TOLERANCE and abs(n.pitch - note.pitch) < 0.5
        )
        matches.add(next(near, None))
    return 2 * len(matches - {None}) / (len(found) + len(line.notes))


def structure(backbone: Backbone, sources: Sources, each: int, seed: int) -> tuple[float, float]:
    """The mean chroma score and note F1 of `each` lines in every direction."""
    rng, rows = np.random.default_rng(seed), []
    for number, (instrument, target) in enumerate(sources.directions() * each):
        source = sources.draw(rng, instrument, target, FRAMES)
        sound, controls = _play(backbone, source, target, number)
        rows.append((chroma_score(source.line, source.controls, controls), note_f1(source.line, sound, target)))
    chroma, f1 = np.mean(rows, axis=0)
    return chroma, f1


def _level(controls: Controls) -> Array:
    return 10 * np.log10(controls.power.sum(axis=1) + 1e-12)


def _vibrato(lines: list[Source], played: list[Controls]) -> Vibrato:
    depths = [
        [vibrato_depth(curve[note.onset : note.offset]) for curve in (controls.bend, _level(controls))]
        for source, controls in zip(lines, played, strict=True)
        for note in source.line.notes
    ]
    cents, decibels = np.nanmedian(depths, axis=0)
    return Vibrato(cents, decibels, played[0])


def vibratos(
    backbones: Mapping[str, Backbone], sources: Sources, claim: tuple[str, str], count: int, seed: int
) -> dict[str, Vibrato]:
    """That of the source and of each model, on the `count` of 4 · `count` lines that have the longest notes."""
    rng = np.random.default_rng(seed)
    lines = sorted((sources.draw(rng, *claim, FRAMES) for _ in range(4 * count)), key=lambda s: len(s.line.notes))
    if claim[0] == "violin":  # some libraries' violins play without
        lines.sort(key=lambda source: _vibrato([source], [source.controls]).cents < 8)
    lines = lines[:count]
    found = {SOURCE: _vibrato(lines, [source.controls for source in lines])}
    for name, backbone in backbones.items():
        found[name] = _vibrato(lines, [_play(backbone, source, claim[1], i)[1] for i, source in enumerate(lines)])
    return found


def plot(path: Path, claims: Mapping[tuple[str, str], dict[str, Vibrato]]) -> None:
    """Pitch and loudness over the first line of each claim, with a row for the source and one for each model."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ScoreAudioError("the plot needs matplotlib; run `pip install matplotlib`") from error
    rows = len(next(iter(claims.values())))
    figure = Figure((4.4 * len(claims), 1.7 * rows), layout="constrained")
    grid, seconds = figure.subplots(rows, len(claims), sharex=True, squeeze=False), np.arange(FRAMES) * FRAME_SECONDS
    for column, ((instrument, target), found) in zip(grid.T, claims.items(), strict=True):
        for axes, (name, vibrato) in zip(column, found.items(), strict=True):
            level, twin = _level(vibrato.example), axes.twinx()
            axes.plot(seconds, vibrato.example.bend, color="C0", linewidth=1)
            twin.plot(seconds, level - level.max(), color="C1", linewidth=1)
            axes.set(ylim=(-110, 50), yticks=(-40, 0, 40))
            twin.set(ylim=(-16, 22), yticks=(-10, 0))
            axes.set_ylabel("pitch, cents", color="C0")
            twin.set_ylabel("level, dB", color="C1")
            label = f"{instrument} ({name})" if name == SOURCE else f"{target} ({name})"
            axes.set_title(f"{label}: {vibrato.cents:.1f} cents, {vibrato.decibels:.1f} dB", size=10, parse_math=False)
        column[-1].set_xlabel("seconds")
    figure.savefig(path, dpi=80)
