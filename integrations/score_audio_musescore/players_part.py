"""One player's part as a document of its own."""

from collections.abc import Sequence
from copy import deepcopy

from score_audio import Part, Score
from score_audio_musescore.elements import Element, drop, make, opening_attributes, put, select
from score_audio_musescore.part_list import score_part
from score_audio_musescore.shared_marks import copy_marks

PLAYS = "note[not(rest)] | note/notations/fermata | self::*[@implicit='yes']"
STARTS_A_REST = "attributes[key or time or clef] | direction | sound | barline[@location='left']"
ENDS_A_REST = "barline[not(@location='left')] | note/following-sibling::*[self::direction or self::sound]"


def players_part(root: Element, staff: Element, player: Part, score: Score) -> Element:
    """`root` is the full score, and `staff` the player's <part> at written pitch, which is used up."""
    drop(staff, "measure/print | measure/attributes/measure-style[multiple-rest]")
    # The full score's spacing says nothing about a page with one staff to a line.
    for element in select(staff, ".//*[@width or @default-x or @default-y]"):
        for name in ("width", "default-x", "default-y"):
            element.attrib.pop(name, "")
    copy_marks(root.findall("part"), staff, score.bars)
    _count_rests(staff.findall("measure"))
    staff.set("id", "P1")
    heading = [
        make("work", make("work-title", score.title)),
        make("movement-title", player.label),  # printed under the title, where a lone staff has no name
        *map(deepcopy, root.findall("identification")),
    ]
    part = make("score-partwise", *heading, make("part-list", score_part(player, "P1")), staff)
    part.set("version", root.get("version", "3.1"))
    drop(part, "identification/encoding | part/measure/attributes[not(*)]")
    return part


def _count_rests(measures: Sequence[Element]) -> None:
    runs: list[list[Element]] = [[]]
    for measure in measures:
        plays = select(measure, PLAYS)
        if plays or select(measure, STARTS_A_REST):
            runs.append([])
        if not plays:
            runs[-1].append(measure)
        if select(measure, ENDS_A_REST):
            runs.append([])
    for run in runs:
        if len(run) > 1:
            put(opening_attributes(run[0]), make("measure-style", make("multiple-rest", len(run))))
