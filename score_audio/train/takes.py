"""What is measured of each analysed clip, to label the re-voicer's examples with."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import PARTIALS, Array
from score_audio.revoice.vibrato import vibrato_depth
from score_audio.train.analysis import controls_of, frame_notes
from score_audio.train.manifest import Entry
from score_audio.train.samples import Clip

LOUDNESS = {"pp": -1, "p": -0.8, "mp": -0.3, None: 0, "mf": 0.1, "f": 0.7, "ff": 1}
SLUR_DIP = 9  # dB; a join that sinks further was tongued, or bowed anew
HISS = slice(PARTIALS + 4, None)  # the lowest bands hold rumble


class Take(NamedTuple):
    """A clip, as rows of the table of all clips' frames."""

    entry: Entry
    notes: list[FrameNote]
    start: int
    frames: int
    level: float  # dB, while it sounds
    hiss: float  # the noise's share of the power, in dB
    brightness: float  # octaves from the fundamental to the centre of the partials
    doubtful: list[FrameNote]  # notes that are not what they are labelled
    effort: float = 0  # how hard it is played, in standard deviations of the instrument


def measure_takes(clips: Sequence[Clip]) -> list[Take]:
    """The clips are normalised and most phrases are labelled mf, so effort is read mainly from brightness."""
    starts = accumulate((len(clip.data) for clip in clips), initial=0)
    takes, alike = [_take(clip, start) for clip, start in zip(clips, starts, strict=False)], defaultdict(list)
    for index, take in enumerate(takes):
        alike[take.entry.instrument, take.entry.section, take.entry.articulation].append(index)
    for indices in alike.values():
        pitches = np.array([np.mean([note.pitch for note in takes[index].notes]) for index in indices])
        terms, brightness = np.vander(pitches - 60, 3), np.array([takes[index].brightness for index in indices])
        excess = brightness - terms @ np.linalg.lstsq(terms, brightness)[0]
        for index, brighter in zip(indices, (excess / (excess.std() + 0.05)).clip(-2.2, 2.2), strict=True):
            takes[index] = takes[index]._replace(effort=0.85 * brighter + 0.4 * LOUDNESS[takes[index].entry.dynamic])
    return takes


def _take(clip: Clip, start: int) -> Take:
    bend, power = controls_of(clip.data)
    level, notes = 10 * np.log10(power.sum(axis=1)), list[FrameNote]()
    for note in frame_notes(clip):
        held, slur = slice(note.onset, note.offset), -1
        if notes and notes[-1].offset == note.onset:
            usual = min(np.median(level[notes[-1].onset : note.onset]), np.median(level[held]))
            slur = 1 if level[max(0, note.onset - 3) : note.onset + 4].min() > usual - SLUR_DIP else -1
        cents, decibels = np.nan_to_num([vibrato_depth(bend[held]), vibrato_depth(level[held])], nan=-1)
        notes.append(note._replace(slur=slur, vibrato=(cents, decibels)))
    sounding = level[notes[0].onset : notes[-1].offset + 1]
    shares = power.sum(axis=0) / power.sum()
    strong = (np.sqrt(shares[:PARTIALS]) - 0.005).clip(1e-9)  # the weakest are noise
    brightness = np.log2(np.average(np.arange(1, PARTIALS + 1), weights=strong))
    doubtful = [note for note in notes if clip.entry.pitch is None and _is_doubtful(power[note.onset : note.offset])]
    hiss = 10 * np.log10(shares[HISS].sum())
    return Take(clip.entry, notes, start, len(level), np.percentile(sounding, 75), hiss, brightness, doubtful)


def _is_doubtful(power: Array) -> bool:
    """A double stop or a slip of the pitch tracker: only every second or third partial sounds, or much lies between."""
    shares = power.sum(axis=0) / power.sum()
    partials = shares[:PARTIALS]
    return bool(max(partials[1::2].sum(), partials[2::3].sum()) > 0.98 * partials.sum() or shares[HISS].sum() > 0.06)
