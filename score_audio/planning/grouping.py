"""Which parts share a stem."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from score_audio.errors import ScoreAudioError
from score_audio.score.instruments import INSTRUMENTS, UNKNOWN
from score_audio.score.model import Part, Score
from score_audio.score.names import find_part, part_names, slug

type Groups = dict[str, tuple[str, ...]]  # the parts in each stem, by its name; both in score order

FAMILIES = ("strings", "woodwind", "brass")
OTHER = "other"


class Grouping:
    """The stems that `--stems` and `--group` ask for. Every part is in exactly one."""

    def __init__(self, score: Score, kind: str = "parts", typed: Sequence[str] = ()) -> None:
        self.score = score
        self._homes = {part.name: part.name for part in score.parts}  # each part's stem
        self._named: dict[str, set[str]] = {}
        for text in dict.fromkeys(typed):
            self._add_group(text)
        grouped = {part: name for name, parts in self._named.items() for part in parts}
        free = [part for part in score.parts if part.name not in grouped]
        self._sections = kind == "sections"
        if kind != "parts":
            self._merge(free)
        if clash := self._named.keys() & {self._homes[part.name] for part in free}:
            raise ScoreAudioError(f"another stem is called {min(clash)}; give the group a different name")
        self._homes |= grouped

    def select(self, typed: str) -> set[str]:
        """The parts in a list, with commas, of parts, groups, instruments and families."""
        pieces = [piece for piece in typed.split(",") if piece.strip()]
        if not pieces:
            raise ScoreAudioError(f"{typed!r} names no part; choose from {', '.join(self._homes)}")
        found: set[str] = set()
        # A printed name may hold a comma: "Horns 1, 2".
        printed = {slug(part.label) for part in self.score.parts if "," in part.label}
        most = 1 + max((name.count("-") for name in printed), default=0)
        while pieces:
            count = next((n for n in range(min(most, len(pieces)), 1, -1) if slug(",".join(pieces[:n])) in printed), 1)
            found |= self._parts_called(",".join(pieces[:count]).strip())
            del pieces[:count]
        return found

    def groups(self, *, apart: Iterable[set[str]] = (), alone: Iterable[str] = ()) -> Groups:
        """No stem straddles a set in `apart`, and each part in `alone` has a stem under its own name."""
        homes = self._homes | {part: part for part in alone}
        for chosen in apart:
            straddling = {home for part, home in homes.items() if part not in chosen}
            homes |= {part: part for part in chosen if homes[part] in straddling}
        members = defaultdict(list)
        for part, home in homes.items():
            members[home].append(part)
        # A section of one is only that player.
        return {
            parts[0] if self._sections and len(parts) == 1 and home not in self._named else home: tuple(parts)
            for home, parts in members.items()
        }

    def _add_group(self, text: str) -> None:
        label, _, listing = text.partition("=")
        if not (slug(label) and listing.strip()):
            raise ScoreAudioError(f"cannot read the group {text!r}; write it like violins=violin-1,violin-2")
        [name], parts = part_names([label]), self.select(listing)
        if name.casefold() in map(str.casefold, (*self._named, *self._homes)):  # as Windows and macOS compare files
            raise ScoreAudioError(f"a part or group is already called {name}; give the group a different name")
        for other, taken in self._named.items():
            if parts & taken:
                raise ScoreAudioError(f"{min(parts & taken)} is in both {other} and {name}; put it in one group")
        self._named[name] = parts

    def _merge(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if self._sections and part.instrument == UNKNOWN:
                continue
            name = part.instrument if self._sections else _family(part)
            while name in self._homes:  # a part has that name
                name += "-section"
            self._homes[part.name] = name

    def _parts_called(self, typed: str) -> set[str]:
        name = slug(typed)
        if stem := self._named.get(name) or {part for part, home in self._homes.items() if home == name}:
            return stem
        try:
            return {find_part(self.score, typed).name}
        except ScoreAudioError:
            if kin := {part.name for part in self.score.parts if _is_among(part, name)}:
                return kin
            raise


def _family(part: Part) -> str:
    known = INSTRUMENTS.get(part.instrument)
    return known.family if known and known.family in FAMILIES else OTHER


def _is_among(part: Part, name: str) -> bool:
    """Whether `name` is the part's instrument or family, in the singular or the plural."""
    return any(name in (word, f"{word}s", f"{word}es") for word in (part.instrument, _family(part)))
