"""The rewritten score as a MusicXML file."""

from pathlib import Path

from lxml import etree

from score_audio import Project, Reassignment, Score, load_tree
from score_audio_musescore.rewrite import rewrite
from score_audio_musescore.transcribe import transcribe


def export_score(project: Project, folder: Path) -> list[Path]:
    path = folder / "score.musicxml"
    path.write_bytes(musicxml(project.score_path, project.score, project.reassignment))
    return [path]


def musicxml(score_path: Path, score: Score, reassignment: Reassignment) -> bytes:
    """`score` is what was read from `score_path`."""
    if any(part.source_id for part in score.parts):
        tree = load_tree(score_path)
        rewrite(tree.getroot(), score, reassignment)
    else:
        tree = etree.ElementTree(transcribe(reassignment.score))
        etree.indent(tree)
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True)
