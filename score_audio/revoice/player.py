"""Playing notes a stretch at a time, whatever the backbone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.revoice.conditions import USUAL_DB, FrameNote, Line
from score_audio.revoice.latent import Array, frame_hop
from score_audio.revoice.lines import Stretch, split_into_lines, stretches
from score_audio.revoice.phrasing import pluck
from score_audio.stages import PlayedNote
from score_audio.weights.devices import current_device

CONTEXT = 32  # frames
FRAME_MULTIPLE = 64  # so that shapes recur: torch builds its kernels anew for each

type Bend = Callable[[FrameNote, int], Array]  # (note, semitones that it was moved) -> the old player's pitch contour
type Sound = tuple[int, Array]  # its first sample's position, and its samples


class Cue(NamedTuple):
    """A stretch to play. Its own seed makes it sound the same in any batch."""

    stretch: Stretch
    line: Line
    seed: int


class Player(ABC):
    """One performance of `notes`, following `power`, which is the average power wanted in each frame."""

    def __init__(
        self, notes: Sequence[PlayedNote], *, power: NDArray[np.floating], rate: int, seed: int, bend: Bend | None
    ) -> None:
        self.rate, self.hop, self.bend = rate, frame_hop(rate), bend
        self.seed, self.device = seed, current_device()
        step = self.hop / rate
        parts = (stretch for line in split_into_lines(notes, step) for stretch in stretches(line, step))
        self.stretches = sorted(parts, key=lambda stretch: stretch.onset)
        self.voices = np.zeros(len(power))  # how many notes sound in each frame
        for stretch in self.stretches:
            for index in stretch.own:
                self.voices[max(0, stretch.notes[index].onset) : max(0, stretch.notes[index].offset)] += 1
        self.power = (power / np.maximum(self.voices, 1)).astype(np.float32)
        # Even playing is of ordinary strength, but a part that has a climax is softer elsewhere.
        usual, high = np.percentile(self.power[self.voices > 0] if self.voices.any() else 0, [50, 95])
        self.loudest = np.float32(max(high, usual * 10 ** (-USUAL_DB / 10)) + 1e-20)

    @abstractmethod
    def play(self, cues: Iterable[Cue]) -> Generator[list[Sound], None, None]:
        """The sound of each stretch's own notes, placed from its line's first frame. A power of 1 is loud."""

    def blocks(self, frames: int) -> Iterator[Array]:
        """Consecutive dry, mono blocks of `frames` frames, for as long as `power` lasts."""
        seeds = np.random.SeedSequence(self.seed % 2**64).generate_state(len(self.stretches)).tolist()
        with closing(self.play(map(Cue, self.stretches, map(self._line, self.stretches), seeds))) as played:
            yield from self._mixed(played, frames)

    def _mixed(self, played: Iterator[list[Sound]], frames: int) -> Iterator[Array]:
        waiting, sounding = self.stretches[::-1], list[Sound]()
        for first in range(0, len(self.power), frames):
            while waiting and waiting[-1].onset - CONTEXT < first + frames:
                start = (waiting.pop().onset - CONTEXT) * self.hop
                sounding += [(start + at, samples) for at, samples in next(played)]
            start, stop = first * self.hop, (first + frames) * self.hop
            block = np.zeros(stop - start, np.float32)
            for position, samples in sounding:
                part = samples[max(0, start - position) : max(0, stop - position)]
                block[max(0, position - start) :][: len(part)] += part
            sounding = [(position, samples) for position, samples in sounding if position + len(samples) > stop]
            yield block * np.sqrt(self.loudest)

    def _line(self, stretch: Stretch) -> Line:
        first, last = stretch.onset - CONTEXT, stretch.notes[stretch.own.stop - 1].offset + CONTEXT
        last += (first - last) % FRAME_MULTIPLE
        power = self.power[np.arange(first, last).clip(0, len(self.power) - 1)] / self.loudest
        bend = np.full(last - first, np.nan, np.float32)
        for index in stretch.own:
            note = stretch.notes[index]
            held = slice(note.onset - first, note.offset - first)
            if self.bend and np.all(self.voices[note.onset : note.offset] == 1):  # a chord has no one pitch
                bend[held] = self.bend(note, stretch.played[index].note.shift)
            if note.articulation == "pizzicato":
                power[held] = np.minimum(power[held], power[held].max() * pluck(len(power[held]), note.pitch))
        return Line([note.moved(-first) for note in stretch.notes], bend, power)
