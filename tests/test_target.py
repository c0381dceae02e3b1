import pytest
from hypothesis import given
from hypothesis import strategies as st

from score_audio.errors import ScoreAudioError
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.target import Target, parse_target
from score_audio.score.vocabulary import INSTRUMENT_ORDER

PLAYABLE = [instrument for instrument in INSTRUMENTS.values() if instrument.playable]


@pytest.mark.parametrize("instrument", PLAYABLE, ids=lambda instrument: instrument.name)
def test_every_instrument_answers_to_its_name_and_label_and_is_known_to_the_models(instrument):
    assert parse_target(instrument.name) == parse_target(instrument.label) == Target(instrument.name)
    assert Target(instrument.name).timbre in INSTRUMENT_ORDER


def test_ordinary_spellings_are_names_and_not_prompts():
    spellings = {
        "French horn": "horn",
        '"horn"': "horn",
        "double_bass": "double-bass",
        "sax": "saxophone",
        "Tenor Sax": "tenor-saxophone",
        "A clarinet": "clarinet-a",
        "cor anglais": "english-horn",
        "Bass Clarinet in B♭": "bass-clarinet",
        "double bassoon": "contrabassoon",
    }
    assert {typed: parse_target(typed) for typed in spellings} == {t: Target(name) for t, name in spellings.items()}


@pytest.mark.parametrize(
    ("prompt", "instrument", "section"),
    [
        ("a soft, distant horn", "horn", False),
        ("a clarinet, played very softly", "clarinet", False),
        ("a clarinet in a large hall", "clarinet", False),
        ("a dark clarinet in A", "clarinet-a", False),
        ("a bright trumpet in C, staccato", "trumpet-c", False),
        ("a plaintive English horn", "english-horn", False),
        ("a breathy tenor sax", "tenor-saxophone", False),
        ("a growling bass clarinet", "bass-clarinet", False),
        ("a heavy double bass", "double-bass", False),
        ("a harp-like flute with a singing voice", "flute", False),
        ("a warm cello section", "cello", True),
        ("shimmering violins", "violin", True),
    ],
)
def test_a_prompt_is_kept_and_gives_the_instrument_that_it_names(prompt, instrument, section):
    for typed in (prompt, f'"{prompt}"', f" “{prompt}” "):
        assert parse_target(typed) == Target(instrument, section, prompt)


@pytest.mark.parametrize(
    "typed",
    [
        "piccolo",
        "piccolo trumpet",
        "alto flute",
        "baritone saxophone",
        "clarinet in E♭",
        "Eb clarinet",
        "clarinet-d",
        "horn in D",
        "horn in A",
        "oboe d'amore",
        "Bassposaune",
        "a loud bass trombone",
        "viola da gamba",
        "a basset horn",
        "flugelhorn",
        "piano",
        "bass",
        '"a soft, distant kazoo"',
        '""',
        "",
    ],
)
def test_an_instrument_that_we_cannot_play_is_never_swapped_for_a_near_one(typed):
    with pytest.raises(ScoreAudioError, match="choose from violin, viola, cello"):
        parse_target(typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("a horn like a cello", "cello and horn"), ("horn-section", "only bowed"), ("soft " * 99 + "horn", "shorten")],
)
def test_an_unclear_target_names_its_cause(typed, cause):
    with pytest.raises(ScoreAudioError, match=cause):
        parse_target(typed)


@given(st.lists(st.sampled_from([*"\"'“\n,1é:", "a ", "horn", "solo ", "violin", "s", " in ", " section"]), max_size=7))
def test_any_text_is_understood_or_refused_in_one_line(pieces):
    try:
        target = parse_target("".join(pieces))
    except ScoreAudioError as error:
        assert "\n" not in str(error)
    else:
        assert parse_target(str(target)) == target
