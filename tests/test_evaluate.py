import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from fakes import RATE, Fakes, Stage
from hypothesis import given
from hypothesis import strategies as st
from tones import aligned, line, play, sdr

from score_audio import ArrayAudio, Part, ScoreAudioError, hookimpl
from score_audio.cli import main
from score_audio.demo.piece import musicxml
from score_audio.evaluate.api import evaluate
from score_audio.evaluate.corruptions import CORRUPTIONS
from score_audio.evaluate.metrics import measure
from score_audio.evaluate.multitrack import Multitrack, find_pieces, open_multitrack
from score_audio.evaluate.systems import load_systems
from score_audio.evaluate.track_names import match_tracks
from score_audio.plugins import Plugins
from score_audio.score.identify import named_in
from score_audio.separate.network import Config, Scissor
from score_audio.weights import write_weights

PARTS = ["violin-1", "violin-2", "viola", "cello"]
BY_NAME = {corrupt.name: corrupt for corrupt in CORRUPTIONS}
TRIO = aligned(
    {"flute": "flute", "oboe": "oboe", "cello": "cello"},
    [*line("flute", range(72, 92)), *line("oboe", range(60, 80)), *line("cello", range(40, 60))],
)


def noise(seed, seconds=4, channels=1):
    return np.random.default_rng(seed).uniform(-0.1, 0.1, (channels, int(RATE * seconds))).astype(np.float32)


def write_piece(folder, names=PARTS, inner="."):
    (folder / inner).mkdir(parents=True, exist_ok=True)
    (folder / "hymn.musicxml").write_bytes(musicxml())
    for seed, name in enumerate(names):
        soundfile.write(folder / inner / f"{name}.wav", noise(seed).T, RATE, "FLOAT")
    return folder


def write_control(path):
    config = {"tokens": False, "score": False, "band_width": 4, "band_dilations": [1]}
    write_weights(path, "separator", Scissor(Config(**config)).state_dict(), {}, {"config": config})
    return path


class Quarters:
    """A separator that gives a quarter of the mixture to each part that has notes."""

    @staticmethod
    def separate(alignment, audio, **_options):
        heard = {played.part for played in alignment.notes}
        yield {part: audio.read(0, audio.frames) * (part in heard) / 4 for part in PARTS}

    @hookimpl
    def register_separators(self, register):
        register("quarters", Stage("separate", self.separate, []))


def scored(folder, *separators, **options):
    return evaluate(folder, separators=separators or ["quarters"], hooks=[Fakes(), Quarters()], **options)


@pytest.mark.parametrize(
    "names",
    [
        ["violin-1", "violin-2", "viola", "cello"],
        ["Violin I", "Violin II", "Viola", "Violoncello"],
        ["02 1st Violin", "01 2nd Violin", "03 Viola", "04 Cello"],
        ["Vln1", "Vln2", "Vla", "Vc"],
        ["4_Violino_01", "3_Violino_02", "2_Bratsche", "1_Violoncelle"],
        ["AuSep_1_vn_24_Pirates", "AuSep_2_vn_24_Pirates", "AuSep_3_va_24_Pirates", "AuSep_4_vc_24_Pirates"],
        ["Viola Quintet - Vn 1", "Viola Quintet - Vn 2", "Viola Quintet - Viola", "Viola Quintet - Cello"],
    ],
)
def test_tracks_are_found_by_the_names_that_people_give_them(names):
    parts = [Part(name, name, named_in(name)[0], ()) for name in PARTS]
    found = match_tracks(parts, sorted(Path(f"{name}.wav") for name in names))
    assert {part: file.stem for part, file in found.items()} == dict(zip(PARTS, names, strict=True))


def test_the_mixture_is_the_tracks_and_the_background_but_not_a_ready_made_mix(tmp_path):
    folder = write_piece(tmp_path / "hymn", [*PARTS, "room noise", "Full Mix", "hymn"], inner="stems")
    soundfile.write(folder / "stems/cello.wav", noise(3, seconds=5, channels=2).T, RATE, "FLOAT")
    (folder / "hymn.mid").write_bytes(b"not read")
    (folder / "stems/._viola.wav").write_bytes(b"not read")
    plugins = Plugins([Fakes()])
    (piece,) = find_pieces([tmp_path, folder], plugins)
    with open_multitrack(piece, plugins.find("aligner", "harmonic")) as multitrack:
        expected = noise(3, seconds=5, channels=2)
        expected[:, : 4 * RATE] += sum(noise(seed) for seed in (0, 1, 2, 4))
        np.testing.assert_allclose(multitrack.mixture.read(0, multitrack.mixture.frames), expected, atol=1e-6)
        assert {(track.channels, track.frames) for track in multitrack.tracks.values()} == {(2, 5 * RATE)}
        assert (piece.name, list(multitrack.tracks)) == ("hymn", PARTS)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["violin left", "violin right", "viola", "cello"], "no clear track for violin-1, violin-2 among 'violin left"),
        (PARTS[:3], "no clear track for cello"),
        ([*PARTS, "tuba"], r"no part of its score \('tuba.wav'\)"),
        ([], "no sound files"),
    ],
)
def test_a_doubtful_folder_is_refused_before_any_piece_is_aligned(tmp_path, names, message):
    write_piece(tmp_path / "a")
    write_piece(tmp_path / "b", names)
    fakes = Fakes()
    with pytest.raises(ScoreAudioError, match=message):
        evaluate(tmp_path, hooks=[fakes])
    assert not fakes.calls


def test_tracks_at_different_rates_are_refused(tmp_path):
    soundfile.write(write_piece(tmp_path) / "cello.wav", noise(0).T, 2 * RATE)
    with pytest.raises(ScoreAudioError, match=r"cello\.wav.*export all the tracks alike"):
        scored(tmp_path)


def test_an_excerpt_keeps_its_notes_on_its_sound():
    whole = ArrayAudio(play(TRIO.notes, RATE, 13)[None], RATE)
    excerpt = Multitrack({"flute": whole}, whole, TRIO).excerpt(3)
    heard = excerpt.mixture.read(0, excerpt.mixture.frames)[0]
    assert not excerpt.mixture.read(-100, 0).any()
    np.testing.assert_array_equal(heard, whole.samples[0, 5 * RATE : 8 * RATE])
    assert [round(n.onset, 6) for n in excerpt.alignment.notes if n.part == "flute"] == [0, 0.1, 0.7, 1.3, 1.9, 2.5]


@given(st.lists(st.integers(1, 4 * RATE - 1), unique=True, max_size=6))
def test_both_ratios_match_their_definitions_however_the_stems_are_cut_up(cuts):
    true = noise(0, channels=2) * np.repeat(np.float32([1, 2, 0.001, 4]), RATE)
    estimate = true + noise(1, channels=2) / 10
    tracks = {"a": ArrayAudio(true, RATE), "tacet": ArrayAudio(true / 1000, RATE)}
    found = measure(tracks, ({"a": block, "tacet": block} for block in np.split(estimate, sorted(cuts), axis=1)))
    middle = slice(RATE, 2 * RATE)  # of the three seconds that are not a rest
    assert found == {"a": pytest.approx((sdr(true, estimate), sdr(true[:, middle], estimate[:, middle])), abs=1e-3)}


def test_stems_of_the_wrong_length_get_no_score():
    with pytest.raises(ValueError, match="samples long"):
        measure({"a": ArrayAudio(noise(0), RATE)}, [{"a": noise(0, seconds=3)}])


def test_there_are_33_corruptions_in_five_families():
    assert (len(BY_NAME), len({corrupt.family for corrupt in CORRUPTIONS})) == (33, 5)


@given(st.integers(0, 1000))
def test_every_corruption_is_repeatable_and_leaves_a_sound_alignment_with_no_trace_of_the_right_one(seed):
    for corrupt in CORRUPTIONS:
        wrong = corrupt(TRIO, 13, seed)
        assert wrong == corrupt(TRIO, 13, seed)
        assert set(wrong.notes) != set(TRIO.notes)
        assert [played.onset for played in wrong.notes] == sorted(played.onset for played in wrong.notes)
        assert all(0 <= played.onset < played.offset <= 13 for played in wrong.notes)
        written = {(part.name, note) for part in wrong.score.parts for note in part.notes}
        assert written == {(played.part, played.note) for played in wrong.notes}


@pytest.mark.parametrize(
    ("name", "intact", "total"),
    [
        ("75% of notes deleted", 15, 15),
        ("50% wrong pitches", 30, 60),
        ("25% extra notes", 60, 75),
        ("two parts missing", 20, 20),
        ("two parts swapped", 20, 60),
        ("100% of notes relabelled", 0, 60),
        ("score withheld", 0, 0),
    ],
)
def test_a_corruption_changes_as_many_notes_as_it_says(name, intact, total):
    notes = BY_NAME[name](TRIO, 13, 0).notes
    assert (len(set(notes) & set(TRIO.notes)), len(notes)) == (intact, total)


def test_jitter_reaches_its_stated_size_and_no_further():
    right = {(played.part, played.note): played.offset for played in TRIO.notes}
    moves = [abs(n.offset - right[n.part, n.note]) for n in BY_NAME["jitter of 0.4 s"](TRIO, 13, 0).notes]
    assert 0.35 < max(moves) <= 0.4


def test_the_control_learns_nothing_from_the_notes(tmp_path):
    (control,) = load_systems([write_control(tmp_path / "mine.safetensors")], Plugins(), with_control=True)
    tracks = {part.name: ArrayAudio(noise(seed, 1), RATE) for seed, part in enumerate(TRIO.score.parts)}
    multitrack = Multitrack(tracks, ArrayAudio(sum(track.samples for track in tracks.values()), RATE), TRIO)
    alone = BY_NAME["two parts missing"](TRIO, 1, 0)
    found = control.score(multitrack, TRIO)
    assert found == control.score(replace(multitrack, alignment=alone), alone)
    assert all(ratios.whole != 0 for ratios in found.values())  # which is what silence scores


def test_several_separators_and_pieces_give_one_table(tmp_path):
    for name in ("one", "t|wo"):
        write_piece(tmp_path / "set" / name)
    found = scored(tmp_path / "set", "quarters", write_control(tmp_path / "mine.safetensors"), corruptions=True)
    # A quarter of four equal noises leaves three quarters of each one's energy as error.
    assert found.mean("quarters") == pytest.approx((1.25, 1.25), abs=0.05)
    assert found.mean("quarters", "two parts missing").whole == pytest.approx(1.25 / 2, abs=0.05)
    assert len({found.mean("mine", name) for name in ["clean", *BY_NAME]}) == 1
    rows = [[cell.strip() for cell in row.split(" | ")] for row in found.summary().splitlines()]
    assert [row[0] for row in rows[4:7]] == ["| one", r"| t\|wo", "| mean"]
    assert ["| note presence", "score withheld", "0.00"] in [row[:3] for row in rows]


@pytest.mark.parametrize(("separator", "message"), [("nonesuch", "choose from scissor"), (__file__, "as weights")])
def test_an_unknown_separator_is_refused(tmp_path, separator, message):
    with pytest.raises(ScoreAudioError, match=message):
        scored(write_piece(tmp_path), separator)


def test_the_command_scores_the_real_stages_on_real_players(real_data):
    arguments = ["evaluate", str(real_data / "cases/urmp-12"), "--separator", "harmonic", "--seconds", "4", "--json"]
    rows = json.loads(CliRunner().invoke(main, arguments).stdout)
    assert [row["part"] for row in rows] == ["violin-1", "violin-2", "cello"]
    assert np.mean([row["sdr"] for row in rows]) > 3
