"""MEI, and Humdrum kern, which is read by way of it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from score_files import heard, played, read_text

from score_audio.errors import ScoreAudioError

VIOLIN = '<staffDef n="1" label="Violin" clef.shape="G" clef.line="2"/>'


def n(pitch, dur=4, more=""):
    return f'<note pname="{pitch[0]}" oct="{pitch[1]}" dur="{dur}" {more}/>'


WHOLE = n("c4", 1)


def bar(*staves, more="", marks=""):
    layers = "".join(f'<staff n="{i}"><layer>{own}</layer></staff>' for i, own in enumerate(staves or [WHOLE], 1))
    return f"<measure {more}>{layers}{marks}</measure>"


def movement(*bars, staves=VIOLIN, key="0", label=""):
    definition = f'<scoreDef meter.count="4" meter.unit="4" keysig="{key}"><staffGrp>{staves}</staffGrp></scoreDef>'
    return f'<mdiv label="{label}"><score>{definition}<section>{"".join(bars)}</section></score></mdiv>'


def mei(*movements):
    head = "<meiHead><fileDesc><titleStmt><title>Air</title></titleStmt></fileDesc></meiHead>"
    return f'<mei xmlns="http://www.music-encoding.org/ns/mei">{head}<music><body>{"".join(movements)}</body></music></mei>'


def read(*bars, **options):
    return read_text(mei(movement(*bars, **options)), ".mei")


def pitches(score, part=0):
    return [note.pitch for note in score.parts[part].notes]


def test_staves_become_named_parts_at_sounding_pitch():
    horns = "".join(f'<staffDef n="{i}" label="{i}" trans.semi="-7" trans.diat="-4"/>' for i in (1, 2))
    piano = '<staffGrp symbol="brace"><label>Klavier</label><staffDef n="3"/><staffDef n="4"/></staffGrp>'
    bass = '<staffDef n="5" trans.semi="-12"><instrDef midi.instrnum="43"/></staffDef>'
    staves = f'<staffGrp symbol="brace" label="Corni">{horns}</staffGrp>{piano}{bass}'
    score = read(bar(WHOLE, "<mRest/>", n("e4", 1), n("c3", 1), WHOLE), staves=staves)
    assert score.title == "Air"
    assert [(part.name, part.instrument, pitches(score, i)) for i, part in enumerate(score.parts)] == [
        ("corni-1", "horn", [53]),
        ("corni-2", "horn", []),
        ("klavier", "piano", [48, 64]),
        ("double-bass", "double-bass", [48]),
    ]


def test_a_transposition_may_change():
    change = '<scoreDef><staffGrp><staffDef n="1" trans.semi="-3"/></staffGrp></scoreDef>'
    assert pitches(read(bar(), change, bar())) == [60, 57]


def test_pitches_follow_the_key_earlier_accidentals_and_ties():
    first = n("f4") + n("f4", 4, 'accid="n"') + n("f4") + n("c5", 4, 'accid="s" tie="i"')
    score = read(bar(first), bar(n("c5", 2, 'tie="t"') + n("c5") + n("f4")), key="1s")
    assert heard(score) == [(0, 1, 66), (1, 1, 65), (2, 1, 65), (3, 3, 73), (6, 1, 72), (7, 1, 66)]


def test_a_file_that_states_its_unprinted_sharps_means_a_natural_by_silence():
    assert pitches(read(bar(n("f4", 8, 'accid.ges="s"') * 7 + n("c5", 8)), key="2s")) == [66] * 7 + [72]


def test_lengths_allow_for_dots_tuplets_chords_graces_and_tremolos():
    triplet = f'<tuplet num="3" numbase="2"><beam>{n("d4", 8) * 3}</beam></tuplet>'
    chord = '<chord dur="4" dots="2"><note pname="e" oct="4"/><note pname="g" oct="4"/></chord>'
    tremolos = f'<fTrem unitdur="16">{n("c4", 2)}{n("e4", 2)}</fTrem><bTrem unitdur="8">{n("g4", 2)}</bTrem>'
    score = read(bar(f'{triplet}{chord}<rest dur="16"/><graceGrp>{n("b4", 8)}</graceGrp>{n("a4")}'), bar(tremolos))
    thirds = [(round(i / 3, 6), 0.333333, 62) for i in range(3)]
    assert heard(score)[:7] == [*thirds, (1, 1.75, 64), (1, 1.75, 67), (2.875, 0.125, 71), (3, 1, 69)]
    assert [(t.quarter, t.ornament.steps, t.ornament.pace) for t in score.parts[0].notes[7:]] == [
        (4, (0, 4), 0.25),
        (5, (-4, 0), 0.25),
        (6, (0,), 0.5),
    ]


def test_marks_find_their_notes_by_id_or_by_beat():
    notes = "".join(n(pitch, 4, f'xml:id="{i}"') for i, pitch in enumerate(("c4", "c4", "e4", "g4")))
    marks = '<tie startid="#0" endid="#1"/><trill staff="1" tstamp="3" accidupper="s"/><dynam tstamp="3">ff</dynam>'
    marks += '<dir staff="1" startid="#3"><rend>pizz.</rend></dir><reh>A</reh><tempo mm="40" mm.unit="2"/>'
    marks += '<slur staff="1" tstamp="1" tstamp2="0m+3"/><octave startid="#3" endid="#3" dis="8" dis.place="above"/>'
    score = read(bar(notes, marks=marks))
    tied, trilled, plucked = score.parts[0].notes
    assert (tied.length, tied.slurred, tied.dynamic) == (2, True, None)
    assert (trilled.ornament.steps, trilled.dynamic, trilled.slurred) == ((0, 2), "ff", False)
    assert (plucked.articulation, plucked.pitch) == ("pizzicato", 79)
    assert (score.bars[0].mark, score.bars[0].tempo) == ("A", 80)


def test_an_edition_is_read_in_its_preferred_reading():
    variants = f"<app><rdg>{n('d4')}</rdg><lem>{n('c4')}</lem></app>"
    variants += f"<choice><sic>{n('f4')}</sic><corr>{n('e4')}</corr></choice>"
    assert pitches(read(bar(f"{variants}<del>{n('b4')}</del><supplied>{n('g4')}</supplied><!-- x -->"))) == [60, 64, 67]


def test_shorthand_for_bars_is_spelt_out():
    rests = bar('<multiRest num="3"/>', more='n="3" right="rptend"')
    score = read(bar(more='n="1" xml:id="m"'), bar("<mRpt/>", more='n="2"'), rests, '<measure n="6" copyof="#m"/>')
    assert (heard(score), played(score)) == ([(0, 4, 60), (4, 4, 60), (20, 4, 60)], "12345123456")
    assert [own.number for own in score.bars] == list("123456")


def test_repeats_endings_and_jumps_give_our_own_order():
    closing = bar(more='right="rptend"')
    endings = f'<ending n="1">{closing}</ending><ending n="2">{bar()}</ending>'
    fine, jump = bar(marks="<dir>Fine</dir>"), bar(marks='<repeatMark func="dalSegno" tstamp="4"/>')
    sign = bar(more='left="rptstart"', marks='<repeatMark func="segno"/>')
    assert played(read(bar(), sign, endings, fine, jump)) == "1232456245"


@pytest.mark.parametrize(("sections", "expected"), [("AABCAB", "112312"), ("AABCB", "11232"), ("AABAC", "11213")])
def test_an_expansion_supplies_a_jump_that_is_not_printed(sections, expected):
    listed = f'<expansion plist="{" ".join(f"#{name}" for name in sections)}"/>'
    bars = {"A": bar(more='right="rptend"'), "B": bar(), "C": bar()}
    assert (
        played(read(listed, *(f'<section xml:id="{name}">{own}</section>' for name, own in bars.items()))) == expected
    )


def test_movements_keep_their_titles_and_their_players():
    both = '<staffDef n="1" label="Oboe"/>' + VIOLIN.replace('n="1"', 'n="2"')
    second = movement(bar(n("e5", 1), WHOLE, marks="<dir>D.C.</dir>"), staves=both, label="Rondo")
    score = read_text(mei(movement(bar(more='right="rptend"'), label="Largo"), second), ".xml")
    assert (score.movements, played(score)) == (("Largo", "Rondo"), "1122")
    assert [(part.name, pitches(score, i)) for i, part in enumerate(score.parts)] == [
        ("violin", [60, 60]),
        ("oboe", [76]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (mei(), "no bars"),
        (mei(movement(bar(), staves="")), "defines no staves"),
        (mei(movement(bar(WHOLE, WHOLE))), "<staff> .* with no <staffDef>"),
        (mei(movement(bar(n("c4", 3), more='n="7"'))), "dur='3' on <note> in bar '7'"),
        (mei(movement(bar(n("h4")))), "pname='h'"),
        (mei(movement(bar("<beatRpt/>"))), "<beatRpt>"),
        (mei(movement(bar('<multiRest num="99999"/>'))), "50000 bars"),
        (mei(movement(bar('<multiRest num="2000"/>'), staves=VIOLIN * 300)), "all its parts together"),
        ('<!DOCTYPE mei [<!ENTITY e "x">]>' + mei(movement(bar(), label="&e;")), "entities"),
    ],
    ids=lambda value: value[-24:],
)
def test_mei_that_cannot_be_read_is_refused_with_the_cause(text, message):
    with pytest.raises(ScoreAudioError, match=f"^score '.*piece.mei' .*{message}"):
        read_text(text, ".mei")


RICH = mei(
    movement("""
<expansion plist="#A #B #A"/>
<section xml:id="A"><measure n="1" right="rptboth"><staff n="1"><layer>
  <tuplet num="3"><note xml:id="a" pname="c" oct="4" dur="4"/><space dur="4"/><rest dur="4" slur="i1"/></tuplet>
  <clef shape="F" line="4"/><keySig sig="2f"/><meterSig count="4" unit="4"/>
  <bTrem unitdur="8"><chord dur="2" dots="0" artic="acc"><note pname="e" oct="4" stem.mod="1slash"/></chord></bTrem>
  </layer></staff>
  <trill startid="#a"/><octave staff="1" tstamp="1" tstamp2="1m+1" dis="8"/><tempo tstamp="2" mm="60" mm.unit="4"/>
</measure></section>
<staffDef n="1" trans.semi="-2" trans.diat="-1"/>
<ending n="1" xml:id="B">
  <measure n="2"><staff n="1"><layer><mRpt/></layer></staff></measure>
  <measure n="3"><staff n="1"><layer><multiRest num="2"/></layer></staff></measure>
  <measure n="5" copyof="#none"/>
</ending>""")
)
ATTRIBUTES = list(re.finditer(r'(?<==")[^"]*', RICH))


@settings(max_examples=150)
@given(st.sampled_from(ATTRIBUTES), st.sampled_from(["", "0", "-1", "x", "1.5", "99", "#A", "²"]))
def test_mei_with_any_one_attribute_spoilt_is_read_or_refused_but_never_crashes(attribute, spoilt):
    try:
        assert read_text(RICH[: attribute.start()] + spoilt + RICH[attribute.end() :], ".mei").order[0] == 0
    except ScoreAudioError as error:
        assert "\n" not in str(error)


KERN = """\
!!!OTL: Menuet à deux
**kern	**kern
*Icello	*Iclars
*	*ITrd1c2
*>[A,A,B,A]	*>[A,A,B,A]
*>A	*>A
*M2/4	*M2/4
=1	=1
[4C [4G	4et
4C] 4G]	4f#
=2:|!	=2:|!
*>B	*>B
*^	*
4E	2C	12g
.	.	12a
.	.	12b-
4D	.	4cc
*v	*v	*
==	==
*-	*-
"""


def test_kern_gives_its_instruments_sounding_pitches_ties_and_order():
    score = read_text(KERN, ".krn")
    assert (score.title, played(score)) == ("Menuet à deux", "1121")
    assert [part.instrument for part in score.parts] == ["clarinet", "cello"]
    assert pitches(score) == [64, 66, 67, 69, 70, 72] and score.parts[0].notes[0].ornament.repeats
    assert heard(score, 1) == [(0, 2, 48), (0, 2, 55), (2, 2, 48), (2, 1, 52), (3, 1, 50)]


def test_kern_reads_the_same_however_it_is_saved():
    assert read_text("\ufeff\n" + KERN.replace("\n", " \r\n\r\n").rstrip(), ".KERN") == read_text(KERN, ".krn")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<html/>", "is not Humdrum kern"),
        (KERN[:-6], "cut short"),
        (KERN.replace("\t4f#", ""), "not well-formed"),
        (KERN.replace("4f#", "2f#"), "not well-formed"),
    ],
    ids=lambda value: value[-12:],
)
def test_kern_that_cannot_be_read_is_refused_with_the_cause(text, message):
    with pytest.raises(ScoreAudioError, match=f"^score '.*piece.krn' .*{message}"):
        read_text(text, ".krn")
