"""The dialog's choices and presets for a score."""

from collections.abc import Mapping
from typing import Any

from score_audio import INSTRUMENTS, SCORE_ORDER, Score
from score_audio_musescore.plugin.request import Selection

OCTAVES = {
    "": "automatic",
    "loco": "as written",
    "8va": "one up",
    "15ma": "two up",
    "8vb": "one down",
    "15mb": "two down",
}


def form(score: Score | None, selection: Selection) -> dict[str, Any]:
    """`part` and `movement` are places in their lists."""
    parts = {part.name: part.label or part.name for part in score.parts} if score else {}
    titles = enumerate(score.movements if score else (), 1)
    bars, movement = _passage(score, selection) if score else ("", 0)
    return {
        "parts": _choices(parts),
        "instruments": _choices({name: INSTRUMENTS[name].label for name in SCORE_ORDER if INSTRUMENTS[name].playable}),
        "octaves": _choices(OCTAVES),
        "movements": _choices({None: "all", **{number: f"{number}. {title}".strip(". ") for number, title in titles}}),
        "part": min(selection.part, len(parts) - 1),
        "bars": bars,
        "movement": movement,
    }


def _choices(labels: Mapping[Any, str]) -> list[dict[str, Any]]:
    return [{"value": value, "label": label} for value, label in labels.items()]


def _passage(score: Score, selection: Selection) -> tuple[str, int]:
    """The selected bars by their printed numbers, as far as the end of the movement in which they start."""
    bars = score.bars[selection.first : None if selection.last is None else selection.last + 1]
    if len(bars) in (0, len(score.bars)):
        return "", 0
    numbers = [bar.number for bar in bars if bar.movement == bars[0].movement]
    return "-".join(dict.fromkeys((numbers[0], numbers[-1]))), bars[0].movement if score.movements else 0
