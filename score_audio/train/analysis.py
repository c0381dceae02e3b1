"""Recorded playing -> the synthesiser's controls."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d, median_filter

from score_audio.audio.spectra import hann
from score_audio.harmonic.nmf import hertz
from score_audio.harmonic.pitch import track_pitch
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import (
    FRAME_SECONDS,
    HIGHEST_PARTIAL_HZ,
    NOISE_EDGES,
    PARTIALS,
    Array,
    Controls,
    frame_hop,
)
from score_audio.train.labels import RATE
from score_audio.train.samples import Clip

HOP = frame_hop(RATE)
MARGIN = 12  # frames either side of a note that its widest window can reach
JOIN_NOISE = 12  # dB over a note's own noise: room for the tongue, the keys or a change of bow


def frame_notes(clip: Clip) -> list[FrameNote]:
    entry = clip.entry
    return [
        FrameNote(round(onset / HOP), round(offset / HOP), pitch, entry.articulation, entry.dynamic)
        for onset, offset, pitch in clip.notes
    ]


def analyse_clip(clip: Clip) -> Clip:
    """The clip with its data as (frames, 1 + partials + bands): the bend in cents, then powers in dB."""
    table = _table(clip.data.astype(np.float32), frame_notes(clip), len(clip.data) // HOP + 1)
    return replace(clip, data=table.astype(np.float16))


def analyse_line(signal: Array, notes: list[FrameNote], frames: int) -> Controls:
    return controls_of(_table(signal, notes, frames))


def _table(signal: Array, notes: list[FrameNote], frames: int) -> Array:
    edges = [0, *(note.onset for note in notes[1:]), frames]
    signal = np.pad(signal, (MARGIN * HOP, (MARGIN + 1) * HOP))
    controls = [
        analyse(signal[first * HOP : (last + 2 * MARGIN) * HOP], note.pitch)
        for note, first, last in zip(notes, edges, edges[1:], strict=False)
    ]
    table = np.concatenate([np.column_stack([bend, 10 * np.log10(power + 1e-14)]) for bend, power in controls])
    _quieten_joins(table, notes)
    return table


def _quieten_joins(table: NDArray[np.floating], notes: list[FrameNote]) -> None:
    """Where two notes overlap, each analyses as noise under the other. Hold it near the notes' own noise."""
    noise = table[:, 1 + PARTIALS :]
    for (first, end), (start, last) in pairwise((note.onset, note.offset) for note in notes):
        if start - end < 12:
            usual = np.maximum(*(np.percentile(noise[a:b], 30, axis=0) for a, b in ((first, end), (start, last))))
            join = noise[max(first, start - 6) : min(last, start + 14)]
            np.minimum(join, usual + JOIN_NOISE, out=join)


def controls_of(table: NDArray[np.floating]) -> Controls:
    """Read back what `analyse_clip` stored."""
    values = table.astype(np.float32)
    return Controls(values[:, 0], np.exp(values[:, 1:] * np.float32(np.log(10) / 10)))


def analyse(signal: Array, pitch: float) -> Controls:
    """The controls of one note near `pitch`, without the MARGIN frames at either end of `signal`."""
    frames, kept = np.arange(len(signal) // HOP), slice(MARGIN, -MARGIN)
    tracked, clarity = (curve[frames] for curve in track_pitch(signal, RATE, HOP, low=pitch - 1.2, high=pitch + 1.2))
    clear = clarity > 0.75
    clear[:MARGIN] = clear[-MARGIN:] = False
    f0 = hertz(np.interp(frames, frames[clear], tracked[clear]) if clear.any() else np.full(len(frames), pitch))
    f0 = median_filter(f0, 3)
    periods = max(4, 2 * round(0.016 * float(hertz(pitch))))

    spectra, cycles = _spectra_along(signal, f0, periods)
    numbers = np.arange(1, min(6, (spectra.shape[1] - 1) // periods) + 1)
    partials = spectra[:, numbers * periods] * np.exp(-2j * np.pi * numbers * cycles[:, None])
    advance = np.pad(partials[1:] * partials[:-1].conj(), ((1, 1), (0, 0)))
    advance = advance[1:] + advance[:-1]
    error = (np.abs(advance) * np.angle(advance)).sum(axis=1) / ((np.abs(advance) * numbers).sum(axis=1) + 1e-20)
    f0 = (f0 + clear * error / (2 * np.pi * FRAME_SECONDS)).clip(*hertz([pitch - 1.3, pitch + 1.3]))

    power = np.abs(_spectra_along(signal, f0, periods)[0][kept]) ** 2 / 2
    harmonic = np.pad(power[:, periods::periods], ((0, 0), (0, PARTIALS)))[:, :PARTIALS]
    harmonic *= hertz(pitch) * np.arange(1, PARTIALS + 1) < 1.1 * HIGHEST_PARTIAL_HZ
    noise = _noise_floor(power, periods, float(hertz(pitch)) / periods)
    return Controls((1200 * np.log2(f0[kept] / hertz(pitch))).astype(np.float32), np.hstack([harmonic, noise]))


def _noise_floor(power: Array, periods: int, bin_hz: float) -> Array:
    """Each band's power, from the bins between the partials.

    The mean is geometric, so that what rings on from earlier notes is not taken for hiss.
    """
    bins = np.arange(power.shape[1])
    distance = np.minimum(bins % periods, -bins % periods)
    free = np.flatnonzero((distance >= max(2, periods // 6)) | (bins > PARTIALS * periods + 2))
    widths = np.diff(NOISE_EDGES)
    points = (NOISE_EDGES[:-1] + widths * np.linspace(0, 1, 128)[:, None]) / bin_hz
    nearest = np.interp(points, free, np.arange(len(free))).round().astype(int)
    shares = np.array([np.bincount(band, minlength=len(free)) / len(band) for band in nearest.T], np.float32)
    floor = gaussian_filter1d(np.log(power[:, free] + 1e-16) @ shares.T, 1, axis=0, mode="nearest")
    # Euler's constant is what a geometric mean of noise falls short by, and 1.5 bins is Hann's noise bandwidth.
    return (np.exp(floor + np.euler_gamma) * widths / (1.5 * bin_hz)).astype(np.float32)


def _spectra_along(
    signal: Array, f0: NDArray[np.float64], periods: int
) -> tuple[NDArray[np.complex64], NDArray[np.float64]]:
    """Resample so that every period is as long, which puts partial k in bin k · periods whatever the vibrato.

    Returns each frame's spectrum, and the cycle at which its window starts.
    """
    cycles = (np.cumsum(f0) - f0 / 2 - f0[0] / 2) * FRAME_SECONDS
    steps = fft.next_fast_len(int(RATE / f0.mean()), real=True)
    size = steps * periods
    positions = np.interp(np.arange(int(cycles[-1] * steps)) / steps, cycles, np.arange(len(f0)) * float(HOP))
    whole = positions.astype(np.intp).clip(1, len(signal) - 3)
    t = (positions - whole).astype(np.float32)
    a, b, c, d = (signal[whole + offset] for offset in (-1, 0, 1, 2))
    warped = b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))  # Catmull-Rom
    starts = (np.round(cycles * steps).astype(np.intp) - size // 2).clip(0, len(warped) - size)
    return fft.rfft(sliding_window_view(warped, size)[starts] * (hann(size) * np.float32(4 / size))), starts / steps
