"""What was found, in plain words."""

from dataclasses import replace

import pytest
from performances import as_played, chained, compose

from score_audio.align.findings import describe, doubtful_bars

REPEAT = compose(order=[0, 1, 2, 3, 0, 1, 2, 3, 4, 5, 6, 7])
ENDINGS = compose(6, order=[0, 1, 2, 1, 3, 4, 5])
MINUET = compose(4, order=[0, 1, 0, 1, 2, 3, 0, 1])
MINUET = replace(MINUET, bars=(*MINUET.bars[:3], replace(MINUET.bars[3], jump="D.C.")))


@pytest.mark.parametrize(
    ("score", "bars", "words"),
    [
        (REPEAT, [0, 1, 2, 3, 0, 1, 2, 3, 6, 7], "bars 1–4, repeat taken; bars 5–6 cut; bars 7–8"),
        (REPEAT, range(8), "bars 1–4, repeat skipped; bars 5–8"),
        (REPEAT, [4, 5], "bars 5–6, stopping early"),
        (REPEAT, [0, 1, 2, 3, 0, 1], "bars 1–4, repeat taken; the repeat as far as bar 2, stopping early"),
        (REPEAT, [4, 5, 6, 5, 6, 7], "bars 5–7; a cut back to bar 6; bars 6–8"),
        (ENDINGS, ENDINGS.order, "bars 1–3, repeat from bar 2 taken; bars 4–6"),
        (ENDINGS, [0, 1, 3, 4, 5], "bars 1–2, repeat skipped; bars 4–6"),
        (MINUET, MINUET.order, "bars 1–2, repeat taken; bars 3–4, D.C. taken; bars 1–2"),
        (MINUET, [0, 1, 2, 3], "bars 1–2, repeat skipped; bars 3–4, D.C. skipped"),
        (MINUET, [0, 1, 2], "bars 1–2, repeat skipped; bar 3, stopping early"),
        (MINUET, [2, 3, 0, 1, 0, 1], "bars 3–4, D.C. taken; bars 1–2, repeat taken"),
    ],
)
def test_the_route_is_told_in_plain_words(score, bars, words):
    assert describe(as_played(score, list(bars))) == [f"A = 440 Hz; {words}"]


def test_a_cut_between_neighbouring_bars_is_told():
    assert describe(as_played(compose(4), [0, 1, 2, 3], missed={2: 3.0})) == [
        "A = 440 Hz; bars 1–2; a cut into bar 3; bars 3–4"
    ]


def test_movements_drift_silent_parts_and_doubtful_bars_are_told():
    alignment = as_played(chained(compose(2), compose(2), compose(2), movements=True), [0, 1, 4, 5])
    notes = [replace(n, confidence=0.2 if n.onset >= 4 else 0.9) for n in alignment.notes if n.part != "low"]
    alignment = replace(alignment, notes=tuple(notes), tuning=((0, -20), (4, -40), (8, -60)))
    assert doubtful_bars(alignment) == list(alignment.bars[2:])
    assert describe(alignment) == [
        "A = 430 Hz, drifting from 435 Hz to 425 Hz",
        "Movement 1, 0:00 to 0:04: bars 1–2",
        "Movement 3, 0:04 to 0:08: bars 1–2",
        "Not heard: low",
        "Doubtful: bars 1–2 at 0:04. If a bar is misplaced, give --anchor BAR=TIME",
    ]
