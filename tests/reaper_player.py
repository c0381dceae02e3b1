"""Read and play REAPER projects, from the format's description and with none of the integration's code."""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import count

import numpy as np
import soundfile

TOKEN = re.compile(r"\"([^\"]*)\"|'([^']*)'|`([^`]*)`|(\S+)")
GUIDS = count(1)


@dataclass
class Node:
    name: str
    head: list = field(default_factory=list)
    entries: list = field(default_factory=list)  # nodes, and lists of tokens

    def all(self, name):
        return [entry for entry in self.entries if isinstance(entry, Node) and entry.name == name]

    def rows(self, key):
        return [entry[1:] for entry in self.entries if isinstance(entry, list) and entry[0] == key]

    def __getitem__(self, key):
        return self.rows(key)[0]

    def numbers(self, key, *defaults):
        found = [float(text) for text in (self.rows(key) or [[]])[0][: len(defaults)]]
        return [*found, *defaults[len(found) :]]


def tokens(line):
    return ["".join(groups) for groups in TOKEN.findall(line)]


def parse(content):
    stack = [Node("")]
    for line in content.decode().split("\n"):
        key, *values = tokens(line) or [""]
        if key.startswith("<"):
            stack[-1].entries.append(node := Node(key[1:], values))
            stack.append(node)
        elif key == ">":
            stack.pop()
        elif key:
            stack[-1].entries.append([key, *values])
    (root,) = stack
    return root.entries[0]


def outline(project):
    """Each track's name, after a dot for each folder that it is in, and in brackets if it is muted."""
    names, depth = [], 0
    for track in project.all("TRACK"):
        name = track["NAME"][0]
        names.append("." * depth + (f"[{name}]" if track.numbers("MUTESOLO", 0)[0] else name))
        depth += int(track.numbers("ISBUS", 0, 0)[1])
    return names


def grid(project):
    """The time of each beat, by bar, with each bar's metre. It checks REAPER's limits on the way."""
    points = [[float(text) for text in row] for row in project.all("TEMPOENVEX")[0].rows("PT")]
    times, tempi = np.array([point[:2] for point in points]).T
    assert times[0] == 0 and (np.diff(times) > 0).all() and tempi.min() >= 1 and tempi.max() <= 960
    quarters = np.append(0, np.cumsum(np.diff(times) * tempi[:-1] / 60))
    metres = [
        (at, *divmod(int(point[3]), 65536)[::-1]) for at, point in zip(quarters, points, strict=True) if point[3:]
    ]
    bars = []
    for (at, beats, unit), (until, *_) in zip(metres, [*metres[1:], (None,)], strict=True):
        assert 1 <= beats <= 255 and 1 <= unit <= 255
        many = ((quarters[-1] + 300 if until is None else until) - at) / (4 * beats / unit)
        assert until is None or abs(many - round(many)) < 1e-6, "a metre changes in mid-bar"
        for bar in range(round(many)):
            bars.append(((beats, unit), seconds_at(project, at + (bar * beats + np.arange(beats)) * 4 / unit)))
    return bars


def seconds_at(project, quarters):
    times, tempi = np.array([row[:2] for row in project.all("TEMPOENVEX")[0].rows("PT")], float).T
    times = np.append(times, times[-1] + 1e5)
    return np.interp(quarters, np.append(0, np.cumsum(np.diff(times) * tempi / 60)), times)


def play(path, rate, seconds, *, content=None):
    """The master's two channels. A pan law takes its toll at every track and send that does not have its own."""
    project = parse(content or path.read_bytes())
    tracks, (law,) = project.all("TRACK"), project.numbers("PANLAW", 1)
    times = np.arange(round(seconds * rate)) / rate
    children, parents = {index: [] for index in [None, *range(len(tracks))]}, [None]
    for index, track in enumerate(tracks):
        if track.numbers("MAINSEND", 1)[0]:
            children[parents[-1]].append(index)
        deeper = int(track.numbers("ISBUS", 0, 0)[1])
        parents = [*parents, index] if deeper > 0 else parents[: max(len(parents) + deeper, 1)]

    def silenced(index):
        return tracks[index].numbers("MUTESOLO", 0)[0]

    @cache
    def output(index):
        track = tracks[index]
        sound = np.zeros((2, len(times)))
        for item in [] if silenced(index) else track.all("ITEM"):
            (top, height), (lanes,) = item.numbers("YPOS", 0, 1), track.numbers("LANESOLO", -1)
            if not item.numbers("MUTE", 0)[0] and int(lanes) >> round(top / height) & 1:
                sound += _item(item, times - track.numbers("PLAYOFFS", 0)[0], path.parent)
        sound += sum(output(child) for child in children[index])
        for row in track.rows("AUXRECV"):
            own = float(row[9].partition(":")[0])
            sound += output(int(row[0])) * float(row[2]) * (law if own < 0 else own)
        gain, _, own = track.numbers("VOLPAN", 1, 0, -1)
        return sound * gain * (law if own < 0 else own) * (not silenced(index))

    return sum(output(index) for index in children[None])


def _item(item, times, home):
    takes, take = [Node("")], None
    for entry in item.entries:
        if isinstance(entry, list) and entry[0] == "TAKE":
            takes.append(Node(""))
            take = takes[-1] if "SEL" in entry else take
        else:
            takes[-1].entries.append(entry)
    trim, _, first_gain = item.numbers("VOLPAN", 1, 0, 1)
    gain = trim * (take.numbers("TAKEVOLPAN", 0, 1)[1] if take else first_gain)
    take = take or takes[0]
    (source,) = take.all("SOURCE")
    if source.head[0] == "MIDI":
        return 0
    section = source if source.head[0] == "SECTION" else None
    file = (section.all("SOURCE")[0] if section else source)["FILE"][0]
    samples, rate = soundfile.read(home / file.replace("\\", "/"), always_2d=True)
    if section:
        first, length = (round(section.numbers(key, 0)[0] * rate) for key in ("STARTPOS", "LENGTH"))
        samples = samples[first : first + length]

    (start,), (length,), (speed,) = item.numbers("POSITION", 0), item.numbers("LENGTH", 0), take.numbers("PLAYRATE", 1)
    since = times - start
    gain = gain * ((since > -1e-9) & (since < length - 1e-9))
    for key, distance in (("FADEIN", since), ("FADEOUT", length - since)):
        shape, manual, automatic = item.numbers(key, 0, 0, 0)
        if automatic or manual:
            gain = gain * np.clip(distance / (automatic or manual), 0, 1) ** (0.5 if shape else 1)
    for envelope in take.all("VOLENV"):
        gain = gain * np.interp(since * speed, *np.array([row[:2] for row in envelope.rows("PT")], float).T)
    places = (take.numbers("SOFFS", 0)[0] + since * speed) * rate
    ends = {"period": len(samples)} if item.numbers("LOOP", 0)[0] else {"left": 0, "right": 0}
    sound = np.array([np.interp(places.round(6), np.arange(len(samples)), side, **ends) for side in samples.T])
    return sound[:: -1 if take.numbers("CHANMODE", 0)[0] == 1 else 1] * gain


def chunk(head, *lines):
    return "\n  ".join([f"<{head}", *(line.replace("\n", "\n  ") for line in lines)]) + "\n>"


def source(file, kind="WAVE"):
    return chunk(f"SOURCE {kind}", f'FILE "{file}"')


def item(start=0, length=13, *lines, file="hymn.wav", after=()):
    """Its `lines` are those of the item and its first take. With no `file`, they include the source."""
    usual = [f"POSITION {start}", f"LENGTH {length}", f"IGUID {{{next(GUIDS)}}}", "MUTE 0 0", "SEL 0", "NAME take"]
    given = {line.split()[0] for line in lines}
    usual = [line for line in usual if line.split()[0] not in given]
    return chunk("ITEM", *usual, *lines, *[source(file)] * bool(file), *after)


def track(name, *lines):
    items = [line for line in lines if line.startswith("<ITEM")]
    return chunk("TRACK", f'NAME "{name}"', *(line for line in lines if line not in items), "MIDIOUT -1", *items)


def project(*lines):
    return (chunk('REAPER_PROJECT 0.1 "7.0/test" 1', "TEMPO 120 4 4", *lines) + "\n").replace("\n", "\r\n").encode()
