"""Humdrum kern becomes MEI through Verovio, in a process of its own: a malformed file can crash that library."""

import re
import subprocess
import sys
from functools import lru_cache

from score_audio.errors import ScoreAudioError

TIMEOUT = 300  # seconds

_CONVERT = """
import sys, verovio
toolkit = verovio.toolkit()
toolkit.setOptions({"inputFrom": "humdrum", "breaks": "none", "xmlIdSeed": 1})
if not toolkit.loadData(sys.stdin.buffer.read().decode()):
    sys.exit(1)
sys.stdout.buffer.write(toolkit.getMEI().encode())
"""

# Instrument codes that Verovio does not know, or takes for something else.
_NAMES = {"cant": "Cantus", "alto": "Alto", "clar": "Clarinet", "clars": "Clarinet"}
_UNKNOWN_CODE = re.compile(rf"\*I(?::\[([^\t]+)\]|({'|'.join(_NAMES)})(?=\s))")


@lru_cache(maxsize=1)  # a run reads its score, and its exporters read it again
def kern_to_mei(content: bytes) -> bytes:
    # Blank lines and padding are forbidden but common. A filter asks for an edited copy, not the music as encoded.
    lines = [line.rstrip() for line in content.decode("utf-8-sig", errors="replace").splitlines()]
    lines = ["!!" if re.match(r"$|!!!+(filter|verovio)", line) else line for line in lines]
    records = [line for line in lines if not line.startswith("!!")]
    if not (records and "**kern" in records[0].split("\t")):
        raise ScoreAudioError("is not Humdrum kern; its first line after any comments must name a **kern spine")
    if set(records[-1].split("\t")) != {"*-"}:
        raise ScoreAudioError("is cut short: its spines do not end with *-; add that line, or copy the file again")
    text = "\n".join([*lines, ""])
    if '*I"' not in text:  # it prints no names of its own
        text = _UNKNOWN_CODE.sub(lambda code: f'*I"{_NAMES.get(code[2]) or code[1].title()}', text)
    command = [sys.executable, "-P", "-c", _CONVERT]
    try:
        done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise ScoreAudioError(f"was not read within {TIMEOUT} s; give one movement at a time") from None
    said = re.search(r"^Error.*", done.stderr.decode(errors="replace"), re.MULTILINE)  # it goes on after some
    if done.returncode or said:
        reason = f" ({' '.join(said[0].split())[:120]})" if said else ""
        raise ScoreAudioError(f"is not well-formed kern{reason}; check that its spines line up and their rhythms agree")
    return done.stdout
