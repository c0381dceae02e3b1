"""How likely each onset is to lie within 50 ms of the truth: a logistic regression on signs of a plain one."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from score_audio.align.edges import Onsets
from score_audio.align.gains import FREE, Gains, Notes
from score_audio.align.written import Floats

# As benchmarks/confidence.py prints them.
WEIGHTS = {
    "constant": -1.85,
    "likeness": 0.23,  # of the recording to the score, at the note's chord
    "likeness_around": 4.34,
    "liberty": -5.92,  # how far the chord before was from the local tempo
    "shift": -0.28,  # frames between the note's own onset and its chord's
    "alone": 0.13,  # how little other onsets compete
    "alone_around": 3.12,
    "flux": 0.94,  # the rise of the spectrum at the note's partials
    "chord_flux": 0.28,
    "earlier_flux": -3.41,
    "chord_before": -0.57,  # the chord's gain just before and just after
    "chord_after": -2.02,
}


def signs(fitted: Gains, expected: Notes, onsets: Onsets, likeness: Floats, liberty: Floats) -> Floats:
    """(notes, signs), in the order of WEIGHTS."""
    every, chord = np.arange(len(likeness)), np.unique(expected.onset, return_inverse=True)[1]
    tenth = (expected.onset.clip(0) / 10).astype(np.intp)

    def of_chord(values: Floats) -> Floats:
        return (np.bincount(chord, values) / np.bincount(chord))[chord]

    def around(values: Floats) -> Floats:
        total, count = (gaussian_filter1d(np.bincount(tenth, each), 12)[tenth] for each in (values, values * 0 + 1))
        return total / count

    flux = fitted.around(fitted.flux, every, onsets.frame)
    gain = fitted.relative(every, onsets.frame, onsets.frame, np.minimum(expected.offset, onsets.frame + FREE))
    gain = gain.clip(0, 1.2)
    found = {
        "constant": np.ones(len(every)),
        "likeness": likeness,
        "likeness_around": around(likeness),
        "liberty": liberty.clip(0, 1),
        "shift": np.abs(onsets.frame - expected.onset),
        "alone": onsets.alone,
        "alone_around": around(onsets.alone),
        "flux": flux[:, FREE],
        "chord_flux": of_chord(flux[:, FREE]),
        "earlier_flux": of_chord(flux[:, FREE - 10 : FREE - 4].max(axis=1)),
        "chord_before": of_chord(gain[:, FREE - 8 : FREE - 3].mean(axis=1)),
        "chord_after": of_chord(gain[:, FREE + 3 : FREE + 7].mean(axis=1)),
    }
    return np.stack([found[name] for name in WEIGHTS], axis=1)


def confidence(signs: Floats, onsets: Floats) -> Floats:
    """A note that has no signs, being unpitched, takes the confidence of those around it."""
    chances = expit(signs @ np.array(list(WEIGHTS.values())))
    known = np.flatnonzero(signs.any(axis=1))
    known = known[np.argsort(onsets[known])]
    return np.where(signs.any(axis=1), chances, np.interp(onsets, onsets[known], chances[known]) if len(known) else 0)
