"""The repeat signs, endings and jumps of a MusicXML score, gathered from all of its parts."""

import re
from collections.abc import Sequence

from lxml.etree import _Element as Element

from score_audio.score.order import Marks
from score_audio.score.walk import Event, bad_value, is_at_end, words_of

_NEARBY = 2  # bars
_JUMP_WORDS = {  # the first that matches counts
    "dalsegno": re.compile(r"\bd\. ?s\b|\bdal segno\b|^d(al |\. ?)[𝄋\ue047]|^\W*(ds( al .*)?|al segno)\W*$"),
    "dacapo": re.compile(r"\bd\. ?c\b|\bda ?capo\b|^\W*dc( al .*)?\W*$"),
    "tocoda": re.compile(r"^\W*(to|alla|al) (coda|𝄌|\ue048)\W*$"),
    "coda": re.compile(r"^\W*coda\W*$"),
    "fine": re.compile(r"^\W*(fine( del.*)?|fin|ende)\W*$"),
}
_DENIED = re.compile(r"\b(senza|no|without|ohne|sans) (d\. ?[cs]\b|da ?capo|dal segno)")
_GLYPHS = {"segno": ("𝄋", "\ue047"), "coda": ("𝄌", "\ue048")}
_AL_SEGNO = re.compile(r"(\bd\. ?c\b|\bda ?capo\b).*\bal (segno|𝄋|\ue047)")


def read_marks(signs: Sequence[Event]) -> Marks:
    marks, printed = Marks(), Marks()
    to_the_sign: dict[int, bool] = {}  # each "D.C. al Segno", and whether a coda follows
    for event in signs:
        element, bar = event.element, event.bar
        if element.tag == "barline":
            _read_barline(element, bar, marks)
        for sound in element.iter("sound"):
            if sound.get("forward-repeat") == "yes":
                marks.forward.add(bar)
            for kind in (*_JUMP_WORDS, "segno"):
                if (label := sound.get(kind, "no")) != "no":
                    getattr(marks, kind)[bar] = label
        words = _DENIED.sub("", words_of(element).lower())
        if _AL_SEGNO.search(words):
            to_the_sign[bar] = "coda" in words
        symbols = {sign.text if sign.tag == "symbol" else sign.tag for sign in element.iter("segno", "coda", "symbol")}
        symbols |= {name for name, glyphs in _GLYPHS.items() if words in glyphs}
        if said := next((kind for kind, pattern in _JUMP_WORDS.items() if pattern.search(words)), None):
            getattr(printed, said)[bar] = ""
        elif "segno" in symbols:
            printed.segno[bar + is_at_end(element)] = ""
        elif "coda" in symbols:  # the same sign is printed where the players leave and where they land
            printed.tocoda[bar] = printed.coda[bar + is_at_end(element)] = ""
    printed.dacapo.pop(0, None)  # over the first bar, "Aria da capo" is a title
    # Some programs export only what is printed. A playback mark nearby is the same mark, and is better placed.
    for kinds in (("dacapo", "dalsegno"), ("segno",), ("tocoda",), ("coda",), ("fine",)):
        known = {bar for kind in kinds for bar in getattr(marks, kind)}
        for bar, kind in sorted(((at, name) for name in kinds for at in getattr(printed, name)), reverse=True):
            if known.isdisjoint(range(bar - _NEARBY, bar + _NEARBY + 1)):
                getattr(marks, kind)[bar] = ""
                known |= {bar} if len(kinds) > 1 else set()  # a long instruction starts a bar early in some parts
    for said_at, coda in to_the_sign.items():
        _go_to_the_sign(marks, said_at, coda=coda)
    return marks


def _go_to_the_sign(marks: Marks, said_at: int, *, coda: bool) -> None:
    """D.C. al Segno runs from the top to the sign. With a Fine further on it means, as in arias, from the sign."""
    jump = next((bar for bar in range(said_at, said_at + _NEARBY + 1) if bar in marks.dacapo), None)
    sign = max((bar for bar in marks.segno if 0 < bar <= said_at), default=None)
    if jump is None or sign is None:
        return
    if any(sign < bar < jump for bar in (*marks.fine, *marks.tocoda)):
        del marks.dacapo[jump]
        marks.dalsegno[jump] = marks.segno[sign]
    elif sign not in marks.fine and sign not in marks.tocoda:
        (marks.tocoda if coda else marks.fine)[sign - 1] = ""


def _read_barline(barline: Element, bar: int, marks: Marks) -> None:
    starts = bar + is_at_end(barline)
    ends = bar - (barline.get("location") == "left")
    for repeat in barline.iterchildren("repeat"):
        times = repeat.get("times", "2").strip()
        if repeat.get("direction") == "forward":
            marks.forward.add(starts if barline.get("location") or barline.getnext() is None else bar)
        elif re.fullmatch(r"\d{1,9}", times):
            marks.backward[ends] = max(int(times), marks.backward.get(ends, 0))
        else:
            raise bad_value(barline, "repeat times", times)
    for ending in barline.iterchildren("ending"):
        if ending.get("type") != "start":
            marks.ending_stops.add(ends)
        elif passes := _passes(ending.get("number", "")) or _passes(ending.text or ""):
            marks.ending_starts[bar] = passes


def _passes(text: str) -> frozenset[int]:
    """From "1, 2" or "1.-3."."""
    spans = re.findall(r"(\d{1,3})(?:\.?\s*[-–]\s*(\d{1,3}))?", text)
    return frozenset(n for first, last in spans for n in range(int(first), int(last or first) + 1) if n)
