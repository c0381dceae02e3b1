"""A small folder of samples: a violinist with vibrato, and others without, and a way to train on it."""

from unittest.mock import patch

import numpy as np
import soundfile
from click.testing import CliRunner

from score_audio.harmonic.nmf import hertz
from score_audio.train.command import train


def adatt(*arguments):
    """Run `train adatt`. Training takes four steps, whatever the clock says."""
    with patch("score_audio.train.loop.agree", side_effect=[1, 1, 1, 0]):
        result = CliRunner().invoke(train, ["adatt", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def held(pitch, seconds, rate, *, cents=0.0):
    """One note, with a vibrato of that depth."""
    time = np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(hertz(pitch + cents / 100 * np.sin(2 * np.pi * 5.7 * time))) / rate
    envelope = np.minimum(time, seconds - time).clip(0, 0.03) / 0.03
    return (0.1 * envelope * sum(np.sin(k * phase + k * k) / k for k in range(1, 7))).astype(np.float32)


def write_samples(folder, instruments=("violin", "flute")):
    rows, sounds = ["file,start,frames,instrument,pitch,articulation"], []
    for name in instruments:
        for pitch in (64, 67, 71, 74):
            rows.append(f"all.wav,{sum(map(len, sounds))},88200,{name},{pitch},sustain")
            sounds.append(held(pitch, 2, 44100, cents=20 * (name == "violin")))
    soundfile.write(folder / "all.wav", np.concatenate(sounds), 44100)
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder
