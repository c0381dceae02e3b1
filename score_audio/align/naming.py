"""Bars and times as users read and type them."""

from collections import Counter

from score_audio.score.model import Score


def bar_numbers(score: Score) -> list[str]:
    """Each bar's printed number, made unique in its movement: "8+" is the next bar that is also numbered 8."""
    seen: Counter[tuple[int, str]] = Counter()
    numbers = []
    for bar in score.bars:
        number = "".join(bar.number.split())
        numbers.append(number + "+" * seen[bar.movement, number.casefold()])
        seen[bar.movement, number.casefold()] += 1
    return numbers


class BarNames:
    """Names that tell all of a score's bars apart: "bar 17", "bar 17@2", "movement 3 bar 17"."""

    def __init__(self, score: Score) -> None:
        several = score.bars[0].movement != score.bars[-1].movement
        self._names = [
            f"movement {bar.movement} " * several + f"bar {number}"
            for bar, number in zip(score.bars, bar_numbers(score), strict=True)
        ]

    def __call__(self, bar: int, pass_number: int | None = None) -> str:
        return self._names[bar] + (f"@{pass_number}" if pass_number else "")


def clock(seconds: float, digits: int = 1) -> str:
    """83.5 gives "1:23.5"."""
    minutes, rest = divmod(round(seconds, digits), 60)
    return f"{minutes:.0f}:{rest:0{2 + bool(digits) + digits}.{digits}f}"
