"""Anchors: how they are read, and what they do."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from performances import align, as_played, assert_well_formed, bars_of, chained, compose, errors, mono, play

from score_audio.align.anchors import read_anchors
from score_audio.errors import ScoreAudioError
from score_audio.export.labels import export_labels
from score_audio.score.corrections import only_movement
from score_audio.stages import Anchor

REPEATED = compose(order=[0, 1, 2, 3, 0, 1, 2, 3, 4, 5, 6, 7])


@pytest.mark.parametrize(
    ("text", "anchor"),
    [
        ("3=83.5", Anchor(2, None, 83.5)),
        ("3@2=1:23.5", Anchor(2, 2, 83.5)),
        (" Bar 3 @ 2 = 0:01:23,5 ", Anchor(2, 2, 83.5)),
        ("m. 3=83.5s", Anchor(2, None, 83.5)),
        ("3=1:23", Anchor(2, None, 83, within=1)),
    ],
)
def test_anchors_are_read_as_people_type_them(text, anchor):
    assert read_anchors(REPEATED, [text], None) == (anchor,)


@pytest.mark.parametrize("text", ["3", "=5", "3=", "3=-1", "3=1:75", "3=nan", "9=5", "3@0=5", "3-4=5"])
def test_a_bad_anchor_is_quoted_back(text):
    with pytest.raises(ScoreAudioError, match=r"(cannot read|no bar).*'"):
        read_anchors(REPEATED, [text], None)


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        (["6=10.0", "5=20.0"], "bar 6 at 0:10.00 and bar 5 at 0:20.00"),
        (["6=10.0", "6=20.0"], "bar 6 at 0:10.00 and bar 6 at 0:20.00"),
        (["2=10.0", "3=10.0"], "bar 2 at 0:10.00 and bar 3 at 0:10.00"),
        (["2@1=20.0", "2@2=10.0"], "bar 2@2 at 0:10.00 and bar 2@1 at 0:20.00"),
    ],
)
def test_contradictory_anchors_are_named(typed, named):
    with pytest.raises(ScoreAudioError, match=named):
        read_anchors(REPEATED, typed, None)


def test_a_number_in_several_movements_needs_its_movement():
    score = chained(compose(4), compose(4), movements=True)
    with pytest.raises(ScoreAudioError, match="--movement"):
        read_anchors(score, ["2=1.0"], None)
    expected = (Anchor(5, None, 1),)
    assert read_anchors(only_movement(score, 2), ["2=1.0"], None) == expected
    assert read_anchors(score, ["movement 2 bar 2=1.0"], None) == expected


LABEL_FILES = {
    "audacity regions.txt": "1.500000\t3.000000\tbar 2\r\n9.000000\t9.500000\t2@2\r\n12.0\t13.0\tapplause\r\n",
    "audacity spectral.txt": "1.5\t1.5\t2\n\\\t100.0\t900.0\n7.0\t7.0\t\n9.0\t9.0\tbar 2@2\n\\\t-1.0\t-1.0\n",
    "audacity commas.txt": "1,500000\t1,500000\tbar 2\n9,000000\t9,000000\tbar 2@2\n",
    "instants.csv": 'TIME,LABEL\n1.500000000,"bar 2"\n4.000000000,New Point\n9.000000000,"bar 2@2"\n',
    "regions.csv": "1.500000000,0,2.000000000,bar 2\n9.000000000,1,2.000000000,bar 2@2\n",
    "spreadsheet.csv": "\ufeffTime;Bar;\n9;bar 2@2;\n;;\n1,5;bar 2;\n",
    "layer.svl": '<?xml version="1.0"?><!DOCTYPE sonic-visualiser><sv><data><model sampleRate="48000"/><dataset>'
    '<point frame="72000" label="bar 2"/><point frame="432000" label="bar 2@2"/></dataset></data></sv>',
}


@pytest.mark.parametrize("name", LABEL_FILES)
def test_label_files_are_read_as_programs_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(LABEL_FILES[name].encode())
    assert read_anchors(REPEATED, [], tmp_path / name) == (Anchor(1, None, 1.5), Anchor(1, 2, 9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1.0\t1.0\tbar 1\n2.0\t2.0\tbar 99\n", "line 2: there is no bar"),
        (b"1.0\t1.0\tbar 1\nsoon\t\tbar 2\n", "line 2: cannot read the time"),
        (b"# moved by ear\n1.0,bar 1\n#REF!,bar 2\n", "line 3: cannot read the time"),
        (b"FRAME,LABEL\n44100,bar 1\n", "sample frames"),
        (b"1.0\t1.0\tapplause\n", "names a bar"),
        (b"\xff\xfe\x00", "not a label file"),
    ],
)
def test_a_bad_label_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(ScoreAudioError, match=cause):
        read_anchors(REPEATED, [], tmp_path / "labels.txt")


@given(
    numbers=st.lists(
        st.sampled_from(["0", "1", "2", "X1", "7a", "=1", 'a"1', "1,5", "1;", "十", "X"]), min_size=4, max_size=4
    )
)
def test_exported_labels_name_the_same_bars_when_read_back(tmp_path_factory, numbers):
    once = compose(4, order=[0, 1, 0, 1, 2, 3])
    once = replace(once, bars=tuple(replace(bar, number=n) for bar, n in zip(once.bars, numbers, strict=True)))
    for score in (once, chained(once, once, movements=True)):
        alignment = as_played(score, list(score.order), missed={0: 1.0})
        for path in export_labels(SimpleNamespace(alignment=alignment), tmp_path_factory.mktemp("labels")):
            anchors = read_anchors(score, [], path)
            assert [(a.bar, a.seconds) for a in anchors] == [(bar.bar, bar.onset) for bar in alignment.bars[1:]]


@pytest.mark.parametrize(("typed", "first"), [([], 0), (["10=2.3"], 8), (["12=6"], 8)])
def test_an_anchor_chooses_between_like_passages(typed, first):
    score = chained(compose(4), compose(4, seed=1), compose(4))
    samples, truth = play(score, range(first, first + 4))
    alignment = align(score, mono(samples), anchors=read_anchors(score, typed, None))
    assert bars_of(alignment) == list(range(first, first + 4))
    assert errors(alignment, truth).max() < 0.05


def test_an_anchor_moves_its_barline_and_its_notes_and_leaves_far_ones():
    score = compose()
    samples, truth = play(score)
    alignment = align(score, mono(samples), anchors=[Anchor(3, None, 6.6)])
    assert bars_of(alignment) == list(range(8))
    assert alignment.bars[3].onset == pytest.approx(6.6, abs=0.011)
    assert all(abs(note.onset - 6.6) < 0.1 for note in alignment.notes if note.note.quarter == 12)
    assert errors(alignment, [note for note in truth if abs(note[1] - 12) > 2]).max() < 0.05


def test_an_anchor_says_which_pass_an_excerpt_begins_on():
    alignment = align(REPEATED, mono(play(REPEATED, [2, 3, 4, 5])[0]), anchors=[Anchor(3, 2, 2.3)])
    assert [(bar.bar, bar.pass_number) for bar in alignment.bars] == [(2, 2), (3, 2), (4, 1), (5, 1)]


def test_anchors_carry_the_path_across_sound_that_fits_nothing():
    score = compose(16)
    samples = play(score)[0]
    samples[6 * 16000 : 26 * 16000] = 0.1 * np.random.default_rng(0).standard_normal(20 * 16000)
    anchors = [Anchor(2, None, 4.3), Anchor(8, None, 16.3), Anchor(14, None, 28.3)]
    alignment = align(score, mono(samples), anchors=anchors)
    assert bars_of(alignment) == list(range(16))
    assert max(abs(bar.onset - 0.3 - 2 * bar.bar) for bar in alignment.bars) < 1


def test_our_own_labels_given_back_change_nothing(tmp_path):
    audio = mono(play(REPEATED, [0, 1, 2, 3, 0, 1, 2, 3, 6, 7])[0][20000:])
    first = align(REPEATED, audio)
    labels = export_labels(SimpleNamespace(alignment=first), tmp_path)[0]
    again = align(REPEATED, audio, anchors=read_anchors(REPEATED, [], labels))
    assert bars_of(again) == bars_of(first)
    assert [note.onset for note in again.notes] == pytest.approx([note.onset for note in first.notes], abs=0.021)


def test_an_anchor_past_the_end_is_named():
    with pytest.raises(ScoreAudioError, match=r"bar 2 at 1:00.00 lies outside"):
        align(REPEATED, mono(play(REPEATED, [0])[0]), anchors=[Anchor(1, None, 60)])


@settings(max_examples=30)
@given(st.lists(st.builds(Anchor, st.integers(0, 7), st.sampled_from([None, 1, 2]), st.floats(0, 6.79)), max_size=3))
def test_any_anchors_are_obeyed_or_named(anchors):
    audio = mono(play(REPEATED, [2, 3, 4])[0])
    try:
        alignment = align(REPEATED, audio, anchors=anchors)
    except ScoreAudioError as error:
        assert "anchor" in str(error)
    else:
        assert_well_formed(alignment, audio)
        for anchor in anchors:
            assert any(bar.bar == anchor.bar and abs(bar.onset - anchor.seconds) < 0.035 for bar in alignment.bars)
