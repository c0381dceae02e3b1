"""The directions in force at each note of a MusicXML part: how loud, and whether plucked."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence

from score_audio.score.model import Bar, Dynamic
from score_audio.score.walk import ROUNDING, Event, staff_of

_DYNAMICS: dict[str, Dynamic] = {
    **dict.fromkeys(("pp", "ppp", "pppp", "ppppp", "pppppp", "sfpp"), "pp"),
    **dict.fromkeys(("p", "fp", "sfp", "sfzp"), "p"),
    "mp": "mp",
    "mf": "mf",
    "f": "f",
    **dict.fromkeys(("ff", "fff", "ffff", "fffff", "ffffff"), "ff"),
}
_SFORZANDOS = {"sf", "sfz", "sffz", "fz", "rf", "rfz", "fp", "sfp", "sfpp", "sfzp"}
_BOW_OR_PLUCK = re.compile(r"\b(?:(pizz|gezupft)|arco\b|archet\b|gestrichen|bogen\b|bowed\b|col legno)", re.IGNORECASE)
_DENIED = re.compile(r"\b(non|senza|quasi|come|like)\s+pizz", re.IGNORECASE)


class Directions:
    """Plucking belongs to a staff, and ends with its movement. A dynamic is shared by a part's staves."""

    def __init__(self, events: Sequence[Event], bars: Sequence[Bar]) -> None:
        self._bars = bars
        self._dynamics: list[tuple[float, str, Dynamic]] = []
        self._sforzandos: list[float] = []
        self._plucking: dict[str, list[tuple[float, int, bool]]] = defaultdict(list)  # by staff
        staves = {staff_of(event.element) for event in events if event.element.tag == "direction"} | {"1", "2"}
        for event in events:
            for mark in event.element.iter("dynamics", "words", "sound"):
                quarter, staff = self._place(event)
                plucked = []
                if mark.tag == "dynamics":
                    self._dynamics += [(quarter, staff, _DYNAMICS[sign.tag]) for sign in mark if sign.tag in _DYNAMICS]
                    self._sforzandos += [quarter for sign in mark if sign.tag in _SFORZANDOS]
                elif mark.tag == "words":
                    plucked = [bool(pizz) for pizz in _BOW_OR_PLUCK.findall(_DENIED.sub("", mark.text or ""))]
                elif mark.get("pizzicato"):
                    plucked = [mark.get("pizzicato") == "yes"]
                for told in staves if event.element is mark else [staff]:  # a <sound> on its own has no staff
                    self._plucking[told] += [(quarter, bars[event.bar].movement, state) for state in plucked]
        self._sforzandos.sort()
        self._dynamics.sort(key=_quarter)
        for changes in self._plucking.values():
            changes.sort(key=_quarter)

    def dynamic(self, note: Event) -> Dynamic | None:
        """The latest. Of several given together, that on the note's own staff."""
        quarter, staff = self._place(note)
        stop = bisect_right(self._dynamics, quarter + ROUNDING, key=_quarter)
        if not stop:
            return None
        latest = self._dynamics[bisect_left(self._dynamics, self._dynamics[stop - 1][0], key=_quarter) : stop]
        return max(reversed(latest), key=lambda change: change[1] == staff)[2]

    def is_plucked(self, note: Event) -> bool:
        quarter, staff = self._place(note)
        changes = self._plucking[staff]
        stop = bisect_right(changes, quarter + ROUNDING, key=_quarter)
        return bool(stop) and changes[stop - 1][1:] == (self._bars[note.bar].movement, True)

    def is_sforzando(self, note: Event) -> bool:
        quarter = self._bars[note.bar].quarter + note.offset
        return bisect_left(self._sforzandos, quarter - ROUNDING) < bisect_right(self._sforzandos, quarter + ROUNDING)

    def _place(self, event: Event) -> tuple[float, str]:
        return self._bars[event.bar].quarter + event.offset, staff_of(event.element)


def _quarter(change: tuple[float, object, object]) -> float:
    return change[0]
