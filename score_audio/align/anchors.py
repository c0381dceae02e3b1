"""The user's corrections: `--anchor 17@2=1:23.5`, and edited label files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from score_audio.align.label_files import parse_time, read_labels
from score_audio.align.naming import BarNames, bar_numbers, clock
from score_audio.errors import ScoreAudioError
from score_audio.score.model import Score
from score_audio.stages import Anchor

ROUGH = 1.0  # seconds by which a time typed with no decimals may be off
FASTEST = 1200  # quarter notes a minute

_BAR = re.compile(
    r"(?:(?:movement|mvt\.?) ?(?P<movement>\d{1,3})[ ,]*)?(?:(?:bar|measure|m\.) ?)?"
    r"(?P<number>[^@ ]+)(?: ?@ ?(?P<pass>[1-9]\d{0,3}))?"
)


def read_anchors(score: Score, typed: Sequence[str], labels: Path | None) -> tuple[Anchor, ...]:
    """Anchors by time, from `BAR=TIME` texts and from a label file."""
    bars = _Bars(score)
    anchors = [_typed(text, bars) for text in typed]
    if labels:
        anchors += _labelled(labels, bars)
    return in_order(score, anchors)


def in_order(score: Score, anchors: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """Anchors by time, with those that say the same made one. Raises if they contradict each other."""
    kept: list[Anchor] = []
    for anchor in sorted(anchors, key=lambda anchor: (anchor.seconds, anchor.bar)):
        if kept and _agree(kept[-1], anchor):
            twin = kept.pop()
            exact = min(twin, anchor, key=lambda anchor: anchor.within)
            anchor = replace(exact, pass_number=twin.pass_number or anchor.pass_number)
        kept.append(anchor)
    for first, second, why in _contradictions(score, kept):
        raise ScoreAudioError(
            f"the anchors {quoted(score, first)} and {quoted(score, second)} contradict each other, as {why}; "
            "correct or remove one"
        )
    return tuple(kept)


def quoted(score: Score, anchor: Anchor) -> str:
    return f"{BarNames(score)(anchor.bar, anchor.pass_number)} at {clock(anchor.seconds, 2)}"


def _agree(first: Anchor, second: Anchor) -> bool:
    one_pass = len({first.pass_number, second.pass_number} - {None}) <= 1
    return (
        first.bar == second.bar and one_pass and second.seconds - first.seconds <= first.within + second.within + 0.02
    )


def _contradictions(score: Score, anchors: Sequence[Anchor]) -> Iterator[tuple[Anchor, Anchor, str]]:
    earliest = _earliest_returns(score)
    for first, second in pairwise(anchors):
        gap = second.seconds - first.seconds + first.within + second.within
        if gap < max(0.04, min(score.bars[first.bar].length, 2) * 60 / FASTEST):
            yield first, second, "two bars cannot begin together"
        one_movement = score.bars[first.bar].movement == score.bars[second.bar].movement
        if one_movement and second.bar <= first.bar and second.bar < earliest[first.bar]:
            yield first, second, "no repeat or jump leads from the one back to the other"
    latest: dict[int, Anchor] = {}
    for anchor in anchors:
        if anchor.pass_number:
            if anchor.bar in latest and (latest[anchor.bar].pass_number or 0) >= anchor.pass_number:
                yield latest[anchor.bar], anchor, "a bar's passes come in order, once each"
            latest[anchor.bar] = anchor


def _earliest_returns(score: Score) -> list[int]:
    """For each bar, the earliest one that repeats and jumps can lead back to once it has been played."""
    targets = [len(score.bars)] * len(score.bars)
    for source, target in pairwise(score.order):
        if target <= source:
            targets[source] = min(targets[source], target)
    for bar in reversed(range(len(targets) - 1)):
        targets[bar] = min(targets[bar], targets[bar + 1])
    for bar, target in enumerate(targets):
        if target < bar:
            targets[bar] = min(target, targets[target])
    return targets


class _Bars:
    """The bars that are to be found, by the names that users give them."""

    def __init__(self, score: Score) -> None:
        self._score, self._numbers, self._played = score, bar_numbers(score), sorted(set(score.order))
        self._numbered: dict[str, list[int]] = defaultdict(list)
        for bar in self._played:
            self._numbered[self._numbers[bar].casefold()].append(bar)

    def anchor(self, name: str, seconds: float, within: float = 0.0) -> Anchor:
        match = _BAR.fullmatch(_tidy(name))
        if not match:
            raise ScoreAudioError(f"cannot read the bar {name.strip()!r}; write it like 17, or 17@2 for a second pass")
        bars, number = self._score.bars, match["number"]
        found = self._numbered.get(number, [])
        if match["movement"]:
            found = [bar for bar in found if bars[bar].movement == int(match["movement"])]
        if not found:
            names = BarNames(self._score)
            raise ScoreAudioError(
                f"there is no bar {name.strip()!r}; choose from {names(self._played[0])} to {names(self._played[-1])}"
            )
        if len(found) > 1:
            raise ScoreAudioError(
                f"bar {number} occurs in movements {', '.join(str(bars[bar].movement) for bar in found)}; "
                f"give --movement, or write it like 'movement {bars[found[0]].movement} bar {number}'"
            )
        return Anchor(found[0], int(match["pass"]) if match["pass"] else None, seconds, within)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _typed(text: str, bars: _Bars) -> Anchor:
    name, _, time = _tidy(text).rpartition("=")
    seconds = parse_time(time)
    if not name or seconds is None:
        raise ScoreAudioError(f"cannot read the anchor {text!r}; write it like 17=83.5 or 17@2=1:23.5")
    return bars.anchor(name, seconds, 0.0 if re.search("[.,]", time) else ROUGH)


def _labelled(path: Path, bars: _Bars) -> list[Anchor]:
    anchors = []
    for line, seconds, text in read_labels(path):
        # A remark such as "applause" names no bar, and "(bar 5)" is where an excerpt or a cut comes in mid-bar.
        if re.search(r"\d|^bar ", text) and not text.startswith("("):
            try:
                anchors.append(bars.anchor(text, seconds))
            except ScoreAudioError as error:
                raise ScoreAudioError(f"{path}, line {line}: {error}, or put a remark in brackets") from error
    if not anchors:
        raise ScoreAudioError(f"no label in {path} names a bar; give each the text '17', 'bar 17' or 'bar 17@2'")
    return anchors
