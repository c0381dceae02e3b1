"""Reading Standard MIDI Files. A position is ticks ÷ resolution, unquantised."""

import io
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import mido
from pretty_midi import program_to_instrument_name

from score_audio.errors import ScoreAudioError
from score_audio.score import files
from score_audio.score.files import EXPORT_AGAIN
from score_audio.score.identify import Clues, identify, named_in
from score_audio.score.model import Articulation, Bar, Dynamic, Note, Score
from score_audio.score.parts import build_parts

_DRUM_CHANNEL = 9
# General MIDI programs that are a way of playing, not an instrument. The last is the muted trumpet.
_TECHNIQUES: dict[int | None, Articulation] = {45: "tremolo", 46: "pizzicato", 60: "sustain"}
_DYNAMICS: tuple[Dynamic, ...] = ("pp", "p", "mp", "mf", "f", "ff")
_VELOCITY_STEPS = (41, 57, 72, 88, 104)  # halfway between MuseScore's velocities for those


@dataclass(frozen=True, slots=True)
class _Stroke:
    start: int  # ticks
    stop: int
    pitch: int
    velocity: int
    program: int | None  # counted from 1


@dataclass(slots=True)
class _Track:
    """A track's events, with times in ticks from the start."""

    name: str = ""
    instrument_name: str = ""
    end: int = 0
    ons: dict[tuple[int, int], list[tuple[int, int]]] = field(default_factory=dict)  # by channel and pitch
    offs: dict[tuple[int, int], list[int]] = field(default_factory=dict)
    programs: dict[int, list[tuple[int, int]]] = field(default_factory=dict)  # by channel
    metres: dict[int, tuple[int, int]] = field(default_factory=dict)
    tempos: dict[int, float] = field(default_factory=dict)


def read_midi(path: str | Path) -> Score:
    """Read a file of type 0 or 1. Each channel of each track is a part."""
    path = Path(path)
    with files.blaming(path):
        midi = _load(path)
    tracks = [_read_track(track) for track in midi.tracks]
    # A set-up track may choose the sounds, but past 16 parts channels are reused, so a track's own choice comes first.
    set_up = {channel: changes for track in reversed(tracks) for channel, changes in track.programs.items()}
    lines = [
        (track, channel, strokes)
        for track in tracks
        for channel, strokes in _channels(track, set_up | track.programs, alone=len(tracks) == 1).items()
    ]
    with files.blaming(path):
        files.check_part_count(lines)
        if not lines:
            raise ScoreAudioError("has no notes; export a score that holds the music that was recorded")
        strokes = [stroke for _, _, own in lines for stroke in own]
        bars = _bars(tracks, max((stroke.stop for stroke in strokes), default=0), midi.ticks_per_beat)
        files.check_length(bars[-1].quarter + bars[-1].length)
        starts = [bar.quarter for bar in bars]
        expressive = len({stroke.velocity for stroke in strokes}) > 1
        notes = [[_note(stroke, midi.ticks_per_beat, starts, expressive) for stroke in own] for _, _, own in lines]
        sharing = Counter(id(track) for track, _, _ in lines)
        clues = [_clues(track, channel, own, shared=sharing[id(track)] > 1) for track, channel, own in lines]
        parts = build_parts(clues, notes, [""] * len(lines))
    # The first track's name is the piece's, unless it is one part's.
    title = tracks[0].name if sharing[id(tracks[0])] != 1 else ""
    return Score(title, parts, bars, tuple(range(len(bars))))


def _load(path: Path) -> mido.MidiFile:
    content = files.read_bytes(path, files.MAX_MIDI_BYTES)
    if not content.startswith(b"MThd"):
        raise ScoreAudioError("is not a MIDI file; export the score as MIDI (.mid) or MusicXML (.musicxml or .mxl)")
    try:
        midi = mido.MidiFile(file=io.BytesIO(content))
    except (EOFError, OSError, ValueError, LookupError, mido.KeySignatureError) as error:
        raise ScoreAudioError(f"is cut short or damaged ({str(error) or 'it ends early'}); {EXPORT_AGAIN}") from None
    if midi.type == 2:
        raise ScoreAudioError("holds separate sequences (MIDI type 2); export it as type 0 or 1")
    if midi.ticks_per_beat <= 0:
        raise ScoreAudioError("is timed in SMPTE frames and has no beats; export it with ticks per quarter note")
    return midi


def _text(latin1: str) -> str:
    """mido hands over each byte as a character."""
    return " ".join(latin1.encode("latin-1").decode(errors="replace").replace("\0", " ").split())


def _read_track(messages: mido.MidiTrack) -> _Track:
    track, tick = _Track(), 0
    for message in messages:
        tick += message.time
        match message.type:
            case "note_on" if message.velocity:
                track.ons.setdefault((message.channel, message.note), []).append((tick, message.velocity))
            case "note_on" | "note_off":
                track.offs.setdefault((message.channel, message.note), []).append(tick)
            case "program_change":
                track.programs.setdefault(message.channel, []).append((tick, message.program + 1))
            case "time_signature" if message.numerator:
                track.metres[tick] = (message.numerator, message.denominator)
            case "set_tempo" if message.tempo:
                track.tempos[tick] = 60e6 / message.tempo
            case "track_name":
                track.name = track.name or _text(message.name)
            case "instrument_name":
                track.instrument_name = track.instrument_name or _text(message.name)
    track.end = tick
    return track


def _channels(track: _Track, changes: dict[int, list[tuple[int, int]]], *, alone: bool) -> dict[int, list[_Stroke]]:
    """The notes of each of a track's players, by channel. `changes` are the program changes, likewise."""
    channels = defaultdict(list)
    for (channel, pitch), ons in sorted(track.ons.items()):
        programs = changes.get(channel, [])
        stops = _stops([tick for tick, _ in ons], track.offs.get((channel, pitch), []), track.end)
        for (start, velocity), stop in zip(ons, stops, strict=True):
            change = max(0, bisect_right(programs, start, key=lambda change: change[0]) - 1)
            program = programs[change][1] if programs else None
            channels[channel].append(_Stroke(start, max(stop, start + 1), pitch, velocity, program))
    # Notation programs give an instrument's pizzicato a channel of its own, in the instrument's track.
    main = [c for c, own in channels.items() if c != _DRUM_CHANNEL and any(s.program not in _TECHNIQUES for s in own)]
    if len(main) == 1 and not alone:
        for channel in set(channels) - {main[0], _DRUM_CHANNEL}:
            channels[main[0]] += channels.pop(channel)
    return channels


def _stops(ons: Sequence[int], offs: Sequence[int], end: int) -> Sequence[int]:
    """When each stroke of one key ends."""
    if len(ons) == len(offs) and all(on <= off for on, off in zip(ons, offs, strict=True)):
        return offs  # in order, which is right even where a repeated note overlaps the one before
    # Some are missing or spare, and pairing in order would put every later note wrong.
    releases = [*offs, end]
    return [
        min(releases[min(bisect_left(releases, on + 1), len(offs))], following)
        for on, following in zip(ons, [*ons[1:], end], strict=True)
    ]


def _bars(tracks: Sequence[_Track], end: int, resolution: int) -> tuple[Bar, ...]:
    metres = sorted({0: (4, 4), **{tick: m for track in tracks for tick, m in track.metres.items()}}.items())
    tempos = sorted({tick: tempo for track in tracks for tick, tempo in track.tempos.items()}.items())
    bars: list[Bar] = []
    # Notation programs write a pickup as one short bar with a time signature of its own, and number it 0.
    sizes = [4 * resolution * beats / unit for _, (beats, unit) in metres]
    first = 0 if len(metres) > 1 and metres[1][0] <= sizes[0] and metres[1][0] < sizes[1] else 1
    for (start, metre), size, change in zip(metres, sizes, [*(tick for tick, _ in metres[1:]), None], strict=True):
        tick = float(start)
        while tick < min(end, change or end):
            length = min(size, change - tick) if change else size
            index = bisect_right(tempos, tick, key=lambda change: change[0])
            tempo = tempos[index - 1][1] if index else None
            bars.append(Bar(str(first + len(bars)), tick / resolution, length / resolution, metre, tempo))
            files.check_bar_count(len(bars))
            tick += length
    return tuple(bars)


def _note(stroke: _Stroke, resolution: int, bar_starts: Sequence[float], expressive: bool) -> Note:
    quarter = stroke.start / resolution
    return Note(
        bisect_right(bar_starts, quarter) - 1,
        quarter,
        (stroke.stop - stroke.start) / resolution,
        stroke.pitch,
        _TECHNIQUES.get(stroke.program, "sustain"),
        _DYNAMICS[bisect_right(_VELOCITY_STEPS, stroke.velocity)] if expressive else None,
    )


def _clues(track: _Track, channel: int, strokes: Sequence[_Stroke], *, shared: bool) -> Clues:
    uses = Counter(stroke.program for stroke in strokes)
    program = max(uses, key=lambda program: (program not in _TECHNIQUES, uses[program]))
    drums = channel == _DRUM_CHANNEL
    patch = program_to_instrument_name(program - 1) if program else ""
    unnamed = Clues("", patch, program=program, unpitched=drums)
    # The name of a track that several players share belongs only to those whom it describes.
    if shared and identify([unnamed])[0][0] not in named_in(track.name):
        return unnamed
    return Clues(track.name, track.instrument_name or patch, program=program, unpitched=drums)
