"""The pitch of a solo recording that has no score, from torchcrepe."""

import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType

import numpy as np
import soxr
import torch
from numpy.typing import NDArray

from score_audio.audio.source import Audio
from score_audio.harmonic.pitch import Curve
from score_audio.stages import Progress
from score_audio.weights.devices import current_device

RATE, WINDOW = 16000, 1024
MODEL = "tiny"  # "full" takes ten times as long
LOWEST_PITCH, BINS_PER_SEMITONE = 23.46, 5  # of the network's 360 outputs
BATCH = 128  # frames
REACH = 4  # bins either side of the strongest, over which the pitch is averaged


@cache
def _network() -> Callable[..., torch.Tensor]:
    # torchcrepe imports torchaudio only to read files, and that fails to load beside a CPU-only torch.
    stand_in = ModuleType("torchaudio")
    sys.modules.setdefault("torchaudio", stand_in)
    try:
        from torchcrepe import infer
    finally:
        if sys.modules["torchaudio"] is stand_in:
            del sys.modules["torchaudio"]
    return infer


def estimate_pitch(
    audio: Audio, channel: int, hop: int, wanted: NDArray[np.bool_], progress: Progress
) -> tuple[Curve, Curve]:
    """MIDI pitch and a confidence from 0 to 1, in the middle of each frame of `hop` samples that is `wanted`."""
    pitch, confidence = np.zeros((2, len(wanted)), np.float32)
    margin = WINDOW * audio.rate // RATE
    for first in range(0, len(wanted), BATCH):
        frames = np.flatnonzero(wanted[first : first + BATCH])
        if len(frames):
            samples = audio.read(first * hop - margin, (first + BATCH) * hop + margin)[channel]
            starts = (((frames + 0.5) * hop + margin) * RATE / audio.rate - WINDOW / 2).astype(int)
            windows = soxr.resample(samples, audio.rate, RATE)[starts[:, None] + np.arange(WINDOW)]
            pitch[first + frames], confidence[first + frames] = _decode(_salience(windows))
        progress(min(1, (first + BATCH) / len(wanted)))
    return pitch, confidence


def _salience(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    windows = (windows - windows.mean(axis=1, keepdims=True)) / (windows.std(axis=1, keepdims=True) + 1e-10)
    with torch.no_grad():
        device = current_device()
        return _network()(torch.from_numpy(windows).to(device), MODEL, device).cpu().numpy()


def _decode(salience: NDArray[np.float32]) -> tuple[Curve, Curve]:
    """Not torchcrepe's own decoding, which adds random dither: the same input must give the same notes."""
    bins = np.arange(salience.shape[1])
    near = salience * (np.abs(bins - salience.argmax(axis=1, keepdims=True)) <= REACH)
    pitch = LOWEST_PITCH + near @ bins / (near.sum(axis=1) + 1e-20) / BINS_PER_SEMITONE
    return pitch.astype(np.float32), salience.max(axis=1)
