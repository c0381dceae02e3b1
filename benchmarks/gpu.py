"""The separator on a CUDA GPU: agreement with the CPU, speed, memory, a profile, and running out of memory.

With `cpu` as its argument it tries itself out, in small, on a machine that has none.
"""

import cProfile
import pstats
import sys
import time
from unittest.mock import patch

import numpy as np
import torch
from invented import RATE, Rendition, invent

from score_audio.audio.source import ArrayAudio, Block
from score_audio.separate import chunks
from score_audio.separate.masking import Masker
from score_audio.separate.scissor import ScissorSeparator
from score_audio.stages import Alignment
from score_audio.weights.devices import using_device

SEPARATOR = ScissorSeparator()


class Trial:
    def __init__(self, device: str, seconds: int, parts: int) -> None:
        self.device, self.seconds = device, seconds
        self.piece: Alignment = invent(seconds, parts)
        sound = Rendition(self.piece)
        self.audio = ArrayAudio(sound.read(0, sound.frames), RATE)

    def stems(self, device: str, seconds: float) -> Block:
        with using_device(device, print):
            found = SEPARATOR(self.piece, self.audio, span=(0, int(seconds * RATE)))
            return np.concatenate([np.stack(list(stems.values())) for stems in found], axis=-1)

    def speed(self) -> float:
        """Times real time, from samples in memory to stems in memory."""
        start = time.perf_counter()
        with using_device(self.device):
            for _ in SEPARATOR(self.piece, self.audio):
                pass
        return self.seconds / (time.perf_counter() - start)

    def profile(self) -> None:
        """Of the thread that feeds the device. Time spent waiting for the device counts under `cpu` and `to`."""
        calls, stems = cProfile.Profile(), Masker.stems
        with patch.object(Masker, "stems", lambda *given: calls.runcall(stems, *given)):
            print(f"Profiled, {self.seconds / self.speed():.2f} s in all:")
        pstats.Stats(calls).strip_dirs().sort_stats("tottime").print_stats(12)


def agreement(reference: Block, other: Block) -> str:
    signal, error = (np.square(stems).sum(axis=(1, 2)) for stems in (reference, reference - other))
    ratios = 10 * np.log10(signal[signal > 0] / (error[signal > 0] + 1e-20))
    return f"median {np.median(ratios):.1f} dB, worst stem {ratios.min():.1f} dB"


def run_short_of_memory(trial: Trial) -> None:
    torch.cuda.reset_peak_memory_stats()
    whole = trial.stems("cuda", 80)
    limit = 0.4 * torch.cuda.max_memory_allocated()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.get_device_properties(0).total_memory)
    print(f"Limited to {limit / 1e9:.2f} GB, against unlimited: {agreement(whole, trial.stems('cuda', 80))}")
    torch.cuda.set_per_process_memory_fraction(1.0)


def main(device: str = "cuda") -> None:
    cuda, default = device == "cuda", chunks.BATCHES[device]
    trials = []
    for seconds, parts, compared in ((600, 4, 25), (60, 40, 6)) if cuda else ((3, 2, 1),):
        trials.append(trial := Trial(device, seconds, parts))
        found = agreement(trial.stems("cpu", compared), trial.stems(device, compared))
        print(f"{parts} parts for {seconds} s. Against the CPU, over {compared} s: {found}")
        for label, size in (("first call", default), ("again", default), ("again", 2), ("again", 2 * default)):
            chunks.BATCHES[device] = size
            if cuda:
                torch.cuda.reset_peak_memory_stats()
            speed, peak = trial.speed(), torch.cuda.max_memory_allocated() / 1e9
            print(f"  {label}, batches of {size}: {speed:.0f} times real time, {peak:.2f} GB", flush=True)
        chunks.BATCHES[device] = default
    if cuda:
        run_short_of_memory(trials[0])
    for trial in trials:
        trial.profile()


if __name__ == "__main__":
    main(*sys.argv[1:])
