"""The re-voicer's examples: stretches of real phrases, and lines chained from single notes."""

import zlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from score_audio.errors import ScoreAudioError
from score_audio.revoice.conditions import USUAL_DB, FrameNote, describe, quantise
from score_audio.revoice.latent import AVERAGE_FRAMES, Array, average, encode, encode_level
from score_audio.revoice.network import LIBRARY_SLOTS
from score_audio.revoice.prompts import TEXT_WIDTH, meaning
from score_audio.revoice.vibrato import drift
from score_audio.score.vocabulary import TIMBRES
from score_audio.train.analysis import controls_of
from score_audio.train.samples import Clip
from score_audio.train.takes import LOUDNESS, Take, measure_takes

FRAMES = 160
EDGE = AVERAGE_FRAMES // 2  # frames either side that only feed the average level
STYLES = {"sustain": 1.0, "short": 0.4, "pizzicato": 0.3, "tremolo": 0.3}
EFFORT_DB = 5  # for each unit of a take's effort
SPLICE = 4  # frames either side of a cut between two clips, which show no real slur

Rows = NDArray[np.int64]


class Crop(NamedTuple):
    """Small, since it passes between processes: the latent is named by its rows, all but its level."""

    rows: NDArray[np.int32]
    level: Array
    weight: Array  # of each frame in the loss
    scales: Array  # α, and β of f0 and RMS
    features: NDArray[np.float16]  # from here on, the network's Conditions
    marks: NDArray[np.int8]
    extent: NDArray[np.int16]
    pitch: Array
    expression: NDArray[np.int16]
    text: Array
    source: NDArray[np.int16]


class Crops:
    def __init__(self, clips: Sequence[Clip]) -> None:
        """`clips` come from `analyse_clip`."""
        clips = [clip for clip in clips if clip.entry.instrument in TIMBRES]
        if not clips:
            raise ScoreAudioError(f"no clip is of an instrument that it can learn; add {', '.join(TIMBRES)}")
        self.clips = clips
        self.takes = measure_takes(clips)
        self.latent = np.concatenate([encode(controls_of(clip.data)).astype(np.float16) for clip in clips])
        self.bend = np.concatenate([clip.data[:, 0] for clip in clips]).astype(np.float32)
        self.power = np.concatenate([controls_of(clip.data).power.sum(axis=1) for clip in clips])
        self.trust = np.ones(len(self.power), np.float32)
        for take in self.takes:
            for note in take.doubtful:
                self.trust[take.start :][note.onset : note.offset] = 0.03

        self.alike, hisses = defaultdict(list), defaultdict(list)
        for take in self.takes:
            self.alike[take.entry.kind].append(take)
            hisses[take.entry.instrument, take.entry.section].append(take.hiss)
        self.keys = {
            kind: np.array([(take.notes[0].pitch, 3 * take.effort, take.hiss / 3) for take in takes])
            for kind, takes in self.alike.items()
        }
        self.hiss_classes = {player: np.percentile(values, [33, 67]) for player, values in hisses.items()}
        self.cumulative_chances = self._chances().cumsum()

    def _chances(self) -> NDArray[np.float64]:
        """Each instrument has the same, and within it phrases and small libraries have more than their length."""
        lengths = {kind: sum(take.frames for take in takes) for kind, takes in self.alike.items()}
        weights, totals = [], defaultdict[tuple[str, bool], float](float)
        for take in self.takes:
            entry, player = take.entry, take.entry.kind[:2]
            weight = take.frames / lengths[entry.kind] ** 0.3 * STYLES[entry.articulation]
            weight *= 2.5 if entry.pitch is None else 1
            weight *= 0.2 if take.hiss > self.hiss_classes[player][1] + 6 else 1  # mostly a room's reverberation
            weights.append(weight)
            totals[player] += weight
        shares = [(0.4 if take.entry.section else 1) / totals[take.entry.kind[:2]] for take in self.takes]
        return np.multiply(weights, shares) / np.dot(weights, shares)

    def pick(self, rng: np.random.Generator) -> Take:
        return self.takes[int(np.searchsorted(self.cumulative_chances[:-1], rng.random()))]

    def draw(self, rng: np.random.Generator) -> Crop:
        take = self.pick(rng)
        entry = take.entry
        rows, gains, notes = self.chain(rng, take, int(1.15 * FRAMES) + 2 * EDGE + 20)
        # Another tempo and tuning, and labels as loose as an aligner's, keep the network from learning a clip by heart.
        speed, tuning = np.exp(rng.uniform(-0.12, 0.12) * rng.integers(2)), rng.uniform(-0.6, 0.6)
        spare = int(len(rows) / speed) - FRAMES - 2 * EDGE
        first = int(rng.integers((spare if entry.pitch is None else min(spare, 150)) + 1))
        taken = (np.arange(first, first + FRAMES + 2 * EDGE) * speed).astype(int)
        notes = _loosened(rng, notes, speed, tuning, first, first + FRAMES + 2 * EDGE)
        content = describe(notes, first + EDGE, first + EDGE + FRAMES)

        own = self.power[rows[taken]] * gains[taken] + 1e-12
        curves = encode_level(own), _heard_power(rng, own), own
        level, power, own = (values[EDGE:-EDGE] for values in curves)
        rows = rows[taken[EDGE:-EDGE]]
        weight = (own / (own + 1e-3 * power.max()) + 0.03) * self.trust[rows]
        for cut in np.flatnonzero(np.abs(np.diff(rows) - 1) > 1):
            weight[max(0, cut + 1 - SPLICE) : cut + SPLICE] *= 0.15

        betas = np.where(rng.random(2) < 0.3, 1, rng.uniform(0.1, [1.4, 1.9]) ** [1.3, 1])
        alpha = 1 if rng.random() < 0.75 else max(0, rng.uniform(-0.2, 1))
        bend = self._heard_bend(rng, rows, alpha * min(betas[0], 1))
        unheard = max(3, int(rng.integers(-15, 20)))  # of a note's first frames
        for note in notes:
            bend[slice(*np.clip(note.onset - first - EDGE + np.array([-unheard // 4, unheard]), 0, None))] = np.nan
        bend[(own < 0.02 * power.max()) | (rng.random() < 0.22)] = np.nan
        worded, marked = rng.random(2) < 0.25, rng.random() < 0.3
        # Where the dynamic is named, the level must not be trusted to tell it.
        loudness: Array = power * np.float32(10 ** (rng.normal(USUAL_DB, 6 if worded[0] else 4 if marked else 2) / 10))
        expression = quantise(bend, loudness if rng.random() < 0.92 else loudness * np.nan)

        text = meaning(
            entry.instrument,
            section=entry.section,
            loud=LOUDNESS[entry.dynamic] * worded[0],
            articulation=entry.articulation if worded[1] else None,
        )
        text[:] = (text + rng.normal(0, rng.uniform(0, 0.08), TEXT_WIDTH)) * (rng.random() > 0.1)
        with_vibrato = rng.random() < 0.65
        kept = rng.random(4) < [0.5 if worded[1] else 0.95, marked, 0.85 * with_vibrato, 0.7 * with_vibrato]
        hiss = 1 + np.searchsorted(self.hiss_classes[entry.kind[:2]], take.hiss)
        source = np.array([library_index(entry.library), 1 + (entry.pitch is None), hiss, speed != 1], np.int16)
        return Crop(
            rows.astype(np.int32),
            level.astype(np.float32),
            weight.astype(np.float32),
            np.array([alpha, *betas], np.float32),
            content.features.astype(np.float16),
            (content.marks * kept).astype(np.int8),
            content.extent.astype(np.int16),
            content.pitch,
            expression.astype(np.int16),
            text,
            source * (rng.random(4) < [0.35, 0.5, 0.6, 1]),
        )

    def _heard_bend(self, rng: np.random.Generator, rows: Rows, scale: float) -> Array:
        """The pitch control. The lower its scale, the more of its vibrato is someone else's, and so to be ignored."""
        own, other = self.bend[rows], self.bend.take(rng.integers(len(self.bend)) + np.arange(len(rows)), mode="wrap")
        trust, slow = np.clip((scale - 0.3) / 0.65 + rng.normal(0, 0.08), 0, 1), drift(own)
        foreign = ((other - 0.6 * drift(other)) * rng.uniform(0.5, 2)).clip(-40, 40)
        # A separated stem gives a less exact pitch, and one from a hall has none at times.
        error = rng.normal(0, rng.uniform(0, 2.5), len(rows)) + _wander(rng, len(rows), 3) * max(0, rng.uniform(-4, 5))
        error[_wander(rng, len(rows), 8) > rng.uniform(0.3, 4)] = np.nan
        return slow + trust * (own - slow) + (1 - trust) * foreign + error

    def chain(self, rng: np.random.Generator, take: Take, frames: int) -> tuple[Rows, Array, list[FrameNote]]:
        """Rows, their gains and the notes of alike clips, end to end. Most held notes are cut short, to make joins."""
        takes, keys = self.alike[take.entry.kind], self.keys[take.entry.kind]
        pace, legato = np.exp(rng.uniform(np.log(14), np.log(130))), rng.uniform(0.3, 1)
        key, swell = np.array([0, 3 * take.effort, take.hiss / 3]), rng.normal(0, 0.02)
        rows, gains, notes, length, joined = [], [], [], 0, False
        while length < frames:
            own, first, stop = take.notes, 0, take.frames
            gain = 10 ** ((rng.normal(EFFORT_DB * take.effort, 2) - take.level) / 10)
            if take.entry.pitch is not None:
                note, held = own[0], max(5, round(pace * np.exp(rng.normal(0, 0.5))))
                skipped = min(int(rng.integers(3, 14)), (note.offset - note.onset) // 4) if joined else -2
                first, slur = max(0, note.onset + skipped), 1 if joined else -1
                can_cut = first + held < note.offset and take.entry.articulation != "short"
                joined = can_cut and rng.random() < legato
                stop = min(stop, first + held if joined else note.offset + int(rng.exponential(8)) + 1)
                own = [
                    note._replace(onset=max(0, note.onset - first), offset=min(note.offset, stop) - first, slur=slur)
                ]
            notes += [note.moved(length) for note in own]
            rows.append(take.start + np.arange(first, stop))
            gains.append(np.full(stop - first, gain, np.float32))
            length += stop - first
            key[:2] = take.notes[-1].pitch, key[1] + swell * min(stop - first, FRAMES)
            take = takes[np.argmin(np.abs(keys - key).sum(axis=1) + rng.uniform(0, 22, len(takes)))]
        return np.concatenate(rows), np.concatenate(gains), notes


def _heard_power(rng: np.random.Generator, power: Array) -> Array:
    """The average level, often as a stem would give it: prolonged by a room, and wavering."""
    if rng.random() < 0.5:
        wet, kept = rng.uniform(0, 0.6), np.exp(-1 / rng.uniform(3, 14))
        power = (1 - wet) * power + wet * lfilter([1 - kept], [1, -kept], power)
        power *= 10 ** (_wander(rng, len(power), 20) * rng.uniform(0, 0.3))
    return average(power).astype(np.float32)


def _wander(rng: np.random.Generator, frames: int, step: int) -> NDArray[np.float64]:
    """A curve through a random value in every `step` frames."""
    return np.interp(np.arange(frames) / step, np.arange(frames // step + 2), rng.normal(size=frames // step + 2))


def _loosened(
    rng: np.random.Generator, notes: list[FrameNote], speed: float, tuning: float, first: int, last: int
) -> list[FrameNote]:
    """The notes about frames `first` to `last`, once played at `speed`, with small errors."""
    onsets = [note.onset / speed for note in notes]
    near = notes[max(0, bisect(onsets, first) - 2) : bisect(onsets, last) + 1]
    slurs_known, loose, earliest = rng.random() < 0.6, list[FrameNote](), -1000
    for note, (early, late, detuning) in zip(near, rng.normal(0, [0.4, 1, 0.1], (len(near), 3)).tolist(), strict=True):
        onset = earliest = max(earliest + 1, round(note.onset / speed + early))
        offset = max(onset + 1, round(note.offset / speed + late))
        if loose and (loose[-1].offset > onset or note.slur == 1 or (onset - loose[-1].offset < 8 and late > 0)):
            loose[-1] = loose[-1]._replace(offset=onset)
        pitch = note.pitch + tuning + detuning
        loose.append(note._replace(onset=onset, offset=offset, pitch=pitch, slur=note.slur * slurs_known))
    return loose


def library_index(name: str) -> int:
    """A stable row for any library's name; 0 stands for none in particular."""
    return 1 + zlib.crc32(name.encode()) % (LIBRARY_SLOTS - 1)
