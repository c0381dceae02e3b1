"""What a user may tell us about a score that its file does not, or gets wrong."""

from collections.abc import Sequence
from dataclasses import replace

from score_audio.errors import ScoreAudioError
from score_audio.score.identify import named_alone, with_instruments
from score_audio.score.instruments import INSTRUMENTS, UNKNOWN
from score_audio.score.model import Score
from score_audio.score.names import find_part


def correct_instruments(score: Score, typed: Sequence[str]) -> Score:
    """Apply each `PART=INSTRUMENT`. The part keeps its name and its pitches."""
    chosen: dict[str, tuple[str, str]] = {}
    for text in typed:
        label, _, name = (piece.strip() for piece in text.rpartition("="))
        if not (label and name):
            raise ScoreAudioError(f"cannot read the correction {text!r}; write it like part-3=viola")
        part, instrument = find_part(score, label), named_alone(name)
        if instrument is None:
            known = [*(key for key, kind in INSTRUMENTS.items() if not kind.variant_of), UNKNOWN]
            raise ScoreAudioError(f"no instrument {name!r}; choose from {', '.join(known)}")
        if chosen.setdefault(part.name, (instrument, name))[0] != instrument:
            raise ScoreAudioError(f"{part.name} cannot be both {chosen[part.name][0]} and {instrument}; give one")
    return replace(score, parts=with_instruments(score.parts, chosen))


def only_movement(score: Score, movement: int) -> Score:
    """The same bars and parts, with only this movement's bars in `order`."""
    order = tuple(bar for bar in score.order if score.bars[bar].movement == movement)
    if not order:
        count = max((bar.movement for bar in score.bars), default=1)
        choice = f"movements 1 to {count}; choose one of those" if count > 1 else "only one; leave the movement out"
        raise ScoreAudioError(f"no movement {movement}: this score has {choice}")
    return replace(score, order=order)
