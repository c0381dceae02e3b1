"""The bars as played, with what the page needs to follow them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from score_audio.align.findings import doubtful_bars
from score_audio.align.naming import bar_numbers
from score_audio.export.pace import Onsets, bar_onsets, bar_tempi
from score_audio.score.model import Bar
from score_audio.stages import Alignment, PlayedBar


def played_bars(alignment: Alignment, engraved: dict[str, dict[str, Any]]) -> Iterator[dict[str, object]]:
    """`engraved` is `Engraving.bars`, as JSON values."""
    numbers, doubtful = bar_numbers(alignment.score), set(doubtful_bars(alignment))
    for played_bar, heard, tempo in zip(alignment.bars, bar_onsets(alignment), bar_tempi(alignment), strict=True):
        bar, place = alignment.score.bars[played_bar.bar], engraved.get(str(played_bar.bar))
        yield {
            "bar": played_bar.bar,
            "name": numbers[played_bar.bar] + f"@{played_bar.pass_number}" * (played_bar.pass_number > 1),
            "movement": bar.movement,
            "mark": bar.mark,
            "onset": round(played_bar.onset, 3),
            "offset": round(played_bar.offset, 3),
            "tempo": tempo and round(tempo, 1),
            "doubtful": played_bar in doubtful,
            "cursor": _cursor(played_bar, bar, place, heard) if place else [],
        }


def _cursor(played: PlayedBar, bar: Bar, place: dict[str, Any], onsets: Onsets) -> Sequence[tuple[float, float]]:
    """(seconds, x) through the bar, so that the cursor passes each note as it starts."""
    start, end = bar.quarter + played.missed, bar.quarter + bar.length
    columns = {bar.quarter: place["left"], **dict(place["columns"]), end: place["right"]}
    heard = {quarter: time for quarter, time in onsets.items() if start < quarter < end}
    heard = {start: played.onset, **heard, end: played.offset}
    times = np.maximum.accumulate(np.clip(list(heard.values()), played.onset, played.offset))
    written = sorted(columns)
    xs = np.maximum.accumulate(np.interp(list(heard), written, [columns[quarter] for quarter in written]))
    return list(zip(times.round(3).tolist(), xs.round(4).tolist(), strict=True))
