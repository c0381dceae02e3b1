"""When the players reached each place in a bar, and how fast they took it."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from score_audio.stages import Alignment, PlayedBar

TOUCH = 1e-3  # seconds

type Onsets = dict[float, float]  # seconds, by written position in quarter notes, in rising order


def bar_onsets(alignment: Alignment) -> list[Onsets]:
    """For each bar as played, the median onset of the notes at each place."""
    times: dict[tuple[int, int], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for played in alignment.notes:
        times[played.note.bar, played.pass_number][played.note.quarter].append(played.onset)
    return [
        {quarter: median(onsets) for quarter, onsets in sorted(times[bar.bar, bar.pass_number].items())}
        for bar in alignment.bars
    ]


def runs_on(before: PlayedBar | None, after: PlayedBar | None) -> bool:
    """Whether one bar leads into the start of the other, with no pause."""
    return bool(before and after and after.onset - before.offset < TOUCH and not after.missed)


def bar_tempi(alignment: Alignment) -> Iterator[float | None]:
    """For each bar as played, quarter notes a minute between the first and the last place whose time is known.

    Nothing tells when an opening rest began, nor when a bar ended that rings on or is broken off.
    """
    parts = {played.part for played in alignment.notes}
    last_places: dict[int, float] = {}
    for note in (*part.notes for part in alignment.score.parts if part.name in parts):
        last_places[note.bar] = max(note.quarter, last_places.get(note.bar, note.quarter))
    bars = alignment.bars
    for before, played, after, known in zip(
        (None, *bars), bars, (*bars[1:], None), bar_onsets(alignment), strict=False
    ):
        bar = alignment.score.bars[played.bar]
        finished = played.bar not in last_places or last_places[played.bar] in known
        if runs_on(before, played) or not known:
            known[bar.quarter + played.missed] = played.onset
        if finished and runs_on(played, after):
            known[bar.quarter + bar.length] = played.offset
        first, last = min(known), max(known)
        yield 60 * (last - first) / (known[last] - known[first]) if known[last] > known[first] else None
