"""What a separator is given for one stretch of a recording: its spectra, and the notes that sound in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from score_audio.audio.spectra import Grid, Spectra
from score_audio.harmonic.nmf import Matrix, combs, fit
from score_audio.score.model import Articulation, Dynamic

HOP_SECONDS = 1024 / 44100
FINE_BINS = 768  # partials are resolved up to 8.3 kHz; above that, sound is shared out by band
LEAD = 0.14  # seconds before its onset in which a note may already sound
TAIL = 1.0  # and after its offset, in a room


def separation_grid(rate: int) -> Grid:
    """A 93 ms window and a 23 ms hop at any rate, so that a bin is always near 10.8 Hz."""
    hop = next_fast_len(round(rate * HOP_SECONDS))
    return Grid(rate, 4 * hop, hop)


class Player(NamedTuple):
    instrument: str
    section: bool


class SceneNote(NamedTuple):
    player: int  # index into Scene.players
    pitch: float  # as tuned
    key: int  # as written
    onset: float  # seconds from the scene's first frame
    offset: float
    articulation: Articulation
    dynamic: Dynamic | None


@dataclass(frozen=True, eq=False)
class Scene:
    grid: Grid
    spectra: Spectra
    players: list[Player]
    notes: list[SceneNote]


def fit_bins(spectra: Spectra, bins: int) -> Spectra:
    """Cut or zero-pad to `bins` bins."""
    missing = bins - spectra.shape[-1]
    return spectra[..., :bins] if missing <= 0 else np.pad(spectra, ((0, 0), (0, 0), (0, missing)))


def harmonic_fit(scene: Scene) -> tuple[Matrix, Matrix]:
    """Score-informed NMF, with a template per player and pitch.

    Returns each player's fitted magnitude, and their nominal combs, both (players, frames, FINE_BINS).
    """
    magnitude = np.abs(fit_bins(scene.spectra, FINE_BINS)).mean(axis=0)
    seconds = np.arange(len(magnitude), dtype=np.float32) * np.float32(scene.grid.frame_seconds)
    alike: dict[tuple[int, int], list[SceneNote]] = {}
    for note in scene.notes:
        alike.setdefault((note.player, note.key), []).append(note)

    gates = np.zeros((len(seconds), len(alike)), np.float32)
    for column, notes in zip(gates.T, alike.values(), strict=True):
        for note in notes:
            first, last = np.searchsorted(seconds, [note.onset - LEAD, note.offset + TAIL])
            early, late = note.onset - 0.02 - seconds[first:last], seconds[first:last] - note.offset
            gate = np.exp(-np.maximum(0, np.maximum(early / 0.025, late / 0.1)))
            np.maximum(column[first:last], gate, out=column[first:last])

    pitches = [np.mean([note.pitch for note in notes]) for notes in alike.values()]
    nominal = combs(pitches, FINE_BINS, scene.grid.bin_hz)
    owners = np.array([player for player, _key in alike], int)
    for row in np.flatnonzero([scene.players[owner].instrument == "percussion" for owner in owners]):
        nominal[row] = 0.05  # no pitch, so no comb
    # Few rounds, because a converged fit forgets the score's gates and the combs' slope.
    templates, gains = fit(magnitude, nominal, gates, rounds=4)

    def by_player(left: Matrix, right: Matrix) -> Matrix:
        result = np.empty((len(scene.players), *magnitude.shape), np.float32)
        for player, plane in enumerate(result):
            np.matmul(left[:, owners == player], right[owners == player], out=plane)
        return result

    return by_player(gains, templates), by_player(gates, nominal)
