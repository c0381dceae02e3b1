"""The separator's second stage: examples cut from the user's own multitracks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from numpy.typing import NDArray

from score_audio.audio.source import Audio
from score_audio.builtin import DEFAULT_ALIGNER
from score_audio.evaluate.multitrack import find_pieces, open_multitrack
from score_audio.plugins import Plugins
from score_audio.separate.casting import Casting
from score_audio.separate.scene import Cast
from score_audio.separate.sheet import lay_out
from score_audio.train.acoustics import GRID, RUN_UP, samples_for
from score_audio.train.labels import RATE
from score_audio.train.misreading import misread
from score_audio.train.mixtures import STEREO, Batch, frames_for


class Recording(NamedTuple):
    tracks: NDArray[np.float16]  # (parts, 1 or 2 channels, samples)
    casting: Casting  # whose players are in the same order


class Multitracks:
    """A batch is cut from one piece, with its tracks at new levels. Mono tracks are put in new rooms too."""

    def __init__(self, folders: Sequence[Path], report: Callable[[str], None]) -> None:
        plugins, self.recordings = Plugins(), []
        for piece in find_pieces(folders, plugins):
            report(f"Aligning {piece.name}")
            with open_multitrack(piece, plugins.find("aligner", DEFAULT_ALIGNER)) as opened:
                parts = tuple(part for part in piece.score.parts if part.name in opened.tracks)
                casting = Casting(replace(opened.alignment, score=replace(piece.score, parts=parts)))
                self.recordings.append(Recording(_load([opened.tracks[part.name] for part in parts]), casting))
        lengths = np.array([recording.tracks.shape[-1] for recording in self.recordings])
        self.chances = lengths / lengths.sum()

    def draw(self, rng: np.random.Generator, scenes: int) -> Batch:
        tracks, casting = self.recordings[rng.choice(len(self.chances), p=self.chances)]
        parts, channels, _ = tracks.shape
        frames = frames_for(parts)
        samples = samples_for(frames)
        signals = torch.zeros(parts + 1, channels, scenes, samples, dtype=torch.float16)
        casts: list[Cast] = []
        for scene in range(scenes):
            # Around a note, so that no scene is all rests.
            start = max(
                0, round((rng.choice(casting.onsets) - rng.uniform(RUN_UP, frames) * GRID.frame_seconds) * RATE)
            )
            sound = tracks[..., start : start + samples] * 10 ** (rng.normal(0, 2, (parts, 1, 1)) / 20)
            signals[:parts, :, scene, : sound.shape[-1]] = torch.from_numpy(sound)
            players, notes = casting.between(start / RATE, (start + samples) / RATE, everyone=True)[1]
            casts.append(misread(rng, players, [[n for n in notes if n.player == p] for p in range(parts)]))
        return Batch(signals, 1 + int(rng.random() < STEREO), lay_out(GRID, frames, casts))


def _load(tracks: Sequence[Audio]) -> NDArray[np.float16]:
    """At RATE, with their first two channels. The loudest peaks at 1, which half precision holds best."""
    sounds, peaks = [], []
    for track in tracks:
        sound = soxr.resample(track.read(0, track.frames)[:2].T, track.rate, RATE).T
        peaks.append(np.abs(sound).max() + 1e-20)
        sounds.append((sound / peaks[-1]).astype(np.float16))
    loaded = np.stack(sounds)
    loaded *= (np.array(peaks) / max(peaks)).astype(np.float16)[:, None, None]
    return loaded
