"""A shorthand for writing small MusicXML and MIDI files."""

import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import mido

from score_audio.score.musicxml import read_musicxml

DIVISIONS = 12
ALTERS = {"": 0, "#": 1, "b": -1}


def note(pitch, quarters=1, *, voice=1, staff=1, tie="", before="", marks="", divisions=DIVISIONS):
    """`pitch` is like "Bb3", or None for a rest. `tie` holds "start", "stop" or both."""
    sound = "<rest/>"
    if pitch:
        step, alter, octave = re.fullmatch(r"([A-G])([#b]?)(\d)", pitch).groups()
        sound = f"<pitch><step>{step}</step><alter>{ALTERS[alter]}</alter><octave>{octave}</octave></pitch>"
    duration = "" if "grace" in before else f"<duration>{round(quarters * divisions)}</duration>"
    ties = "".join(f'<tie type="{kind}"/>' for kind in tie.split())
    place = f"<voice>{voice}</voice><staff>{staff}</staff>"
    return f"<note>{before}{sound}{duration}{ties}{place}<notations>{marks}</notations></note>"


def backup(quarters):
    return f"<backup><duration>{round(quarters * DIVISIONS)}</duration></backup>"


def direction(content):
    return f"<direction><direction-type>{content}</direction-type></direction>"


def words(text):
    return direction(f"<words>{text}</words>")


def dynamic(sign):
    return direction(f"<dynamics><{sign}/></dynamics>")


def transpose(semitones, octaves=0, attributes="", more=""):
    change = f"<chromatic>{semitones}</chromatic><octave-change>{octaves}</octave-change>{more}"
    return f"<attributes><transpose {attributes}>{change}</transpose></attributes>"


def time(beats, unit):
    return f"<attributes><time><beats>{beats}</beats><beat-type>{unit}</beat-type></time></attributes>"


def barline(content, location="right"):
    return f'<barline location="{location}">{content}</barline>'


def musicxml(*parts, entries=None, numbers=None):
    """Each part is a list of its bars' contents. `entries` are the contents of their <score-part>s."""
    entries = entries or [f"<part-name>Violin {n + 1}</part-name>" for n in range(len(parts))]
    listing = "".join(f'<score-part id="P{n}">{entry}</score-part>\n' for n, entry in enumerate(entries))
    body = ""
    for n, bars in enumerate(parts):
        body += f'<part id="P{n}">\n'
        for index, content in enumerate(bars):
            opening = "" if index else f"<attributes><divisions>{DIVISIONS}</divisions></attributes>"
            body += f'<measure number="{numbers[index] if numbers else index + 1}">{opening}{content}</measure>\n'
        body += "</part>\n"
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<score-partwise version="4.0">\n'
    return f"{head}<part-list>{listing}</part-list>\n{body}</score-partwise>\n"


def read_text(text, suffix=".musicxml"):
    with TemporaryDirectory() as folder:
        path = Path(folder, f"piece{suffix}")
        path.write_bytes(text.encode())
        return read_musicxml(path)


def read(*parts, **options):
    return read_text(musicxml(*parts, **options))


SIGNS = {
    "|:": barline('<repeat direction="forward"/>', "left"),
    ":|": barline('<repeat direction="backward"/>'),
    ":|x3": barline('<repeat direction="backward" times="3"/>'),
    ":|x999999": barline('<repeat direction="backward" times="999999"/>'),
    "]": barline('<ending number="1" type="stop"/>'),
    "||": barline("<bar-style>light-heavy</bar-style>"),
    "4/4": "<attributes><time><beats>4</beats><beat-type>4</beat-type></time></attributes>",
    "dc": '<sound dacapo="yes"/>',
    "ds": '<sound dalsegno="s"/>',
    "segno": '<sound segno="s"/>',
    "tocoda": '<sound tocoda="c"/>',
    "coda": '<sound coda="c"/>',
    "fine": '<sound fine="1"/>',
    "𝄋": direction("<segno/>"),
    "𝄌": direction("<coda/>"),
    "-": "",
}


def _sign(token):
    if token.startswith("["):
        return barline(f'<ending number="{token[1:]}" type="start"/>', "left")
    return words(token.strip("'")) if token.startswith("'") else SIGNS[token]


def read_plans(*plans, numbers=None):
    """A plan is the signs in one part's bars, between semicolons."""
    parts = [
        [note("C4", 4) + "".join(map(_sign, re.findall(r"'.*?'|\S+", bar))) for bar in plan.split(";")]
        for plan in plans
    ]
    return read(*parts, numbers=numbers)


def heard(score, part=0):
    return [(round(n.quarter, 6), round(n.length, 6), n.pitch) for n in score.parts[part].notes]


def played(score):
    """The order, as a digit for each bar, counted from 1."""
    return "".join(str(bar + 1) for bar in score.order)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_midi(path, *tracks, resolution=480, kind=1):
    """Each track is a list of (tick, message)."""
    midi = mido.MidiFile(type=kind, ticks_per_beat=resolution, charset="utf-8")
    for events in tracks:
        track, now = midi.add_track(), 0
        for tick, message in sorted(events, key=lambda event: event[0]):
            track.append(message.copy(time=tick - now))
            now = tick
    midi.save(path)
    return path


def write_held_notes(path):
    """A piano's six bars, in which a low note is held from bar 1 into 2, and another from 3 into 4."""
    low = [("C3", "start"), ("C3", "stop"), ("A2", "start"), ("A2", "stop"), ("D3", ""), ("C3", "")]
    tune = "".join(note(pitch, 2) for pitch in ("F4", "D4")) + backup(4)
    bars = [tune + note(pitch, 4, voice=2, tie=tie) for pitch, tie in low]
    path.write_text(musicxml(bars, entries=["<part-name>Piano</part-name>"]))
