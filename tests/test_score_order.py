import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from score_files import SIGNS, barline, direction, musicxml, note, played, read, read_plans, read_text, time, words

from score_audio.errors import ScoreAudioError
from score_audio.score.corrections import only_movement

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
    "a D.C. inside an ending, which must not loop": ("[1 dc; :| tocoda", "11212"),
    "a D.C. alone": ("-; dc", "1212"),
    "two trios": ("fine; dc; dc", "12131"),
    "endings and a D.S. al Coda": ("-; segno |:; [1 ] :|; [2 ]; tocoda; ds; coda", "12324562457"),
    "a Fine in the first ending": ("-; [1 ] fine :|; [2 ]; dc", "1213412"),
    "a coda's own repeat": ("tocoda; dc; coda |: :|", "12133"),
    "a printed D.C. al Fine": ("'Fine'; 'D.C. al Fine'", "121"),
    "a printed D.S. al Coda": ("-; 𝄋; 𝄌; 'D.S. al Coda' 𝄌; 𝄌", "1234235"),
    "a printed To Coda": ("'To Coda'; 'Da Capo al Coda'; 'Coda'", "1213"),
    "a Coda that is only a heading": ("-; 'Coda'; fine; dc", "1234123"),
    "a Da Capo al Segno": ("-; -; 𝄋; 'Da Capo al Segno'", "123412"),
    "a D.C. al Segno that also has playback marks": ("-; segno; dc 'D.C. al segno'", "1231"),
    "a D.C. al Segno, then the coda": ("-; 𝄋; 'D.C. al segno e poi la Coda'; -; 'Coda'", "12315"),
    "an aria's Da Capo al Segno": ("-; 𝄋; 'Fine'; 'Da Capo al Segno'", "123423"),
    "a D.C. al Segno with no sign": ("-; 'D.C. al Segno'", "1212"),
    "signs typed as characters": ("-; '𝄋'; '𝄌'; 'D.S. al Coda'; '𝄌'", "1234235"),
    "a movement after a repeat sign": ("-; :|; 4/4 'II. Menuetto' fine; dc", "1212343"),
    "a movement whose title names its trio": ("||; 4/4 'Menuetto e Trio' fine; dc", "1232"),
    "words that start before their jump": ("fine; 'Menuetto da capo'; dc", "1231"),
    "a DC with no dots": ("'Fine'; 'DC al Fine'", "121"),
    "a DS with no dots": ("-; 𝄋 'Fine'; 'DS al Fine'", "1232"),
    "signs among words": ("-; 𝄋; 'To 𝄌'; 'Dal 𝄋'; '𝄌 Coda'", "1234235"),
    "a sign in a remark": ("𝄋; 'Alla repetizione dal 𝄋' tocoda; -; -; ds; coda", "12345126"),
    "an Al Segno": ("-; 𝄋 'Fine'; 'Al Segno'", "1232"),
    "a Fine in French": ("'Fin'; 'D.C.'", "121"),
    "a Fine that names its dance": ("'Fine del Menuetto'; 'D.C.'", "121"),
    "a D.C. that is denied": ("-; 'attacca, senza D.C.'", "12"),
    "a D.C. whose repeats are denied": ("-; 'D.C. senza replica'", "1212"),
    "a title with da capo in it": ("'Aria da capo'; -", "12"),
    "words that are no jump": ("'cresc. al fine'; -; dc", "123123"),
    "a movement after a final barline": ("-; ||; 4/4 fine; dc", "12343"),
    "a trio after a final barline": ("||; 4/4 'Trio'; dc", "123123"),
}


@pytest.mark.parametrize(("plan", "expected"), CASES.values(), ids=CASES)
def test_bars_are_played_as_musicians_would(plan, expected):
    assert played(read_plans(plan)) == expected


def test_marks_are_gathered_from_all_parts():
    assert played(read_plans("-; [1 ]; [2 ]; -", "|:; :|; -; -", "-; -; fine; dc")) == "1213413"


def test_a_da_capo_returns_to_its_own_movement():
    score = read_plans("-; :|; -; fine; dc; -", numbers=[1, 2, 0, 1, 2, 1])
    assert played(score) == "1212345346"
    assert [bar.movement for bar in score.bars] == [1, 1, 2, 2, 2, 3]


@pytest.mark.parametrize("plan", ["-; fine; -; dc; -", "-; fine; 'Trio'; dc; -"])
def test_a_trio_numbered_afresh_is_in_its_minuets_movement_with_numbers_of_its_own(plan):
    score = read_plans(plan, numbers=[1, 2, 1, 2, 1])
    assert played(score) == "1234125"
    assert [f"{bar.movement}:{bar.number}" for bar in score.bars] == ["1:1a", "1:2a", "1:1b", "1:2b", "2:1"]
    assert [bar.jump for bar in score.bars] == ["", "", "", "D.C.", ""]


def test_movements_take_their_titles_from_headings_and_tempo_words():
    tempo = direction('<words font-weight="bold">Adagio (\ueca5 = 60)</words>')
    bars = [words("I.") + tempo + words("pizz."), "", '<print new-page="yes"/>', "", ""]
    heading = '<credit page="2"><credit-words>II. Rondo</credit-words></credit><part-list>'
    score = read_text(musicxml(bars, numbers=[1, 2, 1, 2, 1]).replace("<part-list>", heading))
    assert score.movements == ("I. Adagio", "II. Rondo", "")


def test_a_later_movements_pickup_is_short():
    rest = '<note><rest measure="yes"/><duration>48</duration></note>'
    first = note("C4", 4) + barline("<bar-style>light-heavy</bar-style>")
    score = read([first, time(4, 4) + note("G4"), note("C5", 4)], [first, rest, rest], numbers=[1, 0, 1])
    assert [(bar.movement, bar.length) for bar in score.bars] == [(1, 4), (2, 1), (2, 4)]


def test_one_movement_keeps_its_own_order_and_everything_else():
    score = read_plans("-; :|; fine; dc", numbers=[1, 2, 1, 2])
    second = only_movement(score, 2)
    assert (played(second), second.bars, second.parts) == ("343", score.bars, score.parts)
    with pytest.raises(ScoreAudioError, match="no movement 3: this score has movements 1 to 2"):
        only_movement(score, 3)


def test_an_unnumbered_bar_belongs_to_the_one_before_or_is_a_pickup():
    score = read_plans("-; -; :|; ||; -; -", numbers=["X1", 1, 2, "X2", "X3", 1])
    assert [(bar.movement, bar.number) for bar in score.bars] == list(zip([1, 1, 1, 1, 2, 2], "012201", strict=True))


@pytest.mark.parametrize("number", [0, 1])
def test_bars_that_all_have_one_number_are_counted(number):
    assert [bar.number for bar in read_plans("-; -; -", numbers=[number] * 3).bars] == ["1", "2", "3"]


@pytest.mark.parametrize(("plan", "message"), [("-; ds", "D.S. in bar 2 and no segno"), (":|x999999", "50000 bars")])
def test_an_order_that_cannot_be_played_is_refused(plan, message):
    with pytest.raises(ScoreAudioError, match=message):
        read_plans(plan)


TOKENS = [*(token for token in SIGNS if token not in ("ds", ":|x999999")), "[1", "[2", "[1,2", "[3"]


JUMBLES = st.lists(st.lists(st.sampled_from(TOKENS), max_size=3).map(" ".join), min_size=1, max_size=9)


@settings(max_examples=300)
@given(JUMBLES)
def test_any_jumble_of_marks_gives_an_order_from_the_top_that_takes_the_movements_in_turn(bars):
    score = read_plans(";".join(bars))
    movements = [score.bars[bar].movement for bar in score.order]
    assert score.order[0] == 0
    assert movements == sorted(movements) and set(movements) == {bar.movement for bar in score.bars}


@given(JUMBLES, st.data())
def test_the_order_is_the_same_whichever_parts_hold_the_marks(bars, data):
    owners = [data.draw(st.integers(0, 2)) for _ in bars]
    plans = [";".join(bar * (owner == part) for bar, owner in zip(bars, owners, strict=True)) for part in range(3)]
    assert read_plans(*plans).order == read_plans(";".join(bars)).order


# Each is a passage's signs, its bars with every repeat, and its bars after a jump.
PASSAGES = [
    (["-"], [0], [0]),
    (["|: :|"], [0, 0], [0]),
    (["|:", ":|x3"], [0, 1] * 3, [0, 1]),
    (["|:", "[1 ] :|", "[2 ]"], [0, 1, 0, 2], [0, 2]),
    (["|:", "[1,2", "] :|", "[3 ]"], [0, 1, 2, 0, 1, 2, 0, 3], [0, 3]),
    (["|:", "[1 ] :|", "[2 ] :|", "[3 ]"], [0, 1, 0, 2, 0, 3], [0, 3]),
    (["|:", "[1 ] :|", "-"], [0, 1, 0, 2], [0, 2]),
]
# Each is the sign that ends each of four stretches, or starts it, and the stretches heard again.
FORMS = [
    ({}, {}, []),
    ({}, {1: "fine", 3: "dc"}, [0, 1]),
    ({1: "segno"}, {1: "fine", 3: "ds"}, [1]),
    ({3: "coda"}, {0: "tocoda", 2: "dc"}, [0]),
    ({1: "segno", 3: "coda"}, {1: "tocoda", 2: "ds"}, [1]),
]
STRETCHES = st.lists(st.lists(st.sampled_from(PASSAGES), min_size=1, max_size=2), min_size=4, max_size=4)


@settings(max_examples=150)
@given(st.lists(st.tuples(STRETCHES, st.sampled_from(FORMS)), min_size=1, max_size=2))
def test_any_piece_built_of_the_usual_forms_is_played_as_it_was_built(movements):
    bars, numbers, expected = [], [], []
    for stretches, (starts, ends, again) in movements:
        opening, second_time = len(bars), []
        for index, passages in enumerate(stretches):
            first, later = len(bars), []
            for signs, in_full, after_jump in passages:
                expected += [len(bars) + bar for bar in in_full]
                later += [len(bars) + bar for bar in after_jump]
                bars += signs
            bars[first] += f" {starts.get(index, '')}"
            bars[-1] += f" {ends.get(index, '')}"
            second_time += later * (index in again)
            expected += second_time * (ends.get(index) in ("dc", "ds"))
        numbers += range(1, len(bars) - opening + 1)
    assert list(read_plans(";".join(bars), numbers=numbers).order) == expected
