"""The bars of a MusicXML score and their order, gathered from all of its parts."""

import re
from collections.abc import Sequence
from contextlib import suppress

from lxml.etree import _Element as Element

from score_audio.score.files import check_length
from score_audio.score.model import Bar, Jump
from score_audio.score.order import play_order
from score_audio.score.spelling import NOTE_VALUES
from score_audio.score.walk import ROUNDING, Event
from score_audio.score.xml_files import text_of
from score_audio.score.xml_marks import read_marks
from score_audio.score.xml_movements import find_movements, movement_titles

_SIGNS = ("attributes", "barline", "direction", "sound", "bookmark")


def read_bars(
    parts: Sequence[Element], events: Sequence[Event]
) -> tuple[tuple[Bar, ...], tuple[int, ...], tuple[str, ...]]:
    """`Score.bars`, `Score.order` and `Score.movements`, given every part's events."""
    measures = max((part.findall("measure") for part in parts), key=len)
    signs = [event for event in events if event.element.tag in _SIGNS]
    marks = read_marks(signs)
    metres, tempos = _read_metres(signs), _read_tempos(signs)
    numbers, openings = find_movements(measures, signs, marks, metres)
    rehearsal = {event.bar: text_of(mark) for event in reversed(signs) for mark in event.element.iter("rehearsal")}

    filled, rested = [0.0] * len(measures), [0.0] * len(measures)
    pickups = {*openings} | {index for index, measure in enumerate(measures) if measure.get("implicit") == "yes"}
    for event in events:
        if event.length:
            ends = filled if event.element.find("rest[@measure='yes']") is None else rested
            ends[event.bar] = max(ends[event.bar], event.offset + event.length)

    bars = []
    quarter, metre, tempo, movement = 0.0, (4, 4), None, 0
    for index, printed in enumerate(numbers):
        if index in openings[movement : movement + 1]:
            movement, tempo = movement + 1, None
        metre = metres.get(index, metre)
        full = 4 * metre[0] / metre[1]
        # Some programs give a whole-bar rest the metre's length even in a pickup, or four quarters in any metre.
        least = 0 if index in pickups else min(rested[index], full)
        length = max(filled[index], least) if filled[index] else rested[index] or full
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
