"""Scores that are as wrong as real ones are, once aligned."""

import numpy as np

from score_audio.score.instruments import UNKNOWN
from score_audio.separate.scene import Cast, Player, SceneNote
from score_audio.train.acoustics import GRID, RUN_UP


def misread(rng: np.random.Generator, players: list[Player], lines: list[list[SceneNote]]) -> Cast:
    """`lines` has each player's true notes, timed from the start of the run-up. The cast's are on the scene's clock."""
    # Few notes are missing, or most. Between the two, they would pass for an instrument that the score lacks.
    all_blurred, missing = rng.random() < 0.035, rng.uniform(0.6, 0.9) if rng.random() < 0.08 else 0.002
    notes = [
        note._replace(player=player)
        for player, line in enumerate(lines)
        for note in _misread(rng, line, all_blurred or rng.random() < 0.02, missing)
    ]
    return Cast([Player(UNKNOWN, False) if rng.random() < 0.08 else player for player in players], notes)


def _misread(rng: np.random.Generator, notes: list[SceneNote], blurred: bool, missing: float) -> list[SceneNote]:
    jitter = rng.uniform(0.1, 0.35) if blurred else rng.uniform(0.01, 0.06)
    wrong, out_of_tune = 0.3 if rng.random() < 0.02 else 0.002, rng.choice([0.025, 0.06, 0.12], p=[0.55, 0.35, 0.1])
    marked, written_length = rng.random() < 0.5, rng.random() < 0.4
    errors: dict[float, float] = {}
    misread = []
    for note in notes:
        later = [other.onset for other in notes if note.offset <= other.onset < note.offset + 0.3]
        end = min(later) if later and written_length else note.offset
        onset, offset = (t + errors.setdefault(t, jitter * rng.standard_t(5)) for t in (note.onset, end))
        slip, start = int(rng.choice([-2, -1, 1, 2])) * (rng.random() < wrong), RUN_UP * GRID.frame_seconds
        if rng.random() > missing:
            misread.append(
                note._replace(
                    pitch=note.pitch + slip + rng.normal(0, out_of_tune),
                    key=note.key + slip,
                    onset=onset - start,
                    offset=max(offset, onset + 0.04) - start,
                    articulation=note.articulation if marked else "sustain",
                    dynamic=note.dynamic if marked else None,
                )
            )
    return misread
