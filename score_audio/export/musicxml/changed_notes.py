"""Show the orchestrator which notes were changed to suit the new instrument, and what they were."""

from collections.abc import Iterable, Mapping

from score_audio.export.musicxml.elements import Element, chords, words
from score_audio.score.advice import name_move
from score_audio.score.model import Note, Part
from score_audio.score.reassign import Change

COLOUR = "#C2410C"
LOST_ARTICULATIONS = {"tremolo": "rolled", "pizzicato": "plucked"}  # not "pizz.", which programs would obey


def changed_notes(changes: Iterable[Change], player: Part) -> dict[Note, str]:
    """By the player's new note, words such as "an octave higher" for what it was."""
    changed = {}
    for change in (change for change in changes if player in change.players):
        cut = set(change.thinned)
        thinned = {round(old.quarter, 3) for old in cut}
        for old, new in change.lines[change.players.index(player)]:
            was = []
            if new.shift and change.assignment.octave is None:
                was.append(name_move(-new.shift))
            if old in cut:
                was.append("longer")
            elif round(old.quarter, 3) in thinned:
                was.append("a chord")
            if old.articulation != new.articulation:
                was.append(LOST_ARTICULATIONS[old.articulation])
            if was:
                changed[new] = ", ".join(was)
    return changed


def mark_changes(staff: Element, notes: Mapping[Element, Note], changed: Mapping[Note, str]) -> None:
    """Colour each changed note. Words say what it was, unless the same bar or the one before has the like."""
    last_seen: dict[str, int] = {}
    for index, measure in enumerate(staff.findall("measure")):
        for chord in chords(measure):
            for element in chord:
                if element in notes and (was := changed.get(notes[element])):
                    element.set("color", COLOUR)
                    if last_seen.get(was, -2) < index - 1:
                        chord[0].addprevious(words(f"[was {was}]", color=COLOUR, font_size="8"))
                    last_seen[was] = index
