"""One plain reading of an MEI document: no namespace, variants or shorthand, and typed attributes."""

import re
from collections.abc import Iterator
from copy import deepcopy

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score import files

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"

_PREFERRED = ("lem", "corr", "reg", "expan", "add")
_WRAPPERS = (*_PREFERRED, "app", "choice", "subst", "rdg", "orig", "sic", "abbr", "supplied", "unclear", "restore")
_MAX_COPIED = 500_000  # elements


def settle(root: Element) -> None:
    """Edit `root` in place."""
    for element in root.iter("{*}*"):
        element.tag = element.tag.rpartition("}")[2]
    _fill_copies(root)
    for alternatives in list(root.iter("app", "choice", "subst")):
        options = list(alternatives.iterchildren("*"))
        # Of several orders of playing, the first has all the repeats.
        preferred = [option for option in options if option.tag in _PREFERRED and option.find("expansion") is None]
        alternatives[:] = (preferred or options)[:1]
    for line_break in root.iter("lb"):
        line_break.text = " "
    etree.strip_elements(root, "del", "annot", "oStaff", "oLayer", etree.Comment, with_tail=False)
    etree.strip_tags(root, *_WRAPPERS, "damage", "ossia")
    _spell_out_rests(root)


def whole_number(element: Element, name: str, default: int | None = None, *, lowest: int = 0) -> int:
    """An attribute's value. Without a default, it is required."""
    text = element.get(name, "").strip()
    if not text and default is not None:
        return default
    if not (number := re.fullmatch(r"([-+]?[0-9]{1,5})(\.0*)?", text)) or int(number[1]) < lowest:
        raise bad_attribute(element, name)
    return int(number[1])


def decimal(element: Element, name: str) -> float | None:
    text = element.get(name, "").strip()
    return float(text) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]*)?", text) else None


def bad_attribute(element: Element, name: str) -> ScoreAudioError:
    return ScoreAudioError(
        f"has an impossible {name}={element.get(name, '')[:20]!r} on {whereabouts(element)}; correct it"
    )


def whereabouts(element: Element) -> str:
    bar = "".join(f" in bar {measure.get('n')!r}" for measure in element.iterancestors("measure") if measure.get("n"))
    return f"<{element.tag}>{bar} (line {element.sourceline})"


def pointer(element: Element, name: str) -> str:
    return element.get(name, "").strip().lstrip("#")


def _fill_copies(root: Element) -> None:
    """An element that is a copy of another, or the same as another, may leave out all that they share."""
    copied = 0
    for element, original in _copies(root):
        element.attrib.update({key: value for key, value in original.items() if key not in (XML_ID, *element.keys())})
        if not len(element):
            element.extend([deepcopy(child) for child in original])
            for child in element.iterdescendants("*"):
                child.attrib.pop(XML_ID, "")
                copied += 1
            if copied > _MAX_COPIED:
                raise ScoreAudioError(f"copies more than {_MAX_COPIED} of its own elements; write its music out")


def _copies(root: Element) -> Iterator[tuple[Element, Element]]:
    """Each with its original. A layer that holds the sign for repeating a bar is a copy of the one before."""
    ids = {element.get(XML_ID): element for element in root.iter("*")}
    for element in list(root.iter("*")):
        if (original := ids.get(pointer(element, "copyof") or pointer(element, "sameas"))) is not None:
            yield element, original
    latest: dict[tuple[str | None, int], Element] = {}
    for staff in list(root.iter("staff")):
        for index, layer in enumerate(staff.findall("layer")):
            if layer.find("mRpt") is None:
                latest[staff.get("n"), index] = layer
            elif (staff.get("n"), index) in latest:
                layer[:] = []
                yield layer, latest[staff.get("n"), index]


def _spell_out_rests(root: Element) -> None:
    """A rest of several bars becomes that many bars."""
    total = 0
    for measure in list(root.iter("measure")):
        count = max((whole_number(rest, "num", 1) for rest in measure.iter("multiRest")), default=1)
        files.check_bar_count(total := total + count)
        closing, number = measure.attrib.pop("right", ""), measure.get("n", "")
        last = measure
        for index in range(1, count):
            last.addnext(last := etree.Element("measure", n=str(int(number) + index) if number.isdecimal() else ""))
        last.set("right", closing)
