"""Who plays what in a stretch of an aligned recording."""

import numpy as np
from numpy.typing import NDArray

from score_audio.score.ornaments import with_neighbours
from score_audio.separate.scene import LEAD, TAIL, Cast, Player, SceneNote
from score_audio.stages import Alignment

PAUSE = 3.0  # seconds with no note, beyond which the music has stopped


class Casting:
    def __init__(self, alignment: Alignment) -> None:
        self.notes = alignment.notes
        self.players = {part.name: Player(part.instrument, part.section) for part in alignment.score.parts}
        self.onsets, self.offsets = np.array([(n.onset, n.offset) for n in self.notes]).reshape(-1, 2).T
        # By how many notes have started: the last of their offsets, and the next onset.
        self._latest = np.maximum.accumulate(np.append(-np.inf, self.offsets))
        self._next = np.append(self.onsets, np.inf)

    def playing(self, seconds: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Whether there is music at each time, and so not only applause, talk or the room."""
        started = np.searchsorted(self.onsets - LEAD, seconds, "right")
        latest = self._latest[started]
        return (seconds < latest + TAIL) | (self._next[started] < latest + PAUSE)

    def heard(self, begin: float, end: float) -> NDArray[np.intp]:
        """The indices of the notes that may sound between two times."""
        return np.flatnonzero((self.onsets - LEAD < end) & (self.offsets + TAIL > begin))

    def between(self, begin: float, end: float, *, everyone: bool = False) -> tuple[list[str], Cast]:
        """The names of the parts that sound between two times, or of `everyone`, and their cast, timed from `begin`."""
        heard = [self.notes[index] for index in self.heard(begin, end)]
        names = list(self.players if everyone else dict.fromkeys(played.part for played in heard))
        notes = [
            SceneNote(
                names.index(played.part),
                played.note.pitch + step + played.cents / 100,
                played.note.pitch + step,
                onset - begin,
                offset - begin,
                played.note.articulation,
                played.note.dynamic,
            )
            for played in heard
            for step, onset, offset in with_neighbours(played.note, played.onset, played.offset)
        ]
        return names, Cast([self.players[name] for name in names], notes)
