"""The separator's examples: an ensemble, its true stems, and a score that is as wrong as real ones are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from score_audio.audio.source import ArrayAudio
from score_audio.audio.spectra import Spectra
from score_audio.errors import ScoreAudioError
from score_audio.score.instruments import INSTRUMENTS, UNKNOWN
from score_audio.separate.scene import Player, Scene, SceneNote, separation_grid
from score_audio.train.acoustics import colouring, noise, place
from score_audio.train.compose import Event, Harmony
from score_audio.train.labels import RATE
from score_audio.train.sampler import STRUCK, Signal, Voice, find_voices, play_line, play_phrase
from score_audio.train.samples import Clip

GRID = separation_grid(RATE)
FRAMES = 128
RUN_UP = 24  # frames played before the scene, so that it opens with notes ringing
SAMPLES = (RUN_UP + FRAMES + 2) * GRID.hop
SIZES = {2: 0.12, 3: 0.28, 4: 0.42, 5: 0.1, 6: 0.04, 8: 0.03, 11: 0.01}
POPULARITY = {"violin": 3.0, "viola": 1.8, "cello": 1.8, "piano": 1.5, "clarinet": 1.4, "harp": 0.3, "voice": 0.4}
POPULARITY |= {"english-horn": 0.3, "bass-clarinet": 0.3, "contrabassoon": 0.2, "tuba": 0.5, "double-bass": 0.7}
STYLES = {"sustain": 1.0, "short": 0.25, "pizzicato": 0.2, "tremolo": 0.2}


@dataclass(frozen=True, eq=False)
class Example:
    scene: Scene
    truth: Spectra  # (players, then all else; channels; frames; bins)


class Mixtures:
    def __init__(self, clips: Sequence[Clip], rooms: Sequence[NDArray[np.float16]]) -> None:
        self.rooms, self.voices = rooms, find_voices(clips)
        if not self.voices:
            raise ScoreAudioError("there are no single notes to make mixtures from; add some, or make a larger bank")
        self.phrases = [clip for clip in clips if clip.entry.pitch is None and len(clip.data) > 0.7 * SAMPLES]
        entries = [voice.clips[0].entry for voice in self.voices]
        weights = [STYLES[e.articulation] * len(v.clips) ** 0.6 for e, v in zip(entries, self.voices, strict=True)]
        totals: Counter[str] = Counter()
        for entry, weight in zip(entries, weights, strict=True):
            totals[entry.instrument] += weight
        self.instruments = np.array([entry.instrument for entry in entries])
        self.weights = np.array([POPULARITY.get(name, 1) / totals[name] for name in self.instruments]) * weights
        self.bowed = np.array([INSTRUMENTS[n].family == "strings" and n not in STRUCK for n in self.instruments])

    def draw(self, rng: np.random.Generator) -> Example:
        while True:
            players, signals, lines = self._ensemble(rng)
            truth = self._record(rng, np.stack(signals))
            scored = len(players) - (len(players) > 2 and rng.random() < 0.1)
            loudness = np.sqrt(np.mean(np.sum(np.abs(truth[:, 0, ::8]) ** 2, axis=-1)) * len(truth))
            level = rng.uniform(-35, -12) if rng.random() < 0.12 else rng.uniform(-70, -35)
            rest = truth[scored:].sum(0) + noise(rng, truth.shape[1:]) * np.float32(loudness * 10 ** (level / 20))
            truth = np.concatenate([truth[:scored], rest[None]])
            if rng.random() < 0.2:  # as a low sample rate or a codec would
                truth[..., rng.integers(370, 1700) :] = 0
            notes = [n._replace(player=p) for p in range(scored) for n in _misread(rng, lines[p])]
            if notes and loudness > 0:
                known = [Player(UNKNOWN, False) if rng.random() < 0.1 else player for player in players[:scored]]
                return Example(Scene(GRID, truth.sum(0), known, notes), truth)

    def _ensemble(self, rng: np.random.Generator) -> tuple[list[Player], list[Signal], list[list[SceneNote]]]:
        size, tuning = rng.choice(list(SIZES), p=list(SIZES.values())), rng.uniform(-0.5, 0.5)
        players, signals, lines = [], [], []

        def add(clip: Clip, signal: Signal, notes: list[SceneNote]) -> None:
            players.append(Player(clip.entry.instrument, clip.entry.section))
            signals.append(signal * np.float32(10 ** (rng.normal(0, 3) / 20)))
            lines.append(notes)

        melody: list[Event] = []
        while self.phrases and len(players) < 2 and rng.random() < 0.35:
            clip = self.phrases[rng.integers(len(self.phrases))]
            add(clip, *play_phrase(rng, clip, tuning, SAMPLES))
            melody = [Event(note.onset, note.offset, note.key) for note in lines[0]]
        harmony = Harmony(rng, SAMPLES / RATE, melody)
        weights = self.weights * (self.bowed + 0.02 if rng.random() < 0.25 else 1)
        events: list[Event] = []
        while len(players) < size:
            twin = self.instruments == (players[-1].instrument if players and rng.random() < 0.1 else "")
            chances = weights * twin if twin.any() else weights
            voice = self.voices[rng.choice(len(chances), p=chances / chances.sum())]
            events = self._write(rng, voice, harmony, events if rng.random() < 0.04 * size else [])
            add(voice.clips[0], *play_line(rng, voice, events, tuning, SAMPLES))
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
        divided = INSTRUMENTS[entry.instrument].family == "strings" and rng.random() < 0.08
        return harmony.line(low, high, centre, voices=1 + divided, quick=entry.articulation == "short")

    def _record(self, rng: np.random.Generator, signals: NDArray[np.float32]) -> Spectra:
        placed = place(rng, signals, self.rooms)
        spectra = GRID.spectra(ArrayAudio(placed.reshape(-1, SAMPLES), RATE), RUN_UP, RUN_UP + FRAMES)
        spectra = spectra.reshape(*placed.shape[:2], *spectra.shape[1:])
        for stem in spectra:
            stem *= colouring(rng, stem.shape[-1], 2.5)
        return spectra


def _misread(rng: np.random.Generator, notes: list[SceneNote]) -> list[SceneNote]:
    """The notes as an aligner might give them, on the scene's clock."""
    jitter = rng.uniform(0.1, 0.35) if rng.random() < 0.04 else rng.uniform(0.01, 0.06)
    deleted = rng.uniform(0.2, 0.9) if rng.random() < 0.05 else 0.004
    wrong, out_of_tune = 0.3 if rng.random() < 0.02 else 0.002, rng.choice([0.025, 0.06, 0.12], p=[0.55, 0.35, 0.1])
    marked, written_length = rng.random() < 0.5, rng.random() < 0.4
    errors: dict[float, float] = {}
    misread = []
    for note in notes:
        later = [other.onset for other in notes if note.offset <= other.onset < note.offset + 0.3]
        end = min(later) if later and written_length else note.offset
        onset, offset = (t + errors.setdefault(t, jitter * rng.standard_t(5)) for t in (note.onset, end))
        slip, start = int(rng.choice([-2, -1, 1, 2])) * (rng.random() < wrong), RUN_UP * GRID.frame_seconds
        if rng.random() > deleted:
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
