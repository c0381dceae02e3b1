"""Signal-to-distortion ratios in dB, with no rescaling or filtering of the estimate."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import Audio, Block

RESTING = 1e-3  # a second with less than this share of the energy of the part's loudest is a rest
ABSENT = 1e-4  # a part with less than this share of the energy of the loudest part does not play at all


class SDR(NamedTuple):
    whole: float
    framewise: float  # the median over the seconds in which the part plays


def mean_sdr(ratios: Iterable[SDR]) -> SDR:
    return SDR(*np.mean(list(ratios), axis=0).tolist())


def measure(tracks: Mapping[str, Audio], estimates: Iterable[Mapping[str, Block]]) -> dict[str, SDR]:
    """Compare consecutive blocks of stems with the true tracks, for each part that plays."""
    like = next(iter(tracks.values()))
    energies = {name: np.zeros((2, -(-like.frames // like.rate))) for name in tracks}  # true and wrong, per second
    start = 0
    for stems in estimates:
        stop = start + stems[next(iter(tracks))].shape[1]
        seconds = np.arange(start // like.rate, -(-stop // like.rate))
        edges = np.maximum(seconds * like.rate - start, 0)
        for name, track in tracks.items():
            true = track.read(start, stop)
            for row, sound in zip(energies[name], (true, true - stems[name]), strict=True):
                row[seconds] += np.add.reduceat(np.square(sound).sum(axis=0, dtype=float), edges)
        start = stop
    if start != like.frames or not np.isfinite(list(energies.values())).all():
        raise ValueError(f"the stems are not {like.frames} finite samples long")
    loudest = max(true.sum() for true, _ in energies.values())
    return {name: _ratios(true, error) for name, (true, error) in energies.items() if true.sum() > ABSENT * loudest}


def _ratios(true: NDArray[np.float64], error: NDArray[np.float64]) -> SDR:
    playing = true > RESTING * true.max()
    framewise = np.median(10 * np.log10(true[playing] / (error[playing] + 1e-20)))
    return SDR(float(10 * np.log10(true.sum() / (error.sum() + 1e-20))), float(framewise))
