"""What a recording and a score are compared by: the harmony that sounds, and the pitches that begin."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d, uniform_filter1d

from score_audio.align import spectrogram
from score_audio.align.spectrogram import RATE, passages
from score_audio.align.written import Floats, Indices
from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Grid
from score_audio.audio.threads import on_all_cores
from score_audio.errors import ScoreAudioError
from score_audio.harmonic.nmf import Matrix, combs, hertz
from score_audio.harmonic.tuning import peaks, tuning_curve, tuning_votes
from score_audio.stages import Progress

TUNING = Grid(RATE, 2048, 1280)
LONG = Grid(RATE, 2048, 256)  # resolves pitch
SHORT = Grid(RATE, 768, 256)  # resolves time
FRAME = LONG.frame_seconds
BANDS = np.arange(28, 112)  # MIDI pitches: seven whole octaves
SPARE = 2  # bands beyond each end, for when the tuning turns out to be whole semitones away
UNRELATED = 0.2  # the likeness below which sound counts as not being the score's
CLEAR = 0.35  # a likeness that noise does not reach by chance


@dataclass(frozen=True)
class Tuning:
    seconds: Floats
    cents: Floats

    def at(self, seconds: Floats | float) -> Floats:
        return np.asarray(np.interp(seconds, self.seconds, self.cents))


def measure_tuning(audio: Audio, progress: Progress) -> Tuning:
    """The recording's tuning, up to whole semitones."""
    votes = np.concatenate(
        [
            tuning_votes(peaks(spectrogram.magnitude(TUNING.samples(audio, first, last), TUNING), TUNING.bin_hz))
            for first, last in passages(audio, TUNING, progress)
        ]
    )
    if not votes.any():
        raise ScoreAudioError("the recording is silent; check that it is the right file, and not a muted export")
    cents = tuning_curve(votes, 8 / TUNING.frame_seconds)
    step = round(2 / TUNING.frame_seconds)
    return Tuning(np.arange(0.0, len(cents), step) * TUNING.frame_seconds, cents[::step])


def _filterbank(grid: Grid, pitches: Floats | Indices) -> Matrix:
    """(bins, pitches): triangles that reach to the next semitone, or to the next bin if that is further."""
    centres = hertz(pitches)
    distance = np.abs(np.arange(grid.size // 2 + 1)[:, None] * grid.bin_hz - centres)
    return np.maximum(0, 1 - distance / np.maximum(0.05 * centres, grid.bin_hz)).astype(np.float32)


def band_powers(audio: Audio, tuning: Tuning, progress: Progress) -> tuple[Matrix, Matrix]:
    """Power (frames, bands and spares) in each semitone, through the long and the short window."""
    pitches = np.arange(BANDS[0] - SPARE, BANDS[-1] + SPARE + 1)
    long, short = np.empty((2, LONG.count(audio.frames), len(pitches)), np.float32)

    def fill(power: Matrix, grid: Grid, first: int, last: int, samples: Block) -> None:
        tuned = pitches + tuning.at((first + last) / 2 * FRAME) / 100
        power[first:last] = spectrogram.power(samples, grid) @ _filterbank(grid, tuned)

    on_all_cores(
        partial(fill, power, grid, first, last, grid.samples(audio, first, last))
        for first, last in passages(audio, LONG, progress)
        for grid, power in ((LONG, long), (SHORT, short))
    )
    # Even out soft and loud passages, but do not raise silence.
    level = maximum_filter1d(long.sum(axis=1), round(2 / FRAME))
    level = uniform_filter1d(level, round(1 / FRAME)).clip(0) + 1e-4 * np.percentile(level, 95) + 1e-7 * level.max()
    long /= level[:, None] + 1e-30
    short /= level[:, None] + 1e-30
    return long, short


def transposed(power: Matrix, semitones: int) -> Matrix:
    """The bands of a recording that sounds `semitones` above the tuning that it was measured at."""
    return power[:, SPARE + semitones : SPARE + semitones + len(BANDS)]


@cache
def _pitch_powers(grid: Grid) -> Matrix:
    """(128, bands): the power that a note of each MIDI pitch is expected to leave in each band."""
    return combs(np.arange(128), grid.size // 2 + 1, grid.bin_hz, spread=0) ** 2 @ _filterbank(grid, BANDS)


def _unit(rows: Matrix, floor: float) -> Matrix:
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(floor**2))[:, None]


def harmony(power: Matrix) -> Matrix:
    """Rows whose dot product is the likeness of two sounds: near 1 for the same chord, and 0 for noise or silence."""
    relief = power**0.25
    relief -= uniform_filter1d(relief, 9, axis=1)
    chroma = relief.reshape(len(relief), -1, 12).sum(axis=1)
    return _unit(np.hstack([relief, 0.5 * chroma]), 0.1)


def fresh(power: Matrix) -> Matrix:
    """Power less that of a moment ago, so that a new chord stands out while the last one still rings in the hall."""
    weights = np.append([0, 0], np.exp(-np.arange(11) * FRAME / 0.05))  # by frames ago
    ringing = convolve1d(power, weights / weights.sum(), axis=0, mode="constant", origin=-6)
    return np.maximum(power - ringing, 0.005 * power)


def attacks(power: Matrix) -> Matrix:
    """How much each band is about to rise at each frame, against what is usual in the seconds around."""
    loudness = np.pad(np.log1p(300 * np.sqrt(power)), ((3, 0), (0, 0)))
    rise = np.zeros_like(power)
    rise[:-2] = loudness[5:] - np.maximum(np.maximum(loudness[2:-3], loudness[1:-4]), loudness[:-5])
    np.maximum(rise, 0, out=rise)
    usual = uniform_filter1d(maximum_filter1d(np.linalg.norm(rise, axis=1), round(1 / FRAME)), round(2 / FRAME))
    rise /= usual[:, None] + 0.5
    return rise


def expected_harmony(roll: Matrix) -> Matrix:
    """`harmony` for rows of 128 pitches that say how much of each sounds."""
    return harmony(_unit(roll, 1e-3) @ _pitch_powers(LONG))


def expected_attacks(roll: Matrix) -> Matrix:
    """The shape of `attacks` for rows of 128 pitches that say which begin."""
    return _unit((roll @ _pitch_powers(SHORT)) ** 0.25, 1e-3)
