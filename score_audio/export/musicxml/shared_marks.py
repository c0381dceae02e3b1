"""Marks that hold for every player, though a score prints them on one staff: tempi, rehearsal marks and jumps."""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy

from score_audio.export.musicxml.elements import Element, drop, remove, select
from score_audio.score.model import Bar
from score_audio.score.walk import walk_part

SIGNS = (
    "direction[direction-type/*[self::rehearsal or self::segno or self::coda or self::metronome]]"
    " | direction[@system='only-top' or @system='also-top']"
    " | direction[sound/@*[name() != 'dynamics' and name() != 'pizzicato']]"
    " | sound[@tempo or @dacapo or @dalsegno or @segno or @coda or @tocoda or @fine]"
)
# Programs save these as plain text, with nothing to say that they are for everyone.
WORDS = re.compile(
    r"\b(?:rit(?:ard|en|ardando|enuto)?|rall(?:ent|entando)?|accel(?:erando)?|string(?:endo)?\.|stringendo|allarg\w*"
    r"|tempo|mosso|grave|larg(?:o|hetto)|lento|adagi\w+|andant\w+|moderato|allegr\w+|vivace|prest\w+|menuett?o?"
    r"|minuett?o?|scherzo|trio|coda|fine|da capo|dal segno|d\. ?[cs]|g\. ?p|attacca|con moto|movimento|vivo|stretto"
    r"|(?:langsam|schnell|rasch|lebhaft|bewegt)(?:er)?|mä(?:ss|ß)ig|\w*zeitma(?:ss|ß)e?|zurückhaltend|drängend"
    r"|lent(?:ement)?|vif|vite|modéré|animé|retenu|cédez|pressez|ralenti\w*|mouv(?:emen)?t"
    r"|slow(?:er|ly)|faster|moderately|(?:slow|fast)$)(?!\w)",
    re.IGNORECASE,
)


def shared(measure: Element) -> list[Element]:
    signs = select(measure, SIGNS)
    return [
        mark
        for mark in measure.iterchildren("direction", "sound")
        if mark in signs or WORDS.search(" ".join(words.text or "" for words in mark.iter("words")))
    ]


def copy_marks(sources: Iterable[Element], target: Element, bars: Sequence[Bar]) -> None:
    """Give the <part> `target` the shared marks and the repeat signs that it lacks, each at its beat."""
    measures = target.findall("measure")
    beats = {note.element: note.quarter for note in walk_part(target, bars)}
    for source in sources:
        found = []
        for measure, own in zip(source.iterfind("measure"), measures, strict=False):
            present = set(map(_meaning, shared(own)))
            found += [(own, mark) for mark in shared(measure) if _meaning(mark) not in present]
            _copy_barlines(measure, own)
        times = {note.element: note.quarter for note in walk_part(source, bars)} if found else {}
        for own, mark in found:
            following = next(mark.itersiblings("note", "backup"), mark)
            notes = [note for note in select(own, "note[not(chord)]") if following in times]
            reached = [note for note in notes if beats[note] <= times[following] + 1e-6] or notes
            if reached:
                max(reached, key=beats.__getitem__).addprevious(_portable(mark))
            else:
                own.insert(len(own) - len(select(own, "*[last()][self::barline]")), _portable(mark))


def move_marks(source: Element, target: Element, bars: Sequence[Bar]) -> None:
    """For a staff that is added above the top one, whose line and page breaks it takes on too."""
    copy_marks([source], target, bars)
    for measure, own in zip(source.iterfind("measure"), target.iterfind("measure"), strict=False):
        remove(shared(measure))
        for layout in map(deepcopy, measure.findall("print")[:1]):
            drop(layout, "*[not(self::page-layout or self::system-layout)]")
            own.insert(0, layout)


def _meaning(mark: Element) -> tuple[str, ...]:
    printed = [f"{sign.tag} {''.join(map(str, sign.itertext())).strip()}" for sign in mark.findall("direction-type/*")]
    return tuple(printed or sorted(map(str, mark.attrib)))


def _portable(mark: Element) -> Element:
    """A copy without what tied it to its own staff."""
    copy = deepcopy(mark)
    drop(copy, "staff | voice | offset | direction-type[*[@type='start' or @type='stop']]")
    for element in copy.iter("*"):
        for name in ("id", "default-x", "default-y", "relative-x", "relative-y"):
            element.attrib.pop(name, "")
    return copy


def _copy_barlines(measure: Element, own: Element) -> None:
    for barline in select(measure, "barline[ending or repeat][not(@location='middle')]"):
        left = barline.get("location") == "left"
        rivals = select(own, "barline[@location='left']" if left else "barline[not(@location) or @location='right']")
        if not any({sign.tag for sign in rival} >= {sign.tag for sign in barline} for rival in rivals):
            remove(rivals)
            own.insert(0 if left else len(own), deepcopy(barline))
