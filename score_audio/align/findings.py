"""What an alignment found, in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean, median

from score_audio.align.naming import clock
from score_audio.score.model import Score
from score_audio.stages import Alignment, PlayedBar

DOUBTFUL = 0.5  # a bar's mean confidence
DRIFT = 15  # cents
LISTED = 12  # passages of doubtful bars


def describe(alignment: Alignment) -> list[str]:
    """Lines such as "A = 430 Hz; bars 1–48, repeat taken; bars 49–60 cut; bars 61–80"."""
    score = alignment.score
    several = score.bars[0].movement != score.bars[-1].movement
    lines = _tuning(alignment)
    for movement, group in groupby(alignment.bars, lambda played: score.bars[played.bar].movement):
        bars = list(group)
        story = "; ".join(_story(score, bars))
        if several:
            lines.append(f"Movement {movement}, {clock(bars[0].onset, 0)} to {clock(bars[-1].offset, 0)}: {story}")
        else:
            lines = ["; ".join([*lines, story])]
    heard = {played.part for played in alignment.notes}
    if silent := [part.name for part in score.parts if part.name not in heard]:
        lines.append(f"Not heard: {', '.join(silent)}")
    if passages := _doubtful_passages(alignment):
        more = f" and {len(passages) - LISTED} more passages" if len(passages) > LISTED else ""
        lines.append(f"Doubtful: {', '.join(passages[:LISTED])}{more}. If a bar is misplaced, give --anchor BAR=TIME")
    return lines


def doubtful_bars(alignment: Alignment) -> list[PlayedBar]:
    """The bars, in playing order, in which most onsets are probably more than 50 ms off."""
    confidences = defaultdict(list)
    for played in alignment.notes:
        confidences[played.note.bar, played.pass_number].append(played.confidence)
    return [bar for bar in alignment.bars if fmean(confidences.get((bar.bar, bar.pass_number), [1])) < DOUBTFUL]


def _doubtful_passages(alignment: Alignment) -> list[str]:
    passages: list[list[PlayedBar]] = []
    doubtful = set(doubtful_bars(alignment))
    for before, bar in zip((None, *alignment.bars), alignment.bars, strict=False):
        if bar in doubtful:
            if before in doubtful and bar.bar == passages[-1][-1].bar + 1:
                passages[-1].append(bar)
            else:
                passages.append([bar])
    return [f"{_span(alignment.score, run[0].bar, run[-1].bar)} at {clock(run[0].onset, 0)}" for run in passages]


def _tuning(alignment: Alignment) -> list[str]:
    if not alignment.tuning:
        return []
    start, end = (alignment.bars[0].onset, alignment.bars[-1].offset) if alignment.bars else (0, 0)
    cents = [cents for time, cents in alignment.tuning if start <= time <= end] or [alignment.tuning[0][1]]
    tenth = len(cents) // 10 + 1
    first, last = median(cents[:tenth]), median(cents[-tenth:])
    drift = f", drifting from {_a(first)} to {_a(last)}" if abs(last - first) > DRIFT else ""
    return [f"A = {_a(median(cents))}{drift}"]


def _a(cents: float) -> str:
    return f"{440 * 2 ** (cents / 1200):.0f} Hz"


def _span(score: Score, first: int, last: int) -> str:
    low, high = score.bars[first].number, score.bars[last].number
    return f"bar {low}" if low == high else f"bars {low}–{high}"


def _story(score: Score, played: Sequence[PlayedBar]) -> Iterator[str]:
    """One movement's passages, each with what happened at its end. A repeat's second time through goes unsaid."""
    bars = [each.bar for each in played]
    movement = score.bars[bars[0]].movement
    order = [bar for bar in score.order if score.bars[bar].movement == movement]
    edges, last_bars = set(pairwise(order)), (order[-1], max(order))  # with a D.C., the Fine and the last on the page
    returns = ways_back(replace(score, order=tuple(order)))
    repeats = {source: target for (source, target), kind in returns.items() if kind == "repeat"}
    jumps = {source: kind for (source, _), kind in returns.items() if kind != "repeat"}
    start: int | None = bars[0]  # of the passage not yet told; None during a repeat
    repeated, jumped = -1, -1  # the bars at which the last repeat and the last jump were taken
    for bar, after in zip(bars, [*played[1:], None], strict=True):
        following = after.bar if after else None
        if start is None and bar > repeated:
            start = bar
        kind = returns.get((bar, following)) if following is not None else None
        onward = bool(after and not kind and not after.missed and (after.bar == bar + 1 or (bar, after.bar) in edges))
        # The repeat sign that is left behind here, perhaps in a first ending that is passed over.
        passed = [b for b in range(bar, following if following and onward else bar + 1) if b in repeats]
        ends, events = following is None and bar in last_bars, []
        if kind == "repeat":
            source = "" if start in (None, following) else f" from bar {score.bars[repeats[bar]].number}"
            events.append(f"repeat{source} taken" + " again" * (start is None))
        elif passed and start is not None and passed[0] > jumped and (onward or kind or ends):
            events.append("repeat skipped")
        if kind in ("D.C.", "D.S."):
            events.append(f"{kind} taken")
        elif bar in jumps and bar > jumped and not kind and (onward or following is None):
            events.append(f"{jumps[bar]} skipped")
        elif following is None and not ends and not events:
            events.append("stopping early")
        if events or not onward or (following != bar + 1 and start is not None):
            if start is not None:
                events.insert(0, _span(score, start, bar))
            elif not kind and bar < repeated:
                events.insert(0, f"the repeat as far as {_span(score, bar, bar)}")
            if events:
                yield ", ".join(events)
            start = None if kind == "repeat" else following
        if kind == "repeat":
            repeated = bar
        elif kind:
            jumped = bar
        elif following is not None and not onward:
            yield _cut(score, bar, following)


def _cut(score: Score, bar: int, following: int) -> str:
    if following > bar + 1:
        return f"{_span(score, bar + 1, following - 1)} cut"
    return f"a cut {'into' if following > bar else 'back to'} {_span(score, following, following)}"


def ways_back(score: Score) -> dict[tuple[int, int], str]:
    """Each way back, as (from, to), and whether it is a "repeat", a "D.C." or a "D.S."."""
    backward = [edge for edge in pairwise(score.order) if edge[1] <= edge[0]]
    last = dict(backward)  # a bar that has both makes its jump after its repeat
    return {(bar, to): (last[bar] == to and score.bars[bar].jump) or "repeat" for bar, to in backward}
