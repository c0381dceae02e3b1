"""Check the user's two files, and read the score."""

import os
from pathlib import Path

from score_audio.errors import ScoreAudioError, exists
from score_audio.options import InspectOptions
from score_audio.plugins import Plugins
from score_audio.score.corrections import correct_instruments, only_movement
from score_audio.score.model import Score


def check_file(path: Path, role: str) -> None:
    if not exists(path):
        raise ScoreAudioError(f"the {role} {path} does not exist; check the path")
    if not path.is_file():
        raise ScoreAudioError(f"the {role} {path} is not a file; name the {role}'s own file")
    if not os.access(path, os.R_OK):
        raise ScoreAudioError(f"the {role} {path} cannot be read; change its permissions")
    if not path.stat().st_size:
        raise ScoreAudioError(f"the {role} {path} is empty; copy, download or export it again")


def check_pair(score: Path, recording: Path, plugins: Plugins) -> None:
    check_file(score, "score")
    check_file(recording, "recording")
    readers = plugins.offers["score reader"]
    if recording.suffix.lower() in readers:
        both = score.suffix.lower() in readers
        remedy = "give a sound file, such as WAV or MP3" if both else "give the score first, then the recording"
        raise ScoreAudioError(f"{recording} is a score, not a recording; {remedy}")


def read_score(path: Path, plugins: Plugins) -> Score:
    check_file(path, "score")
    readers = plugins.offers["score reader"]
    if path.suffix.lower() not in readers:
        raise ScoreAudioError(f"{path} is not a score that can be read; export it as one of {', '.join(readers)}")
    reader = readers[path.suffix.lower()]
    read = reader.loaded
    with reader.blame():
        score: Score = read(path)
    return score


def read_corrected(path: Path, plugins: Plugins, options: InspectOptions) -> Score:
    score = correct_instruments(read_score(path, plugins), options["instrument"])
    return score if options["movement"] is None else only_movement(score, options["movement"])
