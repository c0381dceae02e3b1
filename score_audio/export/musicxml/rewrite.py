"""Apply a reassignment to the user's own MusicXML, touching only the parts that it names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby

from score_audio.errors import ScoreAudioError
from score_audio.export.musicxml import marks, score_order
from score_audio.export.musicxml.changed_notes import changed_notes, mark_changes
from score_audio.export.musicxml.elements import Element, drop, remove, select, words
from score_audio.export.musicxml.notation import NOTATIONS
from score_audio.export.musicxml.one_voice import write_line
from score_audio.export.musicxml.part_list import score_part
from score_audio.export.musicxml.pitches import Sound, write_for
from score_audio.export.musicxml.shared_marks import move_marks
from score_audio.export.musicxml.voices import keep_only, merge_staves
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Bar, Note, Part, Score
from score_audio.score.reassign import Change, Reassignment
from score_audio.score.walk import walk_part
from score_audio.score.xml_notes import sounding_notes


@dataclass(frozen=True)
class Written:
    """A <note> element's share in a Note."""

    note: Note
    quarter: float
    pitch: int
    doubles: bool = False  # a second voice in unison, which the Score counts once


def rewrite(root: Element, score: Score, reassignment: Reassignment) -> dict[Part, Element]:
    """`root` is the <score-partwise> from which `score` was read. Gives each new player a spare, transposed <part>."""
    used = {element.get("id") for element in select(root, "//*[@id]")}
    fresh_ids = (part_id for number in count(1) if (part_id := f"R{number}") not in used)
    concert = root.find("defaults/concert-score") is not None
    entries = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
    instruments = {part.source_id: part.instrument for part in score.parts}
    spare: dict[Part, Element] = {}
    newcomers: list[tuple[Element, Element, str]] = []
    for part, source in zip(score.parts, root.findall("part"), strict=True):
        if reassignment.changes and source.get("id") not in entries:
            raise ScoreAudioError(f"{part.name} is missing from the score's <part-list>; export the score again")
        changes = [change for change in reassignment.changes if change.assignment.part == part.name]
        if not changes:
            continue
        changes.sort(key=lambda change: not change.assignment.replaces_part)
        successors = changes[0].players if changes[0].assignment.replaces_part else ()
        written, entry = _trace(source, part, score), entries[source.get("id")]
        marks.pair_lines(source)
        for player, line in _lines(changes).items():
            own = [change for change in changes if player in change.players]
            added = player not in successors[:1]
            write = partial(
                _new_staff, source, written, line, part, player, score.bars, chords=own[0].keeps_chords, added=added
            )
            staff = write(concert=concert, changed=changed_notes(own, player))
            spare[player] = write(concert=False, changed={})
            for copy in (staff, spare[player]):
                _name_passes(copy, score, own, "{} time only")
            staff.set("id", part_id := next(fresh_ids) if added else part.source_id)
            if player in successors:
                source.addprevious(staff)
                entry.addprevious(score_part(player, part_id))
                instruments[part_id] = player.instrument
            else:
                newcomers.append((staff, score_part(player, part_id), player.instrument))
        if successors:
            remove([source, entry])
        else:
            left = next(other for other in reassignment.score.parts if other.name == part.name)
            replacing = [change for change in changes if not change.assignment.double]
            _leave_rests(source, written, set(left.notes), score.bars)
            _name_passes(source, score, replacing, "tacet {} time", only={note.bar for note in left.notes})
    top = root.findall("part")[0]
    for newcomer in newcomers:
        score_order.insert(root, instruments, *newcomer)
    if (new_top := root.findall("part")[0]) is not top:
        move_marks(top, new_top, score.bars)
    return spare


def _lines(changes: Iterable[Change]) -> dict[Part, dict[Note, list[Note]]]:
    """For each player, what they play of each old note."""
    lines: dict[Part, dict[Note, list[Note]]] = {}
    for change in changes:
        for player, line in zip(change.players, change.lines, strict=True):
            own = defaultdict(list)
            for old, new in line:
                own[old].append(new)
            lines.setdefault(player, {}).update(own)
    return lines


def _trace(source: Element, part: Part, score: Score) -> dict[Element, Written]:
    places = {written.element: written for written in walk_part(source, score.bars)}
    counted = {(round(note.quarter, 6), note.pitch): note for note in part.notes}
    traced: dict[Element, Written] = {}
    seen = set()
    for note, elements in sounding_notes(source, score.bars, score.order):
        same = counted[round(note.quarter, 6), note.pitch]
        doubles = note != same or note in seen
        seen.add(note)
        traced |= {element: Written(same, places[element].quarter, note.pitch, doubles) for element in elements}
    return traced


def _new_staff(
    source: Element,
    written: Mapping[Element, Written],
    line: Mapping[Note, Sequence[Note]],
    old: Part,
    player: Part,
    bars: Sequence[Bar],
    *,
    chords: bool,
    added: bool,
    concert: bool,
    changed: Mapping[Note, str],
) -> Element:
    """A copy of the old part with only this player's notes. Unless `added`, it takes the old part's place."""
    instrument = INSTRUMENTS[player.instrument]
    staff = deepcopy(source)
    shares = {
        copy: share
        for original, copy in zip(source.iter("note"), staff.iter("note"), strict=True)
        if (share := written.get(original)) and share.note in line and (chords or not share.doubles)
    }
    notes = {element: (share.note, line[share.note][0]) for element, share in shares.items()}

    if not chords:
        merge_staves(staff)
    marks.deal_ornaments(staff, notes)
    marks.drop_technique(staff, old.instrument, instrument, notes)
    made = {element: (element, new) for element, (_, new) in notes.items()}
    if not chords:
        made = write_line(staff, {element: (share.note, line[share.note]) for element, share in shares.items()}, bars)
    notes = {element: (shares[origin].note, new) for element, (origin, new) in made.items()}
    sounds = {
        element: Sound(max(shares[origin].quarter, new.quarter), shares[origin].pitch + new.shift)
        for element, (origin, new) in made.items()
    }
    if added:
        marks.drop_score_marks(staff)
        drop(staff, "measure/attributes/measure-style[not(multiple-rest)]")
        for element in select(staff, "measure/descendant-or-self::*[@id]"):
            del element.attrib["id"]
    measures = staff.findall("measure")
    if added:
        marks.clear_silent_bars(staff, set(measures) - {note.getparent() for note in sounds}, added=True)
    marks.drop_empty(staff)
    for measure, bar in zip(measures, bars, strict=False):
        keep_only(measure, sounds, bar)
    write_for(staff, NOTATIONS[player.instrument], sounds, concert=concert)
    marks.mark_articulation(staff, notes)
    played = {element: new for element, (_, new) in notes.items()}
    mark_changes(staff, played, changed)
    marks.tidy(staff)
    if not chords:
        marks.mend_slurs(staff, played)
    return staff


def _leave_rests(source: Element, written: Mapping[Element, Written], left: set[Note], bars: Sequence[Bar]) -> None:
    gone = {element for element, share in written.items() if share.note not in left}
    kept = set(select(source, "measure/note[not(rest)]")) - gone
    touched = {element.getparent() for element in gone}
    marks.clear_silent_bars(source, touched - {note.getparent() for note in kept}, added=False)
    for measure, bar in zip(source.findall("measure"), bars, strict=False):
        if measure in touched:
            keep_only(measure, kept, bar)
    marks.tidy(source)


def _name_passes(
    staff: Element, score: Score, changes: Sequence[Change], template: str, only: set[int] | None = None
) -> None:
    """Say in words where a repeated bar is handed over on only some of its passes."""
    passes: dict[int, set[int]] = {}
    for change in changes:
        for bar, number in (change.assignment.bars and change.assignment.bars.visits) or ():
            passes.setdefault(bar, set()).add(number)
    measures, times_played = staff.findall("measure"), Counter(score.order)
    for numbers, group in groupby(range(len(measures)), key=passes.get):
        run = [bar for bar in group if numbers and len(numbers) < times_played[bar] and (only is None or bar in only)]
        if run and numbers:
            text = template.format(" and ".join(map(_ordinal, sorted(numbers))))
            extent = "this bar" if len(run) == 1 else f"to bar {score.bars[run[-1]].number}"
            for note in measures[run[0]].findall("note")[:1]:
                note.addprevious(words(f"{text} ({extent})"))


def _ordinal(number: int) -> str:
    return {1: "1st", 2: "2nd", 3: "3rd"}.get(number, f"{number}th")
