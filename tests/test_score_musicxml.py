import pytest
from hypothesis import given
from hypothesis import strategies as st
from score_files import backup, barline, direction, dynamic, heard, musicxml, note, read, time, transpose, words, zipped

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.musicxml import load_tree, read_musicxml
from score_audio.score.walk import walk_part
from score_audio.score.xml_notes import sounding_notes

CHORD, GRACE = "<chord/>", "<grace/>"
TUNE = musicxml([note("C4", 2) + note("D4", 2), note("E4", 4)], entries=["<part-name>Flûte</part-name>"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("scores") / "piece.musicxml"


def test_pitches_are_sounding_through_every_change_of_transposition():
    first = transpose(-2) + note("C5", 2) + transpose(-3) + note("C5", 2) + backup(4) + note("C4", 4, voice=2)
    score = read([first, note("C5", 4), transpose(-2, -1) + note("C5", 4)])
    assert [pitch for *_, pitch in heard(score)] == [58, 70, 69, 69, 58]


def test_a_transposition_may_belong_to_one_staff():
    bar = transpose(0, -1, 'number="2"') + note("C4", 4) + backup(4) + note("C4", 4, voice=2, staff=2)
    assert heard(read([bar])) == [(0, 4, 48), (0, 4, 60)]


def test_neither_a_name_nor_a_clef_nor_an_octave_line_transposes():
    clef = "<attributes><clef><sign>G</sign><clef-octave-change>-1</clef-octave-change></clef></attributes>"
    bar = clef + direction('<octave-shift type="down" size="8"/>') + note("C4", 4)
    assert heard(read([bar], entries=["<part-name>Horn in F</part-name>"])) == [(0, 4, 60)]


def test_divisions_may_change_in_mid_bar():
    bar = note("C4") + "<attributes><divisions>5</divisions></attributes>" + note("D4", 3, divisions=5)
    assert heard(read([bar, note("E4", 0.4, divisions=5)])) == [(0, 1, 60), (1, 3, 62), (4, 0.4, 64)]


def test_a_pickup_counts_its_actual_length_in_every_part():
    whole_bar_rest = '<note><rest measure="yes"/><duration>36</duration></note>'
    score = read([time(3, 4) + note("G4"), note("C5", 3)], [whole_bar_rest, note("C4", 3)], numbers=[0, 1])
    assert [(bar.number, bar.quarter, bar.length, bar.metre) for bar in score.bars] == [
        ("0", 0, 1, (3, 4)),
        ("1", 1, 3, (3, 4)),
    ]
    assert heard(score, 1) == [(1, 3, 60)]


def test_a_whole_bar_rest_of_four_quarters_lengthens_no_bar():
    rest = '<note><rest measure="yes"/><duration>48</duration></note>'
    score = read([time(3, 4) + note("C4", 3), note("D4", 3), note("E4", 1)], [rest] * 3)
    assert [bar.length for bar in score.bars] == [3, 3, 3]


def test_a_part_with_only_a_short_name_goes_by_that():
    part = read([note("C4")], entries=["<part-name/><part-abbreviation>Vla.</part-abbreviation>"]).parts[0]
    assert (part.name, part.instrument) == ("vla", "viola")


def test_plucking_is_ended_in_german_too():
    notes = read([words("pizz.") + note("C4") + words("mit Bogen") + note("D4")]).parts[0].notes
    assert [each.articulation for each in notes] == ["pizzicato", "sustain"]


def test_a_part_that_leaves_bars_unfilled_keeps_its_place():
    score = read([note("C4"), "", note("D4")], [note("E4", 4)] * 3)
    assert heard(score) == [(0, 1, 60), (8, 1, 62)]


def test_voices_chords_and_gaps_keep_their_places_and_a_unison_is_one_note():
    upper = note("C5", 2) + note("E5", 2, before=CHORD) + note("G4", 2)
    lower = "<forward><duration>12</duration></forward>" + note("C4", voice=2) + note("G4", voice=2)
    assert heard(read([upper + backup(4) + lower])) == [(0, 2, 72), (0, 2, 76), (1, 1, 60), (2, 2, 67)]


def test_cue_notes_are_silent_but_small_and_hidden_ones_sound():
    hidden = note("E4").replace("<note>", '<note print-object="no">')
    small = note("F4").replace("<staff>", '<type size="cue">quarter</type><staff>')
    assert heard(read([note("C4", 2, before="<cue/>") + hidden + small])) == [(2, 1, 64), (3, 1, 65)]


def test_grace_notes_take_time_from_the_note_before_and_move_nothing():
    score = read([note("C4", 4), note("D4", before=GRACE) + note("E4", before=GRACE) + note("F4", 4)])
    assert heard(score) == [(0, 3.75, 60), (3.75, 0.125, 62), (3.875, 0.125, 64), (4, 4, 65)]
    assert [n.bar for n in score.parts[0].notes] == [0, 1, 1, 1]


def test_a_tie_crosses_staves_even_when_its_end_is_written_first():
    upper = note(None, 2) + note("C4", 2, tie="stop")
    assert heard(read([upper + backup(4) + note("C4", 2, voice=5, staff=2, tie="start")])) == [(0, 4, 60)]


def test_a_tie_joins_only_notes_that_touch():
    bar = note("C4", tie="start") + note(None) + note("C4", tie="stop") + note("C4")
    assert heard(read([bar])) == [(0, 1, 60), (2, 1, 60), (3, 1, 60)]


def test_one_pitch_tied_in_two_voices_stays_two_notes():
    first = note("C4", 4, tie="start") + backup(2) + note("C4", 2, voice=2, tie="start")
    second = note("C4", 1, voice=2, tie="stop") + backup(1) + note("C4", 4, tie="stop")
    assert heard(read([first, second])) == [(0, 8, 60), (2, 3, 60)]


def endings(first, second):
    return [
        barline('<ending number="1" type="start"/>', "left") + first + barline('<repeat direction="backward"/>'),
        barline('<ending number="2" type="start"/>', "left") + second,
    ]


def test_a_tie_into_a_second_ending_is_not_struck_again():
    tied = note("C4", 2, tie="stop")
    score = read([note("C4", 4, tie="start"), *endings(tied + note("D4", 2), tied + note("E4", 2))])
    assert heard(score) == [(0, 6, 60), (6, 2, 62), (10, 2, 64)]


def test_a_first_ending_is_never_tied_to_the_second():
    score = read([note("D4", 4), *endings(note("C4", 4, tie="start"), note("C4", 4, tie="stop"))])
    assert heard(score) == [(0, 4, 62), (4, 4, 60), (8, 4, 60)]


@given(st.lists(st.tuples(st.sampled_from([None, "C4", "D4"]), st.integers(1, 130)), max_size=12), st.integers(1, 7))
def test_a_melody_cut_at_barlines_and_tied_is_read_back_whole(melody, beats):
    size, tick, bars, expected = 12 * beats, 0, {0: time(beats, 4)}, []
    for pitch, length in [*melody, ("D4", 1)]:
        start, stop = tick, tick + length
        if pitch:
            expected.append((round(start / 12, 6), round(length / 12, 6), {"C4": 60, "D4": 62}[pitch]))
        while tick < stop:
            piece = min(stop - tick, size - tick % size)
            tie = "stop " * (tick > start) + "start" * (tick + piece < stop)
            bars[tick // size] = bars.get(tick // size, "") + note(pitch, piece / 12, tie=tie)
            tick += piece
    assert heard(read(list(bars.values()))) == expected


def test_articulations_reach_every_note_of_a_chord():
    staccato = note("C4", marks="<articulations><staccato/></articulations>") + note("E4", before=CHORD)
    tremolo = note("F4", marks='<ornaments><tremolo type="single">3</tremolo></ornaments>')
    score = read([staccato + tremolo + words("Pizz.") + note("G4") + words("arco") + note("A4")])
    assert [n.articulation for n in score.parts[0].notes] == ["short", "short", "tremolo", "pizzicato", "sustain"]


def test_a_dynamic_holds_from_its_moment_in_every_voice():
    upper = note("C5") + dynamic("ppp") + note("D5") + dynamic("sfz") + note("E5") + dynamic("f") + note("F5")
    score = read([upper + backup(4) + note("C4", 3, voice=2) + note("D4", voice=2)])
    assert {n.pitch: n.dynamic for n in score.parts[0].notes} == {
        60: None,
        72: None,
        74: "pp",
        76: "pp",
        62: "f",
        77: "f",
    }


def test_a_slur_joins_its_own_voice_up_to_its_last_note():
    upper = note("C5", marks='<slur type="start"/>') + note("D5") + note("E5", marks='<slur type="stop"/>')
    score = read([upper + note("F5", marks='<slur type="start"/>') + backup(4) + note("C4", 4, voice=2)])
    assert [n.pitch for n in score.parts[0].notes if n.slurred] == [72, 74]


def test_bars_carry_the_tempo_and_metre_in_force():
    mark = "<metronome><beat-unit>quarter</beat-unit><beat-unit-dot/><per-minute>c. 60</per-minute></metronome>"
    score = read([note("C4", 4), time("3+2", 8) + direction(mark), "", '<sound tempo="132.5"/>'])
    assert [bar.tempo for bar in score.bars] == [None, 90, 90, 132.5]
    assert [(bar.metre, bar.length) for bar in score.bars[1:]] == [((5, 8), 2.5)] * 3


def test_a_grace_note_before_the_first_beat_is_kept():
    assert heard(read([note("D4", before=GRACE) + note("C4", 4)])) == [(-0.125, 0.125, 62), (0, 4, 60)]


def test_a_hidden_realisation_replaces_the_muted_note_that_it_stands_for():
    muted = note("C4", 2).replace("<note>", '<note dynamics="0.00">')
    hidden = (note("D4", voice=2) + note("C4", voice=2)).replace("<note>", '<note print-object="no">')
    assert heard(read([muted + backup(2) + hidden])) == [(0, 1, 62), (1, 1, 60)]


def test_a_doubled_line_sounds_in_octaves_until_the_transposition_changes():
    below, above = transpose(0, more="<double/>"), transpose(0, more='<double above="yes"/>')
    score = read([below + note("C3", 4), transpose(0) + note("C3", 4), above + note("C3", 4)])
    assert heard(score) == [(0, 4, 36), (0, 4, 48), (4, 4, 48), (8, 4, 48), (8, 4, 60)]


def test_two_players_on_a_staff_are_one_part_whichever_of_them_plays():
    bars = [words("a 2") + note("C5", 4), words("1.") + note("D5", 4), words("2.") + note("E4", 4)]
    bars += [words("II.") + note("G5", 4) + backup(4) + note("G5", 2, voice=2) + note("E5", 2, voice=2)]
    score = read(bars, entries=["<part-name>Flauti 1.2.</part-name>"])
    assert [(part.name, part.instrument) for part in score.parts] == [("flauti-1-2", "flute")]
    assert heard(score) == [(0, 4, 72), (4, 4, 74), (8, 4, 64), (12, 4, 79), (14, 2, 76)]
    assert (score.order, score.movements) == ((0, 1, 2, 3), ())


def instrument(id, sound):
    return f'<score-instrument id="{id}"><instrument-sound>wind.flutes.{sound}</instrument-sound></score-instrument>'


@pytest.mark.parametrize(("count", "expected"), [(1, "flute"), (3, "piccolo")])
def test_a_player_who_changes_instrument_has_one_part_known_by_the_instrument_with_most_notes(count, expected):
    flute = "<part-name>Flute 2</part-name>" + instrument("a", "flute")
    first, later = note("C5", 2) * 2, transpose(0, 1) + note("C5") * count
    by_id = later.replace("<voice>", '<instrument id="b"/><voice>')
    change = instrument("a", "flute.piccolo").replace("score-instrument", "instrument-change")
    for score in (
        read([first, by_id], entries=[flute + instrument("b", "flute.piccolo")]),
        read(
            [first, direction("<words/>").replace("</direction>", f"<sound>{change}</sound></direction>") + later],
            entries=[flute],
        ),
    ):
        assert [(part.name, part.instrument) for part in score.parts] == [("flute-2", expected)]
        assert [n.pitch for n in score.parts[0].notes] == [72, 72] + [84] * count


def on_staff_2(direction):
    return direction.replace("</direction>", "<staff>2</staff></direction>")


def test_each_staff_of_a_divided_section_has_its_own_plucking_and_dynamic():
    lower = on_staff_2(words("pizz.") + dynamic("p")) + note("C4", 4, voice=5, staff=2)
    score = read([dynamic("f") + note("C5", 4) + backup(4) + lower])
    assert [(n.articulation, n.dynamic) for n in score.parts[0].notes] == [("pizzicato", "p"), ("sustain", "f")]


def test_plucking_ends_with_its_movement_and_is_not_started_by_a_comparison():
    bars = [words("pizz.") + note("C4", 4), note("C4", 4), note("C4", 2) + words("quasi pizz.") + note("C4", 2)]
    score = read(bars, numbers=[1, 2, 1])
    assert [n.articulation for n in score.parts[0].notes] == ["pizzicato"] * 2 + ["sustain"] * 2


def test_accents_and_sforzandos_mark_only_their_own_chord():
    accented = note("C4", marks="<articulations><accent/></articulations>") + note("E4", before=CHORD)
    score = read([accented + note("F4") + dynamic("sfz") + note("G4") + note("A4")])
    assert [n.pitch for n in score.parts[0].notes if n.accent] == [60, 64, 67]


def test_a_rehearsal_mark_in_any_part_is_its_bars():
    assert [bar.mark for bar in read(["", ""], ["", direction("<rehearsal> B </rehearsal>")]).bars] == ["", "B"]


def test_a_score_of_rests_is_read():
    score = read([note(None, 4)])
    assert (score.parts[0].notes, score.order) == ((), (0,))


def test_no_other_file_is_read_for_a_doctype_or_an_entity(path):
    (other := path.with_name("other.dtd")).write_text("<!this is no DTD")
    path.write_text(TUNE.replace("<score-p", f'<!DOCTYPE s SYSTEM "{other.as_uri()}"><score-p', 1), "utf-8")
    assert read_musicxml(path).parts[0].label == "Flûte"
    declared = f'<!DOCTYPE s [<!ENTITY e SYSTEM "{other.as_uri()}">]><score-p'
    path.write_text(TUNE.replace("<score-p", declared, 1).replace("Flûte", "&e;"), "utf-8")
    with pytest.raises(ScoreAudioError, match="uses XML entities"):
        read_musicxml(path)


def test_unpitched_notes_make_a_percussion_part():
    score = read(["<note><unpitched/><duration>12</duration></note>" * 2], entries=["<part-name>Wood</part-name>"])
    assert (score.parts[0].instrument, len(score.parts[0].notes)) == ("percussion", 2)


def test_a_numbered_player_takes_the_name_on_the_bracket(path):
    text = musicxml([note("C4")], [note("E4")], entries=["<part-name>1</part-name>", "<part-name>2</part-name>"])
    bracket = '<part-group type="start"><group-name>Corni</group-name></part-group>'
    path.write_text(text.replace("<part-list>", f"<part-list>{bracket}"))
    assert [(p.name, p.instrument) for p in read_musicxml(path).parts] == [("corni-1", "horn"), ("corni-2", "horn")]


def test_the_walk_leads_from_notes_back_to_their_elements(path):
    path.write_text(musicxml([transpose(-7) + note(None) + note("C5", 3, tie="start"), note("C5", 2, tie="stop")]))
    score = read_musicxml(path)
    part = load_tree(path).find("part")
    written = list(walk_part(part, score.bars))
    assert [(w.bar, w.quarter, w.length, w.pitch) for w in written] == [(0, 0, 1, None), (0, 1, 3, 65), (1, 4, 2, 65)]
    assert sounding_notes(part, score.bars, score.order) == [(*score.parts[0].notes, [w.element for w in written[1:]])]


def test_a_timewise_score_reads_as_its_partwise_twin(path):
    path.write_text(musicxml([note("C4", 4), note("D4", 4)], [note("E4", 4), note("F4", 4)]))
    expected = read_musicxml(path)
    head = path.read_text().partition("<part id")[0].replace("partwise", "timewise")
    divisions = "<attributes><divisions>12</divisions></attributes>"
    bars = "".join(
        f'<measure number="{number}">'
        + "".join(f'<part id="P{n}">{divisions}{note(pitch, 4)}</part>' for n, pitch in enumerate(pitches))
        + "</measure>"
        for number, pitches in ((1, ("C4", "E4")), (2, ("D4", "F4")))
    )
    path.write_text(f"{head}{bars}</score-timewise>")
    assert read_musicxml(path) == expected


def test_a_score_reads_the_same_however_it_is_saved(path):
    path.write_text(TUNE, encoding="utf-8")
    expected = read_musicxml(path)
    assert expected.parts[0].name == "flûte"
    for encoding in ("UTF-16", "ISO-8859-1"):
        path.write_text(TUNE.replace("UTF-8", encoding), encoding=encoding, newline="\r\n")
        assert read_musicxml(path) == expected
    for text in (f"\n{TUNE}", f"\ufeff{TUNE}", TUNE.replace("û", "u\u0302")):
        path.write_text(text, encoding="utf-8")
        assert read_musicxml(path) == expected
    container = '<container><rootfiles><rootfile full-path="b/score.xml"/></rootfiles></container>'
    assert (
        read_musicxml(zipped(path, {"a.xml": "<a/>", "b/score.xml": TUNE, "META-INF/container.xml": container}))
        == expected
    )
    assert read_musicxml(zipped(path, {"score.xml": TUNE})) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (TUNE[:300], "cut short"),
        ("RIFF\0\0\0\0WAVE", "not MusicXML"),
        ("<html/>", "not MusicXML"),
        ("PK\3\4", "cannot be unzipped"),
        ("<score-partwise/>", "has no bars"),
        (musicxml([note("C4", 500_001)]), "more than 500000 quarter notes"),
        (musicxml(*[[""]] * 501), "501 parts"),
        (musicxml([""] * 50_001), "more than 50000 bars"),
        (TUNE.replace("Flûte", "Flute & Oboe"), "damaged .*line 3"),
        (TUNE.replace(">48<", ">long<"), "<duration> of 'long' in bar '2'"),
        (TUNE.replace("<divisions>12", "<divisions>0"), "<divisions> of '0' in bar '1'"),
        (TUNE.replace("<step>E", "<step>H"), "<step> of 'H'"),
        (TUNE.replace("<score-p", '<!DOCTYPE s [<!ENTITY e "x">]><score-p', 1).replace("Flûte", "&e;"), "entities"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_one_line_with_its_name_the_cause_and_a_remedy(path, content, message):
    path.write_text(content, encoding="utf-8")
    with pytest.raises(ScoreAudioError, match=rf"^score '.*piece.musicxml' .*{message}") as caught:
        read_musicxml(path)
    assert "; " in str(caught.value) and "\n" not in str(caught.value)


def test_what_is_not_a_score_file_is_named_for_what_it_is(tmp_path):
    for path, message in (
        (tmp_path / "gone.mxl", "does not exist"),
        (tmp_path, "cannot be read"),
        (zipped(tmp_path / "two.mxl", {"a.xml": TUNE, "b.xml": TUNE}), "does not hold one score"),
    ):
        with pytest.raises(ScoreAudioError, match=message):
            read_musicxml(path)


def test_the_size_limit_applies_after_unzipping(path, monkeypatch):
    monkeypatch.setattr(files, "MAX_XML_BYTES", 1_000_000)
    with pytest.raises(ScoreAudioError, match="more than 1 MB"):
        read_musicxml(zipped(path, {"score.xml": TUNE + " " * 1_000_000}))


@given(st.data())
def test_a_damaged_archive_is_read_or_refused_but_never_crashes(path, data):
    content = bytearray(zipped(path, {"score.xml": TUNE}).read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    try:
        assert heard(read_musicxml(path)) == [(0, 2, 60), (2, 2, 62), (4, 4, 64)]
    except ScoreAudioError as error:
        assert "\n" not in str(error)
