"""What the user asks for: `viola=horn`, `violin-2=flute:17-32`, `viola=horn:17@2`."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

from score_audio.errors import ScoreAudioError
from score_audio.score.model import Score
from score_audio.score.names import find_part, find_playable

Visit = tuple[int, int]  # (index into Score.bars, pass number from 1)
T = TypeVar("T", int, Visit)

_DASH = re.compile(r"[-‐‒–—−]")
_BAR = re.compile(r"(?P<number>[^@,;]+)(?:@(?P<pass>[0-9]{1,4}))?")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str  # as typed, tidied: "17-32", "17@2"
    indices: tuple[int, ...]  # into Score.bars, ascending
    visits: tuple[Visit, ...] | None = None  # ascending; None: every pass


@dataclass(frozen=True, slots=True)
class Assignment:
    """One part, or a passage of it, given to another instrument. `str()` gives text that parses back to it."""

    part: str  # Part.name
    instrument: str  # a playable key of INSTRUMENTS
    bars: Passage | None = None  # None: the whole part

    def touches(self, bar: int) -> bool:
        """Whether `bar` is handed over on any pass."""
        return self.bars is None or _among(bar, self.bars.indices)

    def takes(self, bar: int, pass_number: int) -> bool:
        """Whether the notes that start in `bar` (an index into Score.bars) are handed over on that pass."""
        if self.bars is None or self.bars.visits is None:
            return self.touches(bar)
        return _among((bar, pass_number), self.bars.visits)

    def __str__(self) -> str:
        return f"{self.part}={self.instrument}" + (f":{self.bars.text}" if self.bars else "")


def _among(item: T, ascending: tuple[T, ...]) -> bool:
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


def parse_assignment(text: str, score: Score) -> Assignment:
    """Read `PART=INSTRUMENT[:BAR[-BAR]]`.

    Bars are the printed numbers, inclusive, on every pass. With a pass at either end (`17@2`, `17@2-32`,
    `17-32@2`) the passage is one stretch of the playing order.
    """
    part, _, rest = text.rpartition("=")
    instrument, colon, bars = rest.partition(":")
    if not (part.strip() and instrument.strip()):
        raise ScoreAudioError(f"cannot read the assignment {text!r}; write it like viola=horn or viola=horn:17-32")
    if "=" in part and not any("=" in known.label for known in score.parts):
        raise ScoreAudioError(f"{text!r} holds more than one assignment; give each an --assign of its own")
    return Assignment(
        find_part(score, part.strip()).name,
        find_playable(instrument.strip()).name,
        _parse_passage(bars, score) if colon else None,
    )


def _parse_passage(typed: str, score: Score) -> Passage:
    text = _DASH.sub("-", "".join(unicodedata.normalize("NFKC", typed).split()))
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
    found = [index for index, bar in enumerate(score.bars) if bar.number.casefold() == number.casefold()]
    if not found:
        raise ScoreAudioError(
            f"no bar {number!r}; this score runs from bar {score.bars[0].number!r} to bar {score.bars[-1].number!r}"
        )
    movements = sorted({score.bars[index].movement for index in found})
    if len(movements) > 1:
        raise ScoreAudioError(
            f"bar {number} occurs in movements {', '.join(map(str, movements))}; "
            "save the movement that you mean as a score of its own"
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
