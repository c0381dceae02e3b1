"""Each note's own timing and tuning, from a harmonic NMF with a template for each part and pitch."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import correlate1d, uniform_filter1d

from score_audio.align.features import UNRELATED, Tuning
from score_audio.align.performance import Performance
from score_audio.align.spectrogram import RATE, Passage, frame_count
from score_audio.align.written import Floats, Indices, Written
from score_audio.audio.source import Audio
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrix, combs, fit, hertz
from score_audio.harmonic.tuning import peaks
from score_audio.stages import Progress

GRID = Grid(RATE, 1024, 128)
FRAME = GRID.frame_seconds
BINS = 400  # up to 5 kHz
CHUNK = 1500  # frames that share one set of templates
CONTEXT = 150  # frames fitted either side of a chunk
FREE = 30  # frames that a note may sound outside its expected time
ROUNDS = 2
LAGS = np.arange(-FREE, FREE + 1)
P = dict(edge=5, comp=10, fall=0.5, prior=0.15, learn=10, act=8, power=1.0, dip=1.0, sub=4, rounds=2, spread=0.008)


@dataclass(frozen=True)
class Notes:
    """A row for each note played. Times are in frames."""

    part: Indices
    pitch: Indices
    onset: Floats
    offset: Floats
    cents: Floats
    confidence: Floats

    def take(self, rows: Indices, origin: int) -> "Notes":
        """A copy of some rows, with times counted from the frame `origin`."""
        onset, offset = self.onset[rows] - origin, self.offset[rows] - origin
        return Notes(self.part[rows], self.pitch[rows], onset, offset, self.cents[rows], self.confidence[rows])


def time_notes(written: Written, played: Performance, audio: Audio, tuning: Tuning, progress: Progress) -> Notes:
    fits = np.clip((played.likeness - UNRELATED / 2) / 0.4, 0, 1)
    part, pitch = written.part[played.note], written.pitch[played.note]
    expected = Notes(part, pitch, played.onset / FRAME, played.offset / FRAME, tuning.at(played.onset), fits)
    timed = expected.take(np.arange(len(part)), 0)
    count = frame_count(audio, GRID)
    bounds = np.linspace(0, count, -(-count // CHUNK) + 1).astype(int)
    for index, (start, stop) in enumerate(zip(bounds, bounds[1:], strict=False)):
        first, last = max(start - CONTEXT, 0), min(stop + CONTEXT, count)
        rows = np.flatnonzero(written.pitched[played.note] & (expected.offset >= first) & (expected.onset < last))
        if len(rows):
            magnitude = Passage.read(audio, first * FRAME, last * FRAME).magnitude(GRID, first, last)[:, :BINS]
            found = _time_chunk(np.ascontiguousarray(magnitude), expected.take(rows, first))
            begins = (expected.onset[rows] >= start) & (expected.onset[rows] < stop)
            ends = (expected.offset[rows] >= start) & (expected.offset[rows] < stop)
            timed.onset[rows[begins]] = found.onset[begins] + first
            timed.offset[rows[ends]] = found.offset[ends] + first
            timed.cents[rows[begins]] = found.cents[begins]
            timed.confidence[rows[begins]] = found.confidence[begins]
        progress((index + 1) / (len(bounds) - 1))
    return timed


def _time_chunk(magnitude: Matrix, expected: Notes) -> Notes:
    magnitude = (magnitude / (magnitude.mean() + 1e-20)) ** P["power"]
    _, example, template = np.unique(expected.part * 128 + expected.pitch, return_index=True, return_inverse=True)
    templates = combs(expected.pitch[example] + expected.cents[example] / 100, BINS, GRID.bin_hz, spread=P["spread"])
    # Two smooth templates take up the noise, which would otherwise pass for an early entry.
    slope = np.linspace(1, 0, BINS, dtype=np.float32)
    templates = np.vstack([templates, slope**8 + 1e-4, slope + 0.1])
    joins = _Joins.of(expected)
    onset, offset = expected.onset, expected.offset
    for _ in range(P["rounds"]):
        inside = _gate(template, onset, offset, len(magnitude), len(templates))
        templates, _gains = fit(magnitude[:: P["sub"]], templates, inside[:: P["sub"]], rounds=P["learn"])
        templates /= templates.sum(axis=1, keepdims=True)
        gains = _free_gains(magnitude, templates, _gate(template, onset - FREE, offset + FREE, *inside.shape))
        onset, clarity = _onsets(gains, template, expected, onset, offset, joins)
        offset = _offsets(gains, template, expected, onset, joins)
    cents = _cents(magnitude, templates, gains, template, expected, onset, offset)
    return Notes(expected.part, expected.pitch, onset, offset, cents, expected.confidence * clarity)


def _gate(template: Indices, onset: Floats, offset: Floats, frames: int, templates: int) -> Matrix:
    """(frames, templates): 1 where a note of that template sounds, and throughout for the noise."""
    gate = np.zeros((frames, templates), np.float32)
    gate[:, -2:] = 0.1
    for column, first, last in zip(template, *np.clip([onset, offset + 1], 0, frames).astype(int), strict=True):
        gate[first:last, column] = 1
    return gate


def _free_gains(magnitude: Matrix, templates: Matrix, gate: Matrix) -> Matrix:
    """Fit the gains a second at a time, so that only the templates that sound then cost anything."""
    gains = np.zeros_like(gate)
    for first in range(0, len(gate), 100):
        block = slice(first, first + 100)
        live = gate[block].any(axis=0)
        fitted = fit(magnitude[block], templates[live], gate[block, live], rounds=P["act"], learn_templates=False)
        gains[block, live] = fitted[1]
    return gains


@dataclass(frozen=True)
class _Joins:
    """How each note stands among those of its own part."""

    before: Indices  # pairs of notes of which one ends as the other begins
    after: Indices
    room_before: Floats  # frames from the part's last onset
    room_after: Floats  # frames to its next

    @classmethod
    def of(cls, notes: Notes) -> "_Joins":
        pairs, room = [], np.empty((2, len(notes.part)))
        for part in np.unique(notes.part):
            own = np.flatnonzero(notes.part == part)
            onset, offset = notes.onset[own], notes.offset[own]
            slack = 1 + 0.15 * np.minimum(offset - onset, 60)
            meets = (np.abs(offset[:, None] - onset) < slack[:, None]) & (onset[:, None] < onset)
            pairs.append(own[np.argwhere(meets)])
            moments, index = np.unique(onset, return_inverse=True)
            gaps = np.diff(moments, prepend=-np.inf, append=np.inf)
            room[:, own] = gaps[index], gaps[index + 1]
        return cls(*np.concatenate(pairs).T, *room)


def _around(gains: Matrix, template: Indices, frames: Floats, lags: Indices) -> Floats:
    """(notes, lags): each note's gain around a frame, and nothing before the first."""
    at = np.round(frames).astype(np.intp)[:, None] + lags
    return gains[at.clip(0, len(gains) - 1), template[:, None]].astype(float) * (at >= 0)


def _level(gains: Matrix, template: Indices, start: Floats, stop: Floats) -> Floats:
    """(notes, 1): each note's greatest gain from start to stop."""
    at = np.linspace(start, stop, 12, axis=1).round().astype(np.intp).clip(0, len(gains) - 1)
    return gains[at, template[:, None]].max(axis=1, keepdims=True) + 1e-3 * gains.sum(axis=1).mean() + 1e-9


def _rise(gain: Floats) -> Floats:
    """For gains that peak near 1, how far each frame's future lies above its past, up to about 1."""
    ramp = np.linspace(1, 0, 2 * P["edge"] + 1)[:-1]
    kernel = np.concatenate([-ramp[::-1], [0], ramp]) / ramp.sum()
    return correlate1d(
        np.log1p(P["comp"] * np.minimum(gain, 1.2)) / np.log1p(P["comp"]), kernel, axis=1, mode="nearest"
    )


def _onsets(
    gains: Matrix, template: Indices, expected: Notes, onset: Floats, offset: Floats, joins: _Joins
) -> tuple[Floats, Floats]:
    """Put each onset where its own gain rises and the previous note's falls. Also says how clear that is, 0 to 1."""
    own = _around(gains, template, expected.onset, LAGS) / _level(
        gains, template, onset, np.minimum(offset, onset + FREE)
    )
    evidence = _rise(own)
    before, after = joins.before, joins.after
    previous = _around(gains, template[before], expected.onset[after], LAGS)
    previous /= _level(gains, template[before], np.maximum(onset, offset - FREE)[before], offset[before])
    fall = -_rise(previous)
    # A repeated note begins in the dip between the two.
    repeated = template[before] == template[after]
    loudness = np.log1p(P["comp"] * previous[repeated]) / np.log1p(P["comp"])
    dip = uniform_filter1d(loudness, 21, axis=1, mode="nearest") - uniform_filter1d(loudness, 3, axis=1, mode="nearest")
    fall[repeated] = dip * P["dip"] / P["fall"]
    np.add.at(evidence, after, P["fall"] * fall / np.bincount(after)[after, None])

    room = np.where(LAGS < 0, joins.room_before[:, None], joins.room_after[:, None])
    merit = evidence - P["prior"] * (LAGS / 10) ** 2 / (1 + np.abs(LAGS) / 10)
    merit[(np.abs(LAGS) >= room / 2) | (expected.onset.round()[:, None] + LAGS < 0) & (LAGS != 0)] = -np.inf
    best = merit.argmax(axis=1)
    belief = np.exp((merit - merit.max(axis=1, keepdims=True)) / 0.1)
    near = (belief * (np.abs(LAGS - LAGS[best, None]) <= 4)).sum(axis=1) / belief.sum(axis=1)
    strength = evidence[np.arange(len(best)), best].clip(0)
    return expected.onset.round() + LAGS[best], near * (1 - 0.5 * np.exp(-3 * strength))


def _offsets(gains: Matrix, template: Indices, expected: Notes, onset: Floats, joins: _Joins) -> Floats:
    """A note ends where the next of its part takes over, or where its own gain falls."""
    start = np.maximum(onset, expected.offset - 2 * FREE)
    gain = _around(gains, template, expected.offset, LAGS) / _level(gains, template, start, expected.offset)
    merit = -_rise(gain) - 0.05 * np.abs(LAGS) / 10
    length = (expected.offset - onset)[:, None]
    merit[(LAGS < -0.6 * length) | (LAGS > np.minimum(FREE - 10, np.abs(length)))] = -np.inf
    offset = expected.offset + LAGS[merit.argmax(axis=1)]
    offset[joins.before] = onset[joins.after]
    return np.maximum(offset, onset + 2)


def _cents(
    magnitude: Matrix,
    templates: Matrix,
    gains: Matrix,
    template: Indices,
    expected: Notes,
    onset: Floats,
    offset: Floats,
) -> Floats:
    """Each note's tuning, from the peaks near its partials, weighted by how much of each peak is its own."""
    every = 3
    found, gains = peaks(magnitude[::every], GRID.bin_hz), gains[::every]
    total = np.take_along_axis(gains @ templates, found.bin, 1) + 1e-12
    start, stop = np.clip([onset, offset], 0, len(magnitude) - 1)
    frames = (
        (np.linspace(0.85 * start + 0.15 * stop, 0.1 * start + 0.9 * stop, 12, axis=1) / every).round().astype(np.intp)
    )
    frames = frames.clip(0, len(gains) - 1)
    # From here on: (notes, frames, peaks).
    share = gains[frames, template[:, None]][..., None] * templates[template[:, None, None], found.bin[frames]]
    share /= total[frames]
    ratio = found.hz[frames] / hertz(expected.pitch + expected.cents / 100).astype(np.float32)[:, None, None]
    partial = np.maximum(1, ratio.round())
    away = 1200 * np.log2(ratio / partial)
    weight = np.sqrt(found.height[frames]) * share**3 * np.minimum(found.hz[frames] / 500, 1) * (partial <= 12)
    centre = np.zeros((len(template), 1, 1), np.float32)
    for width in (50, 30, 30):
        near = weight * np.exp(-0.5 * np.minimum(((away - centre) / width) ** 2, 30))
        centre = (near * away).sum(axis=(1, 2), keepdims=True) / (near.sum(axis=(1, 2), keepdims=True) + 0.05)
    return expected.cents + centre.ravel()
