"""Old Hundredth (Genevan Psalter, 1551), set here for string quartet."""

from itertools import accumulate, cycle

from lxml import etree
from lxml.builder import E  # type: ignore[import-not-found]

from score_audio.score.instruments import INSTRUMENTS

TEMPO = 144  # quarters a minute
RHYTHM = (2, 1, 1, 1, 1, 2, 2, 2)  # of each phrase, in quarters
PHRASE = sum(RHYTHM)
# Label, instrument and clef.
PARTS = (("Violin 1", "violin", "G2"), ("Violin 2", "violin", "G2"), ("Viola", "viola", "C3"), ("Cello", "cello", "F4"))
# A line for each part. The key is G major, so every F is sharp.
PITCHES = (
    "G4 G4 F4 E4 D4 G4 A4 B4  B4 B4 B4 A4 G4 C5 B4 A4  G4 A4 B4 A4 G4 E4 F4 G4  D5 B4 G4 A4 C5 B4 A4 G4",
    "D4 D4 D4 B3 B3 B3 D4 D4  D4 D4 G4 F4 E4 G4 G4 F4  E4 F4 G4 F4 D4 C4 C4 D4  G4 G4 E4 F4 A4 G4 F4 D4",
    "B3 B3 A3 G3 F3 G3 F3 G3  B3 B3 D4 D4 B3 E4 D4 D4  B3 D4 D4 C4 B3 G3 A3 B3  B3 D4 B3 D4 E4 D4 C4 B3",
    "G3 G3 D3 E3 B2 E3 D3 G2  G3 G3 G3 D3 E3 C3 G3 D3  E3 D3 G3 D3 G2 C3 A2 G2  G3 G3 E3 D3 A2 B2 D3 G2",
)


def musicxml() -> bytes:
    names, parts = [], []
    for number, ((label, instrument, clef), pitches) in enumerate(zip(PARTS, PITCHES, strict=True), 1):
        sound = E("score-instrument", E("instrument-name", label), id=f"I{number}")
        midi = E("midi-instrument", E("midi-program", str(INSTRUMENTS[instrument].program)), id=f"I{number}")
        names.append(E("score-part", E("part-name", label), sound, midi, id=f"P{number}"))
        parts.append(E.part(*_measures(clef, pitches.split()), id=f"P{number}"))
    parts[0][0].insert(1, E.sound(tempo=str(TEMPO)))
    title = E.work(E("work-title", "Old Hundredth"))
    root = E("score-partwise", title, E("part-list", *names), *parts, version="3.1")
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _measures(clef: str, pitches: list[str]) -> list[etree._Element]:
    measures = [E.measure(number=str(bar + 1)) for bar in range(len(pitches) // len(RHYTHM) * PHRASE // 4)]
    metre = E.time(E.beats("4"), E("beat-type", "4"))
    measures[0].append(
        E.attributes(E.divisions("1"), E.key(E.fifths("1")), metre, E.clef(E.sign(clef[0]), E.line(clef[1])))
    )
    starts = accumulate(cycle(RHYTHM), initial=0)
    for (step, octave), start, length in zip(map(tuple, pitches), starts, cycle(RHYTHM)):
        pitch = E.pitch(E.step(step), E.alter(str(int(step == "F"))), E.octave(octave))
        measures[start // 4].append(E.note(pitch, E.duration(str(length)), E.type(("quarter", "half")[length - 1])))
    measures[-1].append(E.barline(E("bar-style", "light-heavy"), location="right"))
    return measures
