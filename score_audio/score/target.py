"""What is to play: `horn`, `clarinet-a`, `violin-section`, or a prompt such as "a soft, distant horn"."""

import re
import unicodedata
from dataclasses import dataclass

from score_audio.errors import ScoreAudioError
from score_audio.score.identify import BOWED, named_exactly, plain_words
from score_audio.score.instruments import INSTRUMENTS

QUOTES = "\"'“”„‘’«»"
LONGEST_PROMPT = 300  # characters

_B_FLAT = "(bb|b flat|b)"
_KINDS = {  # as `plain_words` spells them; `named_exactly` knows the rest
    "clarinet": f"clarinet (in )?{_B_FLAT}|{_B_FLAT} clarinet",
    "clarinet-a": "clarinet (in )?a|a clarinet",
    "trumpet": f"trumpet (in )?{_B_FLAT}|{_B_FLAT} trumpet",
    "trumpet-c": "trumpet (in )?c|c trumpet",
    "horn": "(french )?horn (in )?f|f horn",
    "trombone": "tenor trombone",
    "saxophone": "alto sax(ophone)?",
    "tenor-saxophone": "tenor ?sax(ophone?|ofon)?",
    "english-horn": "english horn( in f)?",
    "bass-clarinet": f"({_B_FLAT} )?bass ?(clarinet|klarinette)( in {_B_FLAT})?",
    "contrabassoon": "contrabassoon",
}
_SOLO = re.compile(r"\b(solo|soloist|single|lone)\b")
_SECTION = re.compile(r"\b(section|tutti|ensemble)\b")
_PLURAL = re.compile(r"\b(violins|violini|violas|(violon)?cell(os|i)|(contra)?basses)\b")
# Words that turn an instrument into a relative of it.
_RELATIVE_BEFORE = re.compile(
    r"\b(piccolo|sopran(in)?o|alto|tenor|baritone|(contra ?)?bass|basset|flugel|wagner|electric|pan"
    r"|[b-g]|[a-g]b|[a-g] (flat|sharp))$"
)
_RELATIVE_AFTER = re.compile(r"(in ([b-g]|[a-g]b|a flat)|d amore|da (gamba|caccia))\b|(in )?[a-g]b?( flat)?$")
_LONGEST_NAME = 5  # words


@dataclass(frozen=True, slots=True)
class Target:
    """What a re-voicer is asked for. `str()` gives text that parses back to it, but for `dry`."""

    instrument: str  # a playable key of INSTRUMENTS
    section: bool = False  # several bowed strings in unison
    prompt: str = ""  # the user's own words, which name `instrument`
    dry: bool = False  # with no room

    @property
    def timbre(self) -> str:
        """The instrument as the models know it: a clarinet in A is a clarinet."""
        return INSTRUMENTS[self.instrument].variant_of or self.instrument

    def __str__(self) -> str:
        if self.prompt:
            return f'"{self.prompt}"'
        if self.instrument not in BOWED:
            return self.instrument
        return f"{self.instrument}-section" if self.section else f"solo-{self.instrument}"


def parse_target(typed: str, *, section: bool = False) -> Target:
    """Read a name or a prompt. `section` is what a bowed instrument is where the text does not say.

    A shell strips quotes, so a prompt needs none.
    """
    text = " ".join(unicodedata.normalize("NFC", typed).split())
    prompt = text.strip(QUOTES + " ").replace('"', "'")
    if len(prompt) > LONGEST_PROMPT:
        raise ScoreAudioError(f"a prompt has {len(prompt)} characters; shorten it to {LONGEST_PROMPT}")
    words = plain_words(prompt.replace("♭", "b").replace("♯", " sharp").replace("#", " sharp"))
    solo, several = bool(_SOLO.search(words)), bool(_SECTION.search(words))
    name = _named(" ".join(_SECTION.sub("", _SOLO.sub("", words)).split()))
    instrument = name or _described(prompt, words)
    if not name and text[0] not in QUOTES and re.search(r"\d", words):
        raise ScoreAudioError(f"no instrument {prompt!r}; put bars after a colon, as in horn:17-32, or quote a prompt")
    if several and instrument not in BOWED:
        raise ScoreAudioError(f"only bowed strings play as a section, so {prompt!r} cannot; ask for {instrument}")
    if solo and several:
        raise ScoreAudioError(f"{prompt!r} asks for both a soloist and a section; choose one")
    section = instrument in BOWED and not solo and (section or several or bool(_PLURAL.search(words)))
    return Target(instrument, section, "" if name else prompt)


def _named(words: str) -> str | None:
    """The playable instrument that the whole of `words` names. Never a relative of it."""
    name = next((name for name, pattern in _KINDS.items() if re.fullmatch(pattern, words)), named_exactly(words))
    return name if name in INSTRUMENTS and INSTRUMENTS[name].playable else None


def _described(prompt: str, text: str) -> str:
    """The one playable instrument that a prompt mentions."""
    words, found, start = text.split(), set(), 0
    while start < len(words):
        stop = start + 1
        for stop in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            before, mention, after = (" ".join(part) for part in (words[:start], words[start:stop], words[stop:]))
            # In prose "a" is an article, and short words are no abbreviations.
            prose = mention == "a clarinet" or (mention.endswith(" a") and after) or len(mention) < 4
            if (name := _named(mention)) and (mention == "sax" or not prose):
                if not (_RELATIVE_BEFORE.search(before) or _RELATIVE_AFTER.match(after)):
                    found.add(name)
                break
        start = stop
    if len(found) > 1:
        raise ScoreAudioError(f"{prompt!r} names {' and '.join(sorted(found))}; name one instrument")
    if not found:
        choices = ", ".join(name for name, known in INSTRUMENTS.items() if known.playable)
        raise ScoreAudioError(f"no instrument that we can play in {prompt!r}; choose from {choices}")
    return found.pop()
