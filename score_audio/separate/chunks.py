"""Separating a recording of any length, a few scenes at a time. Torch is imported on the first call."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Grid
from score_audio.separate.casting import Casting
from score_audio.separate.scene import Cast, separation_grid
from score_audio.separate.stand_ins import with_stand_ins
from score_audio.stages import Alignment, Progress, no_progress
from score_audio.weights.devices import MOST_THREADS, Batcher, current_device

if TYPE_CHECKING:
    import torch

    from score_audio.separate.masking import Masks, Scene

BATCHES = {"cpu": 1, "cuda": 8, "mps": 2}  # scenes; a Mac's GPU takes its memory from the other programs
MANY_NOTES = 35_000  # more leave too little memory for two scenes at once

Groups = Mapping[str, Sequence[str]]


class ChunkedSeparator(ABC):
    @abstractmethod
    def masks(self, grid: Grid, spectra: "torch.Tensor", casts: Sequence[Cast]) -> "Masks":
        """For scenes with as many players as each other. `spectra` are (scenes, channels, frames, bins)."""

    @property
    def hears_everyone(self) -> bool:
        """Whether a scene has every part in it, and not only those with notes there."""
        return False

    def move_to(self, device: "torch.device") -> None:  # noqa: B027
        """Put any weights there."""

    def __call__(
        self,
        alignment: Alignment,
        audio: Audio,
        *,
        groups: Groups | None = None,
        span: tuple[int, int] | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[dict[str, Block]]:
        from score_audio.separate.cutting import cut

        groups = {part.name: [part.name] for part in alignment.score.parts} if groups is None else groups
        casting = Casting(with_stand_ins(alignment, {part for parts in groups.values() for part in parts}))
        grid, (start, stop) = separation_grid(audio.rate), span or (0, audio.frames)
        whole = range((start - grid.size // 2) // grid.hop + 1, -((-stop - grid.size // 2) // grid.hop))
        scenes = list(cut(casting, grid, whole, everyone=self.hears_everyone))

        # Frames are overlap-added across scenes, so a mask that changes at a join fades over a window and can't click.
        unfinished: dict[str, Block] = {}
        for frames, found in zip(scenes, self._separated(casting, audio, groups, scenes), strict=True):
            finished, position = len(frames) * grid.hop, frames.start * grid.hop - grid.size // 2
            shape = audio.channels, finished + grid.size - grid.hop
            stems = {name: found[name] if name in found else np.zeros(shape, np.float32) for name in groups}
            for name, tail in unfinished.items():
                stems[name][:, : tail.shape[1]] += tail
            unfinished = {name: stem[:, finished:].copy() for name, stem in found.items()}
            kept = slice(max(start - position, 0), min(stop - position, finished))
            if kept.start < kept.stop:
                yield {name: stem[:, kept] for name, stem in stems.items()}
            progress((frames.stop - whole.start) / len(whole))

    def _separated(
        self, casting: Casting, audio: Audio, groups: Groups, scenes: Sequence[range]
    ) -> Iterator[dict[str, Block]]:
        """The stems that sound in each scene, in order."""
        from score_audio.separate.masking import Masker

        device = current_device()
        self.move_to(device)
        masker = Masker(self.masks, separation_grid(audio.rate), device)
        read = (self._scene(casting, audio, groups, frames) for frames in scenes)
        threads = 1 if len(casting.notes) > MANY_NOTES else MOST_THREADS
        return Batcher(BATCHES[device.type]).map_ahead(masker.stems, read, device, threads)

    def _scene(self, casting: Casting, audio: Audio, groups: Groups, frames: range) -> "Scene | None":
        """None where all the wanted parts rest."""
        from score_audio.separate.cutting import CONTEXT
        from score_audio.separate.masking import Scene

        grid, first, last = separation_grid(audio.rate), frames.start - CONTEXT, frames.stop + CONTEXT
        names, cast = casting.between(
            first * grid.frame_seconds, last * grid.frame_seconds, everyone=self.hears_everyone
        )
        members = {name: [names.index(p) for p in parts if p in names] for name, parts in groups.items()}
        if not (members := {name: players for name, players in members.items() if players}):
            return None
        music = casting.playing(np.arange(first, last) * grid.frame_seconds) | self.hears_everyone
        return Scene(grid.samples(audio, first, last), music, cast, members)
