"""The central object. Positions are in quarter notes as written, from 0 at the start of the file's first bar."""

from dataclasses import dataclass
from typing import Literal

Articulation = Literal["sustain", "short", "pizzicato", "tremolo"]
Dynamic = Literal["pp", "p", "mp", "mf", "f", "ff"]
Jump = Literal["", "D.C.", "D.S."]


@dataclass(frozen=True, slots=True)
class Ornament:
    """The quick notes that one written note stands for. `ornaments.py` gives them times."""

    steps: tuple[int, ...]  # semitones from the note's pitch, in playing order
    repeats: bool = False  # round and round to the note's end, as in a trill; otherwise the last step is held
    delay: float = 0.0  # the share of the note that is held plain first
    pace: float | None = None  # quarters a step, where the score measures it


@dataclass(frozen=True, slots=True)
class Note:
    """One sounding note, with its ties merged."""

    bar: int  # index into Score.bars of the bar in which it is written; a grace note may start before it
    quarter: float
    length: float
    pitch: int  # sounding MIDI pitch
    articulation: Articulation = "sustain"
    dynamic: Dynamic | None = None
    slurred: bool = False  # joined to the next note by a slur
    shift: int = 0  # semitones by which a reassignment moved it; the recording has pitch - shift
    accent: bool = False  # an accent, a marcato or a sforzando
    ornament: Ornament | None = None


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # unique, lower case with hyphens, and safe as a file name: "violin-1"
    label: str  # as printed: "Violin 1"
    instrument: str  # a key of instruments.INSTRUMENTS, or instruments.UNKNOWN
    notes: tuple[Note, ...]  # by quarter, then pitch
    section: bool = False  # several players in unison
    source_id: str = ""  # the part's id in a MusicXML file


@dataclass(frozen=True, slots=True)
class Bar:
    number: str  # as printed
    quarter: float
    length: float  # its actual length, so a pickup is short
    metre: tuple[int, int] = (4, 4)
    tempo: float | None = None  # quarters a minute in force, where the file gives one
    movement: int = 1
    mark: str = ""  # its rehearsal mark
    jump: Jump = ""  # made at its end


@dataclass(frozen=True, slots=True)
class Score:
    title: str  # empty if the file states none; never its name, or renaming it would redo every stage
    parts: tuple[Part, ...]
    bars: tuple[Bar, ...]  # as written
    order: tuple[int, ...]  # indices into bars, with every repeat taken, and none after a D.C. or D.S.
    movements: tuple[str, ...] = ()  # a title for each, empty where it has none; () for a single movement
