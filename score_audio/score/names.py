"""Names that are safe as file names, and finding parts and instruments by what a user types."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import count

from score_audio.errors import ScoreAudioError
from score_audio.score.identify import plain_words
from score_audio.score.model import Part, Score

_MAX_BYTES = 120  # leaves room in a 255-byte file name for a number, an instrument and an extension
_RESERVED = re.compile(r"residual|con|prn|aux|nul|(com|lpt)\d")  # our own stem, and Windows devices
_ACCIDENTALS = str.maketrans({"♭": "b", "♯": " sharp ", "#": " sharp "})
NUMERALS = {numeral: str(n) for n, numeral in enumerate(("i", "ii", "iii", "iv", "v", "vi", "vii", "viii"), 1)}


def slug(text: str) -> str:
    """Lower case with hyphens, in any script: "B♭ Horn 1" gives "bb-horn-1". Empty if it has no letter or digit."""
    text = unicodedata.normalize("NFKC", text).translate(_ACCIDENTALS).lower()
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    return "-".join(words).encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("-")


def part_names(labels: Sequence[str]) -> list[str]:
    """A different file name for each label. Two called "Horn" become horn-1 and horn-2."""
    stems = [slug(label) or "part" for label in labels]
    stems = [f"{stem}-part" if _RESERVED.fullmatch(stem) else stem for stem in stems]
    uses = Counter(stem.casefold() for stem in stems)  # folded as Windows and macOS compare file names
    taken = set(uses)
    names = []
    for stem in stems:
        name = stem
        if uses[stem.casefold()] > 1:
            # Beside a printed "Violin 1", a plain number would pass for the score's own.
            prefix = f"{stem}-part" if f"{stem}-1".casefold() in uses else stem
            name = next(f"{prefix}-{n}" for n in count(1) if f"{prefix}-{n}".casefold() not in taken)
            taken.add(name.casefold())
        names.append(name)
    return names


def find_part(score: Score, typed: str) -> Part:
    """The part with this name or printed label, in any letter case, with or without its accents or Roman numerals.

    Failing that, the one part on the instrument of that name.
    """
    wanted = slug(typed)
    found = (
        [part for part in score.parts if part.name == typed]
        or [part for part in score.parts if part.name == wanted]
        or [part for part in score.parts if wanted and slug(part.label) == wanted]
        or [part for part in score.parts if _loosely(part.name) == _loosely(wanted)]
        or [part for part in score.parts if part.instrument == wanted]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise ScoreAudioError(f"several parts are called {typed!r}; choose from {', '.join(p.name for p in found)}")
    raise ScoreAudioError(f"no part {typed!r}; this score has {', '.join(part.name for part in score.parts)}")


def _loosely(name: str) -> list[str]:
    return [NUMERALS.get(word, word) for word in plain_words(name).split()]
