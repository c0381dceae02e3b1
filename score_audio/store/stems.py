"""Write a separator's stems and the residual, at the recording's whole length."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from score_audio.audio.reading import BLOCK
from score_audio.audio.source import Audio, Block
from score_audio.audio.writing import wav_writer
from score_audio.errors import ScoreAudioError
from score_audio.planning.grouping import Groups
from score_audio.project import RESIDUAL, stem_file
from score_audio.score.passage import Passage
from score_audio.separate.audibility import Meter
from score_audio.stages import Alignment, Progress, Separator, share

type Span = tuple[int, int]  # samples

BEFORE, AFTER = 0.25, 1.0  # seconds separated around a passage, for its first attack and its last ring
FADE = 0.05  # seconds, within those margins


def spans(alignment: Alignment, audio: Audio, bars: Passage | None) -> list[Span]:
    """Where `bars` are heard: once for each pass, unless the passes meet."""
    if bars is None:
        return [(0, audio.frames)]
    heard = [(bar.onset, bar.offset) for bar in alignment.bars if bars.takes(bar.bar, bar.pass_number)]
    if not heard:
        raise ScoreAudioError(f"bars {bars.text} were not found in the recording; choose bars that are played")
    heard += [(note.onset, note.offset) for note in alignment.notes if bars.takes(note.note.bar, note.pass_number)]
    merged: list[Span] = []
    for onset, offset in sorted(heard):
        start = max(round((onset - BEFORE) * audio.rate), 0)
        stop = min(round((offset + AFTER) * audio.rate), audio.frames)
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif start < stop:
            merged.append((start, stop))
    return merged


def write_stems(
    separator: Separator,
    alignment: Alignment,
    audio: Audio,
    groups: Groups,
    wanted: Sequence[Span],
    folder: Path,
    progress: Progress,
) -> dict[str, float]:
    """Stems are silent outside the spans. Returns each one's level against the recording, in dB."""
    meter = Meter(alignment, groups, audio.rate)
    with ExitStack() as stack:
        write = {name: stack.enter_context(wav_writer(folder / stem_file(name), audio)) for name in [*groups, RESIDUAL]}
        start = 0
        for length, stems in _whole_length(separator, alignment, audio, groups, wanted, progress):
            residual = audio.read(start, start + length)
            meter.add(start, residual, stems)
            for name in groups:
                if name in stems:
                    write[name](stems[name])
                    residual -= stems[name]
                else:
                    write[name].skip(length)
            write[RESIDUAL](residual)
            start += length
    return meter.levels()


def _whole_length(
    separator: Separator, alignment: Alignment, audio: Audio, groups: Groups, wanted: Sequence[Span], progress: Progress
) -> Iterator[tuple[int, dict[str, Block]]]:
    """Consecutive lengths, each with a block of every stem, or with none between the spans."""
    total, done, position = sum(stop - start for start, stop in wanted), 0, 0
    for start, stop in wanted:
        yield from _gap(start - position)
        position = start
        own = share(progress, done / total, (done + stop - start) / total)
        for stems in separator(alignment, audio, groups=groups, span=(start, stop), progress=own):
            length = stems[next(iter(groups))].shape[1]
            gain = _fades(position, position + length, (start, stop), audio)
            yield length, {name: stems[name] if gain is None else stems[name] * gain for name in groups}
            position += length
        if position != stop:
            raise ValueError(f"it gave {position - start} samples, not {stop - start}")
        done += stop - start
    yield from _gap(audio.frames - position)


def _gap(length: int) -> Iterator[tuple[int, dict[str, Block]]]:
    for start in range(0, length, BLOCK):
        yield min(BLOCK, length - start), {}


def _fades(first: int, last: int, span: Span, audio: Audio) -> Block | None:
    """The gain of samples first to last, or None where it is 1. The recording's own ends do not fade."""
    fade = FADE * audio.rate
    opens, closes = span[0] if span[0] else -fade, span[1] if span[1] < audio.frames else span[1] + fade
    if opens + fade <= first and last <= closes - fade:
        return None
    samples = np.arange(first, last)
    return np.minimum(np.minimum(samples - opens, closes - samples) / fade, 1).astype(np.float32)
