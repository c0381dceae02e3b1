"""The mix as an MP3 to send to someone, at -16 LUFS, in DIR/mp3/.

score-audio run SCORE RECORDING -o DIR --assign viola=horn --hooks mix_mp3.py
"""

import json
from itertools import chain
from pathlib import Path

import av
import soundfile
from av.filter.loudnorm import stats

from score_audio import Project, Register, hookimpl

LOUDNESS = -16  # LUFS
CEILING = -1  # dB, true peak
RATE = 44100


def write_mp3(project: Project, folder: Path) -> list[Path]:
    """One gain for the whole piece, so that its dynamics are kept. With nothing assigned, it is the recording."""
    source, path = project.mix or project.recording_path, folder / "mix.mp3"
    with av.open(source) as sound:
        measured = json.loads(stats("", sound.streams.audio[0]))
    gain = min(LOUDNESS - float(measured["input_i"]), CEILING - float(measured["input_tp"]))
    channels = min(project.channels, 2)
    convert = av.AudioResampler("fltp", f"{channels}c", RATE)
    with av.open(source) as sound, soundfile.SoundFile(path, "w", RATE, channels, compression_level=0.2) as mp3:
        for frame in chain(sound.decode(audio=0), [None]):  # None asks for the last samples
            for converted in convert.resample(frame):
                mp3.write(converted.to_ndarray().T * 10 ** (gain / 20))
    return [path]


@hookimpl
def register_exporters(register: Register) -> None:
    register("mp3", write_mp3, "The mix as an MP3, at a standard loudness")
