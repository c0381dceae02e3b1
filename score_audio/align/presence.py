"""Parts that are written but that nobody plays, such as the solo of a play-along track.

A part is judged only where it has partials to itself, so one that doubles others throughout counts as played.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtr

from score_audio.align.features import BANDS, FRAME
from score_audio.align.performance import Performance
from score_audio.align.written import Indices, Written
from score_audio.harmonic.nmf import Matrix

PARTIALS = np.round(12 * np.log2(np.arange(1, 11))).astype(np.intp)  # semitones above the note
LOWEST = 52  # MIDI pitch, below which neighbouring semitones are not resolved
JUDGED = 150  # notes of each part
RINGING = 0.5  # seconds for which the others' notes may still be heard
STANDS_OUT = 3  # times the power of the free bands around
QUIET = 0.02  # those bands' power, against the strongest, above which a note may just be buried
FAINTEST = 0.5  # the share of its notes that stand out, even in a part that is played faintly
DOUBT = 0.005  # the chance of so few, below which the part is absent
PLAIN = 0.8  # the share of the other parts' notes that must stand out, or it is the recording that is unclear


def absent_parts(written: Written, played: Performance, power: Matrix, stretch: float) -> Indices:
    """`power` is that of each frame and band."""
    parts = written.part[played.note]
    long_enough = written.pitched[played.note] & (played.offset - played.onset > 0.15)
    counts = np.zeros((parts.max() + 1, 3), np.intp)
    for part in np.unique(parts[long_enough]):
        rows = np.flatnonzero(long_enough & (parts == part))
        counts[part] = _count(written, played, rows[:: len(rows) // JUDGED + 1], power, stretch)
    heard, missing, judged = counts.T
    absent = bdtr(judged - missing, judged, FAINTEST) < DOUBT
    return np.flatnonzero(absent & (heard[~absent].sum() > PLAIN * judged[~absent].sum()))


def _count(written: Written, played: Performance, rows: Indices, power: Matrix, stretch: float) -> Indices:
    """Of the notes with a low partial to themselves: how many stand out, are missing, and there are."""
    notes, every = played.note[rows], np.arange(len(rows))
    start, end, pitch = (
        written.start[notes] - RINGING / stretch,
        written.end[notes] + 0.1 / stretch,
        written.pitch[notes],
    )
    others = written.roll(start, end) * (end - start)[:, None]
    others[every, pitch] -= written.end[notes] - written.start[notes]
    taken = (others > 0.01) @ np.isin(BANDS - np.arange(128)[:, None], PARTIALS).astype(np.float32) > 0
    own = np.isin(BANDS - pitch[:, None], PARTIALS[:3]) & ~taken & (BANDS >= LOWEST)

    frames = np.linspace(played.onset[rows] + 0.08, played.offset[rows] - 0.03, 8, axis=1) / FRAME
    level = power[frames.astype(np.intp).clip(0, len(power) - 1)].mean(axis=1)
    nearby = sliding_window_view(np.pad(level, ((0, 0), (4, 4)), "reflect"), 9, axis=1)
    floor = np.sort(nearby, axis=2)[..., 3]
    skirt, strongest = level < 0.25 * nearby[..., 3:6].max(axis=2), level.max(axis=1, keepdims=True)
    own &= ~skirt | (level < 0.001 * strongest)  # a loud neighbour's skirt could hide the note
    heard = (own & ~skirt & (level > STANDS_OUT * floor)).any(axis=1)
    missing = ~heard & (own & (floor < QUIET * strongest)).any(axis=1)
    return np.sum([heard, missing, own.any(axis=1)], axis=1)
