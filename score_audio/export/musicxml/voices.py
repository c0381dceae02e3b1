"""Take notes out of a bar, and leave a bar that still adds up and reads well."""

from collections.abc import Collection
from itertools import groupby, pairwise

from score_audio.export.musicxml.elements import Element, chords, drop, make, notations, put, remove, select
from score_audio.score.model import Bar
from score_audio.score.spelling import NOTE_TYPES

type Voice = list[list[Element]]  # its chords

# What one note of a chord carries for all of them.
SHARED = "beam | lyric"
SHARED_NOTATIONS = "notations/*[self::slur or self::tuplet or self::articulations or self::fermata or self::dynamics]"
EVEN_RATIO = "time-modification/actual-notes[. mod 2 = 0]"
KEPT_BY_A_REST = {"duration", "voice", "type", "dot", "time-modification", "staff", "notations"}


def merge_staves(part: Element) -> None:
    drop(part, "measure/*/staff | measure/print/staff-layout[@number > 1]")
    drop(part, "measure/attributes/*[self::staves or self::part-symbol or @number > 1]")
    for element in select(part, "measure/attributes/*[@number]"):
        del element.attrib["number"]


def keep_only(measure: Element, kept: Collection[Element], bar: Bar) -> None:
    """Turn the notes that are not `kept` into rests, and drop the voices that are left with nothing else."""
    voices: dict[str, Voice] = {}
    for chord in chords(measure):
        voices.setdefault(chord[0].findtext("voice", "1"), []).append(chord)
    staves: dict[str, list[Voice]] = {}
    for voice in voices.values():
        staves.setdefault(voice[0][0].findtext("staff", "1"), []).append(voice)
    for staff, on_staff in staves.items():
        sounding = [voice for voice in on_staff if any(note in kept for chord in voice for note in chord)]
        staying = sounding or [max(on_staff, key=lambda voice: sum(_duration(chord[0]) for chord in voice))]
        for voice in on_staff:
            if voice not in staying:
                _skip(voice)
        for index, voice in enumerate(staying):
            _part_tremolos(voice, kept)
            beams = _beam_groups(voice)
            heads = [_thin(chord, kept) for chord in voice]
            for group in beams:
                _mend_beam([heads[position] for position in group])
            for note in (*chord for chord in voice):
                drop(note, "voice")
                put(note, make("voice", 4 * (int(staff) - 1) + index + 1))
                if note.find("rest") is not None:
                    _show_rest(note, shown=not index)
    drop(measure, "*[self::direction or self::forward]/voice")
    _join_moves(measure)
    if is_full(bar):
        _rest_for_the_bar(measure)


def is_full(bar: Bar) -> bool:
    return abs(bar.length - 4 * bar.metre[0] / bar.metre[1]) < 1e-3


def _duration(element: Element) -> float:
    return float(element.findtext("duration") or 0)


def _skip(voice: Voice) -> None:
    for chord in voice:
        chord[0].addprevious(make("forward", make("duration", _duration(chord[0]))))
        remove(chord)


def _part_tremolos(voice: Voice, kept: Collection[Element]) -> None:
    """Two alternating chords are each drawn with the length of both. Unless both stay, they get their own."""
    for pair in pairwise(voice):
        alternate = any(select(note, "notations/ornaments/tremolo[@type='start']") for note in pair[0])
        if alternate and not all(any(note in kept for note in chord) for chord in pair):
            for note in (*pair[0], *pair[1]):
                drop(note, "notations/ornaments/tremolo | beam")
                for value, ratio in zip(note.findall("type"), select(note, EVEN_RATIO), strict=False):
                    if value.text in NOTE_TYPES[:-1]:
                        value.text = NOTE_TYPES[NOTE_TYPES.index(value.text) + 1]
                        ratio.text = str(int(ratio.text or 2) // 2)
                drop(note, "time-modification[actual-notes = normal-notes]")


def _thin(chord: list[Element], kept: Collection[Element]) -> Element | None:
    """Leave a chord's kept notes, or else a rest. Gives the first of what is left."""
    staying = [note for note in chord if note in kept]
    head = (staying or chord)[0]
    if not staying and head.find("grace") is not None:
        remove(chord)
        return None
    for note in chord:
        if note is not head and note not in staying:
            take_shared(head, note)
            remove([note])
    drop(head, "chord")
    if not staying and head.find("rest") is None:
        remove(child for child in head if child.tag not in KEPT_BY_A_REST)
        drop(head, "notations/*[not(self::tuplet or self::fermata)]")
        head.attrib.clear()
        put(head, make("rest"))
    return head


def take_shared(head: Element, note: Element) -> None:
    """Move to `head` what another note of its chord carries for all of them."""
    for shared in select(note, SHARED):
        put(head, shared)
    for shared in select(note, SHARED_NOTATIONS):
        notations(head).append(shared)


def _show_rest(rest: Element, *, shown: bool) -> None:
    drop(rest, "rest/*")
    rest.attrib.clear()
    if not shown:
        rest.set("print-object", "no")


def _beam_groups(voice: Voice) -> list[list[int]]:
    groups: list[list[int]] = []
    for position, chord in enumerate(voice):
        if chord[0].find("grace") is None and (kind := chord[0].findtext("beam")):
            if kind == "begin" or not groups:
                groups.append([])
            groups[-1].append(position)
    return groups


def _mend_beam(heads: list[Element | None]) -> None:
    """Beam what is left of a group, between the rests that now break it."""
    notes = [head for head in heads if head is not None]
    if all(note.find("beam") is not None for note in notes):
        return
    for beamed, group in groupby(notes, key=lambda note: note.find("beam") is not None):
        if beamed:
            beam(list(group))


def beam(run: list[Element]) -> None:
    for note in run:
        drop(note, "beam")
        if len(run) > 1:
            put(note, make("beam", "begin" if note is run[0] else "end" if note is run[-1] else "continue"))


def _join_moves(measure: Element) -> None:
    """Make one step of each run of <forward> and <backup>."""
    for moving, group in groupby(list(measure), key=lambda element: element.tag in ("forward", "backup")):
        if moving:
            run = list(group)
            distance = round(sum(_duration(move) * (1 if move.tag == "forward" else -1) for move in run), 9)
            if distance:
                run[0].addprevious(make("forward" if distance > 0 else "backup", make("duration", abs(distance))))
            remove(run)


def _rest_for_the_bar(measure: Element) -> None:
    """Join a bar's rests into one, unless something stands between them."""
    rests = measure.findall("note")
    busy = "note[not(rest)] | backup | forward | note/notations/fermata"
    if rests and not select(measure, busy) and measure.index(rests[-1]) - measure.index(rests[0]) < len(rests):
        length = make("duration", sum(map(_duration, rests)))
        rests[0].addprevious(make("note", make("rest", measure="yes"), length, *select(rests[0], "voice | staff")))
        remove(rests)
