"""Playing made-up parts on recorded notes, with a player's faults and joins."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from score_audio.score.instruments import INSTRUMENTS
from score_audio.separate.scene import SceneNote
from score_audio.train.compose import Event
from score_audio.train.labels import RATE
from score_audio.train.manifest import Entry
from score_audio.train.samples import Clip

Signal = NDArray[np.float32]
STRUCK = ("piano", "harp")


@dataclass(frozen=True, eq=False)
class Voice:
    """The single notes of one instrument from one library, played one way."""

    clips: list[Clip]
    pitches: NDArray[np.float64]
    seconds: NDArray[np.float64]


def is_struck(entry: Entry) -> bool:
    """Or plucked."""
    return entry.instrument in STRUCK or entry.articulation == "pizzicato"


def find_voices(clips: Sequence[Clip]) -> list[Voice]:
    alike = defaultdict(list)
    for clip in clips:
        if clip.entry.pitch is not None:
            alike[clip.entry.kind].append(clip)
    voices = []
    for group in alike.values():
        onsets, offsets, pitches = np.array([clip.notes[0] for clip in group]).T
        voices.append(Voice(group, pitches, (offsets - onsets) / RATE))
    return voices


def _read(clip: Clip, positions: NDArray[np.float64]) -> Signal:
    """The clip at fractional sample positions, which rise from 0 or later, up to where it ends."""
    positions = positions[: np.searchsorted(positions, len(clip.data) - 1)]
    if not len(positions):
        return np.zeros(0, np.float32)
    whole = positions.astype(np.intp)
    fraction, first = (positions - whole).astype(np.float32), whole[0]
    data = clip.data[first : whole[-1] + 2].astype(np.float32)
    below = data[whole - first]
    return below + fraction * (data[whole - first + 1] - below)


def play_line(
    rng: np.random.Generator, voice: Voice, events: list[Event], tuning: float, samples: int
) -> tuple[Signal, list[SceneNote]]:
    entry = voice.clips[0].entry
    struck = is_struck(entry)
    bowed = INSTRUMENTS[entry.instrument].family == "strings"
    joins = 0 if struck or entry.articulation == "short" else rng.choice([0.1, 0.6, 0.95])
    vibrates = not struck and not entry.section and rng.random() < (0.55 if bowed else 0.15)
    vibrato, vibrato_hz = vibrates * rng.uniform(0.04, 0.35 if bowed else 0.2), rng.uniform(4.5, 7)
    looseness, sourness = rng.uniform(0.005, 0.04), 0.01 if struck else rng.uniform(0.03, 0.12)
    times = sorted({time for event in events for time in event[:2]})
    late = dict(zip(times, rng.normal(0, looseness, len(times)), strict=True))
    joined = {time: rng.random() < joins for time in times}

    signal, notes, previous = np.zeros(samples, np.float32), [], None
    for event in events:
        legato = previous is not None and previous.offset == event.onset and joined[event.onset]
        onset, offset = max(0, event.onset + late[event.onset]), event.offset + late[event.offset]
        if not joined[event.offset]:
            offset -= min(rng.uniform(0, 0.12), 0.3 * (offset - onset))
        if offset < onset + 0.04 or onset * RATE > samples - 100:
            continue
        pitch = event.key + tuning + rng.normal(0, sourness)
        skip = rng.uniform(0.06, 0.25) if legato else 0
        shortfall = np.maximum(0, offset - onset + skip - voice.seconds) * (
            entry.articulation == "sustain" and not struck
        )
        choice = np.argmin(np.abs(voice.pitches - pitch) + 5 * shortfall + rng.uniform(0, 2.5, len(shortfall)))
        clip, label = voice.clips[choice], voice.clips[choice].notes[0]
        skip, speed = min(skip, 0.3 * voice.seconds[choice]), 2 ** ((pitch - label.pitch) / 12)
        if not struck and entry.articulation != "short":
            offset = min(offset, onset + (voice.seconds[choice] - skip) / speed + 0.1)

        decay = rng.uniform(0.015, 0.2 if struck else 0.08 if bowed else 0.04)
        count = min(int((offset - onset + 4 * decay) * RATE), samples - int(onset * RATE))
        time = np.arange(-(-count // 32)) * (32 / RATE)  # pitch and level move at a slower rate
        bend = vibrato * np.sin(2 * np.pi * vibrato_hz * time + rng.uniform(0, 7)) * np.minimum(1, time / 0.25)
        if not struck:
            bend += rng.normal(0, 0.04) * np.sin(rng.uniform(1, 7) * time + rng.uniform(0, 7))
            bend += rng.normal(0, 0.15) * np.exp(-time / 0.05)
        if previous and legato and bowed and rng.random() < 0.15:  # a slide into the note
            bend += np.clip(previous.key - event.key, -2, 2) * np.exp(-time / rng.uniform(0.015, 0.05))
        sound = _read(clip, label.onset + skip * RATE + np.cumsum(np.repeat(speed * 2 ** (bend / 12), 32)[:count]))
        level = np.minimum(1, time / (rng.uniform(0.01, 0.05) if legato else 0.003))
        level *= np.exp(-np.maximum(0, time - (offset - onset)) / decay)
        level *= 10 ** ((rng.normal(0, 2) + (not struck) * rng.normal(0, 2.5) * np.minimum(time, 1.5)) / 20)
        if len(sound):
            level /= np.sqrt(np.mean(np.square(sound[: RATE // 4 if struck else None]))) + 1e-3
            start = int(onset * RATE)
            signal[start : start + len(sound)] += sound * np.repeat(level.astype(np.float32), 32)[: len(sound)]
            notes.append(SceneNote(0, pitch, event.key, onset, offset, entry.articulation, clip.entry.dynamic))
        previous = event
    return signal, notes


def play_phrase(rng: np.random.Generator, clip: Clip, tuning: float, samples: int) -> tuple[Signal, list[SceneNote]]:
    """A stretch of real connected playing, transposed a little and brought to the ensemble's tuning."""
    own_tuning = np.angle(sum(np.exp(2j * np.pi * label.pitch) for label in clip.notes)) / (2 * np.pi)
    shift = rng.integers(-3, 4) + tuning - own_tuning + rng.normal(0, 0.04)
    speed = 2 ** (shift / 12)
    spare = len(clip.data) / speed - samples
    start, wait = rng.uniform(0, max(0, spare)) * speed, int(rng.uniform(0, max(0, -spare)))
    sound = _read(clip, start + speed * np.arange(samples - wait))
    start -= wait * speed
    notes = [
        SceneNote(
            0,
            label.pitch + shift,
            round(label.pitch + shift - tuning),
            (label.onset - start) / speed / RATE,
            (label.offset - start) / speed / RATE,
            clip.entry.articulation,
            clip.entry.dynamic,
        )
        for label in clip.notes
        if label.offset > start and label.onset < start + samples * speed
    ]
    return np.pad(sound / (sound.std() + 1e-3), (wait, samples - wait - len(sound))), notes
