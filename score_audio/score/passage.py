"""Bars as users type and read them: `17-32`, `17@2`, "bars 3–5, 9"."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from score_audio.errors import ScoreAudioError
from score_audio.score.model import Score

type Visit = tuple[int, int]  # (index into Score.bars, pass number from 1)

_DASH = re.compile(r"[-‐‒–—−]")
_BAR = re.compile(r"(?P<number>[^@,;]+)(?:@(?P<pass>[0-9]{1,4}))?")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str  # as typed, tidied: "17-32", "17@2"
    indices: tuple[int, ...]  # into Score.bars, ascending
    visits: tuple[Visit, ...] | None = None  # ascending; None: every pass

    def touches(self, bar: int) -> bool:
        """Whether it holds `bar`, an index into Score.bars, on any pass."""
        return _among(bar, self.indices)

    def takes(self, bar: int, pass_number: int) -> bool:
        """Whether it holds `bar` on that pass."""
        return self.touches(bar) if self.visits is None else _among((bar, pass_number), self.visits)


def _among[T: (int, Visit)](item: T, ascending: tuple[T, ...]) -> bool:
    place = bisect_left(ascending, item)
    return ascending[place : place + 1] == (item,)


def visits(score: Score) -> list[Visit]:
    """The bars in playing order, each with its pass number."""
    heard: Counter[int] = Counter()
    result = []
    for bar in score.order:
        heard[bar] += 1
        result.append((bar, heard[bar]))
    return result


def tidy(typed: str) -> str:
    """Without spaces, and with plain digits and dashes."""
    return _DASH.sub("-", "".join(unicodedata.normalize("NFKC", typed).split()))


def parse_passage(typed: str, score: Score) -> Passage:
    """Bars are the printed numbers, inclusive, on every pass.

    With a pass at either end (`17@2`, `17@2-32`, `17-32@2`) the passage is one stretch of the playing order.
    """
    text = tidy(typed)
    pieces = text.split("-")
    ends = [end for piece in pieces if (end := _BAR.fullmatch(piece))]
    if len(ends) != len(pieces) or len(ends) > 2 or re.search(r"\w\s+\w", typed):
        raise ScoreAudioError(f"cannot read the bars {typed.strip()!r}; write them like 17, 17-32 or 17@2")
    first, last = (_bars_numbered(end["number"], score) for end in (ends[0], ends[-1]))
    if any(end["pass"] for end in ends):
        stretch = _stretch(score, ends[0], ends[-1])
        if stretch:
            return Passage(text, tuple(sorted({bar for bar, _ in stretch})), tuple(sorted(stretch)))
    elif first[0] <= last[0]:
        return Passage(text, tuple(range(first[0], last[-1] + 1)))
    raise ScoreAudioError(f"the passage {text} ends before it starts; give its first bar first")


def _bars_numbered(number: str, score: Score) -> list[int]:
    """The bars that carry a printed number: more than one where a repeat sign cuts a bar in two."""
    played = {score.bars[index].movement for index in score.order}
    numbers = {index: bar.number for index, bar in enumerate(score.bars) if bar.movement in played}
    found = [index for index, printed in numbers.items() if printed.casefold() == number.casefold()]
    if not found:
        first, last = numbers[min(numbers)], numbers[max(numbers)]
        raise ScoreAudioError(f"no bar {number!r}; this score runs from bar {first!r} to bar {last!r}")
    movements = sorted({score.bars[index].movement for index in found})
    if len(movements) > 1:
        raise ScoreAudioError(
            f"bar {number} occurs in movements {', '.join(map(str, movements))}; choose one with --movement"
        )
    if found[-1] - found[0] >= len(found):
        raise ScoreAudioError(f"several bars are numbered {number}; renumber the score's bars so that each is unique")
    return found


def _stretch(score: Score, first: re.Match[str], last: re.Match[str]) -> list[Visit]:
    """The playing order from one end to the other. An end that names no pass is the nearest one."""
    order = visits(score)
    starts, stops = _places(score, order, first), _places(score, order, last)
    spans = [(start.start, stop.stop) for start in starts for stop in stops if start.start <= stop.start]
    return order[slice(*min(spans, key=lambda span: span[1] - span[0]))] if spans else []


def _places(score: Score, order: list[Visit], end: re.Match[str]) -> list[range]:
    """Where in the playing order a typed bar lies: once for each pass that it may mean."""
    bars = _bars_numbered(end["number"], score)
    places: list[range] = []
    for place, (bar, _) in enumerate(order):
        if bar in bars:
            second_half = places and places[-1].stop == place and order[place - 1][0] < bar
            start = places.pop().start if second_half else place
            places.append(range(start, place + 1))
    if not end["pass"]:
        return places
    if not 1 <= int(end["pass"]) <= len(places):
        times = "once" if len(places) == 1 else f"{len(places)} times"
        raise ScoreAudioError(
            f"no bar {end[0]}: bar {end['number']} is played {times}; change the pass or leave it out"
        )
    return [places[int(end["pass"]) - 1]]


def name_bars(score: Score, bars: Collection[int]) -> str:
    """Distinct indices into Score.bars, by their printed numbers: "bars 3–5, 9"."""
    if len({score.bars[bar].movement for bar in (*score.order, *bars)}) == 1:
        return _name_runs(score, bars)
    movements = groupby(sorted(bars), lambda bar: score.bars[bar].movement)
    return " and ".join(f"{_name_runs(score, set(own))} of movement {number}" for number, own in movements)


def _name_runs(score: Score, bars: Collection[int]) -> str:
    firsts = [score.bars[bar].number for bar in sorted(bars) if bar - 1 not in bars]
    lasts = [score.bars[bar].number for bar in sorted(bars) if bar + 1 not in bars]
    runs = [first if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts, strict=True)]
    return ("bars " if len(bars) > 1 else "bar ") + ", ".join(runs)
