import csv
import shutil

import numpy as np
import pytest
import soundfile
import torch
from players import adatt, held, write_samples

from score_audio import ScoreAudioError, weights
from score_audio.revoice.conditions import FrameNote, Line
from score_audio.score.vocabulary import TIMBRES
from score_audio.train import api, pairs
from score_audio.train.ablation import note_f1
from score_audio.train.analysis import analyse_line
from score_audio.train.judge import Judge, chroma_score
from score_audio.train.sources import CLUSTERS, Sources

LINE = Line([FrameNote(0, 128, 69)], np.zeros(128, np.float32), np.ones(128, np.float32))


def note(pitch=69, cents=0):
    return analyse_line(held(pitch, 1.5, 44100, cents=cents), LINE.notes, 128)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return write_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="module")
def made(samples):
    adatt("pairs", samples, weights.REVOICER, "-o", samples / "pairs", "--each", 1)
    return samples / "pairs"


def rows(folder):
    return list(csv.DictReader((folder / "pairs.csv").read_text().splitlines()))


def test_every_instrument_is_in_one_cluster_and_pairs_stay_within_it(tmp_path):
    assert sorted(name for cluster in CLUSTERS for name in cluster) == sorted(TIMBRES)
    clips = api.load_corpus("revoicer", write_samples(tmp_path, ("violin", "oboe", "horn")), print).clips
    assert Sources(clips).directions() == [("violin", "oboe"), ("oboe", "violin")]


def test_the_judge_knows_a_player_by_their_vibrato(samples):
    judge = Judge(api.load_corpus("revoicer", samples, print).clips)
    assert judge(note(cents=20), LINE.notes, "flute", "violin") > 0 > judge(note(), LINE.notes, "flute", "violin")


def test_the_chroma_score_hears_a_vibrato_and_fails_a_wrong_note():
    same, vibrato, wrong = (chroma_score(LINE, note(), other) for other in (note(), note(cents=25), note(69.6)))
    assert same == pytest.approx(1, abs=1e-4)
    assert 0.95 > vibrato > 0.7 > 0.3 > wrong


def test_note_f1_counts_wrong_notes():
    line = LINE._replace(notes=[FrameNote(0, 86, 69), FrameNote(86, 172, 72)])
    scores = [note_f1(line, np.hstack([held(69, 1, 44100), held(p, 1, 44100)]), "flute") for p in (72, 74)]
    assert scores == [1, 0.5]


@pytest.mark.parametrize(("least", "expected"), [(0.7, (0.8, 1.0)), (2, None)])
def test_the_search_takes_the_judges_choice_among_those_that_keep_the_tune(least, expected, monkeypatch):
    def transfer(betas, alphas):  # the less control, the better for the judge and the worse the chroma
        return [pairs.Candidate(b, a, a * 0.5 + b * 0.3, -a - b, None) for b, a in zip(betas, alphas, strict=True)]

    monkeypatch.setattr(pairs, "LEAST_CHROMA", least)
    chosen = pairs.choose(transfer)
    assert (chosen and chosen[:2]) == pytest.approx(expected)


def test_each_pair_is_listed_as_model_labelled_and_can_be_listened_to(made):
    assert [(row["source"], row["target"], row["labelled_by"]) for row in rows(made)] == [
        ("violin", "flute", "model"),
        ("flute", "violin", "model"),
    ]
    assert all(float(row["chroma"]) >= 0.7 for row in rows(made))
    assert all(soundfile.read(made / f"{row['pair']}.flac")[0].std() > 0.05 for row in rows(made))


def test_a_listener_rejects_pairs_in_a_spreadsheet(made, tmp_path):
    folder, (first, second) = shutil.copytree(made, tmp_path / "pairs"), (row["pair"] for row in rows(made))

    def read(a, b):
        (folder / "pairs.csv").write_bytes(f"\ufeffPair;Keep\r\n{first};{a}\r\n{second}; {b}\r\n;\r\n".encode())
        return pairs.read_pairs(folder)

    (kept,) = read("No", "TRUE")
    assert np.array_equal(kept[0], np.load(made / f"{second}.npz")["arr_0"])
    with pytest.raises(ScoreAudioError, match="keeps no pair"):
        read("no", "")
    with pytest.raises(ScoreAudioError, match="line 3: keep is 'maybe'"):
        read("yes", "maybe")


@pytest.mark.parametrize(
    ("flags", "trained"), [((), {"predictors", "f0", "rms"}), (("--smart-control",), {"predictors"})]
)
def test_the_second_stage_changes_the_predictors_and_nothing_else(made, tmp_path, flags, trained):
    folder = shutil.copytree(made, tmp_path / "pairs")
    (folder / "pairs.csv").write_text((made / "pairs.csv").read_text().replace(",no,", ",yes,"))
    options = ["--batch", 2, "--learning-rate", 1, *flags]
    adatt("predictors", folder, weights.REVOICER, "-o", tmp_path / "out", *options)
    before, after = (weights.read_weights(path, "revoicer")[0] for path in (weights.REVOICER, tmp_path / "out"))
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert all("predictor" in name for name in changed)
    assert {name.split(".")[1] for name in changed} == trained


def test_the_ablation_measures_and_plots(samples, tmp_path):
    pytest.importorskip("matplotlib")
    output = adatt("ablation", samples, weights.REVOICER, "--each", 1, "--plot", tmp_path / "plot.png")
    assert float(output.split("chroma ")[1][:5]) > 0.6
    assert float(output.split("violin to flute, source: ")[1][:4]) == pytest.approx(20, abs=2)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
