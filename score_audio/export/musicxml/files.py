"""The rewritten score, and each new player's part, as documents."""

from dataclasses import replace
from pathlib import Path

from lxml import etree

from score_audio.export.musicxml.elements import Element
from score_audio.export.musicxml.free_timing import Rebarring
from score_audio.export.musicxml.players_part import players_part
from score_audio.export.musicxml.rewrite import rewrite
from score_audio.export.musicxml.tempo_marks import bar_seconds, mark_tempi
from score_audio.export.musicxml.transcribe import transcribe_changes
from score_audio.score.model import Score
from score_audio.score.musicxml import load_tree, read_musicxml
from score_audio.score.reassign import Reassignment
from score_audio.stages import Alignment

SCORE = "score.musicxml"


def musicxml_files(
    score_path: Path, score: Score, reassignment: Reassignment, performed: Alignment | None = None
) -> dict[str, bytes]:
    """MusicXML by file name, the full score first. `score` is what was read from `score_path`."""
    rebarring = None
    if any(part.source_id for part in score.parts):
        root = load_tree(score_path).getroot()
        # Ties were merged along the order of every movement, not only the chosen one.
        one_of_several = reassignment.changes and score.movements
        whole = replace(score, order=read_musicxml(score_path).order) if one_of_several else score
        staves = rewrite(root, whole, reassignment)
    else:
        if rebarring := Rebarring.of(score):
            score = replace(score, bars=rebarring.bars)
        root, staves = transcribe_changes(reassignment, rebarring)
        etree.indent(root)
    parts = {player.name: players_part(root, staff, player, score) for player, staff in staves.items()}
    if performed:
        mark_tempi(root, score.bars, rebarring.bar_seconds(performed) if rebarring else bar_seconds(performed))
    return {SCORE: _text(root)} | {f"parts/{name}.musicxml": _text(part) for name, part in parts.items()}


def _text(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True)
