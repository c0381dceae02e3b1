"""Playing on the compact backbone: sample the controls, then synthesise them."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import Line, describe, quantise
from score_audio.revoice.latent import LATENT, Array, Controls, decode
from score_audio.revoice.network import Conditions, Config, Generator
from score_audio.revoice.phrasing import accent, as_worded, effort, swell, with_pulse, with_staggered_bows, with_vibrato
from score_audio.revoice.player import Cue, Player, Sound
from score_audio.revoice.prompts import embed
from score_audio.revoice.synthesiser import Voice, note_controls, synthesise
from score_audio.score.target import Target
from score_audio.stages import PlayedNote
from score_audio.weights.devices import Batcher
from score_audio.weights.networks import load_network, mixed_precision

GPU_BATCH = 16  # stretches


def load_generator(path: Path) -> Generator:
    return load_network(path, "revoicer", Generator, Config)


def conditions(line: Line, target: Target) -> list[NDArray[Any]]:
    """The fields of the network's Conditions, for one example."""
    notes = with_staggered_bows(line.notes) if target.section else with_vibrato(line.notes, target)
    content = describe(notes, 0, len(line.power))
    # Real phrases were recorded only by soloists, on bowed and blown notes.
    bowed_or_blown = np.mean([note.articulation in ("sustain", "short") for note in line.notes]) > 0.8
    source = np.array([0, 2 if bowed_or_blown and not target.section else 1, 0, 0])
    return [*content, quantise(line.bend, effort(line.power)), embed(target), source]


def first_noise(line: Line, target: Target, seed: int) -> Array:
    """Drawn on the CPU, so that a seed is the same take on any device."""
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((len(line.power), LATENT), np.float32)
    noise[:, :2] = with_pulse(noise[:, :2], target, rng)  # of pitch and level
    return noise


def heard(latent: Array, line: Line) -> Controls:
    """The controls that a latent stands for, at the line's level."""
    bend, power = decode(latent, hertz(line.pitch).astype(np.float32))
    return Controls(bend, power * line.power[:, None])


class CompactPlayer(Player):
    def __init__(self, network: Generator, notes: Sequence[PlayedNote], target: Target, **options: Any) -> None:
        super().__init__(list(as_worded(notes, embed(target))), **options)
        self.network, self.target = network.to(self.device), target

    def play(self, cues: Iterable[Cue]) -> abc.Generator[list[Sound], None, None]:
        return Batcher(1 if self.device.type == "cpu" else GPU_BATCH).map_ahead(self._batch, cues, self.device)

    def _batch(self, cues: list[Cue]) -> list[list[Sound]]:
        latents: dict[int, Array] = {}
        # Padding would change a stretch by its neighbours in the batch, so only equal lengths go together.
        for frames in {len(cue.line.power) for cue in cues}:
            alike = {index: cue for index, cue in enumerate(cues) if len(cue.line.power) == frames}
            latents.update(zip(alike, self._sample(list(alike.values())), strict=True))
        voices = [voice for index, cue in enumerate(cues) for voice in _voices(cue, latents[index])]
        sounds = iter(synthesise(voices, self.rate, self.device))
        return [[((cue.line.notes[i].onset - 1) * self.hop, next(sounds)) for i in cue.stretch.own] for cue in cues]

    def _sample(self, cues: list[Cue]) -> Array:
        rows = (
            [first_noise(line, self.target, seed), swell(line.power)[:, None], *conditions(line, self.target)]
            for _, line, seed in cues
        )
        noise, dynamic, *fields = (torch.from_numpy(np.stack(f)).to(self.device) for f in zip(*rows, strict=True))
        with mixed_precision(self.device):
            given = Conditions(*fields)
            # The level control alone brightens a crescendo far less than a player does.
            return (self.network.sample(noise, given) + dynamic * self.network.louder(given)).cpu().numpy()


def _voices(cue: Cue, latent: Array) -> Iterator[Voice]:
    controls, notes = heard(latent, cue.line), cue.line.notes
    for index in cue.stretch.own:
        own = note_controls(controls, notes, index)
        if cue.stretch.played[index].note.accent:
            own = own._replace(power=own.power * accent(len(own.power)))
        yield Voice(own, notes[index].pitch, (cue.seed, 1 + index))
