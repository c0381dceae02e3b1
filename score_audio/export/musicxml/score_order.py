"""Where an added staff stands in a score, and which brackets take it in."""

from collections.abc import Mapping, Sequence

from score_audio.export.musicxml.elements import Element
from score_audio.score.instruments import INSTRUMENTS

# Keyboards and harps are left out: they stand above an orchestra's strings, but below a chamber group.
SCORE_ORDER = (
    *("piccolo", "flute", "oboe", "english-horn", "clarinet", "clarinet-a", "bass-clarinet"),
    *("saxophone", "tenor-saxophone", "bassoon", "contrabassoon"),
    *("horn", "trumpet", "trumpet-c", "trombone", "tuba", "timpani", "percussion", "voice"),
    *("violin", "viola", "cello", "double-bass"),
)
RANKS = {name: rank for rank, name in enumerate(SCORE_ORDER)}


def seat(instruments: Sequence[str], new: str) -> int:
    """How many staves stand above a newcomer: it follows its like, or else puts the fewest out of order."""
    if alike := [place for place, name in enumerate(instruments, 1) if _kind(name) == _kind(new)]:
        return alike[-1]
    lower = [RANKS[name] > RANKS[new] if name in RANKS else None for name in instruments]
    return min(range(len(lower) + 1), key=lambda place: lower[:place].count(True) + lower[place:].count(False))


def insert(root: Element, instruments: dict[str, str], staff: Element, entry: Element, instrument: str) -> None:
    """Add a <part> and its <score-part>. `instruments` holds each part's by id, and gains the new one."""
    staves = root.findall("part")
    ids = [other.get("id", "") for other in staves]
    place = seat([instruments[other] for other in ids], instrument)
    if place:
        staves[place - 1].addnext(staff)
    else:
        staves[0].addprevious(staff)

    part_list = root.findall("part-list")[0]
    listed = {other.get("id"): part_list.index(other) for other in part_list.findall("score-part")}
    first = listed[ids[place - 1]] + 1 if place else 0
    last = listed[ids[place]] if place < len(ids) else len(part_list)
    groups = _groups(part_list, instruments)

    def welcome(index: int) -> int:
        return sum(1 if _takes(members, instrument) else -1 for inside, members in groups if index in inside)

    part_list.insert(max(range(first, max(first, last) + 1), key=welcome), entry)
    instruments[staff.get("id", "")] = instrument


def _groups(part_list: Element, instruments: Mapping[str, str]) -> list[tuple[range, set[str]]]:
    """Each bracket or brace: the places in the list that lie inside it, and its instruments."""
    started: dict[str, int] = {}
    groups = []
    for mark in part_list.findall("part-group"):
        number, index = mark.get("number", "1"), part_list.index(mark)
        if mark.get("type") == "start":
            started[number] = index
        elif (start := started.pop(number, None)) is not None:
            ids = {entry.get("id") for entry in list(part_list)[start:index]}
            groups.append((range(start + 1, index + 1), {name for key, name in instruments.items() if key in ids}))
    return groups


def _takes(members: set[str], new: str) -> bool:
    """A group is of one kind of instrument, or of a family."""
    kinds = set(map(_kind, members))
    families = {INSTRUMENTS[name].family for name in members if name in INSTRUMENTS}
    return kinds == {_kind(new)} or (len(kinds) > 1 and INSTRUMENTS[new].family in families)


def _kind(name: str) -> str:
    return (name in INSTRUMENTS and INSTRUMENTS[name].variant_of) or name
