"""The second step: each note of each part is timed and tuned separately, a stretch of the recording at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from score_audio.align import confidence, edges, intonation, spectrogram
from score_audio.align.features import Tuning
from score_audio.align.gains import BINS, FREE, GRID, Gains, Notes
from score_audio.align.performance import Performance
from score_audio.align.written import Floats, Indices, Written
from score_audio.audio.source import Audio, Block
from score_audio.audio.threads import on_all_cores
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Progress

FRAME = GRID.frame_seconds
CHUNK = 2000  # frames that share one set of templates
CONTEXT = 100  # frames fitted either side of a chunk
ANCHORED = 8  # frames by which a player may be apart from a chord that the user has anchored


def time_notes(
    written: Written, played: Performance, audio: Audio, tuning: Tuning, progress: Progress
) -> tuple[Notes, Floats]:
    """A row for each row of `played`, and its signs of confidence. Unpitched notes keep the ensemble's times."""
    leeway, signs = np.where(played.anchored, ANCHORED, FREE), np.zeros((len(played.note), len(confidence.WEIGHTS)))
    part, pitch = written.part[played.note], written.pitch[played.note]
    expected = Notes(part, pitch, played.onset / FRAME, played.offset / FRAME, tuning.at(played.onset), leeway)
    timed = expected.take(np.arange(len(part)))
    count = GRID.count(audio.frames)

    def fill(start: int, stop: int, first: int, rows: Indices, samples: Block) -> None:
        """Only the edges that lie in this chunk, so that chunks can be worked on at once."""
        magnitude = spectrogram.magnitude(samples, GRID)[:, :BINS]
        found, their_signs = _time_chunk(
            magnitude / (magnitude.mean() + 1e-20), expected.take(rows, first), played.take(rows)
        )
        begins = (expected.onset[rows] >= start) & (expected.onset[rows] < stop)
        ends = (expected.offset[rows] >= start) & (expected.offset[rows] < stop)
        timed.onset[rows[begins]] = found.onset[begins] + first
        timed.offset[rows[ends]] = found.offset[ends] + first
        timed.cents[rows[begins]] = found.cents[begins]
        signs[rows[begins]] = their_signs[begins]

    def chunks() -> Iterator[Callable[[], None]]:
        for start, stop in pairwise(np.linspace(0, count, -(-count // CHUNK) + 1).astype(int)):
            first, last = max(start - CONTEXT, 0), min(stop + CONTEXT, count)
            rows = np.flatnonzero(written.pitched[played.note] & (expected.offset >= first) & (expected.onset < last))
            if len(rows):
                yield partial(fill, start, stop, first, rows, GRID.samples(audio, first, last))
            progress(stop / count)

    on_all_cores(chunks())
    return timed, signs


def _time_chunk(magnitude: Matrix, expected: Notes, played: Performance) -> tuple[Notes, Floats]:
    joins, fitted = edges.Joins.of(expected), Gains.fit(magnitude, expected)
    onsets = edges.onsets(fitted, expected, joins)
    notes = replace(expected, onset=onsets.frame, offset=edges.offsets(fitted, expected, joins, onsets.frame))
    notes = replace(notes, cents=intonation.cents(magnitude, fitted, notes))
    return notes, confidence.signs(fitted, expected, onsets, played)
