"""`--chords top`: the line that is played, and that the notation and the sound both have it."""

import os
import shutil
import subprocess
from fractions import Fraction
from itertools import pairwise

import pytest
import score_files as xml
from hypothesis import given
from hypothesis import strategies as st
from test_exports_musescore import assert_valid, export, sounds
from test_reassign import duo, note, rewrite

from score_audio.handover import handovers
from score_audio.score.model import Ornament
from score_audio.score.musicxml import read_musicxml
from score_audio.score.spelling import NOTE_VALUES
from score_audio.stages import Alignment, PlayedNote


def top(notes, **options):
    (player,) = rewrite(duo(notes, **options), "viola=clarinet:top:loco").changes[0].players
    return player.notes


def spans(notes):
    return [(round(note.quarter, 3), round(note.length, 3), note.pitch) for note in notes]


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        ([(0, 4, 67), (2, 2, 69)], [(0, 2, 67), (2, 2, 69)]),
        ([(0, 2, 69), (1.5, 2.5, 67)], [(0, 2, 69), (2, 2, 67)]),
        ([(0, 4, 67), (1, 1, 69)], [(0, 1, 67), (1, 1, 69), (2, 2, 67)]),
        ([(0, 4, 67), (2, 1, 67)], [(0, 2, 67), (2, 1, 67), (3, 1, 67)]),
        ([(0, 4, 48), (0, 1, 72), (3, 1, 74)], [(0, 1, 72), (3, 1, 74)]),
        ([(0, 2, 65), (0, 0.5, 72), (1, 0.5, 74)], [(0, 0.5, 72), (1, 0.5, 74)]),
        ([(0, 4, 60), (0, 1.25, 64), (0, 1, 67)], [(0, 1, 67), (1, 3, 60)]),
    ],
    ids=["crossed", "uncovered", "resumed", "restruck", "bass", "short rests", "no sliver"],
)
def test_the_top_line_has_no_needless_holes_and_keeps_the_tunes_rests(notes, line):
    assert spans(top([note(quarter, pitch, length) for quarter, length, pitch in notes])) == line


def test_a_chord_that_was_played_in_gives_one_note():
    rolled = [note(0, 60, 2.1), note(0.04, 64, 1.9), note(0.1, 67, 1.8), note(2.5, 65)]
    assert spans(top(rolled, source_id="")) == [(0.1, 1.8, 67), (2.5, 1, 65)]


def test_a_note_that_is_taken_up_has_its_trill_and_its_own_bar_but_no_second_attack():
    def again(**marks):
        return top([note(2, 67, 4.0, **marks), note(3, 72)])[2:]

    (trilled,) = again(accent=True, ornament=Ornament((0, 2), repeats=True))
    assert (trilled.bar, trilled.accent, trilled.ornament.steps) == (1, False, (0, 2))
    assert again(ornament=Ornament((0, -1, 0)))[0].ornament is None
    assert not again(articulation="pizzicato")


def test_the_sound_changes_note_when_the_players_did_on_each_pass():
    held, over = note(0, 67, 4.0), note(1, 69)
    score = duo([held, over], numbers="1", order=(0, 0))
    times = [(held, 1, 0, 4), (over, 1, 1.4, 2.2), (held, 2, 4, 8), (over, 2, 4.8, 5.7)]
    alignment = Alignment(score, (), (), tuple(PlayedNote("viola", *time, 0, 1) for time in times))
    (handover,) = handovers(rewrite(score, "viola=oboe:top"))
    assert [(played.onset, played.offset, played.note.pitch) for played in handover.notes(alignment)] == [
        *[(0, 1.4, 67), (1.4, 2.2, 69), (2.2, 4, 67)],
        *[(4, 4.8, 67), (4.8, 5.7, 69), (5.7, 8, 67)],
    ]


def exported(folder, *bars, metre=(4, 4), target="oboe:top"):
    path = folder / "voices.musicxml"
    path.write_text(xml.musicxml([xml.time(*metre) + bars[0], *bars[1:]], entries=["<part-name>Viola</part-name>"]))
    return export(path, f"viola={target}")


def voice(number, *notes):
    return "".join(xml.note(*one, voice=number) for one in notes)


CROSSED = (
    xml.dynamic("p")
    + xml.note("G4", 4, tie="start", marks="<articulations><accent/></articulations>")
    + xml.backup(4)
    + voice(2, ("C4", 1), ("E4", 1 / 3), ("A4", 1 / 3), ("B4", 1 / 3))
    + xml.dynamic("f")
    + voice(2, ("D4", 2)),
    xml.note("G4", 4, tie="stop", marks="<fermata/>") + xml.backup(4) + voice(2, ("C5", 1.5), ("C4", 2.5)),
)


def test_a_crossed_note_is_written_in_one_voice_with_its_marks_in_their_places(tmp_path):
    score, path, root = exported(tmp_path, *CROSSED)
    assert_valid(root)
    assert sounds(read_musicxml(path)) == sounds(score)
    assert root.xpath("//type/text()") == ["quarter", *["eighth"] * 3, "half", "quarter", "eighth", "half"]
    assert root.xpath("//tuplet/@type") == root.xpath("//measure[2]//tie/@type") == ["start", "stop"]
    assert root.xpath("//beam/text()") == ["begin", "continue", "end"]
    assert not root.xpath("//backup | //rest")
    notes = root.xpath("//note")
    assert [[notes.index(one) for one in root.xpath(f"//note[.//{mark}]")] for mark in ("accent", "fermata")] == [
        [0],
        [7],
    ]
    assert root.xpath("//dynamics/f/following::note")[0] is notes[4]
    assert root.xpath("//words/text()") == ["[was longer]"]


def test_a_grace_note_over_a_held_one_is_still_written_as_a_grace_note(tmp_path):
    upper = voice(2, (None, 2)) + xml.note("C5", voice=2, before="<grace/>") + voice(2, ("B4", 2))
    score, path, root = exported(tmp_path, xml.note("G4", 4) + xml.backup(4) + upper)
    assert sounds(read_musicxml(path)) == sounds(score) == [("oboe", [(0, 1.875, 67), (1.875, 0.125, 72), (2, 2, 71)])]
    assert root.xpath("//duration/text()") == ["24", "24"]


@pytest.mark.skipif(not shutil.which("musescore3"), reason="MuseScore 3 is not installed")
def test_musescore_reads_a_crossed_note_as_it_is_played(tmp_path):
    score, path, _ = exported(tmp_path, *CROSSED)
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    saved = tmp_path / "saved.musicxml"
    subprocess.run(["musescore3", "-o", saved, path], env=environment, check=True, capture_output=True)
    assert sounds(read_musicxml(saved)) == sounds(score)


PITCHES = st.lists(st.sampled_from(["C3", "C4", "E4", "F#4", "G4", "Bb4", "D5"]), max_size=2, unique=True)
VOICES = st.lists(st.tuples(st.sampled_from([3, 4, 6, 8, 12, 18, 24, 48, 60]), PITCHES), min_size=1, max_size=8)


def barred(voices, bar):
    """Each voice is a list of chords, with their lengths in divisions. They are tied over the barlines."""
    count = -(-max(sum(length for length, _ in chords) for chords in voices) // bar)
    bars = [[""] * len(voices) for _ in range(count)]
    for number, chords in enumerate(voices):
        start = 0
        for length, pitches in [*chords, (count * bar - sum(length for length, _ in chords), [])]:
            stop = start + length
            for left, right in pairwise(sorted({start, stop, *range(start // bar * bar + bar, stop, bar)})):
                tie = "stop " * (left > start) + "start" * (right < stop) if pitches else ""
                for index, pitch in enumerate(pitches or [None]):
                    quarters, chord = (right - left) / xml.DIVISIONS, "<chord/>" * bool(index)
                    bars[left // bar][number] += xml.note(pitch, quarters, voice=number + 1, tie=tie, before=chord)
            start = stop
    return [xml.backup(bar / xml.DIVISIONS).join(contents) for contents in bars]


@given(st.lists(VOICES, min_size=1, max_size=3), st.sampled_from([(4, 4), (3, 4), (6, 8)]))
def test_any_voices_give_one_line_that_is_written_as_it_is_played(tmp_path_factory, voices, metre):
    bars = barred([[(12, ["G4"]), *voices[0]], *voices[1:]], 4 * xml.DIVISIONS * metre[0] // metre[1])
    folder = tmp_path_factory.mktemp("top")
    score, path, root = exported(folder, *bars, metre=metre, target="clarinet:top")
    old, line = read_musicxml(folder / "voices.musicxml").parts[0].notes, score.parts[0].notes

    assert all(one.quarter + one.length < other.quarter + 1e-6 for one, other in pairwise(line))
    starts = {(round(new.quarter, 3), new.pitch - new.shift) for new in line}
    for one in old:
        sounding = [other for other in old if other.quarter - 1e-6 < one.quarter < other.quarter + other.length - 1e-6]
        if one.pitch == max(other.pitch for other in sounding):
            assert (round(one.quarter, 3), one.pitch) in starts

    assert_valid(root)
    back = read_musicxml(path)
    assert (sounds(back), back.bars) == (sounds(score), score.bars)
    for written in root.xpath("//note[type]"):
        ratio = Fraction(*(int(written.findtext(f"time-modification/{n}-notes", "1")) for n in ("normal", "actual")))
        value = NOTE_VALUES[written.findtext("type")] * 1.5 ** len(written.findall("dot")) * ratio
        assert value * xml.DIVISIONS == pytest.approx(float(written.findtext("duration")))
    assert len(root.xpath("//tie[@type='start']")) == len(root.xpath("//tie[@type='stop']"))


@given(st.lists(VOICES, min_size=1, max_size=3))
def test_each_player_of_split_chords_reads_one_voice(tmp_path_factory, voices):
    bars = barred([[(12, ["G4"]), *voices[0]], *voices[1:]], 4 * xml.DIVISIONS)
    score, path, root = exported(tmp_path_factory.mktemp("split"), *bars, target="clarinet")
    assert sounds(read_musicxml(path)) == sounds(score)
    assert set(root.xpath("//voice/text()")) == {"1"}


def test_a_player_who_has_part_of_a_slur_reads_it_slurred(tmp_path):
    slurred = xml.note("C4", marks='<slur type="start"/>') + voice(1, ("D4",), ("E4",))
    upper = voice(2, ("A4", 1), (None, 3))
    score, path, _ = exported(tmp_path, slurred + xml.note("F4", marks='<slur type="stop"/>') + xml.backup(4) + upper)
    for written in (score, read_musicxml(path)):
        assert [one.slurred for one in written.parts[0].notes] == [False, True, True, False]
