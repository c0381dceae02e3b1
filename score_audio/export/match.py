"""The alignment as a match file, version 1.0.0: each written note, paired with the note that was played.

The score is unfolded as it was played, and its bars are counted from 1. Each part is a voice and a track.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from score_audio.export.midi import TEMPO, TICKS, ticks, velocity
from score_audio.project import Project
from score_audio.score.model import Note
from score_audio.stages import Alignment, PlayedNote

_SPELLINGS = ("C,n", "C,#", "D,n", "E,b", "E,n", "F,n", "F,#", "G,n", "A,b", "A,n", "B,b", "B,n")
_GRID = 1680  # to the whole note: holds triplets, quintuplets and septuplets
_FINE_GRID = 192


def export_match(project: Project, folder: Path) -> list[Path]:
    title = " ".join(project.score.title.translate(str.maketrans("()", "[]")).split())
    info = {"matchFileVersion": "1.0.0", "piece": title or "-", "midiClockUnits": TICKS, "midiClockRate": TEMPO}
    lines = [*(f"info({name},{value})." for name, value in info.items()), *_lines(project.alignment)]
    path = folder / "alignment.match"
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return [path]


def _lines(alignment: Alignment) -> Iterator[str]:
    score = alignment.score
    written: dict[int, list[tuple[int, Note]]] = defaultdict(list)
    for voice, part in enumerate(score.parts, 1):
        for note in part.notes:
            written[note.bar].append((voice, note))
    heard: dict[tuple[str, Note, int], list[PlayedNote]] = defaultdict(list)
    for played in alignment.notes:
        heard[played.part, played.note, played.pass_number].append(played)

    metre, beats, count = None, Fraction(0), 0
    for measure, visit in enumerate(alignment.bars, 1):
        bar = score.bars[visit.bar]
        unit = bar.metre[1]
        if bar.metre != metre:
            metre = bar.metre
            yield f"scoreprop(timeSignature,{metre[0]}/{unit},{measure}:1,0,{float(beats):.4f})."
        for voice, note in sorted(written[visit.bar], key=lambda pair: pair[1].quarter):
            count += 1
            # A grace note that sounds before its barline is written on it, with no length.
            start = _wholes(max(note.quarter - bar.quarter, 0))
            length = _wholes(note.length) if note.quarter >= bar.quarter - 1e-6 else Fraction(0)
            beat, offset = divmod(start, Fraction(1, unit))
            onset = beats + start * unit
            snote = (
                f"snote(s{count},[{_SPELLINGS[note.pitch % 12]}],{note.pitch // 12 - 1},{measure}:{beat + 1},{offset},"
                f"{length},{float(onset):.4f},{float(onset + length * unit):.4f},[v{voice},staff1])"
            )
            if found := heard[score.parts[voice - 1].name, note, visit.pass_number]:
                played = found.pop(0)
                times = f"{ticks(played.onset)},{ticks(played.offset)}"
                yield f"{snote}-note(n{count},{note.pitch},{times},{velocity(note)},0,{voice})."
            else:
                yield f"{snote}-deletion."
        beats += _wholes(bar.length) * unit


def _wholes(quarters: float) -> Fraction:
    """The nearer point of two grids, since readers multiply all denominators together."""
    exact = quarters / 4
    grid = min(_FINE_GRID, _GRID, key=lambda grid: abs(round(exact * grid) / grid - exact))
    return Fraction(round(exact * grid), grid)
