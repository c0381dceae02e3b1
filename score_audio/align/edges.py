"""Where each note begins and ends, given its gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from score_audio.align.gains import FREE, LAGS, Gains, Notes
from score_audio.align.written import Floats, Indices

# What each sign of an onset adds to its log-odds when it is as plain as can be.
RISE, FALL, DIP, RISE_AGAIN, FLUX = 8, 4, 5, 3, 3
SPREADS = np.geomspace(1, 6, 11)  # frames by which an ensemble's players may typically be apart


@dataclass(frozen=True)
class Joins:
    """How each note stands among those of its own part."""

    before: Indices  # pairs of notes of which one ends as the other begins
    after: Indices
    allowed: NDArray[np.bool_]  # (notes, lags): the onsets that keep the part's notes in order

    @classmethod
    def of(cls, notes: Notes) -> Joins:
        pairs, room = [], np.empty((2, len(notes.part), 1))
        for part in np.unique(notes.part):
            own = np.flatnonzero(notes.part == part)
            onset, offset = notes.onset[own], notes.offset[own]
            slack = 1 + 0.15 * np.minimum(offset - onset, 60)  # MIDI files end notes a little early
            meets = (np.abs(offset[:, None] - onset) < slack[:, None]) & (onset[:, None] < onset)
            pairs.append(own[np.argwhere(meets)])
            moments, index = np.unique(onset, return_inverse=True)
            gaps = np.diff(moments, prepend=-np.inf, append=np.inf)
            room[:, own, 0] = gaps[index], gaps[index + 1]
        before, after = np.concatenate(pairs).T
        return cls(
            before, after, (-room[0] < 2 * LAGS) & (room[1] > 2 * LAGS) & (np.abs(LAGS) <= notes.leeway[:, None])
        )


def _loudness(gain: Floats) -> Floats:
    return np.log1p(3 * np.minimum(gain, 1.2)) / np.log1p(3)


def _rise(gain: Floats) -> Floats:
    """How far the next few frames lie above the last few, up to about 1 for gains that peak at 1."""
    ramp = np.arange(1, 7) / 21
    return correlate1d(_loudness(gain), np.concatenate([-ramp, [0], ramp[::-1]]), axis=1, mode="nearest")


def _evidence(fitted: Gains, notes: Notes, joins: Joins) -> Floats:
    """(notes, lags): the log-odds of an onset, from the note's own rise and the previous note's fall."""
    every, before, after = np.arange(len(notes.onset)), joins.before, joins.after
    own = fitted.relative(every, notes.onset, notes.onset, np.minimum(notes.offset, notes.onset + FREE))
    ending = np.maximum(notes.onset, notes.offset - FREE)
    previous = fitted.relative(before, notes.onset[after], ending[before], notes.offset[before])
    # Tonguing brings the fall forward and a hall delays it, so it vouches for any rise near it.
    falls = np.zeros_like(own)
    np.add.at(falls, after, maximum_filter1d(-_rise(previous), 7, axis=1) / np.bincount(after)[after, None])
    evidence = RISE * _rise(own) + FALL * falls

    # A repeated note shares its gain with the one before, and begins on the way out of the dip between them.
    repeated = after[fitted.template[before] == fitted.template[after]]
    wide, narrow = (uniform_filter1d(_loudness(own[repeated]), size, axis=1, mode="nearest") for size in (21, 3))
    dip = maximum_filter1d(wide - narrow, 5, axis=1, origin=1)
    evidence[repeated] = DIP * dip + RISE_AGAIN * _rise(own[repeated])
    return evidence + FLUX * fitted.around(fitted.flux, every, notes.onset)


class Onsets(NamedTuple):
    frame: Floats
    alone: Floats  # the share of the evidence that is for an onset near it
    plain: Floats  # the same given the chord's time, and less where the evidence is weak
    strain: Floats  # how far it lies from its chord, for an ensemble as tight as this one


def onsets(fitted: Gains, notes: Notes, joins: Joins) -> Onsets:
    """Each note's own onset."""
    evidence = _evidence(fitted, notes, joins)
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True)) * joins.allowed
    # How closely this ensemble keeps together decides how much evidence it takes to move a note from its chord.
    priors = np.exp(-np.abs(LAGS) / SPREADS[:, None]).T
    spread = SPREADS[np.log(odds @ priors / (joins.allowed @ priors)).sum(axis=0).argmax()]
    # Squared, because every attack is blurred, which makes a loose ensemble look tighter than it is.
    belief = odds * np.exp(-np.abs(LAGS) / (1.25 * spread**2))
    best = belief.argmax(axis=1)
    near = np.abs(LAGS - LAGS[best, None]) <= 4
    alone, likely = (np.average(near, axis=1, weights=each) for each in (odds * np.exp(-np.abs(LAGS) / 12), belief))
    strength = evidence[np.arange(len(best)), best].clip(0)
    return Onsets(
        notes.onset.round() + LAGS[best],
        alone,
        likely * (1 - np.exp(-strength / 3)),
        np.log1p(np.abs(LAGS[best]) / spread**2),
    )


def offsets(fitted: Gains, notes: Notes, joins: Joins, onset: Floats) -> Floats:
    """A note ends where its gain falls or, if it lasts until then, where its part's next note begins."""
    expected = notes.offset.copy()
    expected[joins.before] = onset[joins.after]
    gain = fitted.relative(np.arange(len(onset)), expected, np.maximum(onset, expected - 2 * FREE), expected)
    length = np.maximum(expected - onset, 1)[:, None]
    latest = np.minimum(length, FREE - 10)  # at FREE the gain is cut off, which is no fall
    latest[joins.before] = 0
    merit = np.where((-0.6 * length <= LAGS) & (latest >= LAGS), -_rise(gain) - 0.005 * np.abs(LAGS), -np.inf)
    lag = LAGS[merit.argmax(axis=1)]
    held = gain[joins.before, FREE - 10 : FREE - 2].max(axis=1) > 0.1
    lag[joins.before[held]] = 0
    return np.maximum(expected + lag, onset + 2)
