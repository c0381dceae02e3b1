"""What a separator is given for one stretch of a recording: its spectra, and the notes that sound in it."""

from typing import NamedTuple

from scipy.fft import next_fast_len

from score_audio.audio.spectra import Grid
from score_audio.score.model import Articulation, Dynamic

HOP_SECONDS = 1024 / 44100
FINE_BINS = 768  # partials are resolved up to 8.3 kHz; above that, sound is shared out by band
LEAD = 0.14  # seconds before its onset in which a note may already sound
TAIL = 1.0  # and after its offset, in a room


def separation_grid(rate: int) -> Grid:
    """A 93 ms window and a 23 ms hop at any rate, so that a bin is always near 10.8 Hz."""
    hop = next_fast_len(round(rate * HOP_SECONDS))
    return Grid(rate, 4 * hop, hop)


class Player(NamedTuple):
    instrument: str
    section: bool


class SceneNote(NamedTuple):
    player: int  # index into Cast.players
    pitch: float  # as tuned
    key: int  # as written
    onset: float  # seconds from the scene's first frame
    offset: float
    articulation: Articulation
    dynamic: Dynamic | None


class Cast(NamedTuple):
    players: list[Player]
    notes: list[SceneNote]
