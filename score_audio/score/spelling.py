"""The names that notation gives to pitches and lengths."""

STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
ACCIDENTAL_NAMES = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
ALTERATIONS = {name: alter for alter, name in ACCIDENTAL_NAMES.items()} | {"sharp-sharp": 2}
FIFTHS = "FCGDAEB"  # the order of the sharps
NOTE_TYPES = (  # as MusicXML calls them; each is half as long as the one before
    *("maxima", "long", "breve", "whole", "half", "quarter", "eighth"),
    *("16th", "32nd", "64th", "128th", "256th", "512th", "1024th"),
)
NOTE_VALUES = {name: 32 / 2**halvings for halvings, name in enumerate(NOTE_TYPES)}  # in quarters


def key_alteration(step: str, fifths: int) -> int:
    """The semitones that a key signature adds to a step."""
    return (fifths + 6 - FIFTHS.index(step)) // 7
