"""Each score's recording, and where a score is saved when MuseScore will not tell a plugin."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree
from platformdirs import user_data_path

from score_audio import publish


class Memory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recordings: dict[str, str] = json.loads(path.read_bytes()) if path.exists() else {}  # by score file

    def remember(self, score_file: str, recording: str) -> None:
        draft = self.path.with_suffix(".tmp")
        draft.write_text(json.dumps(self.recordings | {score_file: recording}, indent=1), "ascii")
        publish(draft, self.path)

    def score_file(self, name: str) -> str:
        """The one known file that a score of this name can be. Where there are several, the user must say."""
        for known in (_open_in_3(), [*_recent_in_4(), *self.recordings]):
            if found := {path for path in map(Path, known) if path.stem == name and path.is_file()}:
                return str(found.pop()) if len(found) == 1 else ""
        return ""


# These lists are MuseScore's own, and only suggest what the dialog shows, so one that cannot be read is passed over.


def _open_in_3() -> Iterator[str]:
    with suppress(OSError, etree.XMLSyntaxError):
        session = etree.fromstring((user_data_path() / "MuseScore/MuseScore3/session").read_bytes())
        yield from (path.text or "" for path in session.iter("path", "name"))  # the latter, once it is autosaved


def _recent_in_4() -> Iterator[str]:
    with suppress(OSError, ValueError, KeyError):
        for entry in json.loads((user_data_path() / "MuseScore/MuseScore4/recent_files.json").read_bytes()):
            yield entry if isinstance(entry, str) else entry["path"]
