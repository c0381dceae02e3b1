"""How loud each note is from frame to frame: a harmonic NMF with a template for each part and pitch."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from score_audio.align.spectrogram import RATE
from score_audio.align.written import Floats, Indices
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrix, combs, fit

GRID = Grid(RATE, 1024, 128)
BINS = 400  # up to 5 kHz
FREE = 30  # frames that a note may sound outside its expected time
LAGS = np.arange(-FREE, FREE + 1)


@dataclass(frozen=True)
class Notes:
    """A row for each note played. Times are in frames."""

    part: Indices
    pitch: Indices
    onset: Floats
    offset: Floats
    cents: Floats
    leeway: Indices  # how far its onset may move

    def take(self, rows: Indices, origin: int = 0) -> Notes:
        """A copy of some rows, with times counted from the frame `origin`."""
        onset, offset = self.onset[rows] - origin, self.offset[rows] - origin
        return Notes(self.part[rows], self.pitch[rows], onset, offset, self.cents[rows], self.leeway[rows])


@dataclass(frozen=True)
class Gains:
    template: Indices  # each note's
    templates: Matrix  # (templates, bins), each adding up to 1
    gains: Matrix  # (frames, templates)
    flux: Matrix  # (frames, templates): the spectrum's rise at each template's partials, whoever else plays there

    @classmethod
    def fit(cls, magnitude: Matrix, notes: Notes) -> Gains:
        """Learn the templates from inside the notes, then let the gains spread beyond them."""
        _, example, template = np.unique(notes.part * 128 + notes.pitch, return_index=True, return_inverse=True)
        templates = combs(notes.pitch[example] + notes.cents[example] / 100, BINS, GRID.bin_hz, spread=0.005)
        # Two smooth templates take up the noise, which would otherwise pass for an early entry.
        slope = np.linspace(1, 0, BINS, dtype=np.float32)
        templates = np.vstack([templates, slope**8 + 1e-4, slope + 0.1])

        def gate(margin: int) -> Matrix:
            allowed = np.zeros((len(magnitude), len(templates)), np.float32)
            allowed[:, -2:] = 0.1
            spans = np.clip([notes.onset - margin, notes.offset + margin + 1], 0, len(magnitude)).astype(int)
            for column, first, last in zip(template, *spans, strict=True):
                allowed[first:last, column] = 1
            return allowed

        templates = fit(magnitude[::4], templates, gate(0)[::4], rounds=6)[0]
        templates /= templates.sum(axis=1, keepdims=True)
        gains = gate(FREE)
        # A second at a time, so that only the templates that sound then cost anything.
        for first in range(0, len(gains), 100):
            block = slice(first, first + 100)
            live = gains[block].any(axis=0)
            _, gains[block, live] = fit(
                magnitude[block], templates[live], gains[block, live], rounds=5, learn_templates=False
            )

        loudness = np.pad(np.log1p(3 * magnitude), ((3, 3), (0, 0)), "edge")
        rise = np.maximum(loudness[6:] - maximum_filter1d(loudness[1:-5], 3, axis=1), 0)  # vibrato is no rise
        partials = np.sqrt(templates)
        return cls(template, templates, gains, rise @ (partials / partials.sum(axis=1, keepdims=True)).T)

    def around(self, values: Matrix, notes: Indices, frames: Floats) -> Floats:
        """(notes, lags): each note's column of `values` around a frame, and zero before the first."""
        at = np.round(frames).astype(np.intp)[:, None] + LAGS
        return values[at.clip(0, len(values) - 1), self.template[notes, None]].astype(float) * (at >= 0)

    def relative(self, notes: Indices, frames: Floats, start: Floats, stop: Floats) -> Floats:
        """(notes, lags): each note's gain around a frame, over its greatest from start to stop."""
        at = np.linspace(start, stop, 12, axis=1).round().astype(np.intp).clip(0, len(self.gains) - 1)
        level = self.gains[at, self.template[notes, None]].max(axis=1, keepdims=True)
        # Leakage from the other parts must not pass for a note, however soft.
        leakage = 0.02 * self.gains.sum(axis=1)[at].max(axis=1, keepdims=True) + 1e-3 * BINS
        return self.around(self.gains, notes, frames) / (level + leakage)
