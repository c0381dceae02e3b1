"""A shorthand for writing small MusicXML and MIDI files."""

import re

import mido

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
