"""How a ReaScript and score-audio talk without either waiting: through three files with one name.

The script writes NAME.request, and deletes it to cancel. We keep NAME.status fresh, and end with NAME.result.
"""

import _thread
import json
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from itertools import count
from pathlib import Path

from score_audio import explain, file_errors
from score_audio_reaper.live import Request, answer
from score_audio_reaper.lua import literal
from score_audio_reaper.separation import NoScore, Report

PULSE = 0.25  # seconds


def serve(path: Path) -> None:
    result: Mapping[str, object]
    try:
        with file_errors(), _reporting(path) as progress:
            request = Request(**json.loads(path.read_bytes().decode(errors="surrogateescape")))
            with chdir(Path(request.project).parent):  # for paths among the options
                result = answer(request, progress)
    except Exception as error:  # nobody sees our console
        result = {"error": explain(error), "needs_score": isinstance(error, NoScore)}
    if path.exists():
        _post(path.with_suffix(".result"), result)


@contextmanager
def _reporting(request: Path) -> Iterator[Report]:
    status, over = request.with_suffix(".status"), threading.Event()
    state: dict[str, object] = {"stage": "starting", "done": 0}

    def pulse() -> None:
        for beat in count():
            with suppress(PermissionError):  # Windows replaces no file while the script is reading it
                _post(status, state | {"beat": beat})
            if over.wait(PULSE):
                return
            if not request.exists():
                _thread.interrupt_main(signal.SIGTERM)  # SIGINT may have come to us ignored
                return

    thread = threading.Thread(target=pulse, daemon=True)
    thread.start()
    try:
        yield lambda stage, done: state.update(stage=stage, done=float(done))
    finally:
        over.set()
        thread.join()
        with suppress(OSError):
            status.unlink()


def _post(path: Path, content: Mapping[str, object]) -> None:
    """By renaming, so that the script never reads half of it."""
    draft = path.with_suffix(".tmp")
    draft.write_text(f"return {literal(content)}\n", "ascii")
    draft.replace(path)
