import pytest
from hypothesis import given
from hypothesis import strategies as st
from score_files import heard, note, read, transpose

from score_audio.score.model import Note, Ornament
from score_audio.score.ornaments import Tone, neighbours, spell_out

TRILL = "<trill-mark/>"


def ornamented(pitch, signs, quarters=1, kind="", **options):
    text = note(pitch, quarters, marks=f"<ornaments>{signs}</ornaments>", **options)
    return text.replace("<staff>", f"{kind}<staff>")


def key(fifths):
    return f"<attributes><key><fifths>{fifths}</fifths></key></attributes>"


def steps(score):
    return [n.ornament and n.ornament.steps for n in score.parts[0].notes]


def accidental(name, placement="above"):
    return f'<accidental-mark placement="{placement}">{name}</accidental-mark>'


@pytest.mark.parametrize(
    ("before", "pitch", "signs", "expected"),
    [
        ("", "E4", TRILL, (0, 1)),
        ("", "B4", TRILL, (0, 1)),
        (key(1), "E4", TRILL, (0, 2)),
        (key(-1), "A4", TRILL, (0, 1)),
        (key(1) + note("F4"), "E4", TRILL, (0, 1)),
        (note("F#5"), "E4", TRILL, (0, 1)),
        (key(1) + transpose(-2), "E4", TRILL, (0, 2)),
        ("", "A4", TRILL + accidental("flat"), (0, 1)),
        ("", "E4", '<trill-mark trill-step="whole" start-note="upper"/>', (2, 0)),
        ("", "C5", "<mordent/>", (0, -1, 0)),
        ("", "D5", "<mordent/>" + accidental("sharp"), (0, -1, 0)),
        ("", "C5", '<inverted-mordent long="yes"/>', (0, 2, 0, 2, 0)),
        ("", "G4", "<turn/>" + accidental("sharp", "below"), (2, 0, -1, 0)),
        ("", "G4", "<inverted-turn/>" + accidental("flat") + accidental("sharp"), (-1, 0, 1, 0)),
        ("", "E4", "<schleifer/>", (-4, -2, 0)),
    ],
)
def test_an_ornament_takes_its_pitches_from_the_key_the_bar_and_its_own_signs(before, pitch, signs, expected):
    assert steps(read([before + ornamented(pitch, signs)]))[-1] == expected


def test_a_trill_stays_the_one_note_that_is_written():
    score = read([ornamented("C4", TRILL, 4, tie="start"), note("C4", 4, tie="stop")])
    assert score.parts[0].notes == (Note(0, 0, 8, 60, ornament=Ornament((0, 2), repeats=True)),)


def test_a_trill_on_a_tied_note_waits_for_it_and_a_delayed_turn_for_the_middle():
    bars = [note("C4", 3, tie="start") + ornamented("C4", TRILL, tie="stop"), ornamented("D4", "<delayed-turn/>", 4)]
    assert [n.ornament.delay for n in read(bars).parts[0].notes] == [0.75, 0.5]


def test_a_wavy_line_carries_a_trill_over_its_notes_and_no_further():
    start, stop = '<wavy-line type="start"/>', '<wavy-line type="stop"/>'
    line = ornamented("D4", TRILL + start) + note("E4") + ornamented("F4", stop) + note("G4")
    short = ornamented("A4", TRILL + start + stop) + note("B4") + ornamented("C5", start) + note("D5")
    assert steps(read([line, short])) == [(0, 2), (0, 1), (0, 2), None, (0, 2), None, None, None]


def test_a_wavy_line_that_never_ends_does_not_trill_the_rest_of_the_piece():
    assert steps(read([ornamented("D4", TRILL + '<wavy-line type="start"/>') + note("E4") + note("F4")])) == [
        (0, 2),
        None,
        None,
    ]


def test_a_trill_on_a_chord_is_on_its_top_note():
    assert steps(read([ornamented("C4", TRILL) + note("E4", before="<chord/>")])) == [None, (0, 1)]


def test_a_trill_on_the_timpani_is_a_roll():
    (roll,) = read([ornamented("C3", TRILL)], entries=["<part-name>Pauken</part-name>"]).parts[0].notes
    assert (roll.articulation, roll.ornament) == ("tremolo", None)


TRIPLET = "<time-modification><actual-notes>3</actual-notes><normal-notes>2</normal-notes></time-modification>"


@pytest.mark.parametrize(
    ("strokes", "kind", "pace"),
    [
        (1, "<type>half</type>", 0.5),
        (2, "<type>quarter</type>", 0.25),
        (1, "<type>eighth</type>", 0.25),
        (1, f"<type>quarter</type>{TRIPLET}", 1 / 3),
        (3, "<type>half</type>", None),
        (2, "<type>eighth</type>", None),
    ],
)
def test_a_tremolo_is_measured_unless_it_has_three_beams_in_all(strokes, kind, pace):
    (struck,) = read([ornamented("C4", f"<tremolo>{strokes}</tremolo>", kind=kind)]).parts[0].notes
    expected = ("sustain", Ornament((0,), repeats=True, pace=pace)) if pace else ("tremolo", None)
    assert (struck.articulation, struck.ornament) == expected


def test_a_tremolo_between_two_notes_alternates_them_throughout():
    kind = f"<type>half</type>{TRIPLET.replace('>2<', '>1<').replace('>3<', '>2<')}"
    pair = [
        ornamented(p, f'<tremolo type="{end}">2</tremolo>', kind=kind) for p, end in (("C4", "start"), ("E4", "stop"))
    ]
    score = read(["".join(pair)])
    assert heard(score) == [(0, 1, 60), (1, 1, 64)]
    tones = [(t.onset, n.pitch + t.step) for n in score.parts[0].notes for t in spell_out(n, n.quarter, n.quarter + 1)]
    assert tones == [(index / 4, (60, 64)[index % 2]) for index in range(8)]


def test_a_tremolo_between_unequal_chords_sounds_every_pitch_in_both_halves():
    first = ornamented("C4", '<tremolo type="start">3</tremolo>')
    second = ornamented("E4", '<tremolo type="stop">3</tremolo>') + note("G4", before="<chord/>")
    notes = read([first + second]).parts[0].notes
    for half in (0, 1):
        assert {n.pitch + step for n in notes if n.quarter == half for step in n.ornament.steps} == {60, 64, 67}


def test_a_mordent_is_quick_and_then_holds_its_note():
    mordent = Note(0, 0, 1, 60, ornament=Ornament((0, -1, 0)))
    assert spell_out(mordent, 0, 2) == [Tone(0, 0, 0.075), Tone(-1, 0.075, 0.15), Tone(0, 0.15, 2)]
    assert neighbours(mordent, 0, 2) == [Tone(-1, 0, 0.3)]


STEPS = st.sampled_from([(0,), (0, 2), (-3, 0), (0, 1, 0), (2, 0, -1, 0), (-4, -2, 0)])
ORNAMENTS = st.none() | st.builds(
    Ornament, STEPS, st.booleans(), st.sampled_from([0, 0.5]), st.sampled_from([None, 0.25])
)


@given(ORNAMENTS, st.floats(0.01, 20))
def test_the_tones_fill_the_note_and_each_neighbour_is_listened_for_when_it_sounds(ornament, seconds):
    written = Note(0, 0, 2, 60, ornament=ornament)
    tones = spell_out(written, 5, 5 + seconds)
    assert [5, *(tone.offset for tone in tones)] == [*(tone.onset for tone in tones), 5 + seconds]
    assert all(tone.onset < tone.offset for tone in tones)
    spans = {tone.step: tone for tone in neighbours(written, 5, 5 + seconds)}
    assert set(spans) == {tone.step for tone in tones} - {0}
    assert all(spans[tone.step].onset <= tone.onset < spans[tone.step].offset for tone in tones if tone.step)
