"""Walking a MusicXML <part>: where each element falls, and what each note sounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score.model import Bar
from score_audio.score.spelling import STEPS

ROUNDING = 0.03  # quarters by which tuplets miss when a program rounds their durations

_Transposition = tuple[float, str | None, float, int]  # offset in the bar, staff or None for all, semitones, doubling


@dataclass(frozen=True, slots=True)
class WrittenNote:
    """One <note> element, as written: ties are not merged, and rests, cue notes and grace notes are included."""

    element: Element
    bar: int  # index into Score.bars
    quarter: float
    length: float  # 0 for a grace note
    pitch: int | None  # sounding MIDI pitch; None for a rest; the staff position for an unpitched note


@dataclass(frozen=True, slots=True)
class Event:
    """One child of a <measure>."""

    element: Element
    bar: int
    offset: float  # quarters from the start of the bar
    length: float = 0.0
    pitch: int | None = None
    doubling: int = 0  # semitones to a second pitch that sounds with it, as when basses read the cellos' line


def walk_part(part: Element, bars: Sequence[Bar]) -> Iterator[WrittenNote]:
    """Every <note> of `part`, in file order. `bars` is `Score.bars`, since a bar's length depends on all parts."""
    for event in walk_events(part):
        if event.element.tag == "note":
            quarter = bars[event.bar].quarter + event.offset
            yield WrittenNote(event.element, event.bar, quarter, event.length, event.pitch)


def walk_events(part: Element) -> Iterator[Event]:
    """Every child of every <measure> of `part`, in file order."""
    divisions = 1.0
    transpositions: list[_Transposition] = []  # after a <backup>, an earlier one applies again
    for bar, measure in enumerate(part.iterchildren("measure")):
        latest = {staff: index for index, (_, staff, *_) in enumerate(transpositions)}
        transpositions = [(0.0, *transpositions[index][1:]) for index in sorted(latest.values())]
        position = onset = 0.0  # in divisions, which keeps tuplets exact
        for element in measure.iterchildren("*"):
            if element.tag == "note":
                children = {child.tag: child for child in element}
                duration = 0.0 if "grace" in children else number(element, "duration", lowest=0)
                if "chord" not in children:
                    onset, position = position, position + duration
                offset = onset / divisions
                yield Event(element, bar, offset, duration / divisions, *_sounding(children, offset, transpositions))
            elif element.tag == "forward":
                duration = number(element, "duration", lowest=0)
                yield Event(element, bar, position / divisions, duration / divisions)
                position += duration
            else:
                yield Event(element, bar, position / divisions)
                if element.tag == "backup":
                    position = max(0.0, position - number(element, "duration", lowest=0))
                elif element.tag == "attributes":
                    new = number(element, "divisions", default=divisions, lowest=1e-3)
                    position, onset, divisions = position * new / divisions, onset * new / divisions, new
                    transpositions += [
                        (position / divisions, change.get("number"), _semitones(change), _doubling(change))
                        for change in element.iterchildren("transpose")
                    ]


def number(parent: Element, tag: str, *, default: float | None = None, lowest: float = -1e9) -> float:
    """The number in `parent`'s child `tag`. Without a default, the child is required."""
    child = next(parent.iterchildren(tag), None)
    text = "" if child is None else (child.text or "").strip()
    if not text and default is not None:
        return default
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not lowest <= value <= 1e9:
        raise bad_value(parent, tag, text)
    return value


def staff_of(element: Element) -> str:
    return next(((staff.text or "").strip() for staff in element.iterchildren("staff")), "1")


def words_of(direction: Element) -> str:
    return " ".join(" ".join(words.text or "" for words in direction.iter("words")).split())


def is_at_end(element: Element) -> bool:
    """Whether this is a bar's right barline. A sign on one marks the start of the next bar."""
    return element.tag == "barline" and element.get("location", "right") == "right"


def bad_value(parent: Element, tag: str, text: str) -> ScoreAudioError:
    where = "".join(f" in bar {measure.get('number')!r}" for measure in parent.iterancestors("measure"))
    return ScoreAudioError(f"has an impossible <{tag}> of {text[:20]!r}{where} (line {parent.sourceline}); correct it")


def _semitones(transpose: Element) -> float:
    return number(transpose, "chromatic", default=0) + 12 * number(transpose, "octave-change", default=0)


def _doubling(transpose: Element) -> int:
    return next((12 if double.get("above") == "yes" else -12 for double in transpose.iterchildren("double")), 0)


def _sounding(note: dict[str, Element], offset: float, changes: Sequence[_Transposition]) -> tuple[int | None, int]:
    """The pitch, and the doubling."""
    if "unpitched" in note:
        step = (note["unpitched"].findtext("display-step") or "B").strip()
        octave = min(round(number(note["unpitched"], "display-octave", default=4, lowest=0)), 9)
        return 12 * (octave + 1) + STEPS.get(step, 0), 0
    if "pitch" not in note:
        return None, 0
    pitch = note["pitch"]
    step = (pitch.findtext("step") or "").strip().upper()
    if step not in STEPS:
        raise bad_value(pitch, "step", step)
    staff = (note["staff"].text or "").strip() if "staff" in note else "1"
    shift, doubling = next((c[2:] for c in reversed(changes) if c[0] <= offset and c[1] in (None, staff)), (0, 0))
    # Octave clefs and 8va lines change only where a note is drawn: <pitch> already allows for them.
    sounding = round(12 * (number(pitch, "octave") + 1) + STEPS[step] + number(pitch, "alter", default=0) + shift)
    if not 0 <= sounding <= 135:
        raise bad_value(pitch, "octave", pitch.findtext("octave") or "")
    return sounding, doubling if 0 <= sounding + doubling <= 135 else 0
