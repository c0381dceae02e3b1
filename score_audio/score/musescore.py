"""Finding an installed MuseScore, and having it convert a file."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from score_audio.errors import ScoreAudioError

SETTING = "SCORE_AUDIO_MUSESCORE"  # the environment variable that names the program
TIMEOUT = 300  # seconds
EXPORT_BY_HAND = "in MuseScore choose File > Export > MusicXML, and give that file"

_COMMANDS = ("mscore4portable", "MuseScore4", "mscore4", "musescore4", "MuseScore3", "mscore3", "musescore3")
_UNNUMBERED_COMMANDS = ("mscore", "musescore", "mscore-portable")
# Otherwise it needs a display. Its builds for macOS and Windows have no such mode, and need none.
_HEADLESS = {"QT_QPA_PLATFORM": "offscreen", "MU_QT_QPA_PLATFORM": "offscreen", "QT_QUICK_BACKEND": "software"}


@dataclass(frozen=True, slots=True)
class MuseScore:
    program: Path
    major: int  # its version


def find_musescore() -> MuseScore | None:
    """The newest one installed, or the one that SCORE_AUDIO_MUSESCORE names."""
    if chosen := os.environ.get(SETTING):
        program = shutil.which(chosen)
        if not (found := program and _identify(Path(program))):
            raise ScoreAudioError(f"cannot be converted, as {SETTING} ({chosen!r}) is not MuseScore; correct it")
        return found
    installed = filter(None, map(_identify, dict.fromkeys(_candidates())))
    return max(installed, key=lambda musescore: musescore.major, default=None)


def convert_with_musescore(musescore: MuseScore, content: bytes, source: str, target: str) -> bytes:
    """Convert between two kinds of file, named by their suffixes. An error's text follows the file's name."""
    # It works on a copy under a name of ours, so the user's file is safe and its name is never read as an option.
    with TemporaryDirectory(prefix="score-audio-") as folder:
        given, made = Path(folder, f"given{source}"), Path(folder, f"made{target}")
        given.write_bytes(content)
        # -f lets 3.2 open a file from 3.6. It also "opens" a 4.x file, as an empty score: callers compare versions.
        status = _run(musescore.program, "-f", "-o", str(made), str(given)).returncode
        if status or not made.is_file():
            raise ScoreAudioError(f"was not converted by {musescore.program} (exit status {status}); {EXPORT_BY_HAND}")
        return made.read_bytes()


def _candidates() -> Iterator[Path]:
    yield from (Path(found) for name in _COMMANDS + _UNNUMBERED_COMMANDS if (found := shutil.which(name)))
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield from sorted(folder.glob("MuseScore*.app/Contents/MacOS/mscore"), reverse=True)
    for folder in (Path.home() / "Applications", Path.home() / ".local/bin"):
        yield from sorted(folder.glob("MuseScore*.AppImage"), reverse=True)
    for programs in filter(None, map(os.environ.get, ("ProgramFiles", "ProgramFiles(x86)"))):
        yield from sorted(Path(programs).glob("MuseScore*/bin/MuseScore?.exe"), reverse=True)


def _identify(program: Path) -> MuseScore | None:
    """Most say their version in their name, which saves starting them."""
    name = program.parents[2].name if program.parent.name == "MacOS" else program.name
    if not os.access(program, os.X_OK):
        return None
    numbered = re.compile(r"m(?:use)?score[- ]?(?:studio[- ])?(\d)", re.IGNORECASE)
    version = numbered.match(name) or numbered.search(_run(program, "--version").stdout)
    return MuseScore(program, int(version[1])) if version else None


def _run(program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=os.environ | (_HEADLESS if sys.platform == "linux" else {}),
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise ScoreAudioError(f"was not converted by {program} within {TIMEOUT} s; {EXPORT_BY_HAND}") from None
    except OSError as error:
        raise ScoreAudioError(f"needs {program}, which does not start ({error.strerror}); {EXPORT_BY_HAND}") from None
