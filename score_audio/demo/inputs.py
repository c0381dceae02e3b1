"""Put the score and its recording in the output folder."""

from pathlib import Path

from score_audio.audio.writing import wav_writer
from score_audio.demo.piece import musicxml
from score_audio.errors import ScoreAudioError
from score_audio.score.musicxml import read_musicxml
from score_audio.stages import Progress
from score_audio.store.disk import publish
from score_audio.store.folder import SCRATCH, check_folder, locked
from score_audio.store.manifest import MANIFEST, Manifest
lazy from score_audio.demo.performance import render

SCORE, RECORDING = "old-hundredth.musicxml", "old-hundredth.rendered.wav"


def write_inputs(folder: Path, progress: Progress) -> tuple[Path, Path]:
    """Put the score and the recording in `folder`, unless an earlier demo has."""
    score, recording = folder / SCORE, folder / RECORDING
    check_folder(folder, inputs=[score, recording], exporters=[])
    if (folder / MANIFEST).exists() and Path(Manifest.read(folder).recording.path).name != RECORDING:
        raise ScoreAudioError(f"{folder} holds the results for another recording; choose a new or empty folder")
    with locked(folder):
        scratch = folder / SCRATCH
        scratch.mkdir(exist_ok=True)
        (scratch / SCORE).write_bytes(musicxml())
        if not recording.exists():
            audio = render(read_musicxml(scratch / SCORE), progress)
            with wav_writer(scratch / RECORDING, audio) as write:
                write(audio.samples)
            publish(scratch / RECORDING, recording)
        if not score.exists():
            publish(scratch / SCORE, score)
    return score, recording
