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
    playable: bool = False  # whether a part can be given to it


INSTRUMENTS = {
    instrument.name: instrument
    for instrument in (
        Instrument("violin", "Violin", "strings", 41, 55, 103, playable=True),
        Instrument("viola", "Viola", "strings", 42, 48, 93, playable=True),
        Instrument("cello", "Violoncello", "strings", 43, 36, 90, playable=True),
        Instrument("double-bass", "Contrabass", "strings", 44, 24, 67, playable=True),
        Instrument("flute", "Flute", "woodwind", 74, 59, 98, playable=True),
        Instrument("oboe", "Oboe", "woodwind", 69, 58, 96, playable=True),
        Instrument("clarinet", "Clarinet in B♭", "woodwind", 72, 50, 94, playable=True),
        Instrument("bassoon", "Bassoon", "woodwind", 71, 34, 76, playable=True),
        Instrument("saxophone", "Alto Saxophone", "woodwind", 66, 49, 92, playable=True),
        Instrument("horn", "Horn in F", "brass", 61, 31, 77, playable=True),
        Instrument("trumpet", "Trumpet in B♭", "brass", 57, 52, 85, playable=True),
        Instrument("trombone", "Trombone", "brass", 58, 36, 74, playable=True),
        Instrument("tuba", "Tuba", "brass", 59, 22, 72, playable=True),
        Instrument("piccolo", "Piccolo", "woodwind", 73, 74, 108),
        Instrument("english-horn", "English Horn", "woodwind", 70, 52, 83),
        Instrument("bass-clarinet", "Bass Clarinet", "woodwind", 72, 34, 82),
        Instrument("contrabassoon", "Contrabassoon", "woodwind", 71, 22, 60),
        Instrument("harp", "Harp", "strings", 47, 23, 104),
        Instrument("piano", "Piano", "keyboard", 1, 21, 108),
        Instrument("harpsichord", "Harpsichord", "keyboard", 7, 29, 89),
        Instrument("organ", "Organ", "keyboard", 20, 24, 96),
        Instrument("voice", "Voice", "voice", 53, 36, 86),
        Instrument("timpani", "Timpani", "percussion", 48, 36, 61),
        Instrument("percussion", "Percussion", "percussion", 1, 0, 127),  # unpitched: its notes' pitches mean nothing
    )
}
