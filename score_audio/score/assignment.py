"""What the user asks for: `viola=horn`, `violin-2=flute:17-32:8va`, `viola+="a soft, distant horn"`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from score_audio.errors import ScoreAudioError
from score_audio.score.identify import BOWED
from score_audio.score.model import Part, Score
from score_audio.score.names import find_part
from score_audio.score.passage import Passage, parse_passage, tidy
from score_audio.score.target import QUOTES, Target, parse_target

Chords = Literal["split", "top"]
Range = Literal["move", "keep"]

OCTAVES = {"22mb": -3, "15mb": -2, "8vb": -1, "loco": 0, "8va": 1, "15ma": 2, "22ma": 3}
GREATEST_GAIN = 60  # dB, either way

_OCTAVE_WORDS = {octave: word for word, octave in OCTAVES.items()}
_PROMPT = re.compile(rf"(?P<part>.*?)=(?P<target>\s*[{QUOTES}].*[{QUOTES}]\s*)(?P<more>:.*)?", re.DOTALL)
_NAME = re.compile(r"(?P<part>.*)=(?P<target>[^:=]*)(?P<more>:[^=]*)?", re.DOTALL)
_GAIN = re.compile(r"([-+]?\d*\.?\d+)db")


@dataclass(frozen=True, slots=True)
class Assignment:
    """One part, or a passage of it, given to another instrument. `str()` gives text that parses back to it."""

    part: str  # Part.name
    target: Target
    bars: Passage | None = None  # None: the whole part
    double: bool = False  # the old part goes on playing too
    octave: int | None = None  # by which every note moves; None moves only the phrases that leave the range
    chords: Chords = "split"
    gain: float = 0.0  # dB over the old part's level

    @property
    def instrument(self) -> str:
        """A playable key of INSTRUMENTS."""
        return self.target.instrument

    @property
    def replaces_part(self) -> bool:
        """Whether nothing is left of the old part."""
        return self.bars is None and not self.double

    def touches(self, bar: int) -> bool:
        """Whether the new instrument plays `bar` on any pass."""
        return self.bars is None or self.bars.touches(bar)

    def takes(self, bar: int, pass_number: int) -> bool:
        """Whether the new instrument plays the notes that start in `bar` (an index into Score.bars) on that pass."""
        return self.bars is None or self.bars.takes(bar, pass_number)

    def __str__(self) -> str:
        fields = [
            f"{self.part}{'+' * self.double}={self.target}",
            self.bars and self.bars.text,
            self.octave is not None and _OCTAVE_WORDS[self.octave],
            self.chords == "top" and "top",
            self.target.dry and "dry",
            self.gain and f"{self.gain:+g}dB",
        ]
        return ":".join(str(field) for field in fields if field)


def parse_assignments(
    score: Score,
    assign: Iterable[str] = (),
    double: Iterable[str] = (),
    *,
    chords: Chords = "split",
    range: Range = "move",
    dry: bool = False,
    gain: float = 0.0,
) -> tuple[Assignment, ...]:
    """A run's assignments, each once. The options hold wherever an assignment does not state its own."""
    if chords not in ("split", "top"):
        raise ScoreAudioError(f"cannot treat chords as {chords!r}; choose split or top")
    if range not in ("move", "keep"):
        raise ScoreAudioError(f"cannot treat the range as {range!r}; choose move or keep")
    defaults = ["top"] * (chords == "top") + ["loco"] * (range == "keep") + ["dry"] * dry
    defaults.append(f"{checked_gain(gain):f}dB")
    found = [parse_assignment(text, score, defaults) for text in assign]
    found += [replace(parse_assignment(text, score, defaults), double=True) for text in double]
    return tuple(dict.fromkeys(found))


def parse_assignment(text: str, score: Score, defaults: Iterable[str] = ()) -> Assignment:
    """Read `PART=TARGET[:BARS][:OPTION]...`, with `+=` for a doubling.

    An option is one of OCTAVES, `top` or `split`, `dry`, or a gain such as `-3dB`. They override `defaults`.
    """
    match = _PROMPT.fullmatch(text) or _NAME.fullmatch(text)
    label = match["part"].strip() if match else ""
    if not (match and label and match["target"].strip()):
        raise ScoreAudioError(f"cannot read the assignment {text!r}; write it like viola=horn or viola=horn:17-32")
    if "=" in label and not any("=" in known.label for known in score.parts):
        raise ScoreAudioError(f"{text!r} holds more than one assignment; give each an --assign of its own")
    part = find_part(score, label.removesuffix("+").strip())
    target = parse_target(match["target"], section=_among_sections(part, score))
    assignment = Assignment(part.name, target, double=label.endswith("+"))
    fields = (match["more"] or "").split(":")[1:]
    if sum(tidy(field).lower() in OCTAVES for field in fields) > 1:
        raise ScoreAudioError(f"{text!r} gives two octaves; keep one")
    for field in [*defaults, *fields]:
        assignment = _with_field(assignment, field, score)
    return assignment


def checked_gain(gain: float) -> float:
    """To a hundredth of a decibel."""
    if not abs(gain) <= GREATEST_GAIN:
        raise ScoreAudioError(f"a gain of {gain:g} dB is out of range; keep within {GREATEST_GAIN} dB either way")
    return round(gain, 2) or 0.0


def _among_sections(part: Part, score: Score) -> bool:
    """A string part's successor is as many as it was. In an orchestra, "violin" means the section."""
    if part.instrument in BOWED:
        return part.section
    return any(other.section for other in score.parts if other.instrument in BOWED)


def _with_field(assignment: Assignment, field: str, score: Score) -> Assignment:
    word = tidy(field).lower()
    if word in OCTAVES:
        return replace(assignment, octave=OCTAVES[word])
    if word in ("top", "split"):
        return replace(assignment, chords="top" if word == "top" else "split")
    if word == "dry":
        return replace(assignment, target=replace(assignment.target, dry=True))
    if gain := _GAIN.fullmatch(word):
        return replace(assignment, gain=checked_gain(float(gain[1])))
    numbered = word.partition("@")[0] in {bar.number.lower() for bar in score.bars}
    if not numbered and (assignment.bars or re.fullmatch(r"[-+]\d|[-+]?\d*[a-z]{2,}\d*", word)):
        raise ScoreAudioError(f"no option {field.strip()!r}; choose from {', '.join(OCTAVES)}, top, split, dry or -3dB")
    if assignment.bars:
        raise ScoreAudioError(f"{assignment} is followed by more bars; give each passage an assignment of its own")
    return replace(assignment, bars=parse_passage(field, score))
