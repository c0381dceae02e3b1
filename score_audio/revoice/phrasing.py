"""What a player makes of the marks in the score, and of the words in a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from score_audio.revoice.conditions import USUAL_DB, FrameNote
from score_audio.revoice.latent import FRAME_SECONDS, NOISE_BANDS, PARTIALS, Array
from score_audio.revoice.lines import TONGUE
from score_audio.revoice.prompts import AXES, SAID
from score_audio.revoice.vibrato import SHORTEST
from score_audio.score.model import Articulation
from score_audio.score.target import Target
from score_audio.stages import PlayedNote


class Vibrato(NamedTuple):
    depth: tuple[float, float]  # in cents and in dB; negative where that is open
    hz: float
    pulse: tuple[float, float] = (1, 1)  # how strongly sampling is started on it, in pitch and in level


OPEN = (-1, -1)
# What is usual in the samples that have one. Many have none, for a sampler to add it: nearly all the saxophones.
VIBRATO = {
    "violin": Vibrato((15, -1), 5.6, pulse=(0.75, 1)),
    "viola": Vibrato((15, -1), 6, pulse=(0.85, 1)),
    "cello": Vibrato((15, -1), 5.8, pulse=(0.7, 1)),
    "double-bass": Vibrato((8, -1), 5.5),
    "flute": Vibrato((4, 2), 5.1, pulse=(0.55, 1.8)),
    "oboe": Vibrato((8, -1), 4.9),
    "bassoon": Vibrato((4, -1), 4.9),
    "saxophone": Vibrato((8, -1), 5.1, pulse=(1.7, 1)),
}
VIBRATO_BAND = 3.5, 9  # Hz
FORTISSIMO_DB = 12  # over the usual level
PHRASE_FRAMES = 215  # 2.5 s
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
    depth = VIBRATO[target.timbre].depth if target.timbre in VIBRATO else OPEN
    return [
        note._replace(
            vibrato=depth if note.articulation == "sustain" and note.offset - note.onset >= SHORTEST else OPEN
        )
        for note in notes
    ]


def with_staggered_bows(notes: Sequence[FrameNote]) -> list[FrameNote]:
    """A section moves between held notes with no common attack. Asked for one, it lets each die like a short note."""

    def bowed(before: FrameNote, note: FrameNote) -> FrameNote:
        moves = note.onset - before.offset <= TONGUE and abs(note.pitch - before.pitch) > 0.5
        return note._replace(slur=max(int(moves), note.slur)) if note.articulation == "sustain" else note

    return list(map(bowed, [notes[0], *notes], notes))


def with_pulse(noise: Array, target: Target, rng: np.random.Generator) -> Array:
    """The first noise of pitch and level, with its power at a vibrato's rates gathered into one even swing.

    Sampling grows a vibrato out of that band, and from plain noise it grows a stumbling one.
    """
    if target.section or not (vibrato := VIBRATO.get(target.timbre)):
        return noise
    hz = np.fft.rfftfreq(len(noise), FRAME_SECONDS)
    band = (VIBRATO_BAND[0] < hz) & (hz < VIBRATO_BAND[1])
    rate = vibrato.hz + 2.5 * gaussian_filter1d(rng.normal(size=len(noise)), 20)
    swing = np.sqrt(2 * band.mean()) * np.sin(2 * np.pi * (FRAME_SECONDS * rate.cumsum() + rng.random()))
    rest = np.fft.irfft(np.fft.rfft(noise, axis=0) * ~band[:, None], len(noise), axis=0)
    return np.asarray(rest + swing[:, None] * vibrato.pulse, np.float32)


def effort(power: Array) -> Array:
    """The level that the tone follows: halfway to the phrase's, since much of a note's own is a resonance."""
    return np.asarray(np.sqrt(power * uniform_filter1d(power, PHRASE_FRAMES).clip(0)))


def swell(power: Array) -> Array:
    """The dynamic that each frame's level stands for, from -1 (pianissimo) to 1."""
    return np.asarray(((10 * np.log10(effort(power) + 1e-12) - USUAL_DB) / FORTISSIMO_DB).clip(-1, 1))


def accent(frames: int) -> Array:
    """Gains for the power of a note's partials and noise, from its onset."""
    decibels = ACCENT_DB * np.exp(-np.arange(frames) * FRAME_SECONDS / ACCENT_SECONDS)
    return np.asarray(10 ** (decibels[:, None] * _ACCENT_SHAPE / 10), np.float32)


def pluck(frames: int, pitch: float) -> Array:
    """The most that a plucked note can keep of its power. Low strings ring for longer."""
    seconds = 0.07 * 2 ** ((72 - pitch) / 24)
    return np.asarray(3 * np.exp(-np.arange(frames) * FRAME_SECONDS / seconds), np.float32)
