"""Which marks go with the notes to a new staff, and which belong to the old instrument or to the whole score."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby, pairwise

from score_audio.export.musicxml.elements import Element, chords, drop, make, notations, remove, select, words
from score_audio.export.musicxml.shared_marks import shared
from score_audio.score.identify import BOWED
from score_audio.score.instruments import Instrument
from score_audio.score.model import Note
from score_audio.score.seating import end
from score_audio.score.walk import ROUNDING

PLUCKING = r"pizz(?:icato)?|(?:coll['’]\s*)?arco"
BOWING = (
    r"div(?:isi|\b)(?:\.? (?:a|in) ?\d)?|non div(?:isi)?|unis(?:ono|on)?|trem(?:olo)?|col legno(?: \w+)?|spicc(?:ato)?"
    r"|(?:sul|sur l[ae]|am) ?(?:pont(?:icello)?|tasto|touche|chevalet|steg)|flautando|ord(?:inario)?|détaché|geteilt"
    r"|(?:con|senza) sord(?:in[oi])?|(?:mit|ohne) dämpfern?|(?:avec|sans) sourdines?|am griffbrett"
)
ONE_INSTRUMENT = (
    r"sul [ACDEG]|[ACDEG][- ](?:string|saite)|[aà] ?[234]|(?:una|tre) cord[ae]|ped|stopped|gestopft|bouché|cuivré"
    r"|(?:muta )?in (?-i:[A-H])(?:[b♭#♯]|e?s|is)?|open(?: strings?)?(?! \w)"
)
LINES = "slur wedge dashes bracket glissando slide wavy-line"  # marks with a start and a stop
PAIR = "score-audio-pair"
SPARE_SLUR = "6"  # the highest number that MuseScore 3 takes, and so the least used
ROLL = "notations/ornaments/tremolo[not(@type='start' or @type='stop')]"
LOUDNESS = "direction[direction-type/*[self::dynamics or self::wedge]]"
LEVELS = re.compile(r"p+|f+|m[pf]|s?fp+")


def drop_technique(part: Element, old: str, new: Instrument, notes: Mapping[Element, tuple[Note, Note]]) -> None:
    """Drop what the new instrument cannot do. Plucking is marked afresh by `mark_articulation`."""
    bowed = new.family == "strings" and old in BOWED
    patterns = [PLUCKING, *[BOWING] * (not bowed), *[ONE_INSTRUMENT] * (old != new.name)]
    technique = re.compile(rf"\(?(?<![\w-])(?:{'|'.join(patterns)})(?![\w-])\.?\)?,?", re.IGNORECASE)
    for text in part.findall("measure/direction/direction-type/words"):
        left, found = technique.subn("", text.text or "")
        if found:
            text.text = left.strip(" ,\n")
            if not re.search(r"\w", left):
                remove([text])
    for element in select(part, ".//*[@pizzicato]"):
        del element.attrib["pizzicato"]
    drop(part, "measure/note/instrument | measure/print/*[starts-with(name(), 'part-')]")
    drop(part, ".//sound/*[starts-with(name(), 'midi-') or self::instrument-change or self::play] | measure/note/play")
    drop(part, "measure/direction/direction-type/octave-shift | measure/attributes/instruments")
    if old != new.name:
        kept = "self::up-bow or self::down-bow or self::snap-pizzicato" if bowed else "false()"
        drop(part, f"measure/note/notations/technical/*[not({kept})]")
        drop(part, ".//direction-type/*[self::pedal or self::harp-pedals or self::scordatura or self::percussion]")
    if new.family != "strings":
        drop(part, ".//notations/*[self::arpeggiate or self::non-arpeggiate] | .//direction-type/string-mute")
        for measure in part.findall("measure"):
            for chord in chords(measure):
                if not any(note in notes and notes[note][1].ornament for note in chord):  # a measured one is played
                    remove(*select(note, ROLL) for note in chord)


def deal_ornaments(part: Element, notes: Mapping[Element, tuple[Note, Note]]) -> None:
    """Programs write a chord's trill or tremolo on its first note. It goes to whoever has a note that it is for."""
    for measure in select(part, "measure[note/chord][note/notations/ornaments]"):
        for chord in chords(measure):
            own = [note for note in chord if note in notes]
            if 0 < len(own) < len(chord):
                remove(signs := [*note.findall("notations/ornaments") for note in chord])
                if any(notes[note][1].ornament or notes[note][1].articulation == "tremolo" for note in own):
                    notations(own[0]).extend(signs)


def mark_articulation(part: Element, notes: Mapping[Element, tuple[Note, Note]]) -> None:
    """`notes` gives the old and the new note. Winds get dots for pizzicato; strings, a word where it starts or ends."""
    plucking = False
    for measure in part.findall("measure"):
        for head in (chord[0] for chord in chords(measure) if chord[0] in notes):
            old, new = notes[head]
            if (old.articulation, new.articulation) == ("pizzicato", "short"):
                if not select(head, "tie[@type='stop'] | notations/articulations/staccato"):
                    notations(head).append(make("articulations", make("staccato")))
            elif plucking != (new.articulation == "pizzicato"):
                plucking = not plucking
                head.addprevious(direction := words("pizz." if plucking else "arco"))
                direction.append(make("sound", pizzicato="yes" if plucking else "no"))


def drop_score_marks(part: Element) -> None:
    """For an added staff: tempo, rehearsal marks, jumps and layout are written once, on the staff that had them."""
    for measure in part.findall("measure"):
        remove(shared(measure))
        drop(measure, "sound | harmony | figured-bass | print")


def clear_silent_bars(part: Element, silent: Collection[Element | None], *, added: bool) -> None:
    """Take the dynamics out of `silent` bars, and state the one in force where the staff plays again."""
    pending = None
    for measure in part.findall("measure"):
        levels = [
            direction
            for direction in measure.findall("direction")
            if any(LEVELS.fullmatch(str(mark.tag)) for mark in direction.findall("direction-type/dynamics/*"))
        ]
        if measure in silent:
            pending = levels[-1] if levels else pending
            drop(measure, "direction" if added else LOUDNESS)
        elif pending is not None and (notes := select(measure, "note[not(rest)]")):
            if not any(measure.index(level) < measure.index(notes[0]) for level in levels):
                level = make("direction-type", *pending.findall("direction-type/dynamics"))
                notes[0].addprevious(make("direction", level, *pending.findall("sound"), placement="below"))
            pending = None
        elif levels:
            pending = None


def pair_lines(part: Element) -> None:
    """Tag both ends of each slur, hairpin and the like, so that `tidy` can tell when one end has gone."""
    started: dict[tuple[object, str], list[Element]] = defaultdict(list)
    for count, mark in enumerate(part.iter(*LINES.split())):
        line = started[mark.tag, mark.get("number", "1")]
        line.append(mark)
        if mark.get("type") == "stop":
            for other in line if len(line) > 1 else []:
                other.set(PAIR, f"{count} {len(line)}")
            line.clear()


def tidy(part: Element) -> None:
    """Drop lines that have lost an end, and containers left empty."""
    lines: dict[str, list[Element]] = defaultdict(list)
    for mark in select(part, f".//*[@{PAIR}]"):
        lines[str(mark.attrib.pop(PAIR))].append(mark)
    for tag, ends in lines.items():
        if len(ends) < int(tag.split()[1]):
            remove(ends)
    drop_empty(part)


def mend_slurs(part: Element, notes: Mapping[Element, Note]) -> None:
    """Slur what a player of one voice has of a slur whose end went to another, as they are heard to."""
    line: list[tuple[Note, Element, bool]] = []  # each note, its first element, and whether a slur runs on from it
    running: set[str] = set()
    for note, group in groupby((element for element in part.iter("note") if element in notes), key=notes.__getitem__):
        elements = list(group)
        for element in elements:
            running -= {slur.get("number", "1") for slur in select(element, "notations/slur[@type='stop']")}
            running |= {slur.get("number", "1") for slur in select(element, "notations/slur[@type='start']")}
        line.append((note, elements[0], bool(running)))
    links = [
        (note.slurred and not drawn and following.quarter < end(note) + ROUNDING, start, stop)
        for (note, start, drawn), (following, stop, _) in pairwise(line)
    ]
    for missing, joins in groupby(links, key=lambda link: link[0]):
        if missing:
            run = list(joins)
            notations(run[0][1]).append(make("slur", type="start", number=SPARE_SLUR))
            notations(run[-1][2]).append(make("slur", type="stop", number=SPARE_SLUR))


def drop_empty(part: Element) -> None:
    for tag in ("technical", "ornaments", "notations", "direction-type"):
        drop(part, f".//{tag}[not(*)]")
    for direction in select(part, "measure/direction[not(direction-type)]"):
        for sound in select(direction, "sound[@*]"):
            direction.addprevious(sound)
        remove([direction])
