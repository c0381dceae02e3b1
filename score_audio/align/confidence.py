"""How likely each onset is to lie within 50 ms of the truth: a logistic regression on signs of a plain one."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from score_audio.align.edges import Onsets
from score_audio.align.gains import FREE, Gains, Notes
from score_audio.align.performance import Performance
from score_audio.align.written import Floats

# As benchmarks/confidence.py prints them.
WEIGHTS = {
    "constant": -2.81,
    "shortfall": -10.33,  # how much better other places in the score fit
    "likeness": 2.63,  # of the recording to the score, in the seconds around
    "liberty": -0.37,  # how far the chord before was from the local tempo
    "strain": -0.8,  # these three are as in Onsets
    "plain": 2.0,
    "alone": 2.14,
    "flux": 0.76,  # the rise of the spectrum at the chord's partials
    "earlier_flux": -1.82,
}


def signs(fitted: Gains, expected: Notes, onsets: Onsets, played: Performance) -> Floats:
    """(notes, signs), in the order of WEIGHTS."""
    every, chord = np.arange(len(played.note)), np.unique(expected.onset, return_inverse=True)[1]
    tenth = (expected.onset.clip(0) / 10).astype(np.intp)

    def of_chord(values: Floats) -> Floats:
        return (np.bincount(chord, values) / np.bincount(chord))[chord]

    def around(values: Floats) -> Floats:
        total, count = (gaussian_filter1d(np.bincount(tenth, each), 12)[tenth] for each in (values, values * 0 + 1))
        return total / count

    flux = fitted.around(fitted.flux, every, onsets.frame)
    found = {
        "constant": np.ones(len(every)),
        "shortfall": played.shortfall,
        "likeness": around(played.likeness),
        "liberty": played.liberty.clip(0, 1),
        "strain": onsets.strain,
        "plain": onsets.plain,
        "alone": around(onsets.alone),
        "flux": of_chord(flux[:, FREE]),
        "earlier_flux": of_chord(flux[:, FREE - 10 : FREE - 4].max(axis=1)),
    }
    return np.stack([found[name] for name in WEIGHTS], axis=1)


def confidence(signs: Floats, onsets: Floats) -> Floats:
    """A note that has no signs, being unpitched, takes the confidence of those around it."""
    chances = expit(signs @ np.array(list(WEIGHTS.values())))
    known = np.flatnonzero(signs.any(axis=1))
    known = known[np.argsort(onsets[known])]
    return np.where(signs.any(axis=1), chances, np.interp(onsets, onsets[known], chances[known]) if len(known) else 0)
