"""Where parts play one pitch at one time, so that the score cannot tell them apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from score_audio.score.model import Score
from score_audio.score.passage import Passage, Visit
from score_audio.stages import Alignment, PlayedNote

SLACK = 0.13  # quarters by which two notes may overlap unheeded, as grace notes and MIDI legato do

Unisons = dict[tuple[str, str], set[Visit]]  # by a part and its partner


def between_stems(alignment: Alignment, groups: Mapping[str, Sequence[str]], bars: Passage | None) -> Unisons:
    """The unisons that matter: of a part that has a stem, with one outside that stem. In score order."""
    homes = {part: name for name, parts in groups.items() for part in parts}
    if not homes:
        return {}
    notes = [played for played in alignment.notes if not bars or bars.takes(played.note.bar, played.pass_number)]
    found, names = find_unisons(alignment.score, notes), [part.name for part in alignment.score.parts]
    pairs = [
        (part, partner) for part in names if part in homes for partner in names if homes.get(partner) != homes[part]
    ]
    return {pair: found[pair] for pair in pairs if pair in found}


def find_unisons(score: Score, notes: Iterable[PlayedNote]) -> Unisons:
    """Each pair of parts is there both ways round, with the bars in which the first one's shared notes start."""
    found: Unisons = defaultdict(set)
    for own, other in notes_in_unison(score, notes):
        found[own.part, other.part].add((own.note.bar, own.pass_number))
    return dict(found)


def notes_in_unison(score: Score, notes: Iterable[PlayedNote]) -> Iterator[tuple[PlayedNote, PlayedNote]]:
    """Each pair comes both ways round."""
    unpitched = {part.name for part in score.parts if part.instrument == "percussion"}
    alike = defaultdict(list)
    for played in notes:
        if played.part not in unpitched:
            alike[played.note.pitch, played.pass_number].append(played)
    for same in alike.values():
        sounding: list[PlayedNote] = []
        for played in sorted(same, key=lambda played: played.note.quarter):
            note = played.note
            slack = min(SLACK, note.length / 2)
            sounding = [other for other in sounding if other.note.quarter + other.note.length > note.quarter + slack]
            for other in sounding:
                if other.part != played.part:
                    yield from ((played, other), (other, played))
            sounding.append(played)
