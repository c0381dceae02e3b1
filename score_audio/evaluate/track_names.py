"""Which sound file holds which part, from names such as "02 Violin II.wav", "Vln2.flac" or "AuSep_2_vn_Spring.wav"."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from pathlib import Path

from score_audio.score.identify import named_in, plain_words
from score_audio.score.model import Part
from score_audio.score.names import NUMERALS

type Words = list[str]

_NUMBERS = NUMERALS | {"first": "1", "second": "2", "third": "3", "fourth": "4"}


def match_tracks(parts: Sequence[Part], files: Sequence[Path]) -> dict[str, Path]:
    """The file of each part that has one beyond doubt, in score order."""
    names = {part.name: _words(part.name) for part in parts}
    whole = {file: _words(file.stem) for file in files}
    found: dict[str, Path] = {}

    def settle(pairs: Sequence[tuple[str, Path]]) -> None:
        pairs = [(name, file) for name, file in pairs if name not in found and file not in found.values()]
        uses = Counter(*pair for pair in pairs)
        found.update((name, file) for name, file in pairs if uses[name] == uses[file] == 1)

    settle([(name, file) for name in names for file in files if file.stem == name])
    settle([(name, file) for name in names for file in files if whole[file] == names[name]])
    own = _without_title(whole)
    settle([(name, file) for name in names for file in files if _holds(own[file], names[name])])
    for instrument in dict.fromkeys(part.instrument for part in parts):
        players = {part.name: names[part.name] for part in parts if part.instrument == instrument}
        tracks = {file: own[file] for file in files if named_in(" ".join(own[file])) == [instrument]}
        players = {name: words for name, words in players.items() if name not in found}
        tracks = {file: words for file, words in tracks.items() if file not in found.values()}
        if len(players) == len(tracks) and (numbered := _by_number(tracks)):
            settle(list(zip(_by_number(players) or players, numbered, strict=True)))
    return {name: found[name] for name in names if name in found}


def _words(name: str) -> Words:
    """With every number in plain digits, and after the instrument if it was an ordinal: "2nd Violin" is violin 2."""
    text = re.sub(r"\b(\d+) (?:st|nd|rd|th) (\w+)", r"\2 \1", plain_words(name))
    return [str(int(word)) if word.isdecimal() else _NUMBERS.get(word, word) for word in text.split()]


def _without_title(names: Mapping[Path, Words]) -> Mapping[Path, Words]:
    """Words in every file's name are the title, such as "Clarinet Quintet", unless they are all that a name has."""
    title = reduce(and_, (Counter(w for w in words if not w.isdecimal()) for words in names.values()))
    shorter = {file: list(words) for file, words in names.items()}
    for words in shorter.values():
        for word in title.elements():
            words.remove(word)
    return names if any(all(map(str.isdecimal, words)) for words in shorter.values()) else shorter


def _holds(words: Words, name: Words) -> bool:
    return f" {' '.join(name)} " in f" {' '.join(words)} "


def _by_number[Key: (str, Path)](names: Mapping[Key, Words]) -> list[Key]:
    """In order of the last number that tells them all apart, since a track number comes first. Empty if none does."""
    if len(names) == 1:
        return list(names)
    numbers = [[int(word) for word in reversed(words) if word.isdecimal()] for words in names.values()]
    for column in zip(*numbers, strict=False):
        if len(set(column)) == len(names):
            return [key for _, key in sorted(zip(column, names, strict=True))]
    return []
