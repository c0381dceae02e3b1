"""Playing notes on the compact backbone: sample the controls, then synthesise them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import FrameNote, describe, quantise
from score_audio.revoice.latent import Array, Controls, decode, frame_hop
from score_audio.revoice.lines import Stretch, split_into_lines, stretches
from score_audio.revoice.network import Conditions, Config, Generator
from score_audio.revoice.prompts import embeddings, prompt
from score_audio.revoice.synthesiser import synthesise
from score_audio.stages import PlayedNote
from score_audio.weights.networks import load_network, mixed_precision

CONTEXT = 32  # frames
FRAME_MULTIPLE = 64  # so that shapes recur: torch builds its kernels anew for each
RING = 30  # frames in which a finished note falls by 60 dB, under the next one

Bend = Callable[[FrameNote, int], Array]  # (note, semitones that it was moved) -> the old player's pitch contour


def load_generator(path: Path) -> Generator:
    return load_network(path, "revoicer", Generator, Config)


class Player:
    """One performance of `notes`, following `power`, which is the average power wanted in each frame."""

    def __init__(
        self,
        network: Generator,
        notes: Sequence[PlayedNote],
        instrument: str,
        *,
        power: NDArray[np.floating],
        rate: int,
        seed: int,
        bend: Bend | None = None,
    ) -> None:
        self.network, self.rate, self.hop, self.bend = network, rate, frame_hop(rate), bend
        self.text = embeddings()[prompt(instrument)]
        self.random = torch.Generator().manual_seed(seed)
        step = self.hop / rate
        parts = (stretch for line in split_into_lines(notes, step) for stretch in stretches(line, step))
        self.stretches = sorted(parts, key=lambda stretch: stretch.onset)
        self.voices = np.zeros(len(power))  # how many notes sound in each frame
        for stretch in self.stretches:
            for index in stretch.own:
                self.voices[max(0, stretch.notes[index].onset) : max(0, stretch.notes[index].offset)] += 1
        self.power = (power / np.maximum(self.voices, 1)).astype(np.float32)
        self.loudest = self.power.max() + 1e-20

    def blocks(self, frames: int) -> Iterator[Array]:
        """Consecutive dry, mono blocks of `frames` frames, for as long as `power` lasts."""
        waiting = self.stretches[::-1]
        sounding: list[tuple[int, Array]] = []
        for first in range(0, len(self.power), frames):
            while waiting and waiting[-1].onset - 1 < first + frames:
                sounding += self._play(waiting.pop())
            start, stop = first * self.hop, (first + frames) * self.hop
            block = np.zeros(stop - start, np.float32)
            for position, samples in sounding:
                part = samples[max(0, start - position) : max(0, stop - position)]
                block[max(0, position - start) :][: len(part)] += part
            sounding = [(position, samples) for position, samples in sounding if position + len(samples) > stop]
            yield block

    def _play(self, stretch: Stretch) -> Iterator[tuple[int, Array]]:
        """Each note's first sample, and its samples."""
        notes = stretch.notes
        first, last = stretch.onset - CONTEXT, notes[stretch.own.stop - 1].offset + CONTEXT
        last += (first - last) % FRAME_MULTIPLE
        controls = self._sample(stretch, first, last)
        for index in stretch.own:
            note = notes[index]
            frames = np.arange(note.onset - 1, note.offset + RING)
            handover = notes[index + 1].onset - 2 if index + 1 < len(notes) else last
            rows = frames.clip(note.onset, handover) - first
            fade = 10 ** (-6 * (frames - note.offset + 1).clip(0) / RING)
            fade[[0, -1]] = 0
            own = Controls(controls.bend[rows], controls.power[rows] * fade[:, None].astype(np.float32))
            yield int(frames[0]) * self.hop, synthesise(own, note.pitch, self.rate, self.random)

    def _sample(self, stretch: Stretch, first: int, last: int) -> Controls:
        content = describe(stretch.notes, first, last)
        power = self.power[np.arange(first, last).clip(0, len(self.power) - 1)]
        bend = np.full(last - first, np.nan, np.float32)
        for index in stretch.own:
            note = stretch.notes[index]
            if self.bend and np.all(self.voices[note.onset : note.offset] == 1):  # a chord has no one pitch
                bend[note.onset - first : note.offset - first] = self.bend(note, stretch.played[index].note.shift)
        # Real phrases were recorded only for bowed and blown notes.
        connected = np.mean([note.articulation in ("sustain", "short") for note in stretch.notes]) > 0.8
        expression = quantise(bend, power / self.loudest)
        given = (*content, expression, self.text, np.array([0, connected]))
        noise = torch.randn(1, last - first, self.network.head.out_features, generator=self.random)
        with mixed_precision(noise.device):
            latent = self.network.sample(noise, Conditions(*(torch.from_numpy(field)[None] for field in given)))[0]
        controls = decode(latent.numpy(), hertz(content.pitch).astype(np.float32))
        return Controls(controls.bend, controls.power * power[:, None])
