"""Reading a notated score. `walk.py` and `xml_notes.py` lead from a `Score` back to its MusicXML elements."""

from pathlib import Path

from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.documents import load_tree as load_tree
from score_audio.score.model import Score
from score_audio.score.parts import build_parts
from score_audio.score.walk import walk_events
from score_audio.score.xml_bars import read_bars
from score_audio.score.xml_files import text_of
from score_audio.score.xml_notes import notes_of
from score_audio.score.xml_parts import read_clues


def read_musicxml(path: str | Path) -> Score:
    """Read any file that `load_tree` takes, at sounding pitch and with ties merged."""
    root = load_tree(path).getroot()
    with files.blaming(Path(path)):
        parts = root.findall("part")
        longest = max((len(part.findall("measure")) for part in parts), default=0)
        files.check_extent(parts, longest)
        if not longest:
            raise ScoreAudioError("has no bars; export a score that holds the music that was recorded")
        events = [list(walk_events(part)) for part in parts]
        bars, order, movements = read_bars(parts, [event for own in events for event in own])
        clues = [read_clues(part, own) for part, own in zip(parts, events, strict=True)]
        notes = [[note for note, _ in notes_of(*own, bars, order)] for own in zip(events, clues, strict=True)]
        ids = [part.get("id", "") for part in parts]
        return Score(_title(root), build_parts(clues, notes, ids), bars, order, movements)


def _title(root: Element) -> str:
    titles = (text_of(root.find("work/work-title")), text_of(root.find("movement-title")))
    return ": ".join(dict.fromkeys(title for title in titles if title))
