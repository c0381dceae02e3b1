"""One player's part as a document of its own."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

from score_audio.export.musicxml.elements import Element, drop, make, opening_attributes, put, select
from score_audio.export.musicxml.part_list import score_part
from score_audio.export.musicxml.shared_marks import copy_marks
from score_audio.export.musicxml.voices import is_full
from score_audio.score.model import Bar, Part, Score

WIDTH, HEIGHT, MARGIN = 1200, 1697, 80  # tenths of a staff space
PLAYS = "note[not(rest)] | note/notations/fermata"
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
    _count_rests(staff.findall("measure"), score.bars)
    staff.set("id", "P1")
    heading = map(deepcopy, select(root, "work | movement-number | movement-title | identification"))
    part = make("score-partwise", *heading, *_title_page(root, player, score))
    part.extend([make("part-list", score_part(player, "P1")), staff])
    part.set("version", root.get("version", "3.1"))
    drop(part, "identification/encoding | part/measure/attributes[not(*)]")
    return part


def _title_page(root: Element, player: Part, score: Score) -> list[Element]:
    """A4, with the player's name under the title, since a lone staff is printed without one."""
    scaling = make("scaling", make("millimeters", 7), make("tenths", 40))
    sides = (make(f"{side}-margin", MARGIN) for side in ("left", "right", "top", "bottom"))
    page = make("page-height", HEIGHT), make("page-width", WIDTH), make("page-margins", *sides, type="both")
    title = root.findtext("work/work-title") or score.title
    movement = root.findtext("movement-title", "")
    # One block of lines, since MuseScore 3 prints separate titles over each other.
    heading = {title: 20, movement: 12, player.label: 14}
    composer = {root.findtext("identification/creator[@type='composer']", ""): 11}
    credits = _credit(heading, "center", WIDTH // 2, 0), _credit(composer, "right", WIDTH - MARGIN, 130)
    return [make("defaults", scaling, make("page-layout", *page)), *filter(len, credits)]


def _credit(points: Mapping[str, int], side: str, across: int, down: int) -> Element:
    """`points` gives each line's size."""
    credit = make("credit", page="1")
    place = {"default_x": str(across), "default_y": str(HEIGHT - MARGIN - down), "justify": side, "valign": "top"}
    lines = list(filter(None, points))
    for line in lines:
        credit.append(make("credit-words", line + "\n" * (line != lines[-1]), font_size=str(points[line]), **place))
    return credit


def _count_rests(measures: Sequence[Element], bars: Sequence[Bar]) -> None:
    runs: list[list[Element]] = [[]]
    for measure, bar in zip(measures, bars, strict=False):
        plays = select(measure, PLAYS) or not is_full(bar)
        if plays or select(measure, STARTS_A_REST):
            runs.append([])
        if not plays:
            runs[-1].append(measure)
        if select(measure, ENDS_A_REST):
            runs.append([])
    for run in runs:
        if len(run) > 1:
            put(opening_attributes(run[0]), make("measure-style", make("multiple-rest", len(run))))
