"""Choosing a device, and staying on it. No GPU is needed: the meta device and fake tensors stand in for one."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tones import aligned, line, play, sdr
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from score_audio import ArrayAudio, ScoreAudioError, current_device, using_device
from score_audio.separate import chunks, cutting, masking
from score_audio.separate.casting import Casting
from score_audio.separate.harmonic import HarmonicSeparator
from score_audio.separate.scene import separation_grid
from score_audio.separate.scissor import ScissorSeparator
from score_audio.weights import devices
from score_audio.weights.devices import Batcher

NO_GPU = pytest.mark.skipif(torch.cuda.is_available() or torch.mps.is_available(), reason="there is a GPU")
NOTES = line("first", [76, 74, 72, 71, 69, 67, 65, 64]) + line("second", [61, 65]) + line("third", [50], start=3.5)
TRIO = aligned(dict.fromkeys(("first", "second", "third"), "violin"), NOTES)
GROUPS = {"upper": ["first", "second"], "third": ["third"]}


def scenes_of(separator, rate):
    audio = ArrayAudio(np.outer([1, 0.5], play(NOTES, rate, 5)).astype(np.float32), rate)
    return [separator._scene(Casting(TRIO), audio, GROUPS, range(first, first + 20)) for first in range(0, 200, 20)]


@NO_GPU
def test_the_device_is_told_once_and_only_when_a_model_runs(monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: False)
    told = []
    with using_device("auto", told.append):
        assert told == []
        assert current_device() == current_device() == torch.device("cpu")
    assert told == ["Device: cpu."]


@NO_GPU
@pytest.mark.parametrize(("choice", "remedy"), [("auto", True), ("cpu", False)])
def test_a_gpu_that_torch_cannot_use_gets_a_remedy(monkeypatch, choice, remedy):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    told = []
    with using_device(choice, told.append):
        current_device()
    assert told[-1].startswith("There is a GPU, but torch") == remedy


@NO_GPU
@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_a_named_gpu_that_cannot_be_used_is_refused(name):
    with pytest.raises(ScoreAudioError, match=f"--device {name}: torch .*--device cpu"), using_device(name):
        pass


def test_planning_a_run_imports_no_torch():
    script = """
import sys, score_audio as s
plugins = s.api.plugins()
with s.using_device("auto"):
    plugins.find("aligner", "harmonic").loaded, plugins.find("separator", "scissor").loaded.version
    plugins.find("re-voicer", "compact").loaded.version
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@given(st.integers(0, 40), st.integers(1, 32), st.integers(1, 32))
def test_a_batch_shrinks_until_it_fits_and_nothing_is_lost_or_repeated(count, size, room):
    def work(batch):
        for done, item in enumerate(batch):
            if done == room:
                raise torch.OutOfMemoryError("CUDA out of memory")
            yield -item

    told = []
    with using_device("cpu", told.append):
        assert list(Batcher(size).map(work, iter(range(count)))) == [-item for item in range(count)]
    assert bool(told) == (min(count, size) > room)


@pytest.mark.parametrize(
    ("message", "raised"), [("MPS backend out of memory", ScoreAudioError), ("shapes differ", RuntimeError)]
)
def test_a_batch_of_one_that_fails_is_an_error(message, raised):
    def work(_batch):
        raise RuntimeError(message)

    with pytest.raises(raised):
        list(Batcher(4).map(work, range(4)))


class Watch(TorchDispatchMode):
    """Notes what would fail on a GPU or stall it. What leaves the meta device comes out as zeros."""

    def __init__(self):
        super().__init__()
        self.faults, self.fetched = set(), 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if (
            function == torch.ops.aten._to_copy.default
            and args[0].is_meta
            and kwargs.get("device") == torch.device("cpu")
        ):
            self.fetched += 1
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        result = function(*args, **kwargs or {})
        made = [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
        if len({tensor.device for tensor in given if tensor.ndim}) > 1:
            self.faults.add(f"{function} mixes devices")
        if any(tensor.is_meta and tensor.dtype in (torch.float64, torch.complex128) for tensor in made):
            self.faults.add(f"{function} needs double precision, which MPS lacks")
        return result


@pytest.mark.parametrize("kind", [ScissorSeparator, HarmonicSeparator])
@pytest.mark.parametrize("rate", [8000, 96000])
def test_separation_stays_on_the_device_until_a_batch_is_done(monkeypatch, kind, rate):
    autocast, meta, separator = torch.autocast, torch.device("meta"), kind()
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))  # meta has none
    separator.move_to(meta)
    with Watch() as watch:
        found = masking.Masker(separator.masks, separation_grid(rate), meta).stems(scenes_of(separator, rate)[:2])
    assert (watch.faults, watch.fetched) == (set(), 1)
    assert [stems["upper"].shape for stems in found] == [(2, 23 * separation_grid(rate).hop)] * 2


@pytest.mark.parametrize("separator", [ScissorSeparator(), HarmonicSeparator()], ids=["scissor", "harmonic"])
def test_a_gpus_large_batches_give_the_stems_that_single_scenes_do(monkeypatch, separator):
    scenes = [*scenes_of(separator, 22050), None]
    masker = masking.Masker(separator.masks, separation_grid(22050), torch.device("cpu"))
    alone = [masker.stems([scene])[0] for scene in scenes]
    monkeypatch.setattr(masking, "PIECEMEAL", ())
    together = masker.stems(scenes)
    assert [list(stems) for stems in together] == [list(stems) for stems in alone]
    for name in GROUPS:
        assert sdr(*(np.hstack([stems[name] for stems in found if name in stems]) for found in (alone, together))) > 35


def test_running_out_of_memory_while_separating_is_told_and_survived(monkeypatch):
    class Cramped(HarmonicSeparator):
        def masks(self, grid, spectra, casts):
            if len(casts) > 1:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return super().masks(grid, spectra, casts)

    def separate(separator):
        return np.hstack([block["first"] for block in separator(TRIO, ArrayAudio(play(NOTES, 8000, 5)[None], 8000))])

    monkeypatch.setattr(cutting, "LENGTHS", (20,))
    told = []
    with using_device("cpu", told.append):
        expected = separate(HarmonicSeparator())
        monkeypatch.setattr(chunks, "BATCHES", {"cpu": 8})
        np.testing.assert_array_equal(separate(Cramped()), expected)
    assert "ran out of memory" in told[-1]
