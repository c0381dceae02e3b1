"""The re-voicer's examples: stretches of real phrases, and lines chained from single notes."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from score_audio.errors import ScoreAudioError
from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import FrameNote, describe, quantise
from score_audio.revoice.latent import AVERAGE_FRAMES, Array, audible, encode
from score_audio.revoice.network import LIBRARY_SLOTS
from score_audio.revoice.prompts import embeddings, prompt
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.vocabulary import INSTRUMENT_ORDER
from score_audio.train.analysis import controls_of, frame_notes
from score_audio.train.prompts import ARTICULATION_WORDS, DYNAMIC_WORDS
from score_audio.train.samples import Clip

FRAMES = 160
EDGE = AVERAGE_FRAMES // 2  # frames either side that only feed the average level
STYLES = {"sustain": 1.0, "short": 0.45, "pizzicato": 0.3, "tremolo": 0.3}


class Crop(NamedTuple):
    latent: Array
    weight: Array  # of each value in the loss
    features: Array  # from here on, the network's Conditions
    marks: NDArray[np.int64]
    extent: NDArray[np.int64]
    pitch: Array
    expression: NDArray[np.int64]
    text: Array
    source: NDArray[np.int64]


class Crops:
    def __init__(self, clips: Sequence[Clip]) -> None:
        """`clips` come from `analyse_clip`."""
        alike = defaultdict(list)
        for clip in clips:
            e = clip.entry
            if e.instrument in INSTRUMENT_ORDER and prompt(e.instrument, section=e.section) in embeddings():
                alike[e.kind].append(clip)
        if not alike:
            raise ScoreAudioError(
                f"no clip is of an instrument that it can learn; add {', '.join(INSTRUMENT_ORDER[1:])}"
            )
        self.groups = list(alike.values())
        self.pitches = [np.array([clip.notes[0].pitch for clip in group]) for group in self.groups]
        self.lengths = [np.array([len(clip.data) for clip in group]) for group in self.groups]
        weights = [
            lengths.sum() ** 0.7 * STYLES[style] * (2.5 if is_phrase else 1)
            for (*_, style, is_phrase), lengths in zip(alike, self.lengths, strict=True)
        ]
        totals: Counter[tuple[str, bool]] = Counter()
        for key, weight in zip(alike, weights, strict=True):
            totals[key[:2]] += weight
        shares = [(1 if INSTRUMENTS[key[0]].playable and not key[1] else 0.25) / totals[key[:2]] for key in alike]
        self.chances = np.multiply(weights, shares) / np.dot(weights, shares)

    def draw(self, rng: np.random.Generator) -> Crop:
        group = rng.choice(len(self.groups), p=self.chances)
        start = rng.choice(len(self.groups[group]), p=self.lengths[group] / self.lengths[group].sum())
        entry = self.groups[group][start].entry
        table, notes = self._chain(rng, group, start)
        spare = len(table) - FRAMES - 2 * EDGE
        first = int(rng.integers((spare if entry.pitch is None else min(spare, 150)) + 1))
        controls = controls_of(table[first : first + FRAMES + 2 * EDGE])
        latent, power = (values[EDGE:-EDGE] for values in encode(controls))
        content = describe(notes, first + EDGE, first + EDGE + FRAMES)

        mask = audible(hertz(content.pitch).astype(np.float32))
        latent[~mask] = 0
        own = controls.power.sum(axis=1)[EDGE:-EDGE]
        weight = np.where(mask, (own / (own + 1e-3 * power.max() + 1e-12) + 0.03)[:, None], 0.03).astype(np.float32)
        weight[:, 1] = 1  # the level matters in a rest too

        # A separated stem gives a less exact pitch than a sample does, and often none.
        bend = controls.bend[EDGE:-EDGE] + rng.normal(0, rng.uniform(0, 2.5), FRAMES).astype(np.float32)
        bend[(own < 0.02 * power.max()) | (content.features[:, 0] > 0.2) | (rng.random() < 0.55)] = np.nan
        loudness = power / (power.max() + 1e-12) * 10 ** (-rng.exponential(6) / 10)
        expression = quantise(bend, loudness if rng.random() < 0.92 else loudness * np.nan)

        words = []
        if entry.dynamic in DYNAMIC_WORDS and rng.random() < 0.25:
            words.append(DYNAMIC_WORDS[entry.dynamic][rng.integers(2)])
        if rng.random() < 0.2:
            words.append(ARTICULATION_WORDS[entry.articulation])
        worded = prompt(entry.instrument, section=entry.section, manner=tuple(words), template=int(rng.random() < 0.25))
        text = embeddings()[worded if worded in embeddings() else prompt(entry.instrument, section=entry.section)]
        marks = content.marks * [not words or rng.random() < 0.5, rng.random() < 0.4]
        source = np.array([library_index(entry.library) * (rng.random() < 0.5), entry.pitch is None], np.int64)
        return Crop(latent, weight, *content._replace(marks=marks), expression, text, source)

    def _chain(self, rng: np.random.Generator, group: int, index: int) -> tuple[NDArray[np.float16], list[FrameNote]]:
        """Join clips end to end until there are enough frames. Most sustained notes are cut short, to make joins."""
        clips, pitches = self.groups[group], self.pitches[group]
        dynamic, pace = clips[index].entry.dynamic, np.exp(rng.uniform(np.log(14), np.log(110)))
        unlike = 4 * np.array([clip.entry.dynamic != dynamic for clip in clips])
        tables, notes, length, joined = [], [], 0, False
        while length < FRAMES + 2 * EDGE + 40:
            clip = clips[index]
            table, own = clip.data, frame_notes(clip)
            if clip.entry.pitch is not None:
                note, held = own[0], max(5, round(pace * np.exp(rng.normal(0, 0.5))))
                first = (
                    note.onset + min(int(rng.integers(1, 8)), (note.offset - note.onset) // 4) if joined else note.onset
                )
                first = max(0, first - (0 if joined else 2))
                joined = first + held < note.offset and rng.random() < 0.75
                table = table[first : first + held if joined else note.offset + rng.integers(3, 25)].astype(np.float32)
                sounding = table[: max(3, note.offset - first), 1:].max(axis=1)
                table[:, 1:] += rng.normal(-15, 1.5) - np.percentile(sounding, 75)
                own = [note._replace(onset=max(0, note.onset - first), offset=min(note.offset - first, len(table)))]
            notes += [note._replace(onset=note.onset + length, offset=note.offset + length) for note in own]
            tables.append(table.astype(np.float16))
            length += len(table)
            index = int(np.argmin(np.abs(pitches - pitches[index]) + unlike + rng.uniform(0, 14, len(clips))))
        return np.concatenate(tables), notes


def library_index(name: str) -> int:
    """A stable row for any library's name; 0 stands for none in particular."""
    return 1 + zlib.crc32(name.encode()) % (LIBRARY_SLOTS - 1)
