import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from score_files import barline, direction, musicxml, note, words

from score_audio.errors import ScoreAudioError
from score_audio.score.musicxml import read_musicxml

SIGNS = {
    "|:": barline('<repeat direction="forward"/>', "left"),
    ":|": barline('<repeat direction="backward"/>'),
    ":|x3": barline('<repeat direction="backward" times="3"/>'),
    ":|x999999": barline('<repeat direction="backward" times="999999"/>'),
    "]": barline('<ending number="1" type="stop"/>'),
    "||": barline("<bar-style>light-heavy</bar-style>"),
    "4/4": "<attributes><time><beats>4</beats><beat-type>4</beat-type></time></attributes>",
    "dc": '<sound dacapo="yes"/>',
    "ds": '<sound dalsegno="s"/>',
    "segno": '<sound segno="s"/>',
    "tocoda": '<sound tocoda="c"/>',
    "coda": '<sound coda="c"/>',
    "fine": '<sound fine="1"/>',
    "𝄋": direction("<segno/>"),
    "𝄌": direction("<coda/>"),
    "-": "",
}


def sign(token):
    if token.startswith("["):
        return barline(f'<ending number="{token[1:]}" type="start"/>', "left")
    return words(token.strip("'")) if token.startswith("'") else SIGNS[token]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("order") / "piece.musicxml"

    def read(*plans, numbers=None):
        """A plan is one part's bars, between semicolons."""
        parts = [
            [note("C4", 4) + "".join(map(sign, re.findall(r"'.*?'|\S+", bar))) for bar in plan.split(";")]
            for plan in plans
        ]
        path.write_text(musicxml(*parts, numbers=numbers), encoding="utf-8")
        return read_musicxml(path)

    return read


def played(score):
    return "".join(str(bar + 1) for bar in score.order)


CASES = {
    "no marks": ("-; -; -", "123"),
    "a repeat from the top": ("-; :|; -", "12123"),
    "a repeat at the end": ("-; |:; :|", "12323"),
    "a repeat with a count": ("|: :|x3; -", "1112"),
    "a second repeat with no opening sign": (":|; -; :|", "112323"),
    "a repeat that is never closed": ("-; |:; -", "123"),
    "nested repeats": ("|:; |: :|; :|", "12231223"),
    "two endings": ("|:; [1 ] :|; [2 ]; -", "12134"),
    "an ending taken twice": ("|:; [1,2 ] :|; [3 ]", "121213"),
    "a range of passes": ("|:; [1-3 ] :|; [4", "12121213"),
    "a first ending alone": ("|:; [1 ] :|; -", "1213"),
    "a second ending alone": ("[2 ]; -", "12"),
    "a bracket shorter than its ending": ("|:; [1 ]; :|; [2", "12314"),
    "a first ending with no repeat sign": ("-; [1 ]; [2 ]", "1213"),
    "a second ending that opens a repeat": ("|:; [1 ] :|; [2 |: ]; :|", "1213434"),
    "an aria's endings": ("-; [1 ]; [2 ] fine; dc", "12413"),
    "a minuet and trio": (":|; |: fine :|; |: dc :|", "11223312"),
    "a D.C. alone": ("-; dc", "1212"),
    "two trios": ("fine; dc; dc", "12131"),
    "endings and a D.S. al Coda": ("-; segno |:; [1 ] :|; [2 ]; tocoda; ds; coda", "12324562457"),
    "a Fine in the first ending": ("-; [1 ] fine :|; [2 ]; dc", "1213412"),
    "a coda's own repeat": ("tocoda; dc; coda |: :|", "12133"),
    "a printed D.C. al Fine": ("'Fine'; 'D.C. al Fine'", "121"),
    "a printed D.S. al Coda": ("-; 𝄋; 𝄌; 'D.S. al Coda' 𝄌; 𝄌", "1234235"),
    "a printed To Coda": ("'To Coda'; 'Da Capo al Coda'; 'Coda'", "1213"),
    "a Coda that is only a heading": ("-; 'Coda'; fine; dc", "1234123"),
    "a Da Capo al Segno": ("-; 𝄋; 'Da Capo al Segno'", "123123"),
    "words that start before their jump": ("fine; 'Menuetto da capo'; dc", "1231"),
    "words that are no jump": ("'cresc. al fine'; -; dc", "123123"),
    "a movement after a final barline": ("-; ||; 4/4 fine; dc", "12343"),
    "a trio after a final barline": ("||; 4/4 'Trio'; dc", "123123"),
}


@pytest.mark.parametrize(("plan", "expected"), CASES.values(), ids=CASES)
def test_bars_are_played_as_musicians_would(read, plan, expected):
    assert played(read(plan)) == expected


def test_marks_are_gathered_from_all_parts(read):
    assert played(read("-; [1 ]; [2 ]; -", "|:; :|; -; -", "-; -; fine; dc")) == "1213413"


def test_a_da_capo_returns_to_its_own_movement(read):
    score = read("-; :|; -; fine; dc; -", numbers=[1, 2, 0, 1, 2, 1])
    assert played(score) == "1212345346"
    assert [bar.movement for bar in score.bars] == [1, 1, 2, 2, 2, 3]


def test_a_second_minuet_numbered_afresh_returns_to_the_first(read):
    assert played(read("-; fine; -; dc", numbers=[1, 2, 1, 2])) == "123412"


def test_an_unnumbered_bar_belongs_to_the_one_before_or_is_a_pickup(read):
    score = read("-; -; :|; ||; -; -", numbers=["X1", 1, 2, "X2", "X3", 1])
    assert [(bar.movement, bar.number) for bar in score.bars] == list(zip([1, 1, 1, 1, 2, 2], "012201", strict=True))


@pytest.mark.parametrize(("plan", "message"), [("-; ds", "D.S. in bar 2 and no segno"), (":|x999999", "50000 bars")])
def test_an_order_that_cannot_be_played_is_refused(read, plan, message):
    with pytest.raises(ScoreAudioError, match=message):
        read(plan)


TOKENS = [*(token for token in SIGNS if token not in ("ds", ":|x999999")), "[1", "[2", "[1,2", "[3"]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(TOKENS), max_size=3), min_size=1, max_size=9))
def test_any_jumble_of_marks_gives_an_order_that_starts_at_the_top(read, bars):
    score = read(";".join(" ".join(bar) for bar in bars))
    assert score.order[0] == 0
    assert set(score.order) <= set(range(len(bars)))
