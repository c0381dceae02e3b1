"""The score as MusicXML for Verovio, with ids that lead from the engraving back to bars, parts and beats."""

from itertools import count

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.export.musicxml.transcribe import transcribe
from score_audio.export.report.beams import add_beams
from score_audio.project import Project
from score_audio.score.musicxml import load_tree
from score_audio.score.walk import walk_part

# They would hide bars or staves, or lay out a printed page.
LEFT_OUT = ("print", "measure-style", "credit", "defaults")


def notation(project: Project) -> Element:
    """A measure's id is bar-INDEX, and a note's is at-QUARTER-SERIAL."""
    score = project.score
    notated = any(part.source_id for part in score.parts)
    root = load_tree(project.score_path).getroot() if notated else transcribe(score)
    etree.strip_elements(root, *LEFT_OUT)
    serial, beamed = count(), root.find("part/measure/note/beam") is not None
    for part in root.iterfind("part"):
        if not beamed:
            add_beams(part, score.bars)
        for index, measure in enumerate(part.iterfind("measure")):
            measure.set("id", f"bar-{index}")
        for note in walk_part(part, score.bars):
            if note.length and note.pitch is not None:
                note.element.set("id", f"at-{note.quarter:.4f}-{next(serial)}")
    for entry in root.iterfind("part-list/score-part"):
        if not entry.findtext("part-abbreviation"):  # so that every system says whose staff is whose
            etree.strip_elements(entry, "part-abbreviation")
            etree.SubElement(entry, "part-abbreviation").text = entry.findtext("part-name")
    return root


def staff_counts(root: Element) -> list[int]:
    """For each part."""
    return [int(part.findtext("measure/attributes/staves") or 1) for part in root.iterfind("part")]
