"""Markers for movements and rehearsal marks. REAPER numbers bars in its own way, so they carry the printed numbers."""

from collections.abc import Iterator

from score_audio import Alignment, BarNames
from score_audio_reaper.rpp import name_token, seconds_token


def markers(alignment: Alignment) -> list[str]:
    return [
        f"MARKER {number} {seconds_token(seconds)} {name_token(name)} 0 0 1 R"
        for number, (seconds, name) in enumerate(_named(alignment), 1)
    ]


def _named(alignment: Alignment) -> Iterator[tuple[float, str]]:
    """Also wherever the playing jumps, as at a repeat or a cut."""
    score, names = alignment.score, BarNames(alignment.score)
    for before, played in zip((None, *alignment.bars), alignment.bars, strict=False):
        bar, number = score.bars[played.bar], names(played.bar, played.pass_number if played.pass_number > 1 else None)
        opens = before is None or score.bars[before.bar].movement != bar.movement
        title = score.movements[bar.movement - 1] if opens and score.movements else ""
        if words := ", ".join(filter(None, [title, bar.mark])):
            yield played.onset, f"{words} ({number})"
        elif opens or (before and played.bar != before.bar + 1):
            yield played.onset, number
