"""How often a rendered excerpt is refused: with its own score, and with the one before it in the folder.

That one is a near miss where it is another movement of the same work, or another chorale.
"""

from collections import defaultdict

import numpy as np
from rendering import arguments, excerpt, in_hall, movements, perform, random_order, render, roughened

from score_audio import ArrayAudio, Score, ScoreAudioError
from score_audio.align.aligner import follow
from score_audio.align.spectrogram import resampled
from score_audio.align.written import Written
from score_audio.stages import no_progress

SECONDS = (10, 25, 60)


def refused(score: Score, audio: ArrayAudio) -> bool:
    try:
        with resampled(audio) as sound:
            follow(Written.of(score), sound, (), False, no_progress)
    except ScoreAudioError:
        return True
    return False


def main() -> None:
    args = arguments(__doc__)
    rng, results = np.random.default_rng(args.seed), defaultdict(list)
    scores = [movement for _, _, movement in movements(args.scores)]
    for own, other in zip(scores, scores[-1:] + scores, strict=False):
        performance = perform(own, random_order(own, rng), rng)
        start = rng.uniform(0, max(performance.bars[-1].offset - max(SECONDS), 0))
        whole = render(excerpt(performance, start, start + max(SECONDS)), args.soundfont)
        for seconds in SECONDS:
            for condition in (in_hall, roughened):
                audio = condition(ArrayAudio(whole.samples[:, : seconds * whole.rate], whole.rate), rng)
                results[condition.__name__, seconds].append((refused(own, audio), refused(other, audio)))
    for (name, seconds), pairs in sorted(results.items()):
        true, false = np.sum(pairs, axis=0)
        print(f"{name}, up to {seconds} s: of {len(pairs)}, refused {true} with their own score, {false} with another")


if __name__ == "__main__":
    main()
