"""An <expansion> lists sections in playing order, and is often the only sign of a da capo in a file made from kern."""

from collections.abc import Collection, Iterator, Sequence


def implied_jumps(
    sections: Sequence[range], repeats: Collection[int], endings: Collection[int]
) -> Iterator[tuple[int, str, str]]:
    """The bar, name and label of each <sound> attribute that this order needs besides its repeat signs.

    `repeats` are the bars that close a repeat, and `endings` those under a bracket.
    """
    jump = -1  # the bar of the last jump back
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        last = section[-1]
        if following is None:
            if last < jump:
                yield last, "fine", "yes"
        elif last < jump < following.start:
            yield last, "tocoda", str(following.start)
            yield following.start, "coda", str(following.start)
        elif jump < last and following.start <= last:
            crossed = any(bar in repeats and bar not in endings for bar in range(following.start, last))
            if crossed or last not in repeats:
                jump = last
                if following.start == sections[0].start:
                    yield last, "dacapo", "yes"
                else:
                    yield last, "dalsegno", str(following.start)
                    yield following.start, "segno", str(following.start)
