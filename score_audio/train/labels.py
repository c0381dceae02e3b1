"""Finding the notes in a sample: one of a stated pitch, or those of a phrase."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks

from score_audio.harmonic.pitch import Curve, track_pitch
from score_audio.score.instruments import INSTRUMENTS
from score_audio.train.manifest import Entry

RATE = 44100
HOP = 256
SHORTEST_NOTE = 10  # hops


class Label(NamedTuple):
    onset: int  # samples
    offset: int
    pitch: float  # as measured


def label_notes(signal: NDArray[np.float32], entry: Entry) -> list[Label]:
    """The notes of a clip, or none if they can't be trusted."""
    if len(signal) < 4 * HOP or not signal.any():
        return []
    power = np.square(signal[: len(signal) // HOP * HOP]).reshape(-1, HOP).mean(axis=1)
    level = 10 * np.log10(np.abs(uniform_filter1d(power, 3)) + 1e-12)
    if entry.pitch is None:
        return _phrase(signal, level, entry.instrument)
    onset = int(np.argmax(level > level.max() - 26))
    offset = len(level) - int(np.argmax(level[::-1] > level.max() - 18))
    pitch, clarity = track_pitch(
        signal[onset * HOP : offset * HOP], RATE, 4 * HOP, low=entry.pitch - 0.8, high=entry.pitch + 0.8
    )
    clear = clarity >= 0.8 * clarity.max()
    return [Label(onset * HOP, offset * HOP, float(np.median(pitch[clear])))] if clarity.max() > 0.4 else []


def _phrase(signal: NDArray[np.float32], level: Curve, instrument: str) -> list[Label]:
    low = 44 if instrument == "saxophone" else max(INSTRUMENTS[instrument].lowest, 28)  # the tenor too
    pitch, clarity = track_pitch(signal, RATE, HOP, low=low - 1, high=INSTRUMENTS[instrument].highest + 1)
    pitch, clarity = pitch[: len(level)], clarity[: len(level)]
    voiced = (clarity > 0.8) & (level > level.max() - 36)
    tuning = np.angle(np.sum(np.exp(2j * np.pi * pitch[voiced]))) / (2 * np.pi)
    keys = median_filter(np.where(voiced, np.round(median_filter(pitch, 25) - tuning), 0), 7)

    spans: list[list[int]] = []
    for key, run in groupby(range(len(keys)), key=keys.__getitem__):
        frames = list(run)
        if key and len(frames) >= SHORTEST_NOTE:
            start, stop = frames[0], frames[-1] + 1
            if spans and start - spans[-1][1] < SHORTEST_NOTE:  # a change of note, not a rest
                if spans[-1][2] == key:
                    start = spans.pop()[0]
                else:
                    start = spans[-1][1] = (start + spans[-1][1]) // 2
            spans.append([start, stop, key])

    labels = []
    for start, stop, _key in spans:
        dips = find_peaks(-uniform_filter1d(level[start:stop], 5), prominence=9, distance=SHORTEST_NOTE)[0]
        edges = [start, *(start + d for d in dips if SHORTEST_NOTE <= d <= stop - start - SHORTEST_NOTE), stop]
        labels += [Label(int(a) * HOP, int(b) * HOP, float(np.median(pitch[a:b]))) for a, b in pairwise(edges)]
    power = 10 ** (level / 10)
    explained = sum(power[label.onset // HOP : label.offset // HOP].sum() for label in labels)
    return labels if explained > 0.7 * power.sum() else []
