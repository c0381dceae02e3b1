import shutil
import subprocess
import sys

import numpy as np
import pretty_midi
import pytest
import soundfile
import torch
from click.testing import CliRunner
from tones import line, play, sdr

from score_audio import ScoreAudioError, weights
from score_audio.revoice.compact import CompactRevoicer
from score_audio.separate.scissor import ScissorSeparator
from score_audio.train import api
from score_audio.train.acoustics import GRID, Studio
from score_audio.train.analysis import analyse_clip, controls_of
from score_audio.train.command import train
from score_audio.train.losses import WEIGHTS
from score_audio.train.manifest import read_manifest
from score_audio.train.mixtures import Mixtures
from score_audio.train.multitracks import Multitracks
from score_audio.train.muon import MOMENTUM, WEIGHT_DECAY, Muon
from score_audio.train.separator import separator_recipe

HEADER = "file,start,frames,instrument,section,pitch,articulation,dynamic,library"
ROW = "a.wav,0,100,double-bass,0,40,sustain,mf,mine"
PHRASE = [60, 64, 62, None, 67, 65]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, rate = tmp_path_factory.mktemp("samples"), 48000
    clips = [
        (name, pitch, "sustain", play(line("", [pitch], start=0.05, seconds=1.2, cents=10), rate, 1.4))
        for name, pitches in (("violin", (62, 69, 76)), ("horn", (48, 55, 62)))
        for pitch in pitches
    ]
    clips.append(("horn", "", "phrase-legato", play(line("", PHRASE), rate, 4.2)))
    rows, start = [HEADER], 0
    for name, pitch, style, signal in clips:
        rows.append(f"all.wav,{start},{len(signal)},{name},0,{pitch},{style},f,mine")
        start += len(signal)
    soundfile.write(folder / "all.wav", np.concatenate([clip[3] for clip in clips]), rate)
    (folder / "manifest.csv").write_text("\n".join(rows))
    (folder / "rooms").mkdir()
    decay = np.random.default_rng(0).standard_normal((9000, 2)) * np.geomspace(0.2, 1e-4, 9000)[:, None]
    soundfile.write(folder / "rooms" / "hall.flac", decay, rate)
    return folder


@pytest.fixture(scope="module")
def corpus(samples):
    return api.load_corpus("separator", samples, print)


def test_notes_and_phrases_are_labelled_as_played(corpus):
    assert corpus.clips[0].notes[0].pitch == pytest.approx(62.1, abs=0.02)
    found = [(label.onset / 44100, label.pitch) for label in corpus.clips[-1].notes]
    np.testing.assert_allclose(found, [(played.onset, played.note.pitch) for played in line("", PHRASE)], atol=0.04)


def test_analysis_finds_each_partials_power_and_no_noise_where_there_is_none(corpus):
    bend, power = controls_of(analyse_clip(corpus.clips[0]).data[20:90])
    np.testing.assert_allclose(power[:, :8] / power[:, :1] * np.arange(1, 9) ** 2, 1, rtol=0.1)
    assert np.abs(bend).max() < 2
    assert power[:, 64:].sum() < 1e-4 * power.sum()


def test_all_the_losses_reach_the_network_and_fall(corpus):
    recipe = separator_recipe([Mixtures(corpus.clips).draw], corpus.rooms, 1)
    torch.manual_seed(0)
    batch, network = recipe.draw(np.random.default_rng(3))._replace(channels=2), recipe.build({})
    optimiser, history = torch.optim.Adam(network.parameters(), 1e-3), []
    for _ in range(16):  # the competition loss rises at first, while the others fall
        torch.manual_seed(0)  # the same room each time
        optimiser.zero_grad()
        history.append(recipe.learn(network, batch))
        optimiser.step()
    assert set(history[0]) == set(WEIGHTS)
    assert all(history[-1][name] < history[0][name] for name in WEIGHTS)
    assert all(parameter.grad.any() for parameter in network.parameters())


def test_muon_takes_the_steps_that_torchs_does():
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in ((32, 96), (96, 32), (32, 96))]
    ours, theirs = ([torch.nn.Parameter(start.clone()) for start in starts] for _ in range(2))
    reference = torch.optim.Muon(theirs, weight_decay=WEIGHT_DECAY, momentum=MOMENTUM, adjust_lr_fn="match_rms_adamw")
    for optimiser, matrices in ((Muon(ours), ours), (reference, theirs)):
        optimiser.param_groups[0]["lr"] = 0.01
        torch.manual_seed(1)
        for _ in range(3):
            for matrix in matrices:
                matrix.grad = torch.randn_like(matrix)
            optimiser.step()
    for start, one, other in zip(starts, ours, theirs, strict=True):
        assert (one - other).norm() < 0.03 * (one - start).norm()


@pytest.mark.parametrize(("model", "stage"), [("separator", ScissorSeparator), ("revoicer", CompactRevoicer)])
def test_training_resumes_and_writes_weights_that_the_stage_loads(model, stage, samples, tmp_path):
    output, steps = tmp_path / "mine.safetensors", []
    for _ in range(2):
        result = CliRunner().invoke(
            train, [model, str(samples), "-o", str(output), "--minutes", "1e-6", "--batch", "2"]
        )
        assert result.exit_code == 0, result.output
        steps.append(weights.read_weights(output, model)[2]["steps"])
    assert steps == [1, 2]
    assert sys.float_info.min / 2 > 0  # subnormal numbers are no longer flushed
    state = weights.read_weights(tmp_path / "mine.checkpoint.safetensors", model)[1]
    assert {value.item() for name, value in state.items() if name.endswith(":step")} == {2}
    assert stage(output).network.config
    assert stage(output).version != stage().version


UNDER_TORCHRUN = """
import os, torch
from score_audio.train import command, loop

step = loop._Learner.step
def step_and_tell(self, *arguments):
    skipped = step(self, 1e-3, 1)
    torch.save(self.model.state_dict(), f"rank{os.environ['RANK']}")
    return skipped
loop._Learner.step = step_and_tell
command.train()
"""


@pytest.fixture(scope="module")
def multitrack(tmp_path_factory):
    folder, midi = tmp_path_factory.mktemp("duet"), pretty_midi.PrettyMIDI()
    for name, program, pitches in (("flute", 73, [72, 76, 79, 77, 74, 72]), ("cello", 42, [48, 45, 52, 50, 43, 48])):
        notes = line(name, pitches)
        midi.instruments.append(pretty_midi.Instrument(program, name=name))
        midi.instruments[-1].notes = [pretty_midi.Note(80, n.note.pitch, n.onset, n.offset) for n in notes]
        soundfile.write(folder / f"{name}.wav", np.outer(play(notes, 22050, 4.2), [1, 0.5]), 22050)
    midi.write(folder / "duet.mid")
    return folder


def test_examples_from_a_multitrack_have_each_parts_sound_under_its_notes(multitrack):
    batch = Multitracks([multitrack], print).draw(np.random.default_rng(0), 2)
    truth = Studio([], torch.device("cpu")).record(batch.signals, batch.channels)[:2, 0].flatten(1, 2).abs()
    sheet = batch.sheet
    inside = sheet.used & (sheet.since > 0.2) & (sheet.until > 0.2)
    player, frame, peak = sheet.player[inside], sheet.frame[inside], (sheet.f0[inside] / GRID.bin_hz).round().long()
    assert (truth[player, frame, peak] > 0.5 * truth[player, frame].amax(1)).float().mean() > 0.8


def test_two_processes_fine_tune_the_shipped_weights_in_step(samples, multitrack, tmp_path):
    (tmp_path / "program.py").write_text(UNDER_TORCHRUN)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "program.py"]
    options = ["-o", "mine", "--multitracks", multitrack, "--minutes", "0.01", "--batch", "1"]
    subprocess.run([*torchrun, "separator", samples, *options], check=True, cwd=tmp_path)
    (shipped, _, before), (tuned, _, after) = (
        weights.read_weights(path, "separator") for path in (weights.SEPARATOR, tmp_path / "mine")
    )
    assert after["examples"] - before["examples"] == 2 * (after["steps"] - before["steps"]) > 0
    assert 0 < max((tuned[name] - shipped[name]).abs().max() for name in tuned) < 0.1
    torch.testing.assert_close(*(torch.load(tmp_path / f"rank{rank}") for rank in (0, 1)), rtol=0, atol=0)


def test_weights_of_another_shape_are_refused_by_name(tmp_path):
    tensors, _, about = weights.read_weights(weights.SEPARATOR, "separator")
    tensors.popitem()
    weights.write_weights(tmp_path / "mine", "separator", tensors, {}, about)
    with pytest.raises(ScoreAudioError, match="mine is for another form of the network"):
        ScissorSeparator(tmp_path / "mine").move_to(torch.device("cpu"))


def test_training_overwrites_no_other_file(samples, tmp_path):
    (other := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ScoreAudioError, match="as weights"):
        api.train("separator", samples, other, api.Run(tmp_path / "checkpoint", 1, 1e-3, 1))
    assert other.read_text() == "mine"


def test_a_mistyped_checkpoint_does_not_cost_the_trained_weights(samples, tmp_path):
    output = shutil.copy(weights.SEPARATOR, tmp_path / "trained.safetensors")
    with pytest.raises(ScoreAudioError, match="would replace trained ones"):
        api.train("separator", samples, output, api.Run(tmp_path / "mistyped", 1, 1e-3, 1))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("all.wav", None, "does not exist"), ("all.wav", [np.nan], "NaNs"), ("rooms/dead.wav", [0.0], "silent")],
)
def test_a_bad_sample_is_named(samples, tmp_path, file, content, cause):
    folder = shutil.copytree(samples, tmp_path / "samples")
    (folder / file).unlink(missing_ok=True)
    if content:
        soundfile.write(folder / file, content, 44100, "FLOAT")
    with pytest.raises(ScoreAudioError, match=f"{file}.*{cause}"):
        api.load_corpus("separator", folder, print)


def test_a_bank_keeps_the_sound_and_its_size_limit(samples, corpus, tmp_path):
    api.make_bank("separator", samples, tmp_path / "all", megabytes=5)
    banked = {clip.entry: clip for clip in api.load_corpus("separator", tmp_path / "all", print).clips}
    for clip in corpus.clips:
        assert banked[clip.entry].notes == clip.notes
        assert sdr(clip.data.astype(float), banked[clip.entry].data.astype(float)) > 30
    half = (tmp_path / "all").stat().st_size / 2
    api.make_bank("separator", samples, tmp_path / "half", megabytes=half / 2**20)
    assert (tmp_path / "half").stat().st_size <= half


def test_a_bank_trains_without_the_audio_and_score_libraries(samples, tmp_path):
    api.make_bank("revoicer", samples, tmp_path / "bank", megabytes=5)
    program = (
        "import sys, runpy; sys.modules.update(dict.fromkeys(['soundfile', 'soxr', 'av', 'lxml', 'numba', 'pluggy']));"
        "runpy.run_module('score_audio.train.command', run_name='__main__')"
    )
    arguments = ["revoicer", tmp_path / "bank", "-o", tmp_path / "out", "--minutes", "1e-6", "--workers", "1"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert weights.read_weights(tmp_path / "out", "revoicer")[2]["steps"] == 1


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{HEADER}\r\n{ROW}\r\n,,,\r\n",
        f"My samples\n\n{HEADER.upper()}\n{ROW}".replace(",", ";"),
        f"{HEADER}\na.wav, 0, 100.0, Double Bass, FALSE, 40, Sustain, MF, Mine",
    ],
)
def test_a_manifest_from_a_spreadsheet_reads_like_a_clean_one(text, tmp_path):
    (tmp_path / "clean").write_text(f"{HEADER}\n{ROW}")
    (tmp_path / "saved").write_bytes(text.encode())
    assert read_manifest(tmp_path / "saved") == read_manifest(tmp_path / "clean")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        (HEADER, "lists no clips"),
        (f"{HEADER}\n{ROW.replace('100', '1.234')}", "line 2: frames is '1.234'"),
        (f"{HEADER}\n{ROW.replace('40', '440')}", "line 2: pitch is 440"),
        (f"{HEADER}\n{ROW.replace('double-bass', 'kazoo')}", "line 2: instrument is 'kazoo'"),
    ],
)
def test_a_bad_manifest_names_the_cause(text, cause, tmp_path):
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(ScoreAudioError, match=cause):
        read_manifest(tmp_path / "manifest.csv")


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in weights.SEPARATOR.parent.glob("*.safetensors")) < 25e6
