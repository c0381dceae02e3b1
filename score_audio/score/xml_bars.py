"""The bars of a MusicXML score and their order, gathered from all of its parts."""

import re
from collections.abc import Sequence
from contextlib import suppress

from lxml.etree import _Element as Element

from score_audio.score.files import check_length
from score_audio.score.model import Bar, Jump
from score_audio.score.order import Marks, play_order
from score_audio.score.spelling import NOTE_VALUES
from score_audio.score.walk import ROUNDING as ROUNDING
from score_audio.score.walk import Event, bad_value, is_at_end, words_of
from score_audio.score.xml_files import text_of
from score_audio.score.xml_movements import find_movements, movement_titles

_SIGNS = ("attributes", "barline", "direction", "sound", "bookmark")
_NEARBY = 2  # bars
_JUMP_WORDS = {  # the first that matches counts
    "dalsegno": re.compile(r"\bd\. ?s\b|\bdal segno\b"),
    "dacapo": re.compile(r"\bd\. ?c\b|\bda ?capo\b"),
    "tocoda": re.compile(r"^\W*(to|alla|al) coda\W*$"),
    "coda": re.compile(r"^\W*coda\W*$"),
    "fine": re.compile(r"^\W*fine\W*$"),
}
_GLYPHS = {"segno": ("𝄋", "\ue047"), "coda": ("𝄌", "\ue048")}
_AL_SEGNO = re.compile(r"(\bd\. ?c\b|\bda ?capo\b).*\bal (segno|𝄋|\ue047)")


def read_bars(
    parts: Sequence[Element], events: Sequence[Event]
) -> tuple[tuple[Bar, ...], tuple[int, ...], tuple[str, ...]]:
    """`Score.bars`, `Score.order` and `Score.movements`, given every part's events."""
    measures = max((part.findall("measure") for part in parts), key=len)
    signs = [event for event in events if event.element.tag in _SIGNS]
    marks = _read_marks(signs)
    metres, tempos = _read_metres(signs), _read_tempos(signs)
    numbers, openings = find_movements(measures, signs, marks, metres)
    rehearsal = {event.bar: text_of(mark) for event in reversed(signs) for mark in event.element.iter("rehearsal")}

    filled, rested = [0.0] * len(measures), [0.0] * len(measures)
    pickups = {*openings} | {index for index, measure in enumerate(measures) if measure.get("implicit") == "yes"}
    for event in events:
        if event.length:
            # Some programs give a whole-bar rest the metre's length even in a pickup.
            doubtful = event.bar in pickups and event.element.find("rest[@measure='yes']") is not None
            ends = rested if doubtful else filled
            ends[event.bar] = max(ends[event.bar], event.offset + event.length)

    bars = []
    quarter, metre, tempo, movement = 0.0, (4, 4), None, 0
    for index, printed in enumerate(numbers):
        if index in openings[movement : movement + 1]:
            movement, tempo = movement + 1, None
        metre = metres.get(index, metre)
        full = 4 * metre[0] / metre[1]
        length = filled[index] or rested[index] or full
        length = full if abs(length - full) < ROUNDING else length
        changes = tempos.get(index, {})
        at_start = changes.get(0.0, tempo) or (changes[min(changes)] if changes else None)
        jump: Jump = "D.S." if index in marks.dalsegno else "D.C." if index in marks.dacapo else ""
        bars.append(Bar(printed, quarter, length, metre, at_start, movement, rehearsal.get(index, ""), jump))
        quarter += length
        tempo = changes[max(changes)] if changes else tempo
    order = play_order(marks, openings, numbers)
    check_length(max(quarter, sum(bars[index].length for index in order)))
    return tuple(bars), order, movement_titles(measures, signs, openings)


def _read_metres(signs: Sequence[Event]) -> dict[int, tuple[int, int]]:
    metres: dict[int, tuple[int, int]] = {}
    for event in signs:
        for time in event.element.iterchildren("time"):
            # Either of "3+2" over 8, and 3/8 + 2/4.
            terms = [
                (sum(map(int, re.findall(r"\d{1,4}", beats.text or ""))), int(unit[0]))
                for beats, kind in zip(time.iterchildren("beats"), time.iterchildren("beat-type"), strict=False)
                if (unit := re.search(r"[1-9]\d{0,3}", kind.text or ""))
            ]
            if any(beats for beats, _ in terms):
                finest = max(unit for _, unit in terms)
                metres.setdefault(event.bar, (sum(beats * finest // unit for beats, unit in terms), finest))
    return metres


def _read_tempos(signs: Sequence[Event]) -> dict[int, dict[float, float]]:
    """Quarters a minute, by bar and then offset."""
    tempos: dict[int, dict[float, float]] = {}
    for event in signs:
        tempo = 0.0
        for metronome in event.element.iter("metronome"):
            if figure := re.search(r"\d+(\.\d+)?", metronome.findtext("per-minute") or ""):
                dotted = 2 - 0.5 ** len(metronome.findall("beat-unit-dot"))
                tempo = float(figure[0]) * dotted * NOTE_VALUES.get((metronome.findtext("beat-unit") or "").strip(), 0)
        for sound in event.element.iter("sound"):
            with suppress(ValueError):  # a tempo is only a hint, and most <sound>s have none
                tempo = float(sound.get("tempo", ""))
        if 1 <= tempo <= 10_000:
            tempos.setdefault(event.bar, {}).setdefault(event.offset, tempo)
    return tempos


def _read_marks(signs: Sequence[Event]) -> Marks:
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
        words = words_of(element).lower()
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
