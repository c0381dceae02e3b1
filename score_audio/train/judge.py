"""What stands in for the paper's listeners, and its chroma score. Both read a line's controls."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from score_audio.revoice.conditions import FrameNote, Line
from score_audio.revoice.latent import PARTIALS, Controls
from score_audio.revoice.vibrato import SHORTEST, drift, vibrato_depth
from score_audio.score.vocabulary import TIMBRES
from score_audio.train.analysis import controls_of, frame_notes
from score_audio.train.samples import Clip

CHROMA_BINS = 48  # 25 cents each
HABITS = 6
CERTAIN = 8  # log odds


def habits(controls: Controls, notes: Sequence[FrameNote]) -> NDArray[np.float64]:
    """(held notes, HABITS): the logarithms of the vibrato, the flutter and the drift of pitch and of loudness."""
    rows, level = [], 10 * np.log10(controls.power.sum(axis=1) + 1e-14)
    for note in notes:
        curves = [curve[max(0, note.onset) : max(0, note.offset)] for curve in (controls.bend, level)]
        if len(curves[0]) >= SHORTEST:
            rows.append([(vibrato_depth(c), np.median(np.abs(np.diff(c, 2))), drift(c[6:-6]).std()) for c in curves])
    return np.log(np.array(rows).reshape(-1, 2, 3) + np.array([[0.5], [0.05]])).reshape(-1, HABITS)


class Judge:
    """Tells instruments apart by their players' habits alone, with a Gaussian for each, fitted to real held notes.

    It is deaf to the spectrum, which the controls do not reach and which would drown what they do.
    """

    def __init__(self, clips: Sequence[Clip]) -> None:
        found: dict[str, list[NDArray[np.float64]]] = {}
        for clip in clips:
            if clip.entry.instrument in TIMBRES and clip.entry.articulation == "sustain" and not clip.entry.section:
                found.setdefault(clip.entry.instrument, []).extend(habits(controls_of(clip.data), frame_notes(clip)))
        notes = {name: np.array(rows) for name, rows in found.items() if len(rows) > 1}
        self.instruments = list(notes)
        self.means = np.array([rows.mean(axis=0) for rows in notes.values()])
        self.covariances = np.array([np.cov(rows.T) + 0.05 * np.eye(HABITS) for rows in notes.values()])

    def __call__(self, controls: Controls, notes: Sequence[FrameNote], source: str, target: str) -> float:
        """The log odds, averaged over held notes, that the `target` is playing and not the `source`."""
        both = [self.instruments.index(name) for name in (source, target)]
        offsets, covariances = habits(controls, notes)[:, None] - self.means[both], self.covariances[both]
        distances = np.einsum("nia,iab,nib->ni", offsets, np.linalg.inv(covariances), offsets)
        surprise = (distances + np.linalg.slogdet(covariances)[1]) / 2
        return float((surprise[:, 0] - surprise[:, 1]).clip(-CERTAIN, CERTAIN).mean())


def chroma_score(line: Line, source: Controls, played: Controls) -> float:
    """The cosine between two chromagrams of a line, averaged over the frames that are within 20 dB of its loudest."""
    a, b = _chromagram(line, source), _chromagram(line, played)
    power = source.power.sum(axis=1)
    return float((a * b).sum(axis=1)[power > power.max() / 100].mean())


def _chromagram(line: Line, controls: Controls) -> NDArray[np.float64]:
    """Unit rows. Each partial's power spreads by a bin either way, as in a 93 ms window at 440 Hz."""
    pitches = (line.pitch + controls.bend / 100)[:, None] + 12 * np.log2(np.arange(1, PARTIALS + 1))
    away = (pitches[:, :24, None] * (CHROMA_BINS / 12) - np.arange(CHROMA_BINS) + 24) % CHROMA_BINS - 24
    chroma = np.einsum("fp,fpb->fb", controls.power[:, :24], np.exp(-(away**2) / 2))
    return np.asarray(chroma / (np.linalg.norm(chroma, axis=1, keepdims=True) + 1e-30))
