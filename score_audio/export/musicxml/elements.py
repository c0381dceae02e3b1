"""Small edits of a MusicXML tree that keep the order which its schema demands."""

import re
from collections.abc import Iterable
from functools import cache
from typing import cast

from lxml import etree

type Element = etree._Element

ORDER = {
    "note": "grace cue chord pitch unpitched rest duration tie instrument footnote level voice type dot accidental "
    "time-modification stem notehead notehead-text staff beam notations lyric play listen",
    "attributes": "footnote level divisions key time staves part-symbol instruments clef staff-details transpose "
    "for-part directive measure-style",
}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_compiled = cache(etree.XPath)


def make(tag: str, *content: Element | str | float, **attributes: str) -> Element:
    element = etree.Element(tag, {name.replace("_", "-"): value for name, value in attributes.items()})
    for item in content:
        if isinstance(item, str):
            element.text = NOT_XML.sub("", item)
        elif isinstance(item, int | float):
            element.text = f"{item:.12g}"
        else:
            element.append(item)
    return element


def select(element: Element, xpath: str) -> list[Element]:
    return cast(list[Element], _compiled(xpath)(element))


def remove(elements: Iterable[Element]) -> None:
    for element in list(elements):
        if (parent := element.getparent()) is not None:
            parent.remove(element)


def drop(element: Element, xpath: str) -> None:
    remove(select(element, xpath))


def put(parent: Element, child: Element) -> Element:
    """Add a child to a <note> or <attributes>, where it belongs."""
    order = ORDER[parent.tag].split()
    later = order[order.index(child.tag) + 1 :]
    parent.insert(next((index for index, other in enumerate(parent) if other.tag in later), len(parent)), child)
    return child


def notations(note: Element) -> Element:
    found = note.find("notations")
    return put(note, make("notations")) if found is None else found


def opening_attributes(measure: Element) -> Element:
    """The last <attributes> before a bar's music, made if there is none."""
    found = select(measure, "attributes[not(preceding-sibling::note | preceding-sibling::forward)]")
    if not found:
        found = [make("attributes")]
        measure.insert(len(select(measure, "*[1][self::print]")), found[0])
    return found[-1]


def words(text: str, **style: str) -> Element:
    return make("direction", make("direction-type", make("words", text, **style)), placement="above")


def chords(measure: Element) -> list[list[Element]]:
    """A bar's <note> elements, in groups that share a stem. A single note or a rest is a group of one."""
    groups: list[list[Element]] = []
    for note in measure.findall("note"):
        if note.find("chord") is None or not groups:
            groups.append([])
        groups[-1].append(note)
    return groups
