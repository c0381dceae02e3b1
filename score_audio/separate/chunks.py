"""Separating a recording of any length, a scene at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Spectra
from score_audio.separate.scene import LEAD, TAIL, Player, Scene, SceneNote, separation_grid
from score_audio.stages import Alignment, Progress, no_progress

CHUNK = 384  # frames that a scene contributes; the NMF learns its templates better from more
CROWD = 6  # with more parts than this, scenes are shorter, to bound memory
CONTEXT = 16  # frames either side that it only looks at


class ChunkedSeparator(ABC):
    @abstractmethod
    def masks(self, scene: Scene) -> Iterator[NDArray[np.float32] | NDArray[np.complex64]]:
        """A mask for each of the scene's players in turn, which broadcasts against its spectra."""

    def __call__(
        self,
        alignment: Alignment,
        audio: Audio,
        *,
        groups: Mapping[str, Sequence[str]] | None = None,
        span: tuple[int, int] | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[dict[str, Block]]:
        parts = {part.name: part for part in alignment.score.parts}
        groups = {name: [name] for name in parts} if groups is None else groups
        start, stop = span or (0, audio.frames)
        grid = separation_grid(audio.rate)
        onsets, offsets = np.array([(n.onset, n.offset) for n in alignment.notes]).reshape(-1, 2).T
        # Frames are overlap-added across scenes, so a mask that changes at a join fades over a window and can't click.
        unfinished: dict[str, Block] = {}
        first_frame, last_frame = (start - grid.size // 2) // grid.hop + 1, -((-stop - grid.size // 2) // grid.hop)
        chunk = max(CHUNK * CROWD // max(len(parts), CROWD), CHUNK // 6)

        for first in range(first_frame, last_frame, chunk):
            count = min(chunk, last_frame - first)
            begin, end = (frame * grid.frame_seconds for frame in (first - CONTEXT, first + count + CONTEXT))
            heard = [alignment.notes[i] for i in np.flatnonzero((onsets - LEAD < end) & (offsets + TAIL > begin))]
            names = list(dict.fromkeys(played.part for played in heard))
            notes = [
                SceneNote(
                    names.index(played.part),
                    played.note.pitch + played.cents / 100,
                    played.note.pitch,
                    played.onset - begin,
                    played.offset - begin,
                    played.note.articulation,
                    played.note.dynamic,
                )
                for played in heard
            ]
            spectra = grid.spectra(audio, first - CONTEXT, first + count + CONTEXT)
            _drop_loud_offset(spectra)
            players = [Player(parts[name].instrument, parts[name].section) for name in names]
            masks = self.masks(Scene(grid, spectra, players, notes)) if notes else iter(())

            stems = {
                name: np.zeros((audio.channels, (count - 1) * grid.hop + grid.size), np.float32) for name in groups
            }
            for part, mask in zip(names, masks, strict=True):
                if wanted := [name for name, members in groups.items() if part in members]:
                    samples = grid.overlap_add(spectra[:, CONTEXT:-CONTEXT] * mask[..., CONTEXT:-CONTEXT, :])
                    for name in wanted:
                        stems[name] += samples
            for name, tail in unfinished.items():
                stems[name][:, : tail.shape[1]] += tail
            finished, position = count * grid.hop, first * grid.hop - grid.size // 2
            unfinished = {name: stem[:, finished:].copy() for name, stem in stems.items()}
            kept = slice(max(start - position, 0), min(stop - position, finished))
            if kept.start < kept.stop:
                yield {name: stem[:, kept] for name, stem in stems.items()}
            progress((first + count - first_frame) / (last_frame - first_frame))


def _drop_loud_offset(spectra: Spectra) -> None:
    """An offset, or rumble under 16 Hz, would swamp the stems if loud.

    A slight one is shared out like any other sound, since in a mix of close microphones it came with the parts.
    """
    if np.linalg.norm(spectra[..., :2]) ** 2 > 0.1 * np.linalg.norm(spectra) ** 2:
        spectra[..., :2] = 0
