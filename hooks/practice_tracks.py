"""Two practice tracks for every stem, in DIR/practice/: one with it in front of the others, and one without it.

score-audio run SCORE RECORDING -o DIR --hooks practice_tracks.py
"""

from collections.abc import Iterator
from pathlib import Path

import soundfile

from score_audio import Audio, Block, Project, Register, ScoreAudioError, blocks, hookimpl, open_recording, open_wav

MIXES = {"lead": (1.0, 0.25), "minus": (0.0, 1.0)}  # the gains of the stem and of the others


def write_tracks(project: Project, folder: Path) -> list[Path]:
    if not project.stems:
        raise ScoreAudioError("there are no stems yet; run `separate` first")
    with open_recording(project.recording_path) as recording:
        for name in project.groups:
            with open_wav(project.stems[name]) as stem:
                for kind, (own, others) in MIXES.items():
                    write_mix(folder / f"{name}.{kind}.flac", recording, stem, own, others)
    return [folder]


def write_mix(path: Path, recording: Audio, stem: Audio, own: float, others: float) -> None:
    def mixed() -> Iterator[Block]:
        for whole, part in zip(blocks(recording), blocks(stem), strict=True):
            yield own * part + others * (whole - part)

    peak = max(float(abs(block).max()) for block in mixed())
    with soundfile.SoundFile(path, "w", stem.rate, stem.channels, "PCM_16") as file:
        for block in mixed():
            file.write(block.T / max(peak, 1))  # FLAC would clip


@hookimpl
def register_exporters(register: Register) -> None:
    register("practice", write_tracks, "Practice tracks for every stem")
