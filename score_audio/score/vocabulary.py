"""The order in which the models know instruments and marks. Weights depend on it: add only at the ends."""

from score_audio.score.instruments import UNKNOWN

INSTRUMENT_SLOTS = 48
INSTRUMENT_ORDER = (
    UNKNOWN, "violin", "viola", "cello", "double-bass", "flute", "oboe", "clarinet", "bassoon", "saxophone", "horn",
    "trumpet", "trombone", "tuba", "english-horn", "bass-clarinet", "contrabassoon", "harp", "piano", "voice",
)  # fmt: skip
TIMBRES = INSTRUMENT_ORDER[1:17]  # those that the re-voicer plays
FAMILY_ORDER = ("strings", "woodwind", "brass")
ARTICULATION_ORDER = (None, "sustain", "short", "pizzicato", "tremolo")
DYNAMIC_ORDER = (None, "pp", "p", "mp", "mf", "f", "ff")
STAND_INS = {"piccolo": "flute", "harpsichord": "piano"}


def instrument_index(name: str) -> int:
    """The instrument's row in an embedding; that of `unknown` for one that the models have not met."""
    name = STAND_INS.get(name, name)
    return INSTRUMENT_ORDER.index(name if name in INSTRUMENT_ORDER else UNKNOWN)
