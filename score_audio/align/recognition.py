"""Whether a recording is of the score, and which stretches of it are something else, such as talk.

Any tonal music fits any score somewhat, and a noisy recording fits its own score poorly, so the fit alone says little.
It is set between two others. The recording played backwards has the same key, chords and noise, but is another piece.
The best cell for each step, in any order, is as well as the recording could fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label, uniform_filter1d

from score_audio.align.cells import STEP, Cells
from score_audio.align.search import CUT, Path, Way, best_gains
from score_audio.align.written import Floats
from score_audio.harmonic.nmf import Matrix

type Mask = NDArray[np.bool_]

LUCK = 0.1  # the share of the way from backwards to best that another piece may reach over any length
STEADY = 0.55  # likeness of sounds two steps apart, which music mostly has and talk mostly lacks
CLEAR = 0.65  # the same, above which music is clear enough to count against the score
ASKED, MOST_ASKED = 0.33, 1.9  # evidence: a share of what a perfect fit would give, and what is always enough
SHORTEST = 6  # seconds of music that can be told from another piece
SWITCH = 0.55 * CUT  # the price of passing between the piece and other sound; there and back costs more than a cut


class Evidence(NamedTuple):
    """The most telling stretch."""

    strength: float  # how far the path leads by more than luck, on a scale where other pieces reach about 1
    share: float  # of the way from backwards to best
    start: int
    stop: int


@dataclass(frozen=True)
class Fit:
    """For each step, in the route's units of gain."""

    path: Path
    backwards: Floats
    best: Floats
    steadiness: Floats

    @classmethod
    def of(cls, cells: Cells, heard: Matrix, path: Path) -> Fit:
        backwards, best = (gains[::-1] for gains in best_gains(cells, heard[::-1]))
        steadiness = np.einsum("ij,ij->i", np.roll(heard, -1, axis=0), np.roll(heard, 1, axis=0))
        return cls(path, backwards, best, steadiness)

    def evidence(self) -> Evidence:
        lead, room = (np.append(0, np.cumsum(gain - self.backwards)) for gain in (self.path.gain, self.best))
        steps, found = len(self.best), []
        for length in np.geomspace(min(32, steps), steps, 16).round().astype(int):
            led, could = lead[length:] - lead[:-length], (room[length:] - room[:-length]).clip(1e-3)
            sure = (led - LUCK * could) / np.sqrt(could + 3)
            at = int(sure.argmax())
            found.append(Evidence(sure[at], led[at] / could[at], at, at + length))
        return max(found)

    def asked(self) -> float:
        """The evidence that a recording with this much music in it must give."""
        room = self.best - self.backwards
        if np.count_nonzero(self.best) * STEP < SHORTEST:
            return -np.inf
        return min(ASKED * np.sqrt(max(room[self.steadiness > CLEAR].sum(), 0.15 * room.sum(), 0)), MOST_ASKED)

    def recognised(self) -> bool:
        return self.evidence().strength >= self.asked()

    def foreign(self) -> Mask:
        """The steps that fit far worse than the recording's best stretch. The poorer that is, the fewer there are."""
        evidence = self.evidence()
        sounding, cuts = self.best > 0.05, CUT * (self.path.way == Way.CUT)
        room = uniform_filter1d(self.best - self.backwards, 64) / (uniform_filter1d(1.0 * sounding, 64) + 0.01)
        wavering = (STEADY - uniform_filter1d(self.steadiness, 5)).clip(0, 0.25)
        allowed = (1.25 - 0.5 * min(evidence.share, 0.9) - 2 * wavering) * np.maximum(room, 0.15)
        foreign = _best_split((allowed - (self.best - self.path.gain - cuts).clip(0)) * sounding, cuts)
        for (stretch,) in find_objects(label(foreign)[0]):
            # Where the path runs straight through, it is the piece, however badly played or recorded.
            if not cuts[stretch.start : stretch.stop + 1].any():
                foreign[stretch] = np.mean(self.path.way[stretch] == Way.IDLE) > 0.25
        # A recording whose best stretch would go too is just too poor to tell.
        return foreign & (foreign[evidence.start : evidence.stop].mean() < 0.5)


def _best_split(belongs: Floats, cuts: Floats) -> Mask:
    """The steps to leave out, so that the others belong most.

    `cuts` is the price of keeping both a step and the one before.
    """
    leads = [0.0]  # of keeping the step before over leaving it out
    for gain, cut in zip(belongs.tolist(), cuts.tolist(), strict=True):
        leads.append(gain + max(leads[-1] - cut, -SWITCH) - max(0, leads[-1] - SWITCH))
    out, left_out = np.empty(len(belongs), bool), leads[-1] < 0
    for step in reversed(range(len(belongs))):
        out[step] = left_out
        left_out = leads[step] < (SWITCH if left_out else cuts[step] - SWITCH)
    return out
