"""Put the ReaScripts in REAPER's resource folder, with the path of this installation and a ReaPack index."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from score_audio import ScoreAudioError
from score_audio_reaper.lua import literal

SCRIPTS = Path(__file__).parent / "scripts"
REGISTER = "Register the actions.lua"
PROGRAM = "program.lua"


def install(program: Sequence[str], folder: Path | None) -> str:
    """`folder` is the resource folder of a portable REAPER."""
    if any(re.search(r'["\r\n]', word) for word in program):
        raise ScoreAudioError(f"REAPER cannot start {program[0]!r}; install score-audio in a path with no double quote")
    if folder is None:
        folder = _resource_folder()
        if not folder.is_dir():
            raise ScoreAudioError(
                f"REAPER has no folder {folder}; start REAPER once, or give --to the folder that it opens "
                "with Options > Show REAPER resource path"
            )
    home = folder / "Scripts" / "score-audio"
    home.mkdir(parents=True, exist_ok=True)
    files = [Path(shutil.copyfile(script, home / script.name)) for script in sorted(SCRIPTS.glob("*.lua"))]
    (home / PROGRAM).write_text(f"return {literal(list(program))}\n", "ascii")
    (home / "index.xml").write_bytes(_index([*files, home / PROGRAM]))
    return (
        f"The scripts are in {home}\n"
        f"In REAPER, choose Actions > Show action list > New action > Load ReaScript, open '{REGISTER}', and run it.\n"
        "Then look for 'score-audio' in the action list.\n"
        f"Or, with ReaPack, import this repository: {(home / 'index.xml').as_uri()}"
    )


def _resource_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"]) / "REAPER"
    return Path.home() / ("Library/Application Support/REAPER" if sys.platform == "darwin" else ".config/REAPER")


def _index(files: Sequence[Path]) -> bytes:
    """One package, as the header of the script that registers the others describes it."""
    header = (SCRIPTS / REGISTER).read_text("utf-8")
    tags, actions = dict(re.findall(r"-- @(\w+) (.+)", header)), re.findall(r"--\s+\[main\] (.+)", header)
    index = etree.Element("index", version="1", name="score-audio")
    category = etree.SubElement(index, "category", name="Stems")
    package = etree.SubElement(category, "reapack", name=REGISTER, type="script", desc=tags["description"])
    version = etree.SubElement(package, "version", name=tags["version"])
    for file in files:
        main = {"main": "main"} if file.name in actions else {}
        etree.SubElement(version, "source", main, file=file.name).text = file.as_uri()
    return etree.tostring(index, encoding="utf-8", xml_declaration=True, pretty_print=True)
