"""Score-informed NMF of scenes, with a template for each player and pitch."""

from collections.abc import Sequence

import numpy as np

from score_audio.audio.spectra import Grid
from score_audio.harmonic.nmf import Matrices, Matrix, combs, fit
from score_audio.separate.scene import FINE_BINS, LEAD, TAIL, Cast, SceneNote


def fading(since: Matrices, until: Matrices) -> Matrices:
    """Minus the log of a note's gate, from the seconds since its onset and until its offset. It is 0 while held."""
    return ((-since - 0.02) / 0.025).clip(min=0) + (-until / 0.1).clip(min=0)


def list_templates(grid: Grid, frames: int, casts: Sequence[Cast]) -> tuple[Matrix, Matrix, Matrix]:
    """Combs (scenes, k, FINE_BINS), when each may sound (scenes, frames, k), and whose it is (players, scenes, k)."""
    seconds = np.arange(frames, dtype=np.float32) * np.float32(grid.frame_seconds)
    grouped: list[dict[tuple[int, int], list[SceneNote]]] = [{} for _ in casts]
    for cast, alike in zip(casts, grouped, strict=True):
        for note in cast.notes:
            alike.setdefault((note.player, note.key), []).append(note)

    most = max(1, *map(len, grouped))
    nominal = np.zeros((len(casts), most, FINE_BINS), np.float32)
    gates = np.zeros((len(casts), frames, most), np.float32)
    owners = np.zeros((len(casts[0].players), len(casts), most), np.float32)
    for scene, alike in enumerate(grouped):
        pitches = [sum(note.pitch for note in notes) / len(notes) for notes in alike.values()]
        nominal[scene, : len(alike)] = combs(pitches, FINE_BINS, grid.bin_hz)
        for index, ((player, _key), notes) in enumerate(alike.items()):
            owners[player, scene, index] = 1
            if casts[scene].players[player].instrument == "percussion":
                nominal[scene, index] = 0.05  # no pitch, so no comb
            for note in notes:
                first, last = np.searchsorted(seconds, [note.onset - LEAD, note.offset + TAIL])
                times, gate = seconds[first:last], gates[scene, first:last, index]
                np.maximum(gate, np.exp(-fading(times - note.onset, note.offset - times)), out=gate)
    return nominal, gates, owners


def by_player(templates: Matrices, gains: Matrices, owners: Matrices) -> Matrices:
    """The magnitudes (players, scenes, frames, FINE_BINS) that the templates add up to."""
    return (gains * owners[:, :, None]) @ templates


def fit_players(magnitude: Matrices, nominal: Matrices, gates: Matrices, owners: Matrices) -> Matrices:
    """Each player's part of `magnitude` (scenes, frames, FINE_BINS)."""
    # Few rounds, because a converged fit forgets the score's gates and the combs' slope.
    templates, gains = fit(magnitude, nominal, gates, rounds=4)
    return by_player(templates, gains, owners)
