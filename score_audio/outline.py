"""What `inspect` prints."""

from collections.abc import Iterable
from itertools import groupby

from score_audio.score.model import Part, Score
from score_audio.text import table


def outline_json(score: Score) -> dict[str, object]:
    """Notes are counted as written, with ties merged."""
    parts = [
        {"part": part.name, "label": part.label, "instrument": part.instrument, "notes": _notes(score, part)}
        for part in score.parts
    ]
    movements = [
        {"movement": number, "title": title, "bars_played": len(bars), "bars": _runs(score, bars)}
        for number, title, bars in _movements(score)
    ]
    counts = {"bars_written": len(_written(score)), "bars_played": len(score.order)}
    return {"title": score.title, **counts, "movements": movements, "parts": parts}


def outline_text(score: Score) -> str:
    lines = [score.title, f"{len(_written(score))} bars written, {len(score.order)} played"]
    if score.movements:
        rows = [(str(number), title, _runs(score, bars)) for number, title, bars in _movements(score)]
        lines += table([("MOVEMENT", "TITLE", "BARS"), *rows])
    else:
        lines[-1] += f": {_runs(score, score.order)}"
    parts = [(part.name, part.instrument, str(_notes(score, part)), part.label) for part in score.parts]
    return "\n".join(filter(None, [*lines, *table([("PART", "INSTRUMENT", "NOTES", "PRINTED AS"), *parts])]))


def _written(score: Score) -> set[int]:
    """The bars of the movements that are played, which are all of them without --movement."""
    movements = {score.bars[bar].movement for bar in score.order}
    return {index for index, bar in enumerate(score.bars) if bar.movement in movements}


def _notes(score: Score, part: Part) -> int:
    written = _written(score)
    return sum(note.bar in written for note in part.notes)


def _movements(score: Score) -> list[tuple[int, str, list[int]]]:
    """Each one's number, title, and bars as played."""
    titles = dict(enumerate(score.movements, 1))
    played = groupby(score.order, lambda bar: score.bars[bar].movement)
    return [(number, titles.get(number, ""), list(bars)) for number, bars in played]


def _runs(score: Score, bars: Iterable[int]) -> str:
    """Bars in playing order, by their printed numbers: "1-8, 1-16"."""
    runs: list[list[int]] = []
    for bar in bars:
        if runs and bar == runs[-1][1] + 1:
            runs[-1][1] = bar
        else:
            runs.append([bar, bar])
    return ", ".join("-".join(dict.fromkeys(score.bars[bar].number for bar in run)) for run in runs)
