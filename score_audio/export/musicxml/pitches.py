"""Write a part's pitches for an instrument: transposition, keys, spelling, clefs and accidentals.

A spelling is a place on the line of fifths: F is -1, C is 0, F sharp is 6. An interval is a distance along it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from score_audio.export.musicxml.elements import Element, drop, make, opening_attributes, put, remove, select
from score_audio.export.musicxml.notation import Clef, Notation
from score_audio.score.spelling import ACCIDENTAL_NAMES, ALTERATIONS, FIFTHS, key_alteration


@dataclass(frozen=True)
class Sound:
    quarter: float
    pitch: int  # sounding


def write_for(part: Element, notation: Notation, sounds: Mapping[Element, Sound], *, concert: bool = False) -> None:
    """`sounds` says what each pitched <note> is to sound. A concert score transposes by octaves only."""
    diatonic, chromatic = (0, 0) if concert and notation.chromatic % 12 else (notation.diatonic, notation.chromatic)
    measures = part.findall("measure")
    opening = opening_attributes(measures[0])
    if not select(opening, "../attributes/key"):
        put(opening, make("key", make("fifths", 0)))
    staves = int(part.findtext("measure/attributes/staves") or 1)

    old_interval = key = distance = respelling = 0
    new_interval = _interval(diatonic, chromatic)
    clefs: dict[int, Clef] = {}
    for measure in measures:
        keys: dict[Element, int] = {}
        for element in measure:
            if element.tag == "attributes":
                for old in element.findall("transpose")[:1]:
                    old_interval = _interval(_number(old, "diatonic"), _number(old, "chromatic"))
                for signature in element.findall("key"):
                    key = _number(signature, "fifths") + old_interval - new_interval
                    respelling = _enharmonic(key, 6 if old_interval != new_interval else 7)
                    key += respelling
                    signature[:] = [make("fifths", key), *signature.findall("mode")]
                distance = old_interval - new_interval + respelling
            elif element.tag == "harmony":
                _move_chord_symbol(element, distance)
            elif element in sounds:
                _move_ornaments(element, distance)
                _move_note(element, sounds[element].pitch - chromatic, distance, key)
                keys[element] = key
        drop(measure, "attributes/*[self::clef or self::transpose or self::for-part or self::staff-details]")
        _mark_accidentals(sorted(keys.items(), key=lambda item: sounds[item[0]].quarter))
        for staff in range(1, staves + 1):
            written = [sounds[note].pitch - chromatic for note in keys if _staff(note) == staff]
            clef = _clef(notation, clefs.get(staff), written)
            if clef != clefs.get(staff):
                clefs[staff] = clef
                number = {"number": str(staff)} if staves > 1 else {}
                put(
                    opening_attributes(measure),
                    make("clef", make("sign", clef.sign), make("line", clef.line), **number),
                )
    if chromatic:
        put(opening, _transposition("transpose", diatonic, chromatic))
    elif notation.chromatic:
        put(opening, make("for-part", _transposition("part-transpose", notation.diatonic, notation.chromatic)))
    drop(part, "measure/attributes[not(*)]")


def _number(element: Element, path: str) -> int:
    return round(float(element.findtext(path) or 0))


def _staff(note: Element) -> int:
    return _number(note, "staff") or 1


def _interval(diatonic: int, chromatic: int) -> int:
    return 7 * chromatic - 12 * diatonic


def _enharmonic(place: int, reach: int) -> int:
    """The move, by twelve fifths at a time, that brings a place within `reach` of 0."""
    if abs(place) <= reach:
        return 0
    return (reach - place) // 12 * 12 if place > 0 else -((reach + place) // 12 * 12)


def _place(step: str, alter: int) -> int:
    return FIFTHS.index(step.strip()) - 1 + 7 * alter


def _spell(place: int) -> tuple[str, int]:
    """Step and alteration, with never more than a double sharp or flat."""
    alter, step = divmod(place + _enharmonic(place - 2, 17) + 1, 7)
    return FIFTHS[step], alter


def _transposition(tag: str, diatonic: int, chromatic: int) -> Element:
    octaves = int(chromatic / 12)
    element = make(tag, make("diatonic", diatonic - 7 * octaves), make("chromatic", chromatic - 12 * octaves))
    if octaves:
        element.append(make("octave-change", octaves))
    return element


def _move_note(note: Element, written: int, distance: int, key: int) -> None:
    """Keep the composer's spelling, transposed. A note that has none is spelt as near its key as can be."""
    old_alter = float(note.findtext("pitch/alter") or 0)
    place = _place(note.findtext("pitch/step", "C"), round(old_alter)) + distance
    if note.find("pitch/step") is None or (7 * place - written) % 12:
        place = key - 3 + (7 * written - key + 3) % 12
    step, alter = _spell(place)
    pitch = make("pitch", make("step", step), make("octave", (written - alter) // 12 - 1))
    if exact := alter + old_alter - round(old_alter):
        pitch.insert(1, make("alter", exact))
    drop(note, "pitch | accidental | stem")
    note.attrib.pop("default-y", "")
    put(note, pitch)


def _move_ornaments(note: Element, distance: int) -> None:
    """An ornament's accidental belongs to the neighbouring note, so it is transposed as that note."""
    for mark in note.findall("notations/ornaments/accidental-mark"):
        if mark.text in ALTERATIONS:
            below = bool(select(mark, "../mordent | self::*[@placement='below'][../turn]"))
            neighbour = FIFTHS[(FIFTHS.index(note.findtext("pitch/step", "C").strip()) + (-2 if below else 2)) % 7]
            mark.text = ACCIDENTAL_NAMES[_spell(_place(neighbour, ALTERATIONS[mark.text]) + distance)[1]]


def _move_chord_symbol(harmony: Element, distance: int) -> None:
    remove(harmony.findall("frame"))
    for name in select(harmony, "root | bass"):
        place = _place(name.findtext(f"{name.tag}-step", "C"), _number(name, f"{name.tag}-alter"))
        step, alter = _spell(place + distance)
        name[:] = [make(f"{name.tag}-step", step), make(f"{name.tag}-alter", alter)]


def _mark_accidentals(notes: list[tuple[Element, int]]) -> None:
    """`notes` are one bar's, in time order, each with its key."""
    in_force: dict[tuple[int, int, str, int], float] = {}
    for note, key in notes:
        if note.find("tie[@type='stop']") is not None:
            continue
        step, alter = note.findtext("pitch/step", ""), float(note.findtext("pitch/alter") or 0)
        line = (_staff(note), key, step, _number(note, "pitch/octave"))
        if alter != in_force.get(line, key_alteration(step, key)) and alter in ACCIDENTAL_NAMES:
            put(note, make("accidental", ACCIDENTAL_NAMES[int(alter)]))
        in_force[line] = alter


def _clef(notation: Notation, current: Clef | None, written: list[int]) -> Clef:
    """Change clef only for a bar that does not fit, and go back once one lies well inside the usual clef."""
    usual = notation.clefs[0]
    current = current or usual

    def outside(clef: Clef, margin: int = 0) -> int:
        return sum(max(clef.lowest + margin - pitch, pitch - clef.highest + margin, 0) for pitch in written)

    if written and not outside(usual, margin=5):
        return usual
    return min((current, *notation.clefs), key=outside)
