"""From an MEI document's movements, sections and bars to MusicXML's parts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from lxml import etree
from lxml.etree import _Element as Element

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.mei.controls import Control, tempo_of, when, write_controls
from score_audio.score.mei.edition import XML_ID, pointer, settle, whereabouts
from score_audio.score.mei.jumps import implied_jumps
from score_audio.score.mei.layers import Layers, Placed, tuplet_ratio
from score_audio.score.mei.staves import Player, Staff, players, write_changes
from score_audio.score.xml_files import add, text_of
from score_audio.score.xml_movements import MOVEMENT_BOOKMARK

_STYLES = {"dbl": "light-light", "end": "light-heavy", "rptend": "light-heavy", "rptboth": "light-heavy"}
_MAX_DIVISIONS = 1_000_000


@dataclass(slots=True)
class _Part:
    element: Element
    staves: list[Staff]
    numbers: tuple[str, ...] = ()  # MEI's for its staves in this movement; none if it is tacet


def mei_to_musicxml(root: Element) -> Element:
    settle(root)
    scores = [score for score in root.iterfind("music//score") if score.find(".//measure") is not None]
    if not scores:
        raise ScoreAudioError("is MEI with no bars in a <score>; give a full score in common notation")
    return _Translator(root).translate(scores)


class _Translator:
    def __init__(self, mei: Element) -> None:
        self.root = etree.Element("score-partwise", version="4.0")
        if title := _title(mei):
            add(add(self.root, "work"), "work-title", title)
        self.listing = add(self.root, "part-list")
        self.layers = Layers(
            {pointer(tie, "endid") for tie in mei.iter("tie")},
            {pointer(span, "startid"): (tuplet_ratio(span), pointer(span, "endid")) for span in mei.iter("tupletSpan")},
        )
        self.parts: dict[tuple[str, int], _Part] = {}
        self.controls: list[Control] = []
        self.bars: list[list[Element]] = []  # each part's <measure>
        self.divisions: list[Element] = []

    def translate(self, scores: list[Element]) -> Element:
        casts = [self._cast(score) for score in scores]
        files.check_extent(self.parts, sum(len(score.findall(".//measure")) for score in scores))
        cast: dict[tuple[str, int], Player] = {}
        for score, own in zip(scores, casts, strict=True):
            cast, start = own or cast, len(self.bars)
            for key, part in self.parts.items():
                part.numbers = cast[key].staves if key in cast else ()
            self._movement(score)
            if len(scores) > 1:
                title = next((mdiv.get("label", "") for mdiv in score.iterancestors("mdiv")), "")
                add(self.bars[start][0], "bookmark", id=f"{MOVEMENT_BOOKMARK}{start}", name=title)
        self.layers.trust_what_is_stated()
        write_controls(self.controls, self.layers.by_id)
        # Past the limit, durations have decimals, which MusicXML allows.
        divisions = min(lcm(*{length.denominator for _, length in self.layers.durations}), _MAX_DIVISIONS)
        for element, length in (*self.layers.durations, *((element, Fraction(1)) for element in self.divisions)):
            element.text = f"{float(length * divisions):.12g}"
        for single in (part.element for part in self.parts.values() if len(part.staves) == 1):
            etree.strip_elements(single, "staff", "staves")
            for change in single.iter("key", "time", "transpose", "clef"):
                del change.attrib["number"]
        return self.root

    def _cast(self, score: Element) -> dict[tuple[str, int], Player]:
        """A movement's players, each known by its label, since a staff's number may mean another in the next."""
        definition = score.find(".//scoreDef")
        found = [] if definition is None else list(players(definition))
        if not (found or self.parts):
            raise ScoreAudioError("is MEI that defines no staves; add a <scoreDef> with a <staffDef> for each")
        if self.parts and not any(player.label for player in found):
            return {}
        seen: Counter[str] = Counter()
        cast = {}
        for player in found:
            seen[player.label] += 1
            cast[key := (player.label, seen[player.label])] = player
            part = self.parts.get(key) or self.parts.setdefault(key, self._new_part(player))
            part.staves += [Staff(number + 1) for number in range(len(part.staves), len(player.staves))]
        return cast

    def _new_part(self, player: Player) -> _Part:
        name = f"P{len(self.parts) + 1}"
        entry = add(self.listing, "score-part", id=name)
        add(entry, "part-name", player.label)
        add(add(entry, "score-instrument", id=f"{name}-I1"), "instrument-name", player.patch)
        if player.program:
            add(add(entry, "midi-instrument", id=f"{name}-I1"), "midi-program", player.program)
        return _Part(add(self.root, "part", id=name), [])

    def _movement(self, score: Element) -> None:
        staves = {n: staff for part in self.parts.values() for n, staff in zip(part.numbers, part.staves, strict=False)}
        placed: dict[str, list[Placed]] = {number: [] for number in staves}
        measures = list(score.iter("measure"))
        indices = {measure: index for index, measure in enumerate(measures, len(self.bars))}
        numbers = dict(zip(measures, _numbers(measures), strict=True))
        tempo = None
        for element in score.iter("scoreDef", "staffDef", "measure"):
            if element.tag == "scoreDef":
                tempo = tempo_of(element)
                for staff in (staff for part in self.parts.values() for staff in part.staves):
                    staff.define(element)
            elif element.tag == "staffDef":
                if changed := staves.get(element.get("n", "")):
                    changed.define(element)
            else:
                if strays := [staff for staff in element.iterchildren("staff") if staff.get("n", "1") not in staves]:
                    raise ScoreAudioError(f"has a {whereabouts(strays[0])} with no <staffDef>; define that staff")
                self._bar(element, numbers[element], tempo, placed)
                beat, tempo = 4 / next(iter(staves.values())).metre[1], None
                marks = [child for child in element.iterchildren("*") if child.tag != "staff"]
                self.controls += [Control(mark, indices[element], beat, placed) for mark in marks]
        self._signs(score, indices)

    def _bar(self, source: Element, number: str, tempo: float | None, placed: dict[str, list[Placed]]) -> None:
        bar, given = len(self.bars), list(source.iterchildren("staff"))
        by_number = {staff.get("n", str(index)): staff for index, staff in enumerate(given, 1)}
        uncounted = {"implicit": "yes"} if number == "0" else {}  # or MuseScore prints later numbers one too high
        self.bars.append([add(part.element, "measure", number=number, **uncounted) for part in self.parts.values()])
        resting, longest = [], Fraction(0)
        for part, measure in zip(self.parts.values(), self.bars[-1], strict=True):
            write_changes(measure, part.staves, *([] if bar else self._opening(part)))
            if tempo and measure is self.bars[-1][0]:
                add(measure, "sound", tempo=f"{tempo:g}")
            for index, staff in enumerate(part.staves):
                name = part.numbers[index] if index < len(part.numbers) else ""
                layers = by_number[name].findall("layer") if name in by_number else []
                own, fifths = [], staff.fifths
                for voice, layer in enumerate(layers, 1):
                    events, length = self.layers.write(layer, measure, staff, 4 * index + voice, bar)
                    own += events
                    if length:
                        longest = max(longest, length)
                        self.layers.timed(add(measure, "backup"), length)
                self.layers.spell(own, staff, fifths)
                if not own:
                    resting.append((measure, staff, name, [rest for layer in layers for rest in layer.iter("mRest")]))
                placed.get(name, []).extend(sorted(own, key=when))
        for measure, staff, name, rests in resting:
            length = longest or Fraction(4 * staff.metre[0], staff.metre[1])
            rest = Placed(source, [self._bar_rest(measure, staff, length)], bar, Fraction(0))
            placed.get(name, []).append(rest)
            self.layers.by_id |= {element.get(XML_ID): rest for element in rests}
        for measure in self.bars[-1]:
            for backup in measure.findall("backup")[-1:]:
                measure.remove(backup)

    def _opening(self, part: _Part) -> list[Element]:
        self.divisions.append(etree.Element("divisions"))
        staves = etree.Element("staves")
        staves.text = str(len(part.staves))
        return [self.divisions[-1], staves]

    def _bar_rest(self, measure: Element, staff: Staff, length: Fraction) -> Element:
        note = add(measure, "note")
        add(note, "rest", measure="yes")
        self.layers.timed(note, length)
        add(note, "voice", 4 * staff.number - 3)
        add(note, "staff", staff.number)
        self.layers.timed(add(measure, "backup"), length)
        return note

    def _signs(self, score: Element, indices: dict[Element, int]) -> None:
        """Barlines, endings and the jumps of an expansion."""

        def span(section: Element) -> range:
            inside = [indices[measure] for measure in section.iter("measure")]
            return range(inside[0], inside[-1] + 1) if inside else range(0)

        signs: dict[tuple[int, str], dict[str, dict[str, str]]] = defaultdict(dict)  # by bar and side, then by tag
        for measure, bar in indices.items():
            for side, before in (("left", bar - 1), ("right", bar)):
                kind = measure.get(side, "")
                if kind in _STYLES:
                    signs[before, "right"]["bar-style"] = {"text": _STYLES[kind]}
                if kind in ("rptend", "rptboth"):
                    signs[before, "right"]["repeat"] = {"direction": "backward"}
                if kind in ("rptstart", "rptboth"):
                    signs[before + 1, "left"]["repeat"] = {"direction": "forward"}
        endings = {ending: bars for ending in score.iter("ending") if (bars := span(ending))}
        for ending, bars in endings.items():
            passes = ending.get("label") or ending.get("n", "")
            signs[bars[0], "left"]["ending"] = {"number": passes.replace(".", ""), "type": "start"}
            signs[bars[-1], "right"]["ending"] = {"number": passes.replace(".", ""), "type": "stop"}
        movement = span(score)
        for (bar, side), own in signs.items():
            for measure in self.bars[bar] if bar in movement else ():
                barline = add(measure, "barline", location=side)
                for tag, attributes in sorted(own.items()):
                    add(barline, tag, attributes.get("text"), **{k: v for k, v in attributes.items() if k != "text"})
                if side == "left":
                    measure.insert(0, barline)

        # Where a Fine is printed, the printed marks say it all.
        fine = any(
            text_of(mark).lower() == "fine" or mark.get("func") == "fine" for mark in score.iter("dir", "repeatMark")
        )
        if not fine and (expansion := score.find(".//expansion")) is not None:
            sections = {f"#{section.get(XML_ID)}": span(section) for section in score.iter("section", "ending")}
            played = [sections[name] for name in expansion.get("plist", "").split() if sections.get(name)]
            repeats = {bar for (bar, side), own in signs.items() if side == "right" and "repeat" in own}
            for bar, name, label in implied_jumps(played, repeats, {bar for bars in endings.values() for bar in bars}):
                add(self.bars[bar][0], "sound", **{name: label})


def _title(mei: Element) -> str:
    title = mei.find("meiHead/fileDesc/titleStmt/title")
    return "" if title is None else (title.text or "").strip() or text_of(next(iter(title), None))


def _numbers(measures: list[Element]) -> list[str]:
    """As printed. "X" is MuseScore's mark for a bar that has none."""
    given = [measure.get("n", "").strip() for measure in measures]
    if not any(given):
        first = 0 if measures[0].get("metcon") == "false" else 1
        return [str(first + index) for index in range(len(measures))]
    if not given[0] and given[1].isdecimal():
        given[0] = str(max(int(given[1][:9]) - 1, 0))
    return [number or f"X{index}" for index, number in enumerate(given)]
