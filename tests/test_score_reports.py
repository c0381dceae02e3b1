"""Faults that users have reported against other score readers, each in a fixture of our own."""

import mido
import pytest
from score_files import (
    backup,
    heard,
    musicxml,
    note,
    played,
    read,
    read_plans,
    read_text,
    transpose,
    write_midi,
    zipped,
)

from score_audio.score.midi import read_midi
from score_audio.score.musicxml import read_musicxml

ORDERS = {
    "a later repeat does not go back to the top": ("-; -; -; -; |:; -; -; -; :|", "12345678956789"),
    "an ending marked 1, 2 is taken twice": ("|:; -; [1,2 ] :|; [3 ]", "123123124"),
    "endings and a D.S. al Coda both count": ("-; segno; |: tocoda; [1 ] :|; [2 ] ds; coda", "123435236"),
    "a first ending needs no repeat sign": ("-; -; [1 ]; [2 ]; -", "1231245"),
    "a score with no repeats is unchanged": ("-; -; -; -", "1234"),
    "unmatched repeat signs are played through": ("|:; |:; :|; :|; :|; |:", "123234123234556"),
    "a Da Capo al Segno ends at the sign": ("-; -; 𝄋; 'Da Capo al Segno' dc", "123412"),
    "a Fine may be given as 1": ("-; fine; dc", "12312"),
}


@pytest.mark.parametrize(("plan", "expected"), ORDERS.values(), ids=ORDERS)
def test_the_bar_order(plan, expected):
    assert played(read_plans(plan)) == expected


def test_thousands_of_unmatched_repeat_signs_each_repeat_their_own_bar():
    assert read_plans(";".join([":|"] * 2000)).order == tuple(sorted([*range(2000)] * 2))


def test_a_trumpet_named_for_a_key_is_not_transposed_by_its_name():
    names = [f"<part-name>{name}</part-name>" for name in ("C Trumpet", "Trumpet in B♭")]
    score = read([note("C5")], [note("C5")], entries=names)
    assert heard(score, 0) == heard(score, 1) == [(0, 1, 72)]


def test_a_piccolo_sounds_an_octave_higher():
    assert heard(read([transpose(0, 1) + note("Eb5")])) == [(0, 1, 87)]


def test_a_concert_score_is_not_transposed_as_its_parts_would_be():
    for_part = transpose(-2).replace("<transpose >", "<for-part><part-transpose>")
    for_part = for_part.replace("</transpose>", "</part-transpose></for-part>")
    text = musicxml([for_part + note("C5")], entries=["<part-name>Clarinet in B♭</part-name>"])
    assert heard(read_text(text.replace("<part-list>", "<defaults><concert-score/></defaults><part-list>"))) == [
        (0, 1, 72)
    ]


def test_a_zipped_score_with_percussion_loads(tmp_path):
    drum = "<note><unpitched><display-step>C</display-step><display-octave>5</display-octave></unpitched>"
    text = musicxml([note("C4")], [f'{drum}<duration>12</duration><instrument id="x"/></note>'])
    score = read_musicxml(zipped(tmp_path / "piece.mxl", {"piece.xml": text}))
    assert [(part.instrument, len(part.notes)) for part in score.parts] == [("violin", 1), ("percussion", 1)]


def test_one_pitch_tied_in_several_voices_joins_only_notes_that_touch():
    upper = note("C4", tie="start") + note("C4", tie="stop") + note(None, 2)
    lower = note(None, 2, voice=2) + note("C4", voice=2, tie="start") + note("C4", voice=2, tie="stop")
    assert heard(read([lower + backup(4) + upper])) == [(0, 2, 60), (2, 2, 60)]


def test_a_tie_across_staves_whose_end_comes_first_in_the_file_is_one_note():
    upper = note(None) + note("G3", 3, tie="stop")
    assert heard(read([upper + backup(4) + note("G3", voice=5, staff=2, tie="start")])) == [(0, 4, 55)]


@pytest.mark.parametrize("hidden", [0, 1])
def test_a_hidden_note_in_a_chord_moves_nothing(hidden):
    chord = [note("C4"), note("E4", before="<chord/>")]
    chord[hidden] = chord[hidden].replace("<note>", '<note print-object="no">')
    assert heard(read(["".join(chord) + note("G4")])) == [(0, 1, 60), (0, 1, 64), (1, 1, 67)]


def test_midi_keeps_every_time_signature_in_order_among_changes_of_key(tmp_path):
    signatures = [(0, 4, "C"), (4, 3, "G"), (7, 2, "Ebm"), (9, 3, "C")]
    events = [(0, mido.Message("note_on", note=60)), (12 * 480, mido.Message("note_off", note=60))]
    for quarter, beats, key in signatures:
        events.append((480 * quarter, mido.MetaMessage("key_signature", key=key)))
        events.append((480 * quarter, mido.MetaMessage("time_signature", numerator=beats)))
    bars = read_midi(write_midi(tmp_path / "piece.mid", events)).bars
    assert [(bar.quarter, bar.metre) for bar in bars] == [(quarter, (beats, 4)) for quarter, beats, _ in signatures]
