"""Playing on Stable Audio Open."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any

import numpy as np
import soxr
import torch
from scipy.ndimage import uniform_filter1d

from score_audio.revoice.latent import Array
from score_audio.revoice.player import Cue, Player, Sound
from score_audio.revoice.prompts import prompt
from score_audio.revoice.stable_network import StableAudio
from score_audio.score.target import Target
from score_audio.stages import PlayedNote
from score_audio.weights.devices import Batcher

FADE = 3  # frames


class StablePlayer(Player):
    def __init__(self, network: StableAudio, notes: Sequence[PlayedNote], target: Target, **options: Any) -> None:
        super().__init__(notes, **options)
        self.network, self.prompt = network.to(self.device), prompt(target)

    def play(self, cues: Iterable[Cue]) -> Generator[list[Sound], None, None]:
        yield from Batcher(1).map(lambda batch: [[(0, self._sound(cue))] for cue in batch], cues)

    def _sound(self, cue: Cue) -> Array:
        network, stretch, line, random = self.network, cue.stretch, cue.line, torch.Generator().manual_seed(cue.seed)
        latent = network.sample(torch.from_numpy(network.expression(line))[None], self.prompt, random)
        sound: Array = soxr.resample(network.decode(latent)[0].numpy(), network.rate, self.rate)
        # The neighbours' notes are played too, so that two stretches can fade into one another.
        own, following = np.zeros(len(line.power)), line.notes[stretch.own.stop :]
        own[line.notes[stretch.own.start].onset : following[0].onset if following else -FADE] = 1
        own[-FADE:] = 0
        gate = np.interp(
            np.arange(len(sound)) / self.hop, np.arange(len(own)), np.sqrt(uniform_filter1d(own, FADE).clip(0))
        )
        sound = sound * gate.astype(np.float32)
        return sound * np.float32(np.sqrt(self.hop * (line.power @ own) / (sound @ sound + 1e-20)))
