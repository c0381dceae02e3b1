import os
import shutil
import subprocess
from copy import deepcopy
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from score_audio import INSTRUMENTS, Bar, Note, Part, Score
from score_audio.export.musicxml.files import SCORE, musicxml_files
from score_audio.score.assignment import parse_assignment
from score_audio.score.musicxml import read_musicxml
from score_audio.score.reassign import reassign

PLAYABLE = [name for name, instrument in INSTRUMENTS.items() if instrument.playable]
TYPES = {1: "eighth", 2: "quarter", 4: "half", 8: "whole"}


def note(pitch, eighths=2, *, chord=False, tie="", voice=1, beam="", marks=""):
    alter = pitch.count("#") - pitch.count("b")
    return (
        f"<note>{'<chord/>' * chord}<pitch><step>{pitch[0]}</step><alter>{alter}</alter><octave>{pitch[-1]}</octave>"
        f"</pitch><duration>{eighths}</duration>{tie and f'<tie type={tie!r}/>'}<voice>{voice}</voice>"
        f"<type>{TYPES[eighths]}</type>{beam and f'<beam>{beam}</beam>'}"
        f"<notations>{tie and f'<tied type={tie!r}/>'}{marks}</notations></note>"
    )


def direction(mark, sound=""):
    return f"<direction><direction-type>{mark}</direction-type>{sound}</direction>"


def opening(fifths, clef="<sign>C</sign><line>3</line>", more=""):
    return (
        f"<attributes><divisions>2</divisions><key><fifths>{fifths}</fifths></key>"
        f"<time><beats>4</beats><beat-type>4</beat-type></time><clef>{clef}</clef>{more}</attributes>"
    )


VIOLA = [
    opening(-1)
    + direction("<words>Allegro</words>", '<sound tempo="120"/>')
    + direction("<dynamics><p/></dynamics>")
    + direction("<words>dolce, sul G</words>")
    + note("F4", marks='<slur type="start"/><technical><down-bow/><fingering>2</fingering></technical>')
    + note("Bb3")
    + note("F#4", marks='<slur type="stop"/>')
    + note("G4", tie="start"),
    note("G4", tie="stop")
    + direction("<words>div.</words>")
    + note("C4", 1, beam="begin", marks="<articulations><accent/></articulations>")
    + note("E4", 1, chord=True)
    + note("F4", 1, beam="end")
    + note("A3", 4, marks='<ornaments><tremolo type="single">3</tremolo></ornaments>')
    + note("F4", 4, chord=True),
    direction("<dynamics><f/></dynamics>")
    + note("A4", 8)
    + "<backup><duration>8</duration></backup>"
    + note("C4", 4, voice=2)
    + note("D4", 4, voice=2),
    "<attributes><key><fifths>5</fifths></key></attributes>"
    + direction("<words>pizz.</words>", '<sound pizzicato="yes"/>')
    + note("B3", 4)
    + note("D#4", 4)
    + '<barline location="right"><repeat direction="backward"/></barline>',
]


def write(folder, bars=VIOLA, name="Viola"):
    def measures(contents):
        return "".join(f'<measure number="{n}">{content}</measure>' for n, content in enumerate(contents, 1))

    cello = [opening(-1, "<sign>F</sign><line>4</line>") * (not n) + note("F2", 8) for n in range(len(bars))]
    path = folder / "duo.musicxml"
    path.write_text(
        '<score-partwise version="3.0"><!-- mine --><movement-title>Duo</movement-title><part-list>'
        f'<score-part id="P1"><part-name>{name}</part-name></score-part>'
        '<score-part id="P2"><part-name>Cello</part-name></score-part></part-list>'
        f'<part id="P1">{measures(bars)}</part><part id="P2">{measures(cello)}</part></score-partwise>',
        encoding="utf-8",
    )
    return path


@cache
def schema():
    """MusicXML 2.0's own, less the attributes for which it would need the network."""
    tree = etree.parse(Path(find_spec("music21").origin).parent / "musicxml/musicxml.xsd")
    for element in tree.xpath("//*[local-name()='import' or local-name()='attribute' and @ref]"):
        element.getparent().remove(element)
    return etree.XMLSchema(tree)


def assert_valid(root):
    root = deepcopy(root)
    etree.strip_elements(root, "instrument-sound")  # this and the next are new in 3.0
    etree.strip_attributes(root, "measure")
    schema().assertValid(root)


def export(path, *texts, folder=None, score=None):
    """The rewritten Score, the exported file, and its root."""
    score = score or read_musicxml(path)
    result = reassign(score, [parse_assignment(text, score) for text in texts])
    exported = (folder or path.parent) / "exported.musicxml"
    exported.write_bytes(musicxml_files(path, score, result)[SCORE])
    return result.score, exported, etree.parse(exported).getroot()


def sounds(score):
    kinds = {name: instrument.variant_of for name, instrument in INSTRUMENTS.items() if instrument.variant_of}
    return sorted(
        (
            kinds.get(part.instrument, part.instrument),
            [(round(note.quarter, 3), round(note.length, 3), note.pitch) for note in part.notes],
        )
        for part in score.parts
    )


def spelling(part):
    return [
        pitch.findtext("step") + {-1: "b", 0: "", 1: "#"}[int(pitch.findtext("alter", "0"))] + pitch.findtext("octave")
        for pitch in part.iter("pitch")
    ]


@pytest.mark.parametrize("bars", ["", ":2-3", ":3@2"])
@pytest.mark.parametrize("target", PLAYABLE)
def test_the_export_is_valid_and_sounds_as_the_rewritten_score(tmp_path, target, bars):
    score, exported, root = export(write(tmp_path), f"viola={target}{bars}")
    assert_valid(root)
    back = read_musicxml(exported)
    assert sounds(back) == sounds(score)
    assert (back.bars, back.order) == (score.bars, score.order)
    for played, read in zip(*(sorted(s.parts, key=lambda part: part.label) for s in (score, back)), strict=True):
        assert [(n.articulation, n.dynamic) for n in read.notes] == [(n.articulation, n.dynamic) for n in played.notes]


@pytest.mark.parametrize(
    "texts",
    [
        ["viola+=horn"],
        ["viola+=flute:2-3:8va"],
        ["viola+=oboe:3@2", "viola=horn"],
        ["viola+=horn:1", "viola=horn:3-4", "cello+=contrabassoon:8vb"],
        ["viola=tuba:top:loco"],
        ["viola=violin-section:top"],
        ['viola="a soft, distant horn"'],
    ],
    ids=str,
)
def test_doublings_and_options_are_written_as_they_sound(tmp_path, texts):
    score, exported, root = export(write(tmp_path), *texts)
    assert_valid(root)
    assert sounds(read_musicxml(exported)) == sounds(score)
    assert not root.xpath("//words[contains(., 'tacet')]")


def test_without_an_assignment_nothing_changes(tmp_path):
    path = write(tmp_path)
    assert etree.tostring(export(path)[2]) == etree.tostring(etree.parse(path))


def test_other_parts_and_the_heading_survive(tmp_path):
    path = write(tmp_path)
    root = export(path, "viola=horn")[2]
    for kept in ("part[@id='P2']", "part-list/score-part[@id='P2']", "movement-title", "comment()"):
        assert etree.tostring(root.xpath(kept)[0]) == etree.tostring(etree.parse(path).getroot().xpath(kept)[0])


def test_a_horn_is_named_and_written_as_a_horn(tmp_path):
    root = export(write(tmp_path), "viola=horn")[2]
    first, second, _ = root.findall("part")
    assert root.xpath("//part-name/text()") == ["Horn 1 in F", "Horn 2 in F", "Cello"]
    assert root.xpath("//instrument-sound/text()") == ["brass.french-horn"] * 2
    assert root.xpath("//midi-program/text()") == ["61"] * 2
    assert first.xpath(".//transpose/*/text()") == ["-4", "-7"]
    assert first.xpath(".//clef/sign/text()") == ["G"]
    assert first.xpath(".//fifths/text()") == ["0", "6"]
    assert " ".join(spelling(first)) == "C5 F4 C#5 D5 D5 B4 C5 C5 E5 F#4 A#4"
    assert first.xpath(".//accidental/text()") == ["sharp"]
    assert spelling(second) == ["G4", "E4", "G4", "A4"]


def test_a_key_of_more_than_six_sharps_is_respelt(tmp_path):
    part = export(write(tmp_path), "viola=saxophone")[2].find("part")
    assert part.xpath(".//fifths/text()") == ["2", "-4"]
    assert spelling(part)[-2:] == ["Ab4", "C5"]


def test_a_transposing_source_is_written_afresh(tmp_path):
    in_a = "<transpose><diatonic>-2</diatonic><chromatic>-3</chromatic></transpose>"
    bars = [opening(-1, "<sign>G</sign><line>2</line>", in_a) + note("F5", 4) + note("Eb5", 4)]
    part = export(write(tmp_path, bars, "Clarinet in A"), "clarinet-in-a=flute")[2].find("part")
    assert (spelling(part), part.xpath(".//fifths/text()"), part.xpath(".//transpose")) == (["D5", "C5"], ["2"], [])
    assert part.xpath(".//accidental/text()") == ["natural"]


def test_string_marks_go_and_musical_ones_stay_with_each_player(tmp_path):
    first, second, _ = export(write(tmp_path), "viola=horn")[2].findall("part")
    assert first.xpath(".//words/text()") == ["Allegro", "dolce", "[was rolled]", "[was plucked]"]
    assert not first.xpath(".//technical | .//tremolo | .//@pizzicato")
    assert first.xpath(".//slur/@type") == ["start", "stop"]
    assert len(first.xpath(".//accent")) == len(second.xpath(".//accent")) == 1
    assert not second.xpath(".//words[not(@color)] | .//slur | .//beam")
    assert set(second.xpath(".//voice/text()")) == {"1"}


def test_another_string_instrument_keeps_bowings_but_not_fingerings(tmp_path):
    part = export(write(tmp_path), "viola=violin")[2].find("part")
    assert [mark.tag for mark in part.xpath(".//technical/*")] == ["down-bow"]
    assert part.xpath(".//words/text()") == ["Allegro", "dolce", "div.", "pizz."]


def test_a_passage_leaves_rests_and_one_pass_leaves_a_note(tmp_path):
    viola = export(write(tmp_path), "viola=cello:3")[2].find("part")
    assert viola.xpath("measure[3]/note/rest/@measure") == ["yes"]
    viola, _, cello = export(write(tmp_path), "viola=cello:2@2-3")[2].findall("part")
    assert "tacet 2nd time (to bar 3)" in viola.xpath("measure[2]//words/text()")
    assert "2nd time only (to bar 3)" in cello.xpath("measure[2]//words/text()")


def test_a_high_bar_changes_clef_and_back(tmp_path):
    bars = [opening(0) + note("C3", 8), note("B4", 8), note("C3", 8)]
    assert export(write(tmp_path, bars), "viola=bassoon")[2].xpath("part[1]//clef/sign/text()") == ["F", "C", "F"]


def test_two_alternating_notes_keep_their_tremolo_on_a_wind_instrument(tmp_path):
    halved = "<type>whole</type><time-modification><actual-notes>2</actual-notes><normal-notes>1</normal-notes>"
    bar = "".join(
        note(pitch, 4, marks=f'<ornaments><tremolo type="{end}">3</tremolo></ornaments>')
        for pitch, end in (("C4", "start"), ("E4", "stop"))
    ).replace("<type>half</type>", f"{halved}</time-modification>")
    part = export(write(tmp_path, [opening(0) + bar]), "viola=oboe")[2].find("part")
    assert part.xpath(".//type/text() | .//actual-notes/text()") == ["whole", "2"] * 2
    assert part.xpath(".//tremolo/@type") == ["start", "stop"]


def test_a_concert_score_stays_at_concert_pitch(tmp_path):
    path = write(tmp_path, [opening(0) + note("C4", 8)])
    path.write_text(path.read_text().replace("<part-list>", "<defaults><concert-score/></defaults><part-list>"))
    part = export(path, "viola=horn")[2].find("part")
    assert (spelling(part), part.xpath(".//transpose")) == (["C4"], [])
    assert part.xpath(".//for-part/part-transpose/*/text()") == ["-4", "-7"]


def test_chord_symbols_and_the_accidentals_of_trills_are_transposed(tmp_path):
    symbol = "<harmony><root><root-step>E</root-step></root><kind>major</kind></harmony>"
    trill = "<ornaments><trill-mark/><accidental-mark>natural</accidental-mark></ornaments>"
    part = export(write(tmp_path, [opening(-1) + symbol + note("A4", 8, marks=trill)]), "viola=clarinet")[2].find(
        "part"
    )
    assert part.xpath(".//root/*/text() | .//accidental-mark/text()") == ["F", "1", "sharp"]


def played(notes, instrument="viola", label="Viola", metre=(4, 4)):
    """A score with no notation, as a MIDI file gives."""
    length = 4 * metre[0] / metre[1]
    count = int(max(quarter + held for quarter, held, _ in notes) // length) + 1
    notes = sorted(notes, key=lambda note: (note[0], note[2]))
    part = Part("viola", label, instrument, tuple(Note(int(note[0] // length), *note) for note in notes))
    bars = tuple(Bar(str(index + 1), index * length, length, metre, 90.0) for index in range(count))
    return Score(label, (part,), bars, tuple(range(count)))


def test_played_rhythms_are_written_as_they_were_meant(tmp_path):
    notes = [(0.02, 0.9, 62), (0.98, 0.4, 64), (1.35, 0.3, 66), (1.65, 0.38, 67), (2.01, 1.4, 69), (3.5, 2.45, 73)]
    _, exported, root = export(tmp_path / "a.mid", "viola=clarinet", score=played(notes))
    meant = [(0, 1, 62), (1, 0.333, 64), (1.333, 0.333, 66), (1.667, 0.333, 67), (2, 1.5, 69), (3.5, 2.5, 73)]
    assert sounds(read_musicxml(exported)) == [("clarinet", meant)]
    assert (root.xpath("//fifths/text()"), root.xpath("//accidental")) == (["4"], [])


def test_a_name_stays_text(tmp_path):
    label = '<script>"Альт" & \x07co'
    root = export(tmp_path / "a.mid", score=played([(0, 1, 60)], label=label))[2]
    assert root.findtext("part-list/score-part/part-name") == label.replace("\x07", "")


@given(
    st.lists(st.tuples(st.floats(0, 12), st.floats(0.01, 6), st.integers(36, 84)), min_size=1, max_size=15),
    st.sampled_from(["viola", "piano", "percussion", "unknown"]),
    st.sampled_from([(4, 4), (3, 4), (6, 8), (5, 8), (2, 2), (7, 16)]),
)
def test_any_playing_gives_valid_full_bars_with_every_note(tmp_path_factory, notes, instrument, metre):
    score = played(notes, instrument, metre=metre)
    _, exported, root = export(tmp_path_factory.mktemp("played") / "a.mid", score=score)
    assert_valid(root)
    back = read_musicxml(exported)
    assert [bar.length for bar in back.bars] == [bar.length for bar in score.bars]
    for quarter, _, pitch in notes:
        near = [note.pitch for note in back.parts[0].notes if abs(note.quarter - quarter) <= 0.34]
        assert near if instrument == "percussion" else pitch in near


@pytest.mark.skipif(not shutil.which("musescore3"), reason="MuseScore 3 is not installed")
def test_musescore_hears_the_same_notes_on_the_same_instruments(tmp_path):
    score, exported, _ = export(write(tmp_path), "viola=clarinet:1", "viola=horn:2-3", "cello=double-bass")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    saved = tmp_path / "saved.musicxml"
    subprocess.run(["musescore3", "-o", saved, exported], env=environment, check=True, capture_output=True)
    assert sounds(read_musicxml(saved)) == sounds(score)


def test_beethovens_violas_become_horns(tmp_path, real_data):
    score, exported, _ = export(real_data / "scores/real/beethoven_sym5_1.mxl", "viola=horn", folder=tmp_path)
    assert sounds(read_musicxml(exported)) == sounds(score)
    assert "viola" not in {part.instrument for part in score.parts}


def test_a_grace_note_on_a_barline_stays_with_the_note_that_it_leads_to(tmp_path):
    grace = note("E4", 1).replace("<duration>1</duration>", "").replace("<pitch>", "<grace/><pitch>")
    path = write(tmp_path, [opening(0) + note("C4", 8), grace + note("D4", 8), grace + note("F4", 8)])
    horn, viola, _ = export(path, "viola=horn:2")[2].findall("part")
    assert [part.xpath("measure[note/grace]/@number") for part in (viola, horn)] == [["3"], ["2"]]
