"""Answer one request of the dialog. Progress and the answer are lines of JSON on standard output."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from score_audio import (
    ScoreAudioError,
    api,
    checksum,
    describe,
    explain,
    file_errors,
    find_musescore,
    results_beside,
    slug,
)
from score_audio_musescore.export import NAME, MuseScoreExport
from score_audio_musescore.plugin.form import form
from score_audio_musescore.plugin.memory import Memory
from score_audio_musescore.plugin.request import Request

# The remedies that messages name, as the dialog has them.
FIELDS = {
    "give --force to go on": "tick 'Go on anyway'",
    "give --anchor BAR=TIME": "type BAR=TIME in 'Bar anchors'",
    "give --movement": "choose a Movement",
    "with --movement": "under Movement",
    "--anchor and --labels": "bar anchors",
    "give that file with --labels": "type their times in 'Bar anchors'",
    "give each an --assign of its own": "choose one part and one instrument",
}
_OTHER_REMEDY = re.compile(r", or [a-z ]+ --[a-z][^;.,]*")  # one that the dialog has no field for


def serve(path: Path, hooks: Sequence[object]) -> None:
    try:
        with file_errors():
            request = Request.model_validate_json(path.read_bytes())
            memory = Memory(path.with_name("recordings.json"))
            if running := shutil.which(request.score.musescore):  # it can read its own files, wherever it is installed
                os.environ.setdefault("SCORE_AUDIO_MUSESCORE", running)
            if request.action == "open":
                _open(request.target)
            else:
                (_run if request.action == "run" else _describe)(request, memory, hooks)
    except Exception as error:  # a plugin cannot read standard error
        _say(error=_for_the_dialog(explain(error)))


def _describe(request: Request, memory: Memory, hooks: Sequence[object]) -> None:
    if not Path(request.score_file).is_file():
        request.score_file = memory.score_file(request.score.name)
    presets = {"score_file": request.score_file, "recording": memory.recordings.get(request.score_file, "")}
    score, error = None, ""
    try:
        score = api.inspect(request.source or _score_file(request), hooks=hooks)
    except ScoreAudioError as caught:
        error = _for_the_dialog(str(caught))
    _say(form=form(score, request.score.selection) | presets, error=error)


def _run(request: Request, memory: Memory, hooks: Sequence[object]) -> None:
    score_file = _score_file(request)
    recording = score_file.parent / request.recording
    if not recording.is_file():
        raise ScoreAudioError(f"no recording {request.recording!r}; choose its file under Recording")
    memory.remember(request.score_file, str(recording))
    folder = results_beside(score_file, f"{score_file.stem} {recording.stem}", [score_file.stem, checksum(recording)])
    # MuseScore names its tab after the file, and will not show two files of one path side by side.
    name = slug(f"{score_file.stem[:20]} {request.assignment.replace('+=', ' and ')}")
    hooks = [MuseScoreExport(request.tempo, (".mscz", ".pdf") * request.engrave, f"{name}.musicxml"), *hooks]
    result = api.run(
        request.source,
        recording,
        folder,
        assign=request.assignment,
        movement=request.movement,
        anchor=request.anchor_list,
        force=request.force,
        hooks=hooks,
        progress=_progress,
        notice=lambda remark: _say(notice=_for_the_dialog(remark)),
    )
    if f"export {NAME}" in result.reused:  # it may have been made with other boxes ticked
        result = api.export(NAME, folder, hooks=hooks, progress=_progress)
    summary = [*map(_for_the_dialog, describe(result.project.alignment)), f"The results are in {folder}"]
    pages = [page.as_uri() for page in result.exports["report"]]
    _say(summary="\n".join(summary), score=str(result.exports[NAME][0]), page=next(iter(pages), ""))


def _open(path: str) -> None:
    """In a MuseScore of its own, which outlives the dialog."""
    if not (musescore := find_musescore()):
        raise ScoreAudioError(f"MuseScore's program was not found; open {path} with File > Open")
    quiet = subprocess.DEVNULL
    subprocess.Popen([musescore.program, path], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    _say()


def _score_file(request: Request) -> Path:
    if not Path(request.score_file).is_file():
        raise ScoreAudioError("the score's file is not known; save the score, and choose it under 'Score file'")
    return Path(request.score_file).absolute()


def _for_the_dialog(message: str) -> str:
    for option, field in FIELDS.items():
        message = message.replace(option, field)
    return _OTHER_REMEDY.sub("", message)


def _progress(stage: str, done: float) -> None:
    _say_once(stage, round(float(done), 2))


@lru_cache(maxsize=1)
def _say_once(stage: str, done: float) -> None:
    _say(stage=stage, done=done)


def _say(**reply: Any) -> None:
    """The prefix tells our lines from whatever a library prints."""
    print("\nscore-audio", json.dumps(reply), flush=True)
