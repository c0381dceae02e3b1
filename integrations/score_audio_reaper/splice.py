"""The recording that an edit makes: each item's own samples, one after another, with no gain, fade or stretch.

Stems of it add up to every item's source, crossfades included. So copies of the items that play the stems sound as
the items did, whatever curves REAPER uses.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from math import ceil, floor
from pathlib import Path

import numpy as np

from score_audio import Alignment, ArrayAudio, Audio, Block, ScoreAudioError, open_recording, write_wav
from score_audio_reaper.cuts import Cut
from score_audio_reaper.items import Item
from score_audio_reaper.rpp import seconds_token
from score_audio_reaper.timeline import innermost, source_type

BLOCK = 1 << 17  # samples
PAUSE = 2  # seconds kept of a gap between items
HAIR = 1e-3  # of a sample, by which REAPER's decimals may miss it
HANDLE = 256  # samples, for REAPER's resampler
PADDING = 0.1  # seconds by which two decoders may differ on a compressed file's length


@dataclass
class Stretch:
    """Samples of a cut's source, after a silence. Cuts that are only splits of one item share a stretch."""

    cut: Cut
    silence: int
    first: int
    last: int


@dataclass(frozen=True)
class Splice:
    models: Sequence[Item]  # the items in time order, with offsets that count in the recording

    @classmethod
    def write(cls, cuts: Sequence[Cut], path: Path) -> Splice:
        with ExitStack() as stack:
            sounds = {file: stack.enter_context(open_recording(file)) for file in dict.fromkeys(c.file for c in cuts)}
            rate, channels = _format(sounds)
            stretches, models = _lay_out(cuts, rate)
            frames = sum(stretch.silence + stretch.last - stretch.first for stretch in stretches)
            blocks = (*_blocks(stretch, sounds[stretch.cut.file]) for stretch in stretches)
            like = ArrayAudio(np.broadcast_to(np.float32(0), (channels, frames)), rate)
            write_wav(path, (np.broadcast_to(block, (channels, block.shape[1])) for block in blocks), like=like)
        return cls(models)

    def recording_time(self, seconds: float) -> float:
        """Of a time in the project."""
        playing = [item for item in self.models if item.start <= seconds <= item.end]
        if not playing:
            raise ScoreAudioError(f"no item of the recording plays at {seconds:g} s; give a time in the project")
        return playing[-1].source_time(seconds)

    def in_project(self, alignment: Alignment) -> Alignment:
        """With the project's times."""
        starts = [item.offset for item in self.models[1:]]

        def moved(seconds: float) -> float:
            return max(self.models[bisect_right(starts, seconds)].project_time(seconds), 0)

        return replace(
            alignment,
            tuning=tuple((moved(seconds), cents) for seconds, cents in alignment.tuning),
            bars=tuple(replace(bar, onset=moved(bar.onset), offset=moved(bar.offset)) for bar in alignment.bars),
            notes=tuple(replace(note, onset=moved(note.onset), offset=moved(note.offset)) for note in alignment.notes),
        )


def _format(sounds: Mapping[Path, Audio]) -> tuple[int, int]:
    """A mono file plays on both sides, and so may be edited in with stereo ones."""
    widest, model = max(sounds.items(), key=lambda pair: pair[1].channels)
    for file, sound in sounds.items():
        if sound.rate != model.rate or (sound.channels != model.channels and model.channels > 2):
            raise ScoreAudioError(
                f"{file.name} and {widest.name} differ in rate or channels; glue the items in REAPER, and save"
            )
    return model.rate, model.channels


def _lay_out(cuts: Sequence[Cut], rate: int) -> tuple[list[Stretch], list[Item]]:
    stretches: list[Stretch] = []
    models = []
    place = 0  # of the latest stretch's first sample in the recording
    for before, cut in zip((None, *cuts), cuts, strict=False):
        item, (first, last) = cut.item, _samples(cut.item, rate)
        if before and _runs_on(before, cut) and first >= stretches[-1].first:
            stretches[-1].last = max(stretches[-1].last, last)
        else:
            silence = round(min(max(item.start - before.item.end, 0), PAUSE) * rate) if before else 0
            place += silence + (stretches[-1].last - stretches[-1].first if stretches else 0)
            stretches.append(Stretch(cut, silence, first, last))
        models.append(item.having(f"SOFFS {seconds_token(item.offset + (place - stretches[-1].first) / rate)}"))
    return stretches, models


def _samples(item: Item, rate: int) -> tuple[int, int]:
    """An item that plays between its file's samples also draws on those around it."""
    start = item.offset * rate
    first, last = floor(start + HAIR), ceil(item.source_time(item.end) * rate - HAIR)
    lag = start - item.start * rate
    if item.rate == 1 and abs(lag - round(lag)) < HAIR:
        return first, last
    return max(first - HANDLE, min(first, 0)), last + HANDLE


def _runs_on(before: Cut, after: Cut) -> bool:
    return (
        (before.file, before.section, _loops(before)) == (after.file, after.section, _loops(after))
        and after.item.start - before.item.end <= PAUSE
        and abs(before.item.source_time(after.item.start) - after.item.offset) < 0.01
    )


def _loops(cut: Cut) -> bool:
    return bool(cut.item.chunk.number("LOOP"))


def _blocks(stretch: Stretch, sound: Audio) -> Iterator[Block]:
    """Past either end of its source an item is silent, or wraps round."""
    cut = stretch.cut
    opens, closes = (round(seconds * sound.rate) for seconds in cut.section) if cut.section else (0, sound.frames)
    size = max(closes - opens, 1)
    slack = 0 if source_type(innermost(cut.item.source)) in ("WAVE", "FLAC") else PADDING * sound.rate
    wraps = _loops(cut) and (stretch.first < 0 or stretch.last > size + slack)
    yield np.zeros((1, stretch.silence), np.float32)
    for start in range(stretch.first, stretch.last, BLOCK):
        places = np.arange(start, min(start + BLOCK, stretch.last))
        if not wraps:
            yield sound.read(opens + start, opens + start + len(places)) * ((places >= 0) & (places < size))
        elif size <= BLOCK:
            yield sound.read(opens, opens + size)[:, places % size]
        else:
            head = sound.read(opens + start % size, opens + min(start % size + len(places), size))
            yield np.hstack([head, sound.read(opens, opens + len(places) - head.shape[1])])
