from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from score_audio.errors import ScoreAudioError
from score_audio.score.assignment import parse_assignment, parse_assignments
from score_audio.score.corrections import only_movement
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Bar, Note, Ornament, Part, Score
from score_audio.score.passage import visits
from score_audio.score.reassign import reassign

PLAYABLE = [name for name, instrument in INSTRUMENTS.items() if instrument.playable]


def note(quarter, pitch, length=1.0, **marks):
    return Note(int(quarter // 4), float(quarter), length, pitch, **marks)


def tune(*pitches):
    return [note(quarter, pitch) for quarter, pitch in enumerate(pitches) if pitch]


def duo(viola=None, *, numbers="123456", order=None, source_id="P2"):
    viola = sorted(viola or tune(*[60] * 4 * len(numbers)), key=lambda note: (note.quarter, note.pitch))
    return Score(
        "Duo",
        (
            Part("violin-2", "Violin II", "violin", tuple(tune(*[72] * 4 * len(numbers))), source_id="P1"),
            Part("viola", "Viola", "viola", tuple(viola), source_id=source_id),
        ),
        tuple(Bar(number, 4.0 * index, 4.0) for index, number in enumerate(numbers)),
        order or tuple(range(len(numbers))),
    )


REPEATED = duo(order=(0, 1, 2, 3, 1, 2, 3, 4, 5))


def rewrite(score, *texts):
    return reassign(score, [parse_assignment(text, score) for text in texts])


def lines(score, text):
    return [[note.pitch for note in player.notes] for player in rewrite(score, text).changes[0].players]


@pytest.mark.parametrize("typed", [" Violin II = Flute : 2 – 4 ", "violin-2=flute:2—4", "VIOLIN 2=flute:\xa0２-４"])
def test_an_assignment_as_people_type_it_equals_the_clean_one(typed):
    assert parse_assignment(typed, REPEATED) == parse_assignment("violin-2=flute:2-4", REPEATED)
    assert str(parse_assignment(typed, REPEATED)) == "violin-2=flute:2-4"


@pytest.mark.parametrize(
    ("bars", "heard"),
    [
        ("3", "3@1 3@2"),
        ("4-5", "4@1 4@2 5@1"),
        ("3@2", "3@2"),
        ("2-3@1", "2@1 3@1"),
        ("2-3@2", "2@2 3@2"),
        ("3@2-5", "3@2 4@2 5@1"),
        ("4@1-2@2", "4@1 2@2"),
    ],
)
def test_bars_are_printed_numbers_on_every_pass_unless_one_is_named(bars, heard):
    assignment = parse_assignment(f"viola=horn:{bars}", REPEATED)
    assert [f"{bar + 1}@{turn}" for bar, turn in visits(REPEATED) if assignment.takes(bar, turn)] == heard.split()


def test_both_halves_of_a_bar_cut_by_a_repeat_sign_are_taken():
    score = duo(numbers="0112")
    assert parse_assignment("viola=horn:1", score).bars.indices == (1, 2)
    assert parse_assignment("viola=horn:1@1", score).bars.indices == (1, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("viola", "like viola=horn"),
        ("=horn", "like viola=horn"),
        ("viola=", "like viola=horn"),
        ("viola=horn:", "like 17, 17-32"),
        ("viola=horn:1-", "like 17, 17-32"),
        ("viola=horn:1-2-3", "like 17, 17-32"),
        ("viola=horn:1,3", "like 17, 17-32"),
        ("viola=horn:1 3", "like 17, 17-32"),
        ("viola=horn:2@x", "like 17, 17-32"),
        ("viola=horn:9", "no bar '9'"),
        ("viola=horn:4-2", "ends before it starts"),
        ("viola=horn:3@2-4@1", "ends before it starts"),
        ("viola=horn:5@2", "played once"),
        ("viola=horn:2@0", "played 2 times"),
        ("tuba=horn", "violin-2, viola"),
        ("viola=kazoo", "trombone"),
        ("viola=horn 2-3", "after a colon"),
        ("viola=horn,violin-2=flute", "more than one"),
        ('viola="a soft horn",violin-2=flute', "more than one"),
        ("viola=horn:2:4", "an assignment of its own"),
        ("viola=horn:up", "choose from 22mb"),
        ("viola=horn:-1", "choose from 22mb"),
        ("viola=horn:8va:8vb", "two octaves"),
        ("viola=horn:+99dB", "within 60 dB"),
    ],
)
def test_a_bad_assignment_names_its_cause(text, cause):
    with pytest.raises(ScoreAudioError, match=cause):
        parse_assignment(text, REPEATED)


@given(st.text("12345@-– :=\n,x", max_size=8))
def test_any_text_is_understood_or_refused_in_one_line(bars):
    try:
        assignment = parse_assignment(f"viola=horn:{bars}", REPEATED)
    except ScoreAudioError as error:
        assert "\n" not in str(error)
    else:
        assert parse_assignment(str(assignment), REPEATED) == assignment


def test_a_bar_number_that_recurs_is_never_guessed():
    score = duo(numbers="123124")
    with pytest.raises(ScoreAudioError, match="several bars are numbered 2"):
        parse_assignment("viola=horn:2", score)
    score = replace(score, bars=tuple(replace(bar, movement=1 + index // 3) for index, bar in enumerate(score.bars)))
    with pytest.raises(ScoreAudioError, match="movements 1, 2"):
        parse_assignment("viola=horn:2", score)
    assert parse_assignment("viola=horn:2", only_movement(score, 2)).bars.indices == (4,)
    assert "bars 1–3 of movement 1 and bars 1–4 of movement 2" in rewrite(score, "viola=tuba").remarks[0]
    assert "in bars 1–4." in rewrite(only_movement(score, 2), "viola=tuba").remarks[0]


@pytest.mark.parametrize("other", ["viola=flute", "viola=flute:3-5", "viola=horn:2-3", "viola=flute:3@2"])
def test_overlapping_assignments_of_one_part_are_refused(other):
    with pytest.raises(ScoreAudioError, match="both take bar"):
        rewrite(REPEATED, "viola=horn:2-3", other)


def test_unpitched_percussion_and_silent_bars_are_refused():
    score = duo(tune(60))
    with pytest.raises(ScoreAudioError, match="no note in bars 2-3"):
        rewrite(score, "viola=horn:2-3")
    with pytest.raises(ScoreAudioError, match="unpitched"):
        rewrite(replace(score, parts=(replace(score.parts[1], instrument="percussion"),)), "viola=horn")


def test_no_assignment_changes_nothing():
    assert rewrite(REPEATED).score == REPEATED


def test_a_swap_reads_both_parts_from_the_original():
    parts = rewrite(REPEATED, "viola=violin", "violin-2=viola").score.parts
    assert [(part.name, part.notes[0].pitch) for part in parts] == [("viola", 72), ("violin", 60)]


def test_passages_leave_the_old_part_its_other_bars_and_share_a_player():
    result = rewrite(REPEATED, "viola=horn:1", "viola=horn:3-4")
    bars = {part.name: sorted({note.bar for note in part.notes}) for part in result.score.parts[1:]}
    assert bars == {"viola": [1, 4, 5], "horn": [0, 2, 3]}
    assert [{note.bar for note in change.moves} for change in result.changes] == [{0}, {2, 3}]


def test_the_old_part_keeps_a_bar_until_every_pass_is_taken():
    def keeps(*texts):
        return any(note.bar == 2 for note in rewrite(REPEATED, *texts).score.parts[1].notes)

    assert keeps("viola=horn:3@2")
    assert not keeps("viola=horn:3@2", "viola=oboe:3@1")


def test_new_players_are_numbered_on_from_those_in_the_score():
    assert [part.label for part in rewrite(REPEATED, "viola=horn", "violin-2=horn").score.parts] == [
        "Horn 1 in F",
        "Horn 2 in F",
    ]
    assert [part.name for part in rewrite(REPEATED, "viola=viola:2").score.parts] == ["violin-2", "viola", "viola-2"]


def test_winds_split_chords_and_strings_keep_them():
    score = duo([note(0, 60), note(0, 67), note(1, 62)])
    assert lines(score, "viola=horn") == [[67, 62], [60]]
    assert lines(score, "viola=cello") == [[60, 67, 62]]


def test_a_higher_voice_that_enters_later_still_goes_to_the_first_player():
    assert lines(duo([note(0, 55, 4.0), note(1, 67), note(2, 69)]), "viola=horn") == [[67, 69], [55]]


def test_legato_overlaps_in_midi_are_not_chords():
    score = duo([note(0, 60, 1.06), note(1, 62, 1.1), note(2, 64)], source_id="")
    (horn,) = rewrite(score, "viola=horn").changes[0].players
    assert [note.length for note in horn.notes] == [1, 1, 1]


@pytest.mark.parametrize(("target", "played"), [("oboe", ["sustain", "short"]), ("cello", ["tremolo", "pizzicato"])])
def test_only_strings_keep_tremolo_and_pizzicato(target, played):
    score = duo([note(0, 60, articulation="tremolo"), note(1, 60, articulation="pizzicato")])
    assert [note.articulation for note in rewrite(score, f"viola={target}").changes[0].players[0].notes] == played


def test_only_the_phrase_that_leaves_the_range_moves_and_its_bars_are_named():
    score = duo(tune(60, 77, None, 72, 79, 74, None, None, 65))
    assert lines(score, "viola=horn") == [[60, 77, 60, 67, 62, 65]]
    assert rewrite(score, "viola=horn").remarks == (
        "Horn in F plays notes in bars 1–2 an octave lower, to stay within its range.",
        "Horn in F leaves an amateur's range in bar 1.",
    )


def test_a_move_of_several_octaves_is_not_read_as_a_bar_number():
    assert "in bar 1 two octaves higher," in rewrite(duo(tune(40)), "viola=flute").remarks[0]


def test_a_slurs_end_ends_a_phrase():
    slurs = [note(0, 72, slurred=True), note(1, 79, slurred=True), note(2, 74), note(3, 72, slurred=True), note(4, 70)]
    assert lines(duo(slurs), "viola=horn") == [[60, 67, 62, 72, 70]]


def test_a_phrase_too_wide_for_the_instrument_breaks_where_it_leaps():
    assert lines(duo(tune(53, 55, 57, 74, 72, 86, 84, 83)), "viola=trumpet") == [[53, 55, 57, 74, 72, 74, 72, 71]]


def test_a_trills_upper_note_counts_towards_the_range():
    assert lines(duo([note(0, 77, ornament=Ornament((0, 2), repeats=True))]), "viola=horn") == [[65]]


def test_keeping_the_range_or_naming_an_octave_overrides_the_moves():
    score = duo(tune(60, None, None, None, 79))
    kept = reassign(score, parse_assignments(score, ["viola=horn"], range="keep"))
    assert [note.pitch for note in kept.changes[0].players[0].notes] == [60, 79]
    assert kept.remarks == ("Horn in F leaves even a professional's range in bar 2.",)
    assert lines(score, "viola=horn:8vb") == [[48, 67]]
    assert parse_assignments(score, ["viola=horn:15ma"], range="keep")[0].octave == 2
    (horn,) = rewrite(score, "viola=horn:1:8va", "viola=horn:2").changes[0].players
    assert [note.pitch for note in horn.notes] == [72, 67]
    with pytest.raises(ScoreAudioError, match="choose another"):
        rewrite(duo(tune(100)), "viola=flute:22ma")


def test_bars_with_nowhere_to_breathe_are_named_for_winds_at_the_scores_tempo():
    def remarks(text, tempo, order=None, **marks):
        notes = [note(quarter, 62, **marks) for quarter in range(24) if quarter != 7]
        score = duo(notes, order=order)
        return rewrite(replace(score, bars=tuple(replace(bar, tempo=tempo) for bar in score.bars)), text).remarks

    assert remarks("viola=flute", 60) == (
        "Flute has nowhere to breathe in bars 3–6: up to 16 s without a rest, at the score's tempo.",
    )
    assert not remarks("viola=flute", 120)
    assert "bars 3–6" in remarks("viola=flute", 120, order=(0, 1, 2, 3, 4, 5, 2, 3, 4, 5))[0]
    assert not remarks("viola=flute", 60, articulation="short")
    assert not remarks("viola=oboe", 60)
    assert not remarks("viola=cello", 10)


def test_remarks_on_an_excerpt_name_only_its_bars():
    result = rewrite(duo([note(0, 50), note(4, 72), note(8, 50), note(20, 50)]), "viola=flute")
    assert "bars 1, 3, 6" in result.remarks[0]
    assert result.remarks_on([1, 2, 3]) == ("Flute plays notes in bar 3 an octave higher, to stay within its range.",)
    assert not result.remarks_on([1])


def test_chords_top_keeps_one_player_and_says_what_it_drops():
    score = duo([note(0, 60), note(0, 67), note(4, 62)])
    result = reassign(score, parse_assignments(score, ["viola=horn"], chords="top"))
    assert [[note.pitch for note in player.notes] for player in result.changes[0].players] == [[67, 62]]
    assert result.changes[0].moves[note(0, 60)] == ()
    assert result.remarks == ("Horn in F plays only the top notes of viola in bar 1.",)


def recast(score, **fields):
    return replace(score, parts=(score.parts[0], replace(score.parts[1], **fields)))


def test_a_soloist_is_never_given_a_sections_divisi_or_a_pianos_chords():
    score = duo([note(0, 60), note(0, 67)])
    assert lines(recast(score, section=True), "viola=cello") == [[60, 67]]
    assert lines(recast(score, section=True), "viola=solo cello") == [[67], [60]]
    assert lines(recast(score, instrument="piano"), "viola=cello") == [[67], [60]]


def test_strings_are_as_many_as_the_strings_around_them_unless_told():
    def section(score, target):
        return rewrite(score, f"viola={target}").changes[0].players[0].section

    orchestra = replace(duo(), parts=tuple(replace(part, section=True) for part in duo().parts))
    assert [section(duo(), target) for target in ("cello", "cello-section", "cellos")] == [False, True, True]
    assert [section(orchestra, target) for target in ("cello", "solo-cello", "horn")] == [True, False, False]
    assert section(recast(orchestra, instrument="oboe", section=False), "violin")
    assert not section(recast(orchestra, section=False), "violin")


def test_a_doubling_keeps_the_original_and_may_overlap_anything():
    result = reassign(REPEATED, parse_assignments(REPEATED, double=["viola=horn", "viola=flute:2-3:8va"]))
    assert result.score.parts[:2] == REPEATED.parts
    assert [(part.name, len(part.notes)) for part in result.score.parts[2:]] == [("horn", 24), ("flute", 8)]
    both = rewrite(REPEATED, "viola+=flute", "viola=horn")
    assert [part.name for part in both.score.parts] == ["violin-2", "horn", "flute"]


@pytest.mark.parametrize("other", ["viola=horn:3:-3dB", 'viola="a soft horn":3', "viola=horn:2@2:8vb", "viola+=horn"])
def test_one_player_is_never_asked_for_two_things(other):
    with pytest.raises(ScoreAudioError, match=r"same players|once"):
        rewrite(REPEATED, "viola=horn:2@1", other)


@given(
    st.sampled_from([*PLAYABLE, "violins", "\"a horn: far, = 'soft'\"", "“lone cello, dark”", "a soft, distant horn"]),
    st.sampled_from(["", ":2-3", ":3@2:8va", ":top:1", ": − 4.5 dB"]),
    st.fixed_dictionaries(
        {"chords": st.sampled_from(["split", "top"]), "range": st.sampled_from(["move", "keep"])}
        | {"dry": st.booleans(), "gain": st.floats(-60, 60)}
    ),
)
def test_an_assignments_text_holds_all_its_options(target, more, options):
    for assignment in parse_assignments(REPEATED, *[[f"viola={target}{more}"]] * 2, **options):
        assert parse_assignment(str(assignment), REPEATED) == assignment


NOTES = st.builds(
    note, st.integers(0, 80).map(lambda n: n / 4), st.integers(21, 108), st.sampled_from([0.25, 1.0, 3.0])
)


@given(st.lists(NOTES, min_size=1, max_size=30, unique=True), st.sampled_from(PLAYABLE), st.sampled_from(["", "P2"]))
def test_every_note_is_handed_over_and_can_be_played(notes, target, source_id):
    instrument = INSTRUMENTS[target]
    result = rewrite(duo(notes, source_id=source_id), f"viola={target}")
    (change,) = result.changes
    assert len({part.name for part in result.score.parts}) == len(result.score.parts)
    assert set(change.moves) == set(notes)
    assert sum(len(player.notes) for player in change.players) == len(notes)
    for old, (new,) in change.moves.items():
        assert (new.quarter, new.length, new.pitch - new.shift, new.shift % 12) == (
            old.quarter,
            old.length,
            old.pitch,
            0,
        )
        assert instrument.lowest <= new.pitch <= instrument.highest
    if all(instrument.lowest <= note.pitch <= instrument.highest for note in notes):
        assert not any(new.shift for (new,) in change.moves.values())
    if instrument.family != "strings":
        for player in change.players:
            assert all(one.quarter + one.length <= other.quarter for one, other in pairwise(player.notes))
