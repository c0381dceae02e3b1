"""The bars of a MusicXML score and their order, gathered from all of its parts."""

import re
from collections.abc import Sequence
from contextlib import suppress

from lxml.etree import _Element as Element

from score_audio.score.model import Bar
from score_audio.score.order import Marks, play_order
from score_audio.score.walk import Event, bad_value

ROUNDING = 0.03  # quarters by which tuplets miss when a program rounds their durations

_NEARBY = 2  # bars
_BEAT_UNITS = {"breve": 8, "whole": 4, "half": 2, "quarter": 1, "eighth": 0.5, "16th": 0.25, "32nd": 0.125}
_JUMP_WORDS = {  # the first that matches counts
    "dalsegno": re.compile(r"\bd\. ?s\b|\bdal segno\b"),
    "dacapo": re.compile(r"\bd\. ?c\b|\bda ?capo\b"),
    "tocoda": re.compile(r"^\W*(to|alla|al) coda\W*$"),
    "coda": re.compile(r"^\W*coda\W*$"),
    "segno": re.compile(r"^[𝄋\ue047]$"),
    "fine": re.compile(r"^\W*fine\W*$"),
}


def read_bars(parts: Sequence[Element], events: Sequence[Event]) -> tuple[tuple[Bar, ...], tuple[int, ...]]:
    """`Score.bars` and `Score.order`, given every part's events."""
    measures = max((part.findall("measure") for part in parts), key=len, default=[])
    signs = [event for event in events if event.element.tag in ("attributes", "barline", "direction", "sound")]
    marks = _read_marks(signs)
    metres, tempos = _read_metres(signs), _read_tempos(signs)
    # A trio or coda is no new piece, even if it is numbered afresh: its D.C. means the start of the minuet.
    sequels = {e.bar for e in signs if re.search(r"\b(trio|coda|alternativo)\b", _words(e.element))} | set(marks.coda)
    numbers, openings = _number_bars(measures, signs, marks, set(metres) - sequels)
    marks.openings = openings - sequels

    filled, rested = [0.0] * len(measures), [0.0] * len(measures)
    pickups = {0} | {index for index, measure in enumerate(measures) if measure.get("implicit") == "yes"}
    for event in events:
        if event.length:
            # Some programs give a whole-bar rest the metre's length even in a pickup.
            doubtful = event.bar in pickups and event.element.find("rest[@measure='yes']") is not None
            ends = rested if doubtful else filled
            ends[event.bar] = max(ends[event.bar], event.offset + event.length)

    bars = []
    quarter, metre, tempo, movement = 0.0, (4, 4), None, 1
    for index, printed in enumerate(numbers):
        if index in openings:
            movement, tempo = movement + 1, None
        metre = metres.get(index, metre)
        full = 4 * metre[0] / metre[1]
        length = filled[index] or rested[index] or full
        length = full if abs(length - full) < ROUNDING else length
        changes = tempos.get(index, {})
        at_start = changes.get(0.0, tempo) or (changes[min(changes)] if changes else None)
        bars.append(Bar(printed, quarter, length, metre, at_start, movement))
        quarter += length
        tempo = changes[max(changes)] if changes else tempo
    return tuple(bars), play_order(marks, numbers)


def _words(direction: Element) -> str:
    return " ".join(" ".join(words.text or "" for words in direction.iter("words")).lower().split())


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
                tempo = float(figure[0]) * dotted * _BEAT_UNITS.get((metronome.findtext("beat-unit") or "").strip(), 0)
        for sound in event.element.iter("sound"):
            with suppress(ValueError):  # a tempo is only a hint, and most <sound>s have none
                tempo = float(sound.get("tempo", ""))
        if 1 <= tempo <= 10_000:
            tempos.setdefault(event.bar, {}).setdefault(event.offset, tempo)
    return tempos


def _read_marks(signs: Sequence[Event]) -> Marks:
    marks, printed = Marks(), Marks()
    for event in signs:
        element, bar = event.element, event.bar
        if element.tag == "barline":
            _read_barline(element, bar, marks)
        for sound in element.iter("sound"):
            if sound.get("forward-repeat") == "yes":
                marks.forward.add(bar)
            for kind in _JUMP_WORDS:
                if (label := sound.get(kind, "no")) != "no":
                    getattr(marks, kind)[bar] = label
        words = _words(element)
        symbols = {sign.text if sign.tag == "symbol" else sign.tag for sign in element.iter("segno", "coda", "symbol")}
        if said := next((kind for kind, pattern in _JUMP_WORDS.items() if pattern.search(words)), None):
            getattr(printed, said)[bar] = ""
        elif "segno" in symbols:
            printed.segno[bar + _is_at_end(element)] = ""
        elif "coda" in symbols:  # the same sign is printed where the players leave and where they land
            printed.tocoda[bar] = printed.coda[bar + _is_at_end(element)] = ""
    # Some programs export only what is printed. A playback mark nearby is the same mark, and is better placed.
    for kinds in (("dacapo", "dalsegno"), ("segno",), ("tocoda",), ("coda",), ("fine",)):
        known = {bar for kind in kinds for bar in getattr(marks, kind)}
        for bar, kind in sorted(((at, name) for name in kinds for at in getattr(printed, name)), reverse=True):
            if known.isdisjoint(range(bar - _NEARBY, bar + _NEARBY + 1)):
                getattr(marks, kind)[bar] = ""
                known |= {bar} if len(kinds) > 1 else set()  # a long instruction starts a bar early in some parts
    return marks


def _is_at_end(element: Element) -> bool:
    """A sign on a bar's right barline marks the start of the next bar."""
    return element.tag == "barline" and element.get("location", "right") == "right"


def _read_barline(barline: Element, bar: int, marks: Marks) -> None:
    starts = bar + _is_at_end(barline)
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


def _number_bars(
    measures: Sequence[Element], signs: Sequence[Event], marks: Marks, new_metres: set[int]
) -> tuple[list[str], set[int]]:
    """The printed numbers, and the bars that open the second and later movements."""
    final = {
        event.bar
        for event in signs
        if _is_at_end(event.element) and event.element.findtext("bar-style") == "light-heavy"
    }
    closed = final | set(marks.backward)
    # Where the numbers run on, a movement is told by a final barline and then a time signature.
    openings = {bar + 1 for bar in final - {*marks.backward, *marks.fine, *marks.ending_stops}} & new_metres
    given = [measure.get("number", str(index + 1)).strip() for index, measure in enumerate(measures)]
    counted = [bool(re.match(r"0*[1-9]", number)) for number in given]  # not "0" or MuseScore's "X1"
    last = "1"
    for index, number in enumerate(given):
        if number == "1" and last != "1":
            pickup = not counted[index - 1] and index - 1 not in closed
            openings.add(index - pickup)
        last = number if counted[index] else last
    numbers: list[str] = []
    for index, number in enumerate(given):
        # The rest of a bar that a repeat sign splits has no number of its own.
        numbers.append(number if counted[index] else "0" if index == 0 or index in openings else numbers[-1])
    return numbers, openings
