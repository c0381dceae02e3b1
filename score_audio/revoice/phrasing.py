"""What a player makes of the marks in the score, and of the words in a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import FRAME_SECONDS, NOISE_BANDS, PARTIALS, Array
from score_audio.revoice.prompts import AXES, SAID
from score_audio.revoice.vibrato import SHORTEST
from score_audio.score.model import Articulation
from score_audio.score.target import Target
from score_audio.stages import PlayedNote

OPEN = (-1, -1)
# Depths in cents and dB that are usual in the samples with vibrato. Many samples have none, for a sampler to add it.
VIBRATO = {
    "violin": (15, -1), "viola": (15, -1), "cello": (15, -1), "double-bass": (8, -1),
    "flute": (4, 2), "oboe": (8, -1),
}  # fmt: skip
PLUCKED_SECONDS = 0.35
ACCENT_DB, ACCENT_SECONDS = 7, 0.09
# An accent is brighter and noisier, as well as louder.
_ACCENT_SHAPE = np.hstack([1 + 0.2 * np.log2(np.arange(1, PARTIALS + 1)), np.full(NOISE_BANDS, 1.5)])


def as_worded(notes: Sequence[PlayedNote], text: Array) -> Iterator[PlayedNote]:
    """The notes with the dynamic and the articulation that a prompt's embedding asks for, if it does."""
    said = dict(zip(AXES, text.tolist(), strict=True))
    articulation = max(get_args(Articulation), key=said.__getitem__)
    for played in notes:
        note, offset = played.note, played.offset
        if abs(said["loud"]) > SAID:
            note = replace(note, dynamic="ff" if said["loud"] > 0 else "pp")
        if said[articulation] > SAID:
            note = replace(note, articulation=articulation, slurred=articulation == "sustain")
            offset = min(offset, played.onset + PLUCKED_SECONDS) if articulation == "pizzicato" else offset
        yield replace(played, note=note, offset=offset)


def with_vibrato(notes: Sequence[FrameNote], target: Target) -> list[FrameNote]:
    """Held notes ask for the instrument's own vibrato. The pitch control can overrule them."""
    depth = OPEN if target.section else VIBRATO.get(target.timbre, OPEN)
    return [
        note._replace(
            vibrato=depth if note.articulation == "sustain" and note.offset - note.onset >= SHORTEST else OPEN
        )
        for note in notes
    ]


def accent(frames: int) -> Array:
    """Gains for the power of a note's partials and noise, from its onset."""
    decibels = ACCENT_DB * np.exp(-np.arange(frames) * FRAME_SECONDS / ACCENT_SECONDS)
    return np.asarray(10 ** (decibels[:, None] * _ACCENT_SHAPE / 10), np.float32)


def pluck(frames: int, pitch: float) -> Array:
    """The most that a plucked note can keep of its power. Low strings ring for longer."""
    seconds = 0.07 * 2 ** ((72 - pitch) / 24)
    return np.asarray(3 * np.exp(-np.arange(frames) * FRAME_SECONDS / seconds), np.float32)
