"""Performed MIDI and the match file, as other libraries read them."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import mido
import pretty_midi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from performances import as_played, compose

from score_audio.export.match import export_match
from score_audio.export.midi import export_midi, midi_notes
from score_audio.score.model import Bar, Note, Ornament, Part, Score
from score_audio.stages import PlayedNote


def exported(exporter, alignment, folder):
    (path,) = exporter(SimpleNamespace(alignment=alignment, score=alignment.score), folder)
    return str(path)


def test_midi_has_a_track_for_each_part_with_its_notes_as_played(tmp_path):
    alignment = as_played(compose(2), [0, 1, 0])
    tracks = pretty_midi.PrettyMIDI(exported(export_midi, alignment, tmp_path)).instruments
    assert [(track.name, track.program) for track in tracks] == [("high", 40), ("middle", 40), ("low", 40)]
    for track in tracks:
        played = [(n.onset, n.offset, n.note.pitch) for n in alignment.notes if n.part == track.name]
        assert sorted((round(n.start, 3), round(n.end, 3), n.pitch) for n in track.notes) == played


def test_midi_of_a_large_orchestra_keeps_names_and_gives_each_channel_one_sound(tmp_path):
    score, instruments = compose(1), ["violin", "flute", "percussion", "unknown"] * 8
    parts = [
        replace(score.parts[0], name=str(i), label=f"笛 {i}", instrument=name) for i, name in enumerate(instruments)
    ]
    path = exported(export_midi, as_played(replace(score, parts=tuple(parts)), [0]), tmp_path)
    tracks = mido.MidiFile(path, charset="utf-8").tracks[1:]
    assert [track.name for track in tracks] == [part.label for part in parts]
    sounds = {(m.channel, m.program) for track in tracks for m in track if m.type == "program_change"}
    assert sounds == {(0, 40), (1, 73), (9, 0), (2, 0)}


@given(st.lists(st.tuples(st.integers(60, 62), st.integers(0, 20), st.integers(1, 10), st.booleans())))
def test_no_key_is_struck_while_it_is_down(rows):
    trill = Ornament((0, 1), repeats=True)
    notes = [
        PlayedNote("a", Note(0, 0, 1, pitch, ornament=trill if trilled else None), 1, at / 10, (at + length) / 10, 0, 1)
        for pitch, at, length, trilled in rows
    ]
    tones = midi_notes(notes)
    assert {pitch for pitch, *_ in rows} <= {tone.pitch for tone in tones}
    for first, second in pairwise(sorted(tones, key=lambda tone: tone.pitch)):
        assert first.pitch != second.pitch or first.onset < first.offset <= second.onset


@pytest.mark.filterwarnings("ignore")
def test_partitura_reads_the_match_file_back(tmp_path):
    import partitura

    bars = (Bar("0", 0, 1, (3, 4)), Bar("1", 1, 3, (3, 4)), Bar("2", 4, 3, (6, 8)))
    rows = [
        (0, -0.125, 0.125, 59),
        (0, 0, 1, 60),
        (1, 1, 1 / 3, 61),
        (1, 4 / 3, 2 / 3, 63),
        (2, 4, 0.5, 68),
        (2, 4.5, 2.5, 70),
    ]
    parts = (Part("a", "A", "flute", tuple(Note(*row) for row in rows)), Part("b", "B", "cello", (Note(1, 2, 2, 40),)))
    alignment = as_played(Score("Trio (no. 1),\nin B♭", parts, bars, (0, 1, 1, 2)), [0, 1, 1, 2])
    alignment = replace(alignment, notes=tuple(note for note in alignment.notes if note.part == "a"))
    performance, pairs, score = partitura.load_match(exported(export_match, alignment, tmp_path), create_score=True)

    played = {note["id"]: note for note in performance[0].notes}
    written = {note["id"]: note for note in score[0].note_array()}
    matches = [(written[p["score_id"]], played[p["performance_id"]]) for p in pairs if p["label"] == "match"]
    assert [p["label"] for p in pairs].count("deletion") == 2
    assert [note["pitch"] for note, _ in matches] == [59, 60, 61, 63, 61, 63, 68, 70]
    assert [note["note_on"] for _, note in matches] == pytest.approx([n.onset for n in alignment.notes], abs=1e-3)
    quarters = [note["onset_quarter"] - matches[1][0]["onset_quarter"] for note, _ in matches]
    assert quarters == pytest.approx([0, 0, 1, 4 / 3, 4, 13 / 3, 7, 7.5], abs=1e-3)
