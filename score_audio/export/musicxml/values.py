"""Note values for any exact rhythm in one bar, tuplets included. Positions are quarters from the barline."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import pairwise
from math import ceil, lcm
from typing import NamedTuple

from score_audio.score.model import Bar
from score_audio.score.spelling import NOTE_VALUES

VALUES = {  # from the longest down: the note type, and whether it is dotted
    Fraction(length) * halves / 2: (name, halves == 3)
    for name, length in NOTE_VALUES.items()
    for halves in (3, 2)
    if length <= 8
}


class Tuplet(NamedTuple):
    start: Fraction
    stop: Fraction
    actual: int

    @property
    def normal(self) -> int:
        return 1 << self.actual.bit_length() - 1


class Value(NamedTuple):
    start: Fraction
    stop: Fraction
    name: str
    dotted: bool
    tuplet: Tuplet | None


def exact(quarters: float) -> Fraction:
    """The simple fraction that a program meant, though it may have rounded a tuplet's durations."""
    parts = min(range(1, 65), key=lambda parts: abs(quarters - round(quarters * parts) / parts) + parts / 1e4)
    return Fraction(round(quarters * parts), parts)


def beat_of(bar: Bar) -> Fraction:
    count, unit = bar.metre
    return Fraction(12, unit) if unit >= 8 and count % 3 == 0 else Fraction(1)


def tuplets(edges: Collection[Fraction], bar: Bar) -> list[Tuplet]:
    """Those that a voice needs whose notes and rests begin at `edges`. None is longer than a quarter."""
    unit = Fraction(4, max(bar.metre[1], 4))
    return [*_within(index * unit, (index + 1) * unit, edges) for index in range(ceil(max(edges) / unit))]


def _within(start: Fraction, stop: Fraction, edges: Collection[Fraction]) -> Iterator[Tuplet]:
    parts = lcm(*(edge.denominator for edge in edges if start < edge < stop))
    if (odd := parts // (parts & -parts)) == 1:
        return
    if (middle := (start + stop) / 2) in edges:
        yield from _within(start, middle, edges)
        yield from _within(middle, stop, edges)
    else:
        yield Tuplet(start, stop, odd)


def values(start: Fraction, stop: Fraction, groups: Collection[Tuplet], bar: Bar) -> Iterator[Value]:
    """What is tied together to write a length. A value that crosses a beat starts on one."""
    beat = beat_of(bar)
    cuts = {ceil(start / beat) * beat, *(*group[:2] for group in groups)}
    if beat != 1:  # or a half note would hide a dotted beat
        cuts.add(stop // beat * beat)
    for left, right in pairwise(sorted({start, stop, *(cut for cut in cuts if start < cut < stop)})):
        group = next((group for group in groups if group.start <= left < group.stop), None)
        scale = Fraction(group.normal, group.actual) if group else Fraction(1)
        while left < right:
            value = next((value for value in VALUES if value * scale <= right - left), min(VALUES))
            yield Value(left, min(left + value * scale, right), *VALUES[value], group)
            left += value * scale
