"""Put the dialog in MuseScore's plugin folders, with the full path of this installation."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_documents_path

from score_audio import ScoreAudioError, find_musescore

DIALOG = Path(__file__).with_name("score-audio.qml")
# MuseScore 4.4 has only the new controls, and Debian's 3.2 only the old, whose text field crashes it unless styled.
FOR_3 = {
    "import QtQuick.Controls 2.2": "import QtQuick.Controls 1.4\nimport QtQuick.Controls.Styles 1.4",
    "TextField {": "TextField { style: TextFieldStyle {}",
}
ENABLE = {
    3: "choose Plugins > Plugin Manager, tick 'score-audio' and press OK",
    4: "choose Plugins > Manage plugins, select 'Hear a part on another instrument' and press Enable",
}


def install(program: Sequence[str], folder: Path | None) -> str:
    """`folder` is the Plugins folder that MuseScore's preferences name."""
    if folder:
        named = re.findall(r"musescore ?([34])", str(folder), re.IGNORECASE)
        folders = {int(named[-1]) if named else _installed_version() or 4: folder}
    else:
        usual = {version: user_documents_path() / f"MuseScore{version}/Plugins" for version in ENABLE}
        started = [version for version in usual if usual[version].parent.is_dir()]
        folders = {version: usual[version] for version in started or filter(None, [_installed_version()])}
    if not folders:
        raise ScoreAudioError(
            "MuseScore was not found; start it once, or give --to the Plugins folder in its Preferences"
        )
    lines = []
    for version, plugins in folders.items():
        dialog = _write(program, plugins / "score-audio", version)
        lines += [f"The plugin for MuseScore {version} is {dialog}", f"Restart MuseScore, {ENABLE[version]}."]
    return "\n".join([*lines, "Then open a score, and choose Plugins > Hear a part on another instrument."])


def _installed_version() -> int | None:
    musescore = find_musescore()
    return min(musescore.major, 4) if musescore and musescore.major >= 3 else None


def _write(program: Sequence[str], home: Path, version: int) -> Path:
    home.mkdir(parents=True, exist_ok=True)
    request = home / "request.json"
    command = [*program, "musescore", "serve", str(request)]
    installed = {"command": command, "launcher": str(_launcher(command, home)), "request": request.as_posix()}
    text = DIALOG.read_text("utf-8")
    for new, old in FOR_3.items() if version == 3 else ():
        text = text.replace(new, old)
    (home / DIALOG.name).write_text(text.replace("installed: ({})", f"installed: ({json.dumps(installed)})"), "utf-8")
    return home / DIALOG.name


def _launcher(command: Sequence[str], home: Path) -> Path:
    """The same command as a program with no arguments."""
    if sys.platform == "win32":
        words = " ".join(f'"{word}"' for word in command).replace("%", "%%")
        path, text = home / "serve.cmd", f"@chcp 65001 >nul\n@{words}\n"
    else:
        path, text = home / "serve.sh", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    path.write_text(text, "utf-8")
    path.chmod(0o755)
    return path
