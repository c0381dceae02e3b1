"""Published scores, against music21 and against bar counts worked out from their marks."""

import csv

import pytest

from score_audio.errors import ScoreAudioError
from score_audio.score.midi import read_midi
from score_audio.score.musicxml import load_tree, read_musicxml
from score_audio.score.walk import walk_part

BARS_PLAYED = {
    "mozart_k464_2": 280,
    "beethoven_sym1_3": 363,
    "beethoven_sym4_3": 495,
    "bruckner_sym5_trio": 296,
    "brahms_sym1_3": 186,
    "schubert_sym5_1": 416,
    "beethoven_sym5_1": 626,
    "bach_bminor_06": 46,
    "boulanger_matin": 207,
    "liliuokalani_aloha_oe": 23,
}


def assert_agrees_with_music21(path):
    """Every written note's sounding pitch and position, and every attack once ties are merged."""
    from music21 import converter

    written, attacks = set(), set()
    for staff in converter.parse(path, forceSource=True).toSoundingPitch().parts:
        for chord in staff.flatten().notes:
            for note in getattr(chord, "notes", [chord]) if chord.quarterLength else ():
                written.add(place := (round(float(chord.offset), 4), note.pitch.midi))
                if note.tie is None or note.tie.type == "start":
                    attacks.add(place)
    score = read_musicxml(path)
    walked = [note for part in load_tree(path).findall("part") for note in walk_part(part, score.bars)]
    assert {(round(note.quarter, 4), note.pitch) for note in walked if note.pitch and note.length} == written
    assert {(round(note.quarter, 4), note.pitch) for part in score.parts for note in part.notes} == attacks


def test_pitches_and_positions_agree_with_music21_on_its_own_corpus():
    from music21 import common

    assert_agrees_with_music21(common.getCorpusFilePath() / "bach/bwv66.6.mxl")


@pytest.mark.parametrize("name", ["bruckner_sym5_trio.mxl", "corelli_op3no1_grave.xml", "mozart_k464_2.mxl"])
def test_pitches_and_positions_agree_with_music21(real_data, name):
    assert_agrees_with_music21(real_data / "scores/real" / name)


@pytest.mark.parametrize(("name", "count"), BARS_PLAYED.items())
def test_real_scores_play_the_right_number_of_bars(real_data, name, count):
    assert len(read_musicxml(real_data / f"scores/real/{name}.mxl").order) == count


def test_every_well_formed_file_with_notes_is_read(real_data):
    paths = [*real_data.glob("scores/testsuite/*.*"), *real_data.glob("scores/exporters/*xml")]
    assert len(paths) > 150
    for path in paths:
        if path.name.startswith("32ad"):  # not well-formed
            continue
        if load_tree(path).xpath("//pitch | //unpitched"):
            assert any(part.notes for part in read_musicxml(path).parts)
        else:
            with pytest.raises(ScoreAudioError, match="has no notes"):
                read_musicxml(path)


def test_parts_positions_and_pitches_match_the_labelled_recordings(real_data):
    paths = list(real_data.glob("cases/*/score.*"))
    assert paths
    for path in paths:
        score = (read_midi if path.suffix == ".mid" else read_musicxml)(path)
        with (path.parent / "truth.csv").open() as file:
            truth = {(row["part"], row["quarter"], int(row["pitch"])) for row in csv.DictReader(file)}
        assert {(part.name, f"{n.quarter:.4f}", n.pitch) for part in score.parts for n in part.notes} == truth
