"""Render whole movements in a hall, with repeats taken and skipped at random, and count the bar orders found.

The aligner is given the file's whole score, with all of its movements.
"""

from difflib import SequenceMatcher

import numpy as np
from rendering import arguments, in_hall, movements, onset_errors, perform, random_order, render

from score_audio.align.aligner import HarmonicAligner
from score_audio.align.findings import describe


def main() -> None:
    args = arguments(__doc__)
    rng, rows = np.random.default_rng(args.seed), []
    for name, whole, movement in movements(args.scores):
        order = random_order(movement, rng)
        truth = perform(movement, order, rng)
        found = HarmonicAligner()(whole, in_hall(render(truth, args.soundfont), rng))
        bars = [played.bar for played in found.bars]
        share = SequenceMatcher(None, order, bars, autojunk=False).ratio()
        rows.append((bars == order, share, np.mean(onset_errors(truth, found.notes) <= 0.05)))
        print(f"{name}: {len(order)} bars, {share:.3f} in common, {rows[-1][2]:.2f} of onsets within 50 ms", flush=True)
        if bars != order:
            print("  played:", *describe(truth), "\n  found: ", *describe(found))
    exact, share, onsets = np.array(rows).mean(axis=0)
    print(f"Exact in {exact * len(rows):.0f} of {len(rows)}; bars in common {share:.3f}; within 50 ms {onsets:.2f}")


if __name__ == "__main__":
    main()
