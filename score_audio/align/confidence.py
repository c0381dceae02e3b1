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
    "constant": -0.82,
    "shortfall": -10.4,  # how much better other places in the score fit
    "likeness_around": 1.82,  # of the recording to the score, in the seconds around
    "liberty": -5.49,  # how far the chord before was from the local tempo
    "shift": -0.3,  # frames between the note's own onset and its chord's
    "plain": 0.07,  # how strong the note's onset is, and how little others compete
    "alone_around": 4.42,
    "flux": 1.05,  # the rise of the spectrum at the note's partials
    "chord_flux": 0.71,
    "earlier_flux": -3.44,
    "chord_before": -0.36,  # the chord's gain just before and just after
    "chord_after": -2.25,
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
    gain = fitted.relative(every, onsets.frame, onsets.frame, np.minimum(expected.offset, onsets.frame + FREE))
    gain = gain.clip(0, 1.2)
    found = {
        "constant": np.ones(len(every)),
        "shortfall": played.shortfall,
        "likeness_around": around(played.likeness),
        "liberty": played.liberty.clip(0, 1),
        "shift": np.abs(onsets.frame - expected.onset),
        "plain": onsets.plain,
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
