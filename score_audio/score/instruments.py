"""The instruments that we know by name."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["strings", "woodwind", "brass", "keyboard", "voice", "percussion"]

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Instrument:
    name: str
    label: str  # as a score prints it
    family: Family
    program: int  # General MIDI, counted from 1
    lowest: int  # a professional's range, in sounding MIDI pitch
    highest: int
    amateur: tuple[int, int] | None = None  # lowest and highest; given for those that a part can be given to
    breath: float | None = None  # seconds for which a wind player can go on without one
    variant_of: str | None = None  # written otherwise than this instrument, but the same to the models

    @property
    def playable(self) -> bool:
        """Whether a part can be given to it."""
        return self.amateur is not None


# Ranges are MuseScore's. Breaths are our own rule of thumb, for a moderate dynamic.
INSTRUMENTS = {
    instrument.name: instrument
    for instrument in (
        Instrument("violin", "Violin", "strings", 41, 55, 103, (55, 88)),
        Instrument("viola", "Viola", "strings", 42, 48, 93, (48, 79)),
        Instrument("cello", "Violoncello", "strings", 43, 36, 90, (36, 67)),
        Instrument("double-bass", "Contrabass", "strings", 44, 24, 67, (28, 62)),
        Instrument("flute", "Flute", "woodwind", 74, 59, 98, (60, 93), 15),
        Instrument("oboe", "Oboe", "woodwind", 69, 58, 96, (58, 87), 30),
        Instrument("clarinet", "Clarinet in B♭", "woodwind", 72, 50, 94, (50, 89), 25),
        Instrument("bassoon", "Bassoon", "woodwind", 71, 34, 76, (34, 69), 20),
        Instrument("saxophone", "Alto Saxophone", "woodwind", 66, 49, 92, (49, 80), 20),
        Instrument("horn", "Horn in F", "brass", 61, 31, 77, (41, 69), 20),
        Instrument("trumpet", "Trumpet in B♭", "brass", 57, 52, 85, (52, 80), 20),
        Instrument("trombone", "Trombone", "brass", 58, 36, 74, (40, 71), 15),
        Instrument("tuba", "Tuba", "brass", 59, 22, 72, (28, 58), 10),
        Instrument("english-horn", "English Horn", "woodwind", 70, 52, 83, (52, 81), 25),
        Instrument("bass-clarinet", "Bass Clarinet", "woodwind", 72, 34, 82, (37, 75), 20),
        Instrument("contrabassoon", "Contrabassoon", "woodwind", 71, 22, 60, (22, 57), 12),
        Instrument("clarinet-a", "Clarinet in A", "woodwind", 72, 49, 93, (49, 88), 25, "clarinet"),
        Instrument("trumpet-c", "Trumpet in C", "brass", 57, 54, 85, (54, 82), 20, "trumpet"),
        Instrument("tenor-saxophone", "Tenor Saxophone", "woodwind", 67, 44, 87, (44, 75), 20, "saxophone"),
        Instrument("piccolo", "Piccolo", "woodwind", 73, 74, 108),
        Instrument("harp", "Harp", "strings", 47, 23, 104),
        Instrument("piano", "Piano", "keyboard", 1, 21, 108),
        Instrument("harpsichord", "Harpsichord", "keyboard", 7, 29, 89),
        Instrument("organ", "Organ", "keyboard", 20, 24, 96),
        Instrument("voice", "Voice", "voice", 53, 36, 86),
        Instrument("timpani", "Timpani", "percussion", 48, 36, 61),
        Instrument("percussion", "Percussion", "percussion", 1, 0, 127),  # unpitched: its notes' pitches mean nothing
    )
}
