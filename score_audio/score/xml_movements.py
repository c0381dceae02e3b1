"""Where a MusicXML file's movements start, what they are called, and the numbers printed on its bars."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from lxml.etree import _Element as Element

from score_audio.score.order import Marks, whole_pieces
from score_audio.score.walk import Event, is_at_end, words_of
from score_audio.score.xml_files import text_of

MOVEMENT_BOOKMARK = "movement-"  # starts the id of a <bookmark> that opens a movement, and whose name is its title

_NUMERAL = re.compile(r"(?:[IVX]{1,5}|(?:N[or]\.? ?)?\d{1,2}(?=\.? \w))(?:\.|$| [A-Z])")
_SEQUEL = re.compile(r"\W*(trio|coda|alternativo)\b", re.IGNORECASE)


def find_movements(
    measures: Sequence[Element], signs: Sequence[Event], marks: Marks, new_metres: Collection[int]
) -> tuple[list[str], list[int]]:
    """The printed numbers, and the first bar of each movement."""
    texts = [(event.bar, words_of(event.element)) for event in signs if event.element.tag == "direction"]
    # A trio or coda is no new piece, even if it is numbered afresh: its D.C. means the start of the minuet.
    sequels = {bar for bar, text in texts if _SEQUEL.match(text)} | set(marks.coda)
    final = {e.bar for e in signs if is_at_end(e.element) and e.element.findtext("bar-style") == "light-heavy"}
    closed = final | set(marks.backward)
    # Where the numbers run on, a movement is told by a final barline and then a time signature. After a repeat
    # sign or a Fine, the same could be a trio, so it takes a heading too.
    headed = {bar for bar, text in texts if _NUMERAL.match(text)}
    inner = {*marks.backward, *marks.fine, *marks.ending_stops}
    starts = {bar + 1 for bar in closed if bar not in inner or bar + 1 in headed}.intersection(new_metres) - sequels
    stated = {event.bar for event in signs if _is_bookmark(event.element)}

    given = [measure.get("number", str(index + 1)).strip() for index, measure in enumerate(measures)]
    if len(measures) > 1 and len(set(given)) == 1:  # never numbered, as when music21 writes 0 on every bar
        given = [str(index + 1) for index in range(len(measures))]
    counted = [bool(re.match(r"0*[1-9]", number)) for number in given]  # not "0" or MuseScore's "X1"
    restarts, last = set(), "1"
    for index, number in enumerate(given):
        if number == "1" and last != "1":
            restarts.add(index - (not counted[index - 1] and index - 1 not in closed))  # with its pickup
        last = number if counted[index] else last
    fresh = {0} | starts | restarts | stated
    numbers: list[str] = []
    for index, number in enumerate(given):
        # The rest of a bar that a repeat sign splits has no number of its own.
        numbers.append(number if counted[index] else "0" if index in fresh else numbers[-1])
    openings = whole_pieces(marks, sorted(fresh - (sequels - stated - {0})), len(numbers))
    _tell_apart(numbers, openings, restarts)
    return numbers, openings


def movement_titles(measures: Sequence[Element], signs: Sequence[Event], openings: Sequence[int]) -> tuple[str, ...]:
    """Each from the heading on its page, and the numeral and tempo words over its first bar."""
    if len(openings) < 2:
        return ()
    titles: dict[int, list[str]] = {bar: [] for bar in openings}
    for bar, heading in _page_headings(measures):
        titles.get(bar, []).append(heading)
    stated = {event.bar: event.element.get("name", "") for event in signs if _is_bookmark(event.element)}
    for event in signs:
        if event.bar in titles and not event.offset and event.element.getparent() is measures[event.bar]:
            text = words_of(event.element)
            tempo = event.element.xpath("sound/@tempo | direction-type/words[@font-weight='bold']")
            if tempo or _NUMERAL.match(text):
                titles[event.bar].append(re.sub(r"[\ue000-\uf8ff(\[=].*", "", text).strip())  # no metronome mark
    return tuple(" ".join((stated.get(bar) or " ".join(dict.fromkeys(own))).split()) for bar, own in titles.items())


def _is_bookmark(element: Element) -> bool:
    return element.tag == "bookmark" and element.get("id", "").startswith(MOVEMENT_BOOKMARK)


def _page_headings(measures: Sequence[Element]) -> list[tuple[int, str]]:
    """Numbered headings at the top of a page, each with the page's first bar."""
    firsts = [0, *(bar for bar, measure in enumerate(measures) if bar and measure.xpath("print[@new-page='yes']"))]
    pages = {str(page): bar for page, bar in enumerate(firsts, 1)}
    credits = measures[0].getroottree().findall("credit")
    texts = [(credit.get("page", "1"), text_of(credit.find("credit-words"))) for credit in credits]
    uses = Counter(text for _, text in texts)  # a running head is on many pages
    return [(pages[page], text) for page, text in texts if page in pages and uses[text] == 1 and _NUMERAL.match(text)]


def _tell_apart(numbers: list[str], openings: Sequence[int], restarts: Collection[int]) -> None:
    """Where a trio is numbered afresh, the minuet's 5 becomes 5a and the trio's 5b, so that each can be named."""
    for start, stop in pairwise([*openings, len(numbers)]):
        sections, section = {}, 0
        users = defaultdict(set)
        for bar in range(start, stop):
            sections[bar] = section = section + (bar > start and bar in restarts)
            users[numbers[bar]].add(section)
        for bar, section in sections.items():
            if len(users[numbers[bar]]) > 1 and section < 26:
                numbers[bar] += chr(ord("a") + section)
