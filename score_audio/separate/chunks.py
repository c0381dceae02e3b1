"""Separating a recording of any length, a scene at a time."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Grid, Spectra
from score_audio.separate.casting import Casting
from score_audio.separate.scene import Cast, Scene, separation_grid
from score_audio.stages import Alignment, Progress, no_progress

CHUNK = 384  # frames that a scene contributes; the NMF learns its templates better from more
CROWD = 6  # with more parts than this, scenes are shorter, to bound memory
CONTEXT = 16  # frames either side that it only looks at

Mask = NDArray[np.float32] | NDArray[np.complex64]


class ChunkedSeparator(ABC):
    @abstractmethod
    def masks(self, scene: Scene, groups: Sequence[list[int]]) -> Iterator[Mask]:
        """A mask for each group of the scene's players in turn, which broadcasts against its spectra."""

    @property
    def hears_everyone(self) -> bool:
        """Whether a scene has every part in it, and not only those with notes there."""
        return False

    @contextmanager
    def threads(self) -> Iterator[int]:
        """How many scenes to work on at once."""
        yield 1

    def __call__(
        self,
        alignment: Alignment,
        audio: Audio,
        *,
        groups: Mapping[str, Sequence[str]] | None = None,
        span: tuple[int, int] | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[dict[str, Block]]:
        casting, grid = Casting(alignment), separation_grid(audio.rate)
        groups = {name: [name] for name in casting.players} if groups is None else groups
        start, stop = span or (0, audio.frames)
        first_frame, last_frame = (start - grid.size // 2) // grid.hop + 1, -((-stop - grid.size // 2) // grid.hop)
        chunk = max(CHUNK * CROWD // max(len(casting.players), CROWD), CHUNK // 6)
        scenes = [range(first, min(first + chunk, last_frame)) for first in range(first_frame, last_frame, chunk)]

        # Frames are overlap-added across scenes, so a mask that changes at a join fades over a window and can't click.
        unfinished: dict[str, Block] = {}
        for frames, found in zip(scenes, self._separated(casting, audio, groups, scenes), strict=True):
            finished, position = len(frames) * grid.hop, frames.start * grid.hop - grid.size // 2
            shape = audio.channels, finished + grid.size - grid.hop
            stems = {name: found[name] if name in found else np.zeros(shape, np.float32) for name in groups}
            for name, tail in unfinished.items():
                stems[name][:, : tail.shape[1]] += tail
            unfinished = {name: stem[:, finished:].copy() for name, stem in stems.items()}
            kept = slice(max(start - position, 0), min(stop - position, finished))
            if kept.start < kept.stop:
                yield {name: stem[:, kept] for name, stem in stems.items()}
            progress((frames.stop - first_frame) / (last_frame - first_frame))

    def _separated(
        self, casting: Casting, audio: Audio, groups: Mapping[str, Sequence[str]], scenes: Sequence[range]
    ) -> Iterator[dict[str, Block]]:
        """The stems that sound in each scene, in order. Only the calling thread reads the recording."""
        grid, waiting = separation_grid(audio.rate), deque[Future[dict[str, Block]]]()
        with self.threads() as threads, ThreadPoolExecutor(threads) as pool:
            for frames in scenes:
                first, last = frames.start - CONTEXT, frames.stop + CONTEXT
                begin, end = first * grid.frame_seconds, last * grid.frame_seconds
                names, cast = casting.between(begin, end, everyone=self.hears_everyone)
                members = {name: [names.index(p) for p in parts if p in names] for name, parts in groups.items()}
                if members := {name: players for name, players in members.items() if players}:
                    music = casting.playing(np.arange(first, last) * grid.frame_seconds) | self.hears_everyone
                    samples = grid.samples(audio, first, last)
                    waiting.append(pool.submit(self._stems, grid, samples, music, cast, members))
                else:
                    waiting.append(pool.submit(dict))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _stems(
        self, grid: Grid, samples: Block, music: NDArray[np.bool_], cast: Cast, members: dict[str, list[int]]
    ) -> dict[str, Block]:
        spectra, inner = grid.transform(samples), slice(CONTEXT, -CONTEXT)
        spectra[:, ~music] = 0  # or it might pass for notes that the score lacks
        _drop_loud_offset(spectra)
        masks = self.masks(Scene(grid, spectra, cast), list(members.values()))
        stems = (grid.overlap_add(spectra[:, inner] * mask[..., inner, :]) for mask in masks)
        return dict(zip(members, stems, strict=True))


def _drop_loud_offset(spectra: Spectra) -> None:
    """An offset, or rumble under 16 Hz, would swamp the stems if loud.

    A slight one is shared out like any other sound, since in a mix of close microphones it came with the parts.
    """
    values = spectra.view(np.float32)
    if np.einsum("cfb,cfb->", values[..., :4], values[..., :4]) > 0.1 * np.einsum("cfb,cfb->", values, values):
        spectra[..., :2] = 0
