"""Made-up ensembles for the separator to practise on, played on recorded notes and phrases."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.signal import butter, sosfilt
from torch import Tensor

from score_audio.errors import ScoreAudioError
from score_audio.harmonic.nmf import hertz
from score_audio.score.instruments import INSTRUMENTS
from score_audio.separate.scene import Cast, Player, SceneNote
from score_audio.separate.sheet import Sheet, lay_out
from score_audio.train.acoustics import GRID, samples_for
from score_audio.train.compose import Event, Harmony
from score_audio.train.labels import RATE
from score_audio.train.misreading import misread
from score_audio.train.sampler import STRUCK, Signal, Voice, find_voices, is_struck, play_line, play_phrase
from score_audio.train.samples import Clip

SIZES = {1: 0.03, 2: 0.08, 3: 0.24, 4: 0.39, 5: 0.08, 6: 0.05, 8: 0.06, 12: 0.07}
UNSCORED = {0: 0.79, 1: 0.17, 2: 0.04}  # players
CHAMBER = 5  # players. In more, an unscored one mostly doubles others, and teaches the background to take from notes
STEREO = 0.6
POPULARITY = {"violin": 3.0, "viola": 1.8, "cello": 1.8, "piano": 1.5, "clarinet": 1.4, "harp": 0.3, "voice": 0.4}
POPULARITY |= {"english-horn": 0.3, "bass-clarinet": 0.3, "contrabassoon": 0.2, "tuba": 0.5, "double-bass": 0.7}
STYLES = {"sustain": 1.0, "short": 0.25, "pizzicato": 0.2, "tremolo": 0.2}


class Batch(NamedTuple):
    signals: Tensor  # (players then all else, channels, scenes, samples)
    channels: int  # to record them with
    sheet: Sheet


def frames_for(players: int) -> int:
    """Larger ensembles get shorter scenes, as they do in use."""
    return 32 * min(max(24 // players, 2), 6)


class Mixtures:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self.voices = find_voices(clips)
        if not self.voices:
            raise ScoreAudioError("there are no single notes to make mixtures from; add some, or make a larger bank")
        self.phrases = [clip for clip in clips if clip.entry.pitch is None and len(clip.data) > 2.5 * RATE]
        entries = [voice.clips[0].entry for voice in self.voices]
        weights = [STYLES[e.articulation] * len(v.clips) ** 0.6 for e, v in zip(entries, self.voices, strict=True)]
        totals: Counter[str] = Counter()
        for entry, weight in zip(entries, weights, strict=True):
            totals[entry.instrument] += weight
        self.instruments = np.array([entry.instrument for entry in entries])
        self.weights = np.array([POPULARITY.get(name, 1) / totals[name] for name in self.instruments]) * weights
        self.sections = np.array([entry.section for entry in entries])
        self.bowed = np.array([_is_bowed(name) for name in self.instruments])

    def draw(self, rng: np.random.Generator, scenes: int) -> Batch:
        size = int(rng.choice(list(SIZES), p=list(SIZES.values())))
        frames = frames_for(size)
        signals = torch.zeros(size + 1, 1, scenes, samples_for(frames), dtype=torch.float16)
        casts: list[Cast] = []
        while len(casts) < scenes:
            unscored = int(rng.choice(list(UNSCORED), p=list(UNSCORED.values())))
            unscored *= size <= CHAMBER or rng.random() < 0.3
            players, sounds, lines = self._ensemble(rng, size + unscored, signals.shape[-1])
            cast = misread(rng, players[:size], lines[:size])
            if any(note.offset > 0.1 for note in cast.notes):
                for slot, sound in enumerate([*sounds[:size], sum(sounds[size:], np.zeros_like(sounds[0]))]):
                    signals[slot, 0, len(casts)] = torch.from_numpy(sound)
                casts.append(cast)
        return Batch(signals, 1 + int(rng.random() < STEREO), lay_out(GRID, frames, casts))

    def _ensemble(
        self, rng: np.random.Generator, size: int, samples: int
    ) -> tuple[list[Player], list[Signal], list[list[SceneNote]]]:
        tuning, strings_only = rng.uniform(-0.5, 0.5), rng.random() < 0.28
        players, signals, lines = [], [], []

        def add(clip: Clip, signal: Signal, notes: list[SceneNote]) -> None:
            players.append(Player(clip.entry.instrument, clip.entry.section))
            signals.append(_without_rumble(signal, clip, notes) * np.float32(10 ** (rng.normal(0, 3.3) / 20)))
            lines.append(notes)

        phrases = [clip for clip in self.phrases if _is_bowed(clip.entry.instrument)] if strings_only else self.phrases
        while phrases and len(players) < min(size, 3) and rng.random() < 0.38:
            clip = phrases[rng.integers(len(phrases))]
            add(clip, *play_phrase(rng, clip, tuning, samples))
        written = [[Event(note.onset, note.offset, note.key) for note in line] for line in lines]
        harmony = Harmony(rng, samples / RATE, written[0] if written else [])
        weights = (
            self.weights * (self.bowed + 0.02 if strings_only else 1) * (0.4 + size / 4) ** (2 * self.sections - 1)
        )
        while len(players) < size:
            twin = self.instruments == (players[-1].instrument if players and rng.random() < 0.12 else "")
            chances = weights * twin if twin.any() else weights
            voice = self.voices[rng.choice(len(chances), p=chances / chances.sum())]
            doubled = written[rng.integers(len(written))] if written and rng.random() < 0.03 * size else []
            written.append([] if rng.random() < 0.015 else self._write(rng, voice, harmony, doubled))
            add(voice.clips[0], *play_line(rng, voice, written[-1], tuning, samples))
        order = rng.permutation(len(players))
        return [players[i] for i in order], [signals[i] for i in order], [lines[i] for i in order]

    @staticmethod
    def _write(rng: np.random.Generator, voice: Voice, harmony: Harmony, doubled: list[Event]) -> list[Event]:
        entry = voice.clips[0].entry
        low, high = round(voice.pitches.min()) - 1, round(voice.pitches.max()) + 1
        centre = low + (min(high, 90) - low) * rng.beta(2.2, 2.8)
        if doubled:
            octaves = 12 * round((centre - np.mean([event.key for event in doubled])) / 12)
            return [e._replace(key=e.key + octaves) for e in doubled if low - 2 <= e.key + octaves <= high + 2]
        if entry.instrument in STRUCK:
            hands = (centre - 9, 2), (centre + 9, 3)
            return [event for near, voices in hands for event in harmony.line(low, high, near, voices=voices)]
        divided = _is_bowed(entry.instrument) and rng.random() < 0.08
        return harmony.line(low, high, centre, voices=1 + divided, quick=entry.articulation == "short")


def _without_rumble(signal: Signal, clip: Clip, notes: list[SceneNote]) -> Signal:
    """Many samples have some, which would pass for part of the instrument. A hammer's or a finger's thump stays."""
    corner = min([40 if is_struck(clip.entry) else 100, *(0.6 * hertz([note.pitch for note in notes]))])
    return np.asarray(sosfilt(butter(4, corner, "highpass", fs=RATE, output="sos"), signal), np.float32)


def _is_bowed(instrument: str) -> bool:
    return INSTRUMENTS[instrument].family == "strings" and instrument not in STRUCK
