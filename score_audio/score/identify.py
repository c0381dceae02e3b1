"""Which instrument plays a part, from its name, its MusicXML sound id and its MIDI program together."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from score_audio.score.instruments import INSTRUMENTS, UNKNOWN
from score_audio.score.model import Part

BOWED = ("violin", "viola", "cello", "double-bass")

# English, Italian, German and French, as `plain_words` spells them. A name comes before any that it contains.
_NAMES = {
    UNKNOWN: (
        r"(\w+ )?(guitars?|gitarren?|guitares?|recorders?|blockflo\w+|sarrusophones?)|chitarr[ae]|flaut[oi] dolc[ei]"
        r"|flutes? a bec|basset ?horns?|corn[oi] di bassetto|cors? de basset|(flugel|alto|tenor|baritone) ?horns?"
        r"|viol[ae] da gamba|viole de gambe|gamb[ae]|electric bass|euphoniums?|cornets?( a pistons)?|celesta"
        r"|glockenspiel|xylophone?|marimba|vibraphone?|lute|liuto|laute|theorbo|mandolin[eo]?|accordion|steel drums?"
        r"|(treble|alto|tenor|bass) viols?|basses? de viole"
    ),
    "percussion": (
        r"percussions?|percussion[ei]|perc|schlagzeug|schlagwerk|batteri[ae]|(bass |snare |side |tenor )?drums?"
        r"|drum ?(set|kit)|cymbal(s|es)?|piatti|becken|triang(le|el|olo)|tambour(ine?)?|tambur(o|in|ino)"
        r"|gran cassa|(grosse )?caisse|\w*trommel|tam ?tam"
    ),
    "english-horn": (
        r"english horns?|(c|cors?|corn[oi]) (angl(ais)?|ing(l|les[ei])?)|englisch ?horn|engl? (horn|hn|hr)|e (hn|hr)"
    ),
    "bass-clarinet": (
        r"(contra)?bass ?(clarinets?|klarinetten?|[ck]l(ar)?)|cl(ar|arinett([oi]|es?))? bass(o|i|es?)|clarone"
        r"|bs? ?cl"
    ),
    "contrabassoon": (
        r"(contra ?|double )bassoons?|[ck]ontr[ao] ?f+ag(ott[oie]?)?|contre ?bassons?|c ?bs?n|[ck] ?fa?g"
    ),
    "trumpet": r"(piccolo )?trumpets?|tromb[ae]|trompet+en?|trompettes|clarin[oi]|tpts?|trp|trb[ae]",
    "trombone": r"trombon(es?|i)|(alt|tenor|bass)?posaunen?|tbns?|trbni?|pos",
    "tuba": r"(contrabass |kontrabass|bass)?tub(as?|e|en)|tba",
    "horn": r"(french )?horns?|(wald|natur|ventil)?(horn|hoe?rner)|corn[oi]|cors?|hns?|hrn?",
    "clarinet": r"clarinett[oi] piccol[oi]|clarinets?|clarinett(o|i|es?)|klarinetten?|[ck]lar|cl|kl(?! (fl|tr))",
    "saxophone": r"(sopran|alt|tenor|bariton)?saxo(ph|f)on(es?)?|sax(es)?|sassofon[oi]",
    "violin": r"violino piccolo|violin(s|o|i|en?)?|violons?|geigen?|fiddles?|vl?n[soi]?|vl",
    "piccolo": (
        r"(fl(aut[oi])? )?picc(ol(os?|i))?( flutes?)?|ottavin[oi]|(kl(eine)? |pi[ck]+olo)fl(oe?ten?)?"
        r"|p(eti)?tes? fl(utes?)?"
    ),
    "flute": r"flutes?|flaut[oi]( travers[oi])?|(quer|travers|alt)?floe?ten?|travers[oi]|flt?",
    "oboe": r"obo(es?|i|en)|hautbois|hoboen?|ob|htb|hb",
    "bassoon": r"bassoons?|fagott[oie]?|bassons?|bsns?|bn|fag|fg",
    "viola": r"viol(as?|en?)|bratschen?|vl[ae]s?|va|br",
    "cello": r"(violon)?cell(os?|i)|violoncell(es?)?|vcl?|vlc",
    "double-bass": (
        r"(double|string|upright) ?bass(es)?|contra ?bass(es)?|contrab+ass[oi]|kontrab(ass|ae?sse)|contre ?basses?"
        r"|violon[ei]|[ck]b"
    ),
    "timpani": r"t[iy]mpan[io]|timp|pauken?|pk|timbales|kettledrums?",
    "harpsichord": r"harpsichords?|(clavi)?cembal[oi]|clavecins?|cemb|hpsd",
    "harp": r"harp(s|es?)?|arp[ae]|harfen?|hp",
    "piano": r"pianos?|pianoforte|fortepiano|klavier|pno|pf",
    "organ": r"organ[os]?|orgel|orgue|org",
    "voice": r"voices?|vocals?|voc[ei]|voix|singstimme|gesang|choir|chorus|coro|chor|choeur",
}
_PATTERNS = {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in _NAMES.items()}

# Too short or too ambiguous to count against a sound id or a program. They start a name, after any number.
_ABBREVIATIONS = {
    "violin": r"v(iol)? (i+|\d)|vons?|violinii|solo(violine?|geige)",
    "viola": r"solo(viola|bratsche)",
    "cello": r"ve?lles?|vl?c[is]|solo(violon)?cello",
    "double-bass": r"[cdk] ?b|ct?bs?",
    "piccolo": r"ott",
    "oboe": r"hob|hautb",
    "english-horn": r"c a|e ?h",
    "bassoon": r"bons?|bssn",
    "trumpet": r"tr|tromp",
    "trombone": r"trb|tromb",
    "tuba": r"tb",
    "timpani": r"timb",
    "harp": r"hrf",
    "piano": r"klav|pfte",
}
_RELATIVES = {"flute": "piccolo", "oboe": "english-horn", "clarinet": "bass-clarinet", "bassoon": "contrabassoon"}
_OTHER_KINDS = re.compile(r"piccolo|^(alt|sopran|tenor|bariton|bass(?!o)|[ck]ontrabass ?tuba)|violon[ei]\b")

# These name a register, and so a singer unless something says otherwise.
_SINGER = re.compile(r"\b(sopran(os?|i)?|mezzo|canto|cantus|contralto|tenor[sei]?|bariton[eo]?)\b")
_ALTO = re.compile(r"\balt(os?|i)?\b")  # the viola, in French
_BASS = re.compile(r"\bbass(es?|o|i)?\b")

# The longest prefix of a sound id decides. Ids not listed here are instruments that we do not know.
_SOUNDS = {
    "strings.violin": "violin",
    "strings.viola": "viola",
    "strings.cello": "cello",
    "strings.contrabass": "double-bass",
    "strings.viol.violone": "double-bass",
    "pluck.bass.acoustic": "double-bass",
    "pluck.harp": "harp",
    "wind.flutes.flute": "flute",
    "wind.flutes.flute.piccolo": "piccolo",
    "wind.reed.oboe": "oboe",
    "wind.reed.oboe-damore": "oboe",
    "wind.reed.english-horn": "english-horn",
    "wind.reed.clarinet": "clarinet",
    "wind.reed.clarinet.bass": "bass-clarinet",
    "wind.reed.bassoon": "bassoon",
    "wind.reed.contrabassoon": "contrabassoon",
    "wind.reed.saxophone": "saxophone",
    "brass.french-horn": "horn",
    "brass.natural-horn": "horn",
    "brass.trumpet": "trumpet",
    "brass.trombone": "trombone",
    "brass.tuba": "tuba",
    "keyboard.piano": "piano",
    "keyboard.fortepiano": "piano",
    "keyboard.harpsichord": "harpsichord",
    "keyboard.organ": "organ",
    "voice": "voice",
    "drum": "percussion",
    "drum.timpani": "timpani",
}
_PROGRAMS = {
    **{instrument.program: name for name, instrument in reversed(INSTRUMENTS.items())},
    **dict.fromkeys((2, 3, 4), "piano"),
    **dict.fromkeys((17, 18, 19, 21), "organ"),
    **dict.fromkeys((54, 55), "voice"),
    **dict.fromkeys((65, 67, 68), "saxophone"),
    33: "double-bass",
    60: "trumpet",
}
_STRING_ENSEMBLE_PROGRAMS = (49, 50)
_PLURAL_STRINGS = re.compile(
    r"\b(violin(s|i|en)|violons|geigen|viol(as|e|en)|bratschen|altos|\w*cell(i|os|es)|\w*bass(es|i)|\w*trabasse"
    r"|vl?n[si]|vle|strings|archi|streicher|cordes)\b"
)
_ORCHESTRA_PARTS = 10  # one more than a nonet


@dataclass(frozen=True, slots=True)
class Clues:
    """What a file says about who plays a part."""

    label: str
    instrument_name: str = ""  # often a synthesiser's patch
    sound: str = ""  # MusicXML sound id
    program: int | None = None  # General MIDI, counted from 1
    unpitched: bool = False
    ensemble: bool | None = None  # where the file says that it is a section, or a soloist
    doubling: bool = False  # the player has changed from the instrument that the part is named after


def plain_words(text: str) -> str:
    """Lower case, without accents or punctuation, and with numbers set apart: "Flûte1." gives "flute 1"."""
    text = unicodedata.normalize("NFKD", text.casefold().replace("œ", "oe"))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", "".join(c for c in text if not unicodedata.combining(c))))


def named_exactly(text: str) -> str:
    """The instrument that the whole of `text` names, or UNKNOWN. Never a relative of it."""
    words = plain_words(text)
    if _OTHER_KINDS.search(words):
        return UNKNOWN
    return next((name for name, pattern in _PATTERNS.items() if pattern.fullmatch(words)), UNKNOWN)


def named_alone(text: str) -> str | None:
    """The one instrument that `text` mentions, in any of its kinds. UNKNOWN is one that we know only by name."""
    words = plain_words(text)
    if words == UNKNOWN:
        return UNKNOWN
    named = named_in(text)
    return None if len(named) > 1 else named[0] if named else _by_hint(words, choir=False)


def named_in(text: str) -> list[str]:
    """Every instrument that `text` mentions, in its order."""
    words, places = plain_words(text), {}
    for name, pattern in _PATTERNS.items():
        if mention := pattern.search(words):
            places[name] = mention.start()
            words = pattern.sub(lambda match: "." * len(match[0]), words)
    return sorted(places, key=places.__getitem__)


def identify(parts: Sequence[Clues]) -> list[tuple[str, bool]]:
    """Each part's instrument, and whether a section plays it. The other parts settle what its own clues leave open."""
    choir = any(_SINGER.search(plain_words(part.label)) and not named_in(part.label) for part in parts)
    instruments = [_instrument(part, choir) for part in parts]
    orchestra = _is_orchestra(instruments)
    return [(name, _is_section(part, name, orchestra)) for part, name in zip(parts, instruments, strict=True)]


def with_instruments(parts: Sequence[Part], chosen: Mapping[str, tuple[str, str]]) -> tuple[Part, ...]:
    """`chosen` gives, by part name, the right instrument and the words in which the user named it."""
    orchestra = _is_orchestra([chosen[part.name][0] if part.name in chosen else part.instrument for part in parts])

    def corrected(part: Part, instrument: str, words: str) -> Part:
        clues = Clues(f"{part.label} {words}", ensemble=(part.section and instrument in BOWED) or None)
        return replace(part, instrument=instrument, section=_is_section(clues, instrument, orchestra))

    return tuple(corrected(part, *chosen[part.name]) if part.name in chosen else part for part in parts)


def _is_orchestra(instruments: Sequence[str]) -> bool:
    winds = any(INSTRUMENTS[name].family in ("woodwind", "brass") for name in instruments if name != UNKNOWN)
    return winds and len(instruments) >= _ORCHESTRA_PARTS


def _instrument(part: Clues, choir: bool) -> str:
    if part.unpitched:
        return "percussion"
    if part.doubling and (taken_up := _by_sound(part.sound) or named_alone(part.instrument_name)):
        return taken_up
    printed = named_in(part.label)
    if len(printed) == 1 and printed != ["voice"]:  # "Voice 1" is also any line of a fugue
        # The third flute may play the piccolo throughout.
        relative = _RELATIVES.get(printed[0])
        return relative if relative and relative == _by_sound(part.sound) else printed[0]
    played = _by_sound(part.sound) or next(iter(named_in(part.instrument_name)), None)
    if not played and part.program and part.program not in _STRING_ENSEMBLE_PROGRAMS:
        played = _PROGRAMS.get(part.program, UNKNOWN)
    if played and played != "piano":  # the piano is what programs write when nobody chose
        return played
    return next(iter(printed), None) or _by_hint(plain_words(part.label), choir) or played or UNKNOWN


def _by_sound(sound: str) -> str | None:
    if not sound or sound.startswith(("strings.group", "wind.group", "brass.group")):
        return None
    prefixes = [prefix for prefix in _SOUNDS if f"{sound}.".startswith(f"{prefix}.")]
    return _SOUNDS[max(prefixes, key=len)] if prefixes else UNKNOWN


def _by_hint(words: str, choir: bool) -> str | None:
    """From an abbreviation, or the name of a register."""
    for name, pattern in _ABBREVIATIONS.items():
        if re.match(rf"(\d+ )?({pattern})\b", words):
            return name
    if _SINGER.search(words):
        return "voice"
    if _ALTO.search(words):
        return "voice" if choir else "viola"
    if _BASS.search(words) and "continuo" not in words:
        return "voice" if choir else "double-bass"
    return None


def _is_section(part: Clues, instrument: str, orchestra: bool) -> bool:
    words = plain_words(part.label)
    if instrument == "percussion" or re.search(r"\b(solo|principale\b)", words):
        return False
    if part.ensemble is not None:
        return part.ensemble
    if part.sound.startswith("strings.group") or part.program in _STRING_ENSEMBLE_PROGRAMS:
        return True
    return instrument in BOWED and (orchestra or bool(_PLURAL_STRINGS.search(words)))
