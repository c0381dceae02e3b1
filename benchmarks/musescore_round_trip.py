"""Reassign parts of real scores, have MuseScore read and save each export, and compare the new players' notes.

python benchmarks/musescore_round_trip.py SCORE...
"""

import sys
from collections import Counter
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from score_audio import (
    INSTRUMENTS,
    Part,
    api,
    convert_with_musescore,
    find_musescore,
    musicxml_files,
    parse_assignments,
    reassign,
)


def strikes(part: Part) -> Counter[tuple[float, int]]:
    return Counter((round(note.quarter, 2), note.pitch) for note in part.notes)


def main(paths: list[Path], saved: Path) -> None:
    musescore = find_musescore()
    assert musescore, "MuseScore is not installed"
    targets = cycle(name for name, instrument in INSTRUMENTS.items() if instrument.playable)
    for path in paths:
        score = api.inspect(path, movement=1)
        parts = [part for part in score.parts if part.notes and part.instrument != "percussion"]
        passing = parts[0]
        bars = [score.bars[note.bar].number for note in passing.notes if note.bar in score.order]
        texts = [
            f"{parts[-1].name}={next(targets)}",
            f"{passing.name}={next(targets)}:{bars[len(bars) // 4]}-{bars[len(bars) // 2]}",
            f"{parts[len(parts) // 2].name}+={next(targets)}",
        ]
        reassignment = reassign(score, parse_assignments(score, texts))
        players = {player.label: player for change in reassignment.changes for player in change.players}
        start = process_time()
        files = musicxml_files(path, score, reassignment)
        seconds, counts = process_time() - start, Counter[str]()
        for name, content in files.items():
            saved.write_bytes(convert_with_musescore(musescore, content, ".musicxml", ".musicxml"))
            for part in api.inspect(saved).parts:
                if player := players.get(part.label):
                    meant, got = strikes(player), strikes(part)
                    counts.update(staves=1, notes=meant.total(), lost=(meant - got).total(), new=(got - meant).total())
                    kinds = player.instrument, INSTRUMENTS[player.instrument].variant_of
                    counts.update(misnamed=int(part.instrument not in kinds))
                    if meant != got:
                        print(f"  {name}, {part.label}: {sorted(meant - got)[:3]} became {sorted(got - meant)[:3]}")
        print(path.name, *texts, f"{2 * len(players)} staves written in {seconds:.1f} s, read:", dict(counts))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main([Path(argument) for argument in sys.argv[1:]], Path(folder, "saved.musicxml"))
