"""Playing on the compact backbone: sample the controls, then synthesise them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import Line, describe, quantise
from score_audio.revoice.latent import LATENT, Array, Controls, decode
from score_audio.revoice.lines import Stretch
from score_audio.revoice.network import Conditions, Config, Generator
from score_audio.revoice.phrasing import accent, as_worded, with_vibrato
from score_audio.revoice.player import Player, Sound
from score_audio.revoice.prompts import embed
from score_audio.revoice.synthesiser import note_controls, synthesise
from score_audio.score.target import Target
from score_audio.stages import PlayedNote
from score_audio.weights.networks import load_network, mixed_precision


def load_generator(path: Path) -> Generator:
    return load_network(path, "revoicer", Generator, Config)


def conditions(line: Line, target: Target) -> list[NDArray[Any]]:
    """The fields of the network's Conditions, for one example."""
    content = describe(with_vibrato(line.notes, target), 0, len(line.power))
    # Real phrases were recorded only by soloists, on bowed and blown notes.
    bowed_or_blown = np.mean([note.articulation in ("sustain", "short") for note in line.notes]) > 0.8
    source = np.array([0, 2 if bowed_or_blown and not target.section else 1, 0])
    return [*content, quantise(line.bend, line.power), embed(target), source]


def heard(latent: Array, line: Line) -> Controls:
    """The controls that a latent stands for, at the line's level."""
    bend, power = decode(latent, hertz(line.pitch).astype(np.float32))
    return Controls(bend, power * line.power[:, None])


class CompactPlayer(Player):
    def __init__(self, network: Generator, notes: Sequence[PlayedNote], target: Target, **options: Any) -> None:
        super().__init__(list(as_worded(notes, embed(target))), **options)
        self.network, self.target = network, target

    def play(self, stretch: Stretch, line: Line) -> Iterator[Sound]:
        given = Conditions(*(torch.from_numpy(field)[None] for field in conditions(line, self.target)))
        noise = torch.randn(1, len(line.power), LATENT, generator=self.random)
        with mixed_precision(noise.device):
            controls = heard(self.network.sample(noise, given)[0].numpy(), line)
        for index in stretch.own:
            note, own = line.notes[index], note_controls(controls, line.notes, index)
            if stretch.played[index].note.accent:
                own = own._replace(power=own.power * accent(len(own.power)))
            yield (note.onset - 1) * self.hop, synthesise(own, note.pitch, self.rate, self.random)
