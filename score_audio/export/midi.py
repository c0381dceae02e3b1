"""The performance as MIDI: a track for each part, with every note at its time in the recording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import mido

from score_audio.project import Project
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Note, Part
from score_audio.score.ornaments import spell_out
from score_audio.stages import Alignment, PlayedNote

TICKS, TEMPO = 960, 500_000  # ticks and microseconds in a quarter note
DRUMS = 9
CHANNELS = [channel for channel in range(16) if channel != DRUMS]
VELOCITIES = {None: 72, "pp": 33, "p": 49, "mp": 64, "mf": 80, "f": 96, "ff": 112}
ACCENT = 15


class MidiNote(NamedTuple):
    onset: float  # seconds
    offset: float
    pitch: int
    velocity: int


def export_midi(project: Project, folder: Path) -> list[Path]:
    path = folder / "performance.mid"
    write_midi(project.alignment, path)
    return [path]


def write_midi(alignment: Alignment, path: Path) -> None:
    score, by_part = alignment.score, defaultdict(list)
    for played in alignment.notes:
        by_part[played.part].append(played)
    file = mido.MidiFile(ticks_per_beat=TICKS, charset="utf-8")
    file.add_track(score.title).append(mido.MetaMessage("set_tempo", tempo=TEMPO))
    for part, (port, channel) in zip(score.parts, _channels(score.parts), strict=True):
        track = file.add_track(part.label or part.name)
        track.append(mido.MetaMessage("midi_port", port=port))
        track.append(mido.Message("program_change", channel=channel, program=_program(part)))
        track.extend(_messages(midi_notes(by_part[part.name]), channel))
    file.save(path)


def midi_notes(notes: Iterable[PlayedNote]) -> list[MidiNote]:
    """One part's notes by onset, with ornaments spelt out. No key is struck while it is still down."""
    tones = sorted(
        MidiNote(tone.onset, tone.offset, min(max(played.note.pitch + tone.step, 0), 127), velocity(played.note))
        for played in notes
        for tone in spell_out(played.note, played.onset, played.offset)
    )
    kept: list[MidiNote] = []
    latest: dict[int, int] = {}  # by pitch, the index into `kept`
    for tone in tones:
        if tone.pitch in latest and (down := kept[latest[tone.pitch]]).offset > tone.onset:
            if ticks(down.onset) == ticks(tone.onset):  # two voices in unison
                kept[latest[tone.pitch]] = down._replace(offset=max(down.offset, tone.offset))
                continue
            kept[latest[tone.pitch]] = down._replace(offset=tone.onset)
            tone = tone._replace(offset=max(down.offset, tone.offset))
        latest[tone.pitch] = len(kept)
        kept.append(tone)
    return kept


def velocity(note: Note) -> int:
    """From the written dynamic."""
    return VELOCITIES[note.dynamic] + ACCENT * note.accent


def ticks(seconds: float) -> int:
    return round(seconds * TICKS * 1e6 / TEMPO)


def _program(part: Part) -> int:
    known = INSTRUMENTS.get(part.instrument)
    return known.program - 1 if known and part.instrument != "percussion" else 0


def _channels(parts: Sequence[Part]) -> Iterator[tuple[int, int]]:
    """Each part's port and channel. Where channels run short, like instruments share one, as few players know ports."""
    crowded = sum(part.instrument != "percussion" for part in parts) > len(CHANNELS)
    places: dict[int | str, int] = {}
    for part in parts:
        if part.instrument == "percussion":
            yield 0, DRUMS
        else:
            port, index = divmod(
                places.setdefault(_program(part) if crowded else part.name, len(places)), len(CHANNELS)
            )
            yield port, CHANNELS[index]


def _messages(notes: Sequence[MidiNote], channel: int) -> Iterator[mido.Message]:
    events = [(ticks(note.onset), note.velocity, note.pitch) for note in notes]
    events += [(max(ticks(note.offset), ticks(note.onset) + 1), 0, note.pitch) for note in notes]
    now = 0
    for tick, strength, pitch in sorted(events):  # at one tick, ends come first
        kind = "note_on" if strength else "note_off"
        yield mido.Message(kind, channel=channel, note=pitch, velocity=strength, time=tick - now, skip_checks=True)
        now = tick
