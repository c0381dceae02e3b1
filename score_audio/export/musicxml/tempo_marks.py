"""The players' tempo, as metronome marks that make MuseScore play at their pace."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from score_audio.export.musicxml.elements import Element, make, select
from score_audio.export.pace import bar_tempi
from score_audio.score.model import Bar
from score_audio.score.spelling import NOTE_TYPES
from score_audio.stages import Alignment

DRIFT = 0.15  # seconds by which a barline may be early or late before the next mark is due


def bar_seconds(alignment: Alignment) -> dict[int, float]:
    """How long each bar would take at the tempo at which it was first heard."""
    seconds: dict[int, float] = {}
    for played, tempo in zip(alignment.bars, bar_tempi(alignment), strict=True):
        if tempo:
            seconds.setdefault(played.bar, 60 * alignment.score.bars[played.bar].length / tempo)
    return seconds


def mark_tempi(root: Element, bars: Sequence[Bar], seconds: Mapping[int, float]) -> None:
    """Add marks in brackets to the top staff. The composer's stay printed, and play at the same pace."""
    staves = [part.findall("measure") for part in root.findall("part")]
    stated = {
        index: found
        for index, measures in enumerate(zip(*staves, strict=False))
        if (found := [*select(measure, ".//sound[@tempo] | .//metronome") for measure in measures])
    }
    for run in _steady_runs(bars, seconds, set(stated)):
        tempo = 60 * sum(bars[bar].length for bar in run) / sum(seconds[bar] for bar in run)
        for mark in stated.get(run[0], ()):
            if mark.tag == "sound":
                mark.set("tempo", f"{tempo:.6g}")
        for note in select(staves[0][run[0]], "*[self::note or self::forward][1]"):
            note.addprevious(metronome(tempo, bars[run[0]].metre, parentheses="yes"))


def metronome(tempo: float, metre: tuple[int, int], **attributes: str) -> Element:
    """`tempo` is in quarters a minute. The mark counts the metre's beats."""
    count, unit = metre if metre[1] in (2, 4, 8, 16) else (4, 4)
    dotted = count > 3 and count % 3 == 0
    beat = make("beat-unit", NOTE_TYPES[NOTE_TYPES.index("whole") + unit.bit_length() - 1 - dotted])
    rate = make("per-minute", round(tempo * unit / 4 / (3 if dotted else 1)))
    mark = make("metronome", beat, *[make("beat-unit-dot")] * dotted, rate, **attributes)
    return make("direction", make("direction-type", mark), make("sound", tempo=f"{tempo:.6g}"), placement="above")


def _steady_runs(bars: Sequence[Bar], seconds: Mapping[int, float], breaks: set[int]) -> Iterator[list[int]]:
    run: list[int] = []
    for bar in sorted(bar for bar in seconds if bars[bar].length):
        quarters = np.cumsum([bars[each].length for each in (*run, bar)])
        times = np.cumsum([seconds[each] for each in (*run, bar)])
        drift = np.abs(times - quarters * times[-1] / quarters[-1]).max()
        if run and (bar in breaks or bar != run[-1] + 1 or drift > DRIFT):
            yield run
            run = []
        run.append(bar)
    if run:
        yield run
