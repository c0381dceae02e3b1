"""The order in which bars are played, from repeat signs, endings and jumps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from score_audio.errors import ScoreAudioError
from score_audio.score.files import check_bar_count


@dataclass(slots=True)
class Marks:
    """The marks of all parts together, by bar index. Those that leave a bar act at its end."""

    forward: set[int] = field(default_factory=set)
    backward: dict[int, int] = field(default_factory=dict)  # how often the passage is played in all
    ending_starts: dict[int, frozenset[int]] = field(default_factory=dict)  # the passes that take it
    ending_stops: set[int] = field(default_factory=set)
    # These are named as in MusicXML's <sound>, and hold the label that pairs a jump with its target.
    dacapo: dict[int, str] = field(default_factory=dict)
    dalsegno: dict[int, str] = field(default_factory=dict)
    segno: dict[int, str] = field(default_factory=dict)
    tocoda: dict[int, str] = field(default_factory=dict)
    coda: dict[int, str] = field(default_factory=dict)
    fine: dict[int, str] = field(default_factory=dict)


@dataclass(slots=True)
class _Ending:
    bars: range
    passes: frozenset[int]


@dataclass(slots=True)
class _Endings:
    """Endings that are alternatives to one another."""

    choices: list[_Ending]
    start: int = 0  # the first bar of the passage that they end


def whole_pieces(marks: Marks, starts: Sequence[int], count: int) -> list[int]:
    """Of the bars at which a piece seems to start, those that need nothing from the music before them."""
    openings = [starts[0]]
    for start, stop in pairwise([*starts[1:], count]):
        if not _continues(marks, range(openings[-1], start), range(start, stop)):
            openings.append(start)
    return openings


def play_order(marks: Marks, openings: Sequence[int], numbers: Sequence[str]) -> tuple[int, ...]:
    """Every repeat is taken, except on the way through again after a D.C. or D.S. `numbers` are the bars' own."""
    order: list[int] = []
    for start, stop in pairwise([*openings, len(numbers)]):
        _play_movement(marks, range(start, stop), numbers, order)
    return tuple(order)


def _continues(marks: Marks, earlier: range, later: range) -> bool:
    """Whether the jump in `later` needs a Fine or segno in `earlier`, as a second minuet's does."""

    def has(bars: range, *signs: dict[int, str]) -> bool:
        return any(bar in sign for sign in signs for bar in bars)

    jumps, targets = (marks.dacapo, marks.dalsegno), (marks.fine, marks.segno)
    return has(later, *jumps) and not has(later, *targets) and has(earlier, *targets) and not has(earlier, *jumps)


def _play_movement(marks: Marks, bars: range, numbers: Sequence[str], order: list[int]) -> None:
    groups = _group_endings(marks, bars)
    returns = _pair_repeats(marks, bars, groups)
    endings = {bar: (group, ending) for group in groups for ending in group.choices for bar in ending.bars}
    passes: dict[int, int] = defaultdict(lambda: 1)  # by the first bar of a repeated passage
    jump = -1  # the bar of the last D.C. or D.S. taken: up to there, the music is being heard again
    bar = bars.start
    while bar < bars.stop:
        again = bar <= jump
        group, ending = endings.get(bar, (None, None))
        if group and ending:
            if group.choices[0].bars.start <= jump:
                taken = ending is _last_time(marks, group, returns)
            else:
                taken = passes[group.start] in ending.passes
            if not taken:
                bar = ending.bars.stop
                continue
        order.append(bar)
        check_bar_count(len(order))
        start = returns.get(bar)
        if again and bar in marks.fine:
            bar = endings[jump][0].choices[-1].bars.stop if jump in endings else jump + 1
        elif again and bar in marks.tocoda:
            bar = _find_sign(marks.coda, marks.tocoda[bar], range(jump + 1, bars.stop), otherwise=jump + 1)
        elif not again and start is not None and _turns_back(marks, bar, start, passes[start], endings.get(bar)):
            passes[start] += 1
            for inner in range(start + 1, bar + 1):
                passes.pop(inner, None)
            bar = start
        elif not again and bar in marks.dalsegno:
            jump, bar = bar, _find_sign(marks.segno, marks.dalsegno[bar], range(bar, bars.start - 1, -1), otherwise=-1)
            if bar < 0:
                raise ScoreAudioError(
                    f"has a D.S. in bar {numbers[jump]} and no segno before it; add the sign or delete the D.S."
                )
        elif not again and bar in marks.dacapo:
            jump, bar = bar, bars.start
        else:
            bar += 1


def _turns_back(marks: Marks, bar: int, start: int, time: int, under: tuple[_Endings, _Ending] | None) -> bool:
    """Whether a closing repeat is taken this time. One that closes an ending is taken on each of that one's passes."""
    if under and under[0].start == start:
        return time in under[1].passes
    return time < marks.backward[bar]


def _group_endings(marks: Marks, bars: range) -> list[_Endings]:
    starts = [bar for bar in bars if bar in marks.ending_starts]
    groups: list[_Endings] = []
    joined = False
    for start, following in zip(starts, [*starts[1:], bars.stop], strict=False):
        passes = marks.ending_starts[start]
        if not joined:
            groups.append(_Endings([]))
        reach = range(start, following)
        repeat = next((bar for bar in reach if bar in marks.backward or (bar > start and bar in marks.forward)), None)
        stop = next((bar for bar in reach if bar in marks.ending_stops), start)
        joined = following < bars.stop and min(marks.ending_starts[following]) > min(passes)
        if joined:  # a bracket is often drawn shorter than its ending
            stop = following - 1
        elif not groups[-1].choices and repeat in marks.backward and repeat is not None:
            stop = repeat
        groups[-1].choices.append(_Ending(range(start, stop + 1), passes))
    # An excerpt may keep a second ending without its first.
    return [group for group in groups if 1 in group.choices[0].passes]


def _pair_repeats(marks: Marks, bars: range, groups: Sequence[_Endings]) -> dict[int, int]:
    """The bar to which each closing repeat returns. Also tells each group of endings where its passage starts."""
    first_bars = {group.choices[0].bars.start: group for group in groups}
    last_jump = max((bar for bar in bars if bar in marks.dacapo or bar in marks.dalsegno), default=-1)
    returns = {}
    opened: list[int] = []
    unsigned = bars.start  # where a repeat with no opening sign returns to: just after the one before
    group, group_stop = None, 0
    for bar in bars:
        if bar in marks.forward:
            opened.append(bar)
        if bar in first_bars:
            group = first_bars[bar]
            group.start = opened.pop() if opened else unsigned
            unsigned = group_stop = group.choices[-1].bars.stop
            if last_jump < bar:  # nothing else leads to the later endings, so a missing repeat sign is understood
                returns.update({ending.bars[-1]: group.start for ending in group.choices[:-1]})
        if bar in marks.backward:
            if group and bar < group_stop and not (opened and opened[-1] >= group.choices[0].bars.start):
                returns[bar] = group.start
            else:
                returns[bar] = opened.pop() if opened else unsigned
                unsigned = max(unsigned, bar + 1)
    return returns


def _last_time(marks: Marks, group: _Endings, returns: dict[int, int]) -> _Ending | None:
    """The ending taken after a jump: the one with the way out, or else the last that does not turn back."""
    leaving = [e for e in group.choices if any(bar in marks.fine or bar in marks.tocoda for bar in e.bars)]
    onward = [e for e in group.choices if returns.get(e.bars[-1]) != group.start]
    return next(reversed(leaving or onward), None)


def _find_sign(signs: dict[int, str], label: str, bars: range, *, otherwise: int) -> int:
    """The first sign in `bars` with this label, or with any: programs do not always make the two agree."""
    found = [bar for bar in bars if bar in signs]
    return next((bar for bar in found if signs[bar] == label), found[0] if found else otherwise)
