"""Published scores, against music21 and against bar counts worked out from their marks."""

import csv

import pytest

from score_audio.score.midi import read_midi
from score_audio.score.musescore import find_musescore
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


def test_every_well_formed_file_is_read(real_data):
    paths = [
        path for folder in ("testsuite/*.*", "exporters/*xml", "real/*") for path in real_data.glob(f"scores/{folder}")
    ]
    assert len(paths) > 160
    for path in paths:
        if not path.name.startswith("32ad"):  # not well-formed
            written = load_tree(path).xpath("//pitch | //unpitched")
            assert any(part.notes for part in read_musicxml(path).parts) == bool(written)


def sounds(score):
    return sorted((round(n.quarter, 3), round(n.length, 3), n.pitch) for part in score.parts for n in part.notes)


@pytest.mark.parametrize("name", ["bach_bminor_06", "beethoven_sym1_3", "brahms_sym1_3", "haydn_op1no1"])
def test_a_score_that_verovio_turned_into_mei_reads_as_its_source(real_data, tmp_path, name):
    import verovio

    source, toolkit = real_data / f"scores/real/{name}.mxl", verovio.toolkit()
    toolkit.setOptions({"breaks": "encoded"})
    toolkit.loadFile(str(source))
    (tmp_path / "piece.mei").write_text(toolkit.getMEI(), "utf-8")
    score, expected = read_musicxml(tmp_path / "piece.mei"), read_musicxml(source)
    assert (sounds(score), score.order) == (sounds(expected), expected.order)
    assert [part.instrument for part in score.parts] == [part.instrument for part in expected.parts]


@pytest.mark.skipif(not find_musescore(), reason="MuseScore is not installed")
def test_a_musescore_file_reads_as_its_exported_twin(real_data):
    score, twin = (
        read_musicxml(real_data / "scores" / p) for p in ("mscz/mozart_k464_2.mscx", "real/mozart_k464_2.mxl")
    )
    assert (sounds(score), score.order) == (sounds(twin), twin.order)


@pytest.mark.parametrize("name", ["bach/bwv366.krn", "chopin/mazurka06-2.krn"])
def test_kern_pitches_and_positions_agree_with_music21(name):
    from music21 import common, converter

    path = common.getCorpusFilePath() / name
    chords = [chord for chord in converter.parse(path, forceSource=True).flatten().notes if chord.quarterLength]
    notes = [(chord.offset, note) for chord in chords for note in getattr(chord, "notes", [chord])]
    attacks = {(round(float(at), 3), n.pitch.midi) for at, n in notes if n.tie is None or n.tie.type == "start"}
    assert {(quarter, pitch) for quarter, _, pitch in sounds(read_musicxml(path))} == attacks


def test_parts_positions_and_pitches_match_the_labelled_recordings(real_data):
    paths = list(real_data.glob("cases/*/score.*"))
    assert paths
    for path in paths:
        score = (read_midi if path.suffix == ".mid" else read_musicxml)(path)
        with (path.parent / "truth.csv").open() as file:
            truth = {(row["part"], row["quarter"], int(row["pitch"])) for row in csv.DictReader(file)}
        assert {(part.name, f"{n.quarter:.4f}", n.pitch) for part in score.parts for n in part.notes} == truth
