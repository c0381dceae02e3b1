"""The bars as played, with what the page needs to follow them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from score_audio.align.findings import doubtful_bars
from score_audio.align.naming import bar_numbers
from score_audio.score.model import Bar
from score_audio.stages import Alignment, PlayedBar


def played_bars(alignment: Alignment, engraved: dict[str, dict[str, Any]]) -> Iterator[dict[str, object]]:
    """`engraved` is `Engraving.bars`, as JSON values."""
    numbers, doubtful = bar_numbers(alignment.score), set(doubtful_bars(alignment))
    onsets: dict[tuple[int, int], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for played in alignment.notes:
        onsets[played.note.bar, played.pass_number][played.note.quarter].append(played.onset)
    parts = {played.part for played in alignment.notes}
    last_onsets: dict[int, float] = {}
    for note in (note for part in alignment.score.parts if part.name in parts for note in part.notes):
        last_onsets[note.bar] = max(note.quarter, last_onsets.get(note.bar, note.quarter))
    for played_bar in alignment.bars:
        bar, place = alignment.score.bars[played_bar.bar], engraved.get(str(played_bar.bar))
        seconds, heard = played_bar.offset - played_bar.onset, onsets[played_bar.bar, played_bar.pass_number]
        # A bar that is broken off says nothing of the tempo.
        whole = seconds > 0 and (played_bar.bar not in last_onsets or last_onsets[played_bar.bar] in heard)
        yield {
            "bar": played_bar.bar,
            "name": numbers[played_bar.bar] + f"@{played_bar.pass_number}" * (played_bar.pass_number > 1),
            "movement": bar.movement,
            "mark": bar.mark,
            "onset": round(played_bar.onset, 3),
            "offset": round(played_bar.offset, 3),
            "tempo": round(60 * (bar.length - played_bar.missed) / seconds, 1) if whole else None,
            "doubtful": played_bar in doubtful,
            "cursor": _cursor(played_bar, bar, place, heard) if place else [],
        }


def _cursor(
    played: PlayedBar, bar: Bar, place: dict[str, Any], onsets: dict[float, list[float]]
) -> Sequence[tuple[float, float]]:
    """(seconds, x) through the bar, so that the cursor passes each note as it starts."""
    start, end = bar.quarter + played.missed, bar.quarter + bar.length
    columns = {bar.quarter: place["left"], **dict(place["columns"]), end: place["right"]}
    heard = {quarter: median(times) for quarter, times in onsets.items() if start < quarter < end}
    heard = {start: played.onset, **dict(sorted(heard.items())), end: played.offset}
    times = np.maximum.accumulate(np.clip(list(heard.values()), played.onset, played.offset))
    written = sorted(columns)
    xs = np.maximum.accumulate(np.interp(list(heard), written, [columns[quarter] for quarter in written]))
    return list(zip(times.round(3).tolist(), xs.round(4).tolist(), strict=True))
