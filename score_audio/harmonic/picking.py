"""Picking some notes out of one part's sound, by an NMF with a harmonic template for each note."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from score_audio.audio.source import Audio, Block
from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrix, combs, fit

HOP = 0.023  # seconds, and a quarter of the window
PIECE, CONTEXT = 96, 48  # frames that are masked at once, and those on either side from which templates also learn
EARLY, LATE = 0.1, 0.5  # seconds before its onset and after its offset in which a tone may sound
RISE, FALL = 0.02, 0.07  # seconds in which it is expected to change by a factor of e there
ROUNDS = 6  # few, because a converged fit forgets what was expected


class Tone(NamedTuple):
    pitch: float
    onset: float
    offset: float
    picked: bool


class Picked:
    """The picked tones' share of `source`, which holds all the `tones`. It is worked out only where they sound.

    A tone's share depends neither on which others are picked nor on how the sound is read, so shares add up.
    """

    def __init__(self, source: Audio, tones: Sequence[Tone]) -> None:
        self.rate, self.channels, self.frames = source.rate, source.channels, source.frames
        hop = next_fast_len(round(HOP * source.rate))
        self._source, self._grid = source, Grid(source.rate, 4 * hop, hop)
        self._pitches, self._onsets, self._offsets, self._picked = np.array(tones, float).reshape(-1, 4).T
        self._piece = lru_cache(4)(self._masked)

    def read(self, start: int, stop: int) -> Block:
        block = np.zeros((self.channels, stop - start), np.float32)
        step, half = PIECE * self._grid.hop, self._grid.size // 2
        for number in range((start - half) // step, (stop + half) // step + 1):
            position = number * step - half
            part = self._piece(number)[:, max(0, start - position) : max(0, stop - position)]
            block[:, max(0, position - start) :][:, : part.shape[1]] += part
        return block

    def _masked(self, number: int) -> Block:
        """One piece, to be overlapped with its neighbours. It is empty where no picked tone sounds."""
        grid, first, last = self._grid, number * PIECE - CONTEXT, (number + 1) * PIECE + CONTEXT
        seconds, inner = np.arange(first, last)[:, None] * grid.frame_seconds, slice(CONTEXT, -CONTEXT)
        heard = (self._onsets - EARLY < seconds[-1]) & (self._offsets + LATE > seconds[0])
        gates, picked = _gates(self._onsets[heard] - seconds, seconds - self._offsets[heard]), self._picked[heard]
        if not (gates[inner] * picked).any():
            return np.zeros((self.channels, 0), np.float32)
        spectra = grid.spectra(self._source, first, last)
        nominal = combs(self._pitches[heard], spectra.shape[-1], grid.bin_hz)
        templates, gains = fit(np.linalg.norm(spectra, axis=0), nominal, gates, rounds=ROUNDS)
        shapes, powers = templates.astype(float) ** 2, gains[inner].astype(float) ** 2
        mask = (powers * picked) @ shapes / (powers @ shapes + 1e-60)
        return grid.overlap_add(spectra[:, inner] * mask.astype(np.float32))


def _gates(early: Matrix, late: Matrix) -> Matrix:
    """How strong a tone is expected to be, from the seconds before its onset and after its offset."""
    gates = np.exp(-(early / RISE - 1).clip(min=0) - (late / FALL).clip(min=0))
    return np.where((early < EARLY) & (late < LATE), gates, 0).astype(np.float32)
