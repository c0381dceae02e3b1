"""Cut a stem into the stretches that the mix keeps and those that it hands over. Times are in samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from score_audio import ArrayAudio, Project, handovers

BLOCK = 1 << 18
SILENT, FADING, FULL = range(3)


@dataclass(frozen=True)
class Clip:
    start: int
    stop: int
    muted: bool = False
    fade_in: int = 0
    fade_out: int = 0


def clips(project: Project, part: str) -> list[Clip]:
    """Clips that follow one another from the stem's start to its end, with the linear fades of the mix."""
    result = []
    for muted, group in groupby(_levels(project, part), key=lambda run: run[0] == SILENT):
        runs = list(group)
        start, stop = runs[0][1], runs[-1][2]
        full = [run for run in runs if run[0] == FULL]
        if muted or not full:
            result.append(Clip(start, stop, muted=True))
        else:
            result.append(Clip(start, stop, fade_in=full[0][1] - start, fade_out=stop - full[-1][2]))
    return result


def _levels(project: Project, part: str) -> Iterator[tuple[int, int, int]]:
    """Runs of (level, start, stop). What the mix takes out of a constant signal is the gain that it applies."""
    constant = ArrayAudio(np.broadcast_to(np.float32(1), (1, project.frames)), project.rate)
    taken = [h.taken_from(constant, project.alignment) for h in handovers(project.reassignment) if h.part == part]
    for start in range(0, project.frames, BLOCK):
        stop = min(start + BLOCK, project.frames)
        gain = 1 - sum((sound.read(start, stop)[0] for sound in taken), np.zeros(stop - start))
        levels = np.digitize(gain, (1e-5, 1 - 1e-5))
        edges = [0, *(np.flatnonzero(np.diff(levels)) + 1).tolist()]
        for first, last in zip(edges, [*edges[1:], len(levels)], strict=True):
            yield int(levels[first]), start + first, start + last
