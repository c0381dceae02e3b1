"""What is read reaches the later stages: from each format that is converted on the way in, and with its ornaments."""

import numpy as np
import pytest
import soundfile
from lxml import etree
from score_files import musicxml, note

import score_audio
from score_audio import api
from score_audio.score.documents import load_tree
from score_audio.score.kern import kern_to_mei
from score_audio.score.musicxml import read_musicxml

KERN = "**kern\n*Iviola\n*clefC3\n*M4/4\n*MM120\n=1\n8dq\n2c\n2e\n=2\n2gT\n2f\n=3\n1c\n==\n*-\n"
MUSESCORE = score_audio.find_musescore()


def play(pitches):
    """Six seconds, between silences."""
    hertz = 440 * 2 ** ((np.repeat(pitches, 6 * 16000 // len(pitches)) - 69) / 12)
    phase = 2 * np.pi * np.cumsum(hertz) / 16000
    return np.pad(sum(0.1 / n * np.sin(n * phase) for n in range(1, 7)), 8000)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "recording.wav"
    soundfile.write(path, play([60, 64, 67, 65, 60, 60]), 16000)
    return path


@pytest.mark.parametrize(
    "suffix", [".krn", ".mei", pytest.param(".mscz", marks=pytest.mark.skipif(not MUSESCORE, reason="no MuseScore"))]
)
def test_a_part_is_handed_over_and_written_out_with_its_trill_still_a_trill(tmp_path, recording, suffix):
    (path := tmp_path / "piece.krn").write_text(KERN)
    original = read_musicxml(path).parts[0].notes
    if suffix == ".mei":
        (path := path.with_suffix(suffix)).write_bytes(kern_to_mei(KERN.encode()))
    elif suffix == ".mscz":
        content = etree.tostring(load_tree(path))
        (path := path.with_suffix(suffix)).write_bytes(
            score_audio.convert_with_musescore(MUSESCORE, content, ".musicxml", suffix)
        )
    api.run(path, recording, tmp_path / "out", assign=["viola=horn"])
    (horn,) = read_musicxml(tmp_path / "out/musescore/score.musicxml").parts
    assert horn.instrument == "horn"
    assert [(n.quarter, n.pitch, n.ornament) for n in horn.notes] == [
        (n.quarter, n.pitch, n.ornament) for n in original
    ]
    assert sum(note.ornament is not None for note in horn.notes) == 1


def test_the_upper_note_of_a_trill_goes_to_its_stem_and_an_unfamiliar_instrument_gets_one(tmp_path):
    violin, organ = play([72] * 10 + [76] * 10 + [79, 81] * 10 + [77] * 10 + [72] * 10), play([48, 52, 55, 47, 50, 48])
    soundfile.write(tmp_path / "duo.wav", violin + organ, 16000)
    trill = note("G5", 4, marks="<ornaments><trill-mark/></ornaments>")
    tune = ['<sound tempo="120"/>' + note("C5", 2) + note("E5", 2), trill, note("F5", 2) + note("C5", 2)]
    bass = [note(first, 2) + note(second, 2) for first, second in (("C3", "E3"), ("G3", "B2"), ("D3", "C3"))]
    names = [f"<part-name>{name}</part-name>" for name in ("Violin", "Organ")]
    (tmp_path / "duo.musicxml").write_text(musicxml(tune, bass, entries=names))
    api.separate(tmp_path / "duo.musicxml", tmp_path / "duo.wav", tmp_path / "out")
    during = slice(40_000, 72_000)
    for name, source in (("violin", violin), ("organ", organ)):
        error = soundfile.read(tmp_path / f"out/stems/{name}.wav")[0] - source
        assert np.sum(error[during] ** 2) < 0.04 * np.sum(source[during] ** 2)
