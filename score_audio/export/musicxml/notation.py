"""How each instrument is written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clef:
    sign: str
    line: int
    lowest: int  # the written MIDI pitches that need few ledger lines
    highest: int


TREBLE = Clef("G", 2, 53, 127)
ALTO = Clef("C", 3, 0, 79)
TENOR = Clef("C", 4, 48, 72)
BASS = Clef("F", 4, 0, 67)


@dataclass(frozen=True)
class Notation:
    abbreviation: str
    sound: str  # MusicXML's id for it
    clefs: tuple[Clef, ...]  # the usual one first
    diatonic: int = 0  # from written to sounding pitch
    chromatic: int = 0


NOTATIONS = {
    "violin": Notation("Vln.", "strings.violin", (TREBLE,)),
    "viola": Notation("Vla.", "strings.viola", (ALTO, TREBLE)),
    "cello": Notation("Vc.", "strings.cello", (BASS, TENOR, TREBLE)),
    "double-bass": Notation("Cb.", "strings.contrabass", (BASS, TENOR, TREBLE), -7, -12),
    "flute": Notation("Fl.", "wind.flutes.flute", (TREBLE,)),
    "oboe": Notation("Ob.", "wind.reed.oboe", (TREBLE,)),
    "clarinet": Notation("Cl.", "wind.reed.clarinet.bflat", (TREBLE,), -1, -2),
    "bassoon": Notation("Bsn.", "wind.reed.bassoon", (BASS, TENOR)),
    "saxophone": Notation("A. Sax.", "wind.reed.saxophone.alto", (TREBLE,), -5, -9),
    "horn": Notation("Hn.", "brass.french-horn", (TREBLE, BASS), -4, -7),
    "trumpet": Notation("Tpt.", "brass.trumpet.bflat", (TREBLE,), -1, -2),
    "trombone": Notation("Tbn.", "brass.trombone", (BASS, TENOR)),
    "tuba": Notation("Tba.", "brass.tuba", (BASS,)),
    "english-horn": Notation("E. Hn.", "wind.reed.english-horn", (TREBLE,), -4, -7),
    "bass-clarinet": Notation("B. Cl.", "wind.reed.clarinet.bass", (TREBLE,), -8, -14),
    "contrabassoon": Notation("Cbsn.", "wind.reed.contrabassoon", (BASS, TENOR), -7, -12),
    "clarinet-a": Notation("A Cl.", "wind.reed.clarinet.a", (TREBLE,), -2, -3),
    "trumpet-c": Notation("C Tpt.", "brass.trumpet.c", (TREBLE,)),
    "tenor-saxophone": Notation("T. Sax.", "wind.reed.saxophone.tenor", (TREBLE,), -8, -14),
}
AT_PITCH = Notation("", "", (TREBLE, BASS))  # for the other parts of a score that came with no notation
