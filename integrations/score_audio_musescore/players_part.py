"""One player's part as a document of its own."""

from collections.abc import Sequence
from copy import deepcopy

from score_audio import Bar, Part, Score
from score_audio_musescore.elements import Element, drop, make, opening_attributes, put, select
from score_audio_musescore.part_list import score_part
from score_audio_musescore.shared_marks import copy_marks
from score_audio_musescore.voices import is_full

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
    """A4, with the player's name at the top left, since a lone staff is printed without one."""
    scaling = make("scaling", make("millimeters", 7), make("tenths", 40))
    sides = (make(f"{side}-margin", MARGIN) for side in ("left", "right", "top", "bottom"))
    page = make("page-height", HEIGHT), make("page-width", WIDTH), make("page-margins", *sides, type="both")
    title = root.findtext("work/work-title") or score.title
    movement = root.findtext("movement-title", "")
    credits = [  # text, alignment, tenths from the left and below the margin, and points
        (title, "center", WIDTH / 2, 0, 22),
        (movement if movement != title else "", "center", WIDTH / 2, 60, 13),
        (root.findtext("identification/creator[@type='composer']", ""), "right", WIDTH - MARGIN, 110, 11),
        (player.label, "left", MARGIN, 110, 13),
    ]
    return [make("defaults", scaling, make("page-layout", *page))] + [
        make("credit", make("credit-words", text, **place, justify=side, valign="top", font_size=str(size)), page="1")
        for text, side, across, down, size in credits
        for place in [{"default_x": f"{across:g}", "default_y": str(HEIGHT - MARGIN - down)}]
        if text
    ]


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
