"""Fit the weights of score_audio/align/confidence.py to rendered excerpts, and say how well the present ones do."""

import numpy as np
from rendering import arguments, excerpt, in_hall, movements, onset_errors, perform, render, roughened
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import mannwhitneyu

from score_audio import Alignment, ArrayAudio, PlayedNote, Score
from score_audio.align import notes
from score_audio.align.aligner import follow
from score_audio.align.confidence import WEIGHTS
from score_audio.align.spectrogram import resampled
from score_audio.align.written import Written
from score_audio.stages import no_progress

SECONDS = 30


def examples(score: Score, audio: ArrayAudio, truth: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """The signs of each pitched note found, and whether it is within 50 ms."""
    written = Written.of(score)
    with resampled(audio) as sound:
        tuning, played, _ = follow(written, sound, (), True, no_progress)
        timed, signs = notes.time_notes(written, played, sound, tuning, no_progress)
    found = [
        PlayedNote(score.parts[part].name, written.notes[note], 1, onset * notes.FRAME, 0, 0, 0)
        for part, note, onset in zip(timed.part, played.note, timed.onset, strict=True)
    ]
    pitched = signs.any(axis=1)
    return signs[pitched], onset_errors(truth, found)[pitched] <= 0.05


def main() -> None:
    args = arguments(__doc__)
    rng, sets = np.random.default_rng(args.seed), []
    scores = [movement for _, _, movement in movements(args.scores)]
    for index, score in enumerate(scores):
        spread = float(rng.choice([0.012, 0.025, 0.045]))
        truth = excerpt(perform(score, score.order, rng, spread, fermatas=0.15), 0, SECONDS)
        dry = render(truth, args.soundfont)
        sets += [("dry", *examples(score, dry, truth)), ("hall", *examples(score, in_hall(dry, rng), truth))]
        if index % 2:
            sets.append(("rough", *examples(score, roughened(dry, rng), truth)))
        elif index % 4:
            sets.append(("another piece", *examples(scores[index - 1], dry, truth)))

    def loss(weights: np.ndarray) -> float:  # each excerpt counts the same, however many notes it has
        return sum(np.mean(np.logaddexp(0, signs @ weights) - right * (signs @ weights)) for _, signs, right in sets)

    present = np.array(list(WEIGHTS.values()))
    for condition in dict.fromkeys(name for name, _, _ in sets):
        own = [(expit(signs @ present), right) for name, signs, right in sets if name == condition]
        ranked = [
            mannwhitneyu(p[ok], p[~ok])[0] / ok.sum() / (~ok).sum() for p, ok in own if 4 < ok.sum() < len(ok) - 4
        ]
        said, was = np.mean([(p.mean(), ok.mean()) for p, ok in own], axis=0)
        print(f"{condition}: confidence {said:.2f}, within 50 ms {was:.2f}, ROC area {np.mean(ranked or [np.nan]):.2f}")
    print(dict(zip(WEIGHTS, minimize(loss, present).x.round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main()
