"""Each part's notes as they were played, in a MIDI item that follows the tempo map."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from score_audio import MidiNote, Project, midi_notes
from score_audio_reaper.rpp import Chunk, name_token, seconds_token
from score_audio_reaper.tempo import TempoMap
from score_audio_reaper.tracks import Track, colour, family

TICKS = 960  # in a quarter note
DRUMS = 9


def midi_tracks(project: Project, tempo: TempoMap) -> Iterator[Track]:
    by_part = defaultdict(list)
    for played in project.alignment.notes:
        by_part[played.part].append(played)
    for part in project.score.parts:
        name, notes = f"{part.label or part.name} MIDI", midi_notes(by_part[part.name])
        channel = DRUMS if part.instrument == "percussion" else 0
        length = max([project.frames / project.rate, *(note.offset for note in notes)])
        item = Chunk.of(
            "ITEM",
            "POSITION 0",
            f"LENGTH {seconds_token(length)}",
            "LOOP 0",
            f"NAME {name_token(name)}",
            "SOFFS 0 0",
            Chunk.of(
                "SOURCE MIDI", f"HASDATA 1 {TICKS} QN", *_events(notes, channel, length, tempo), "IGNTEMPO 0 120 4 4"
            ),
        )
        yield Track(name, colour(family(part.instrument)), [item] if notes else [])


def _events(notes: Sequence[MidiNote], channel: int, length: float, tempo: TempoMap) -> list[str]:
    """Each has its ticks since the one before. The last, "all notes off", gives the source its length."""
    onset, offset, pitch, velocity = np.array(notes).reshape(-1, 4).T
    starts, stops = np.rint(tempo.quarters([onset, offset]) * TICKS)
    events = np.hstack([[starts, velocity, pitch], [np.maximum(stops, starts + 1), 0 * velocity, pitch]]).astype(int)
    ticks, strengths, keys = events[:, np.lexsort(events[1::-1])]  # at one tick, ends come first
    lines = [
        f"E {delta} {9 if strength else 8}{channel:x} {key:02x} {strength:02x}"
        for delta, strength, key in zip(
            np.diff(ticks, prepend=0).tolist(), strengths.tolist(), keys.tolist(), strict=True
        )
    ]
    return [*lines, f"E {max(round(float(tempo.quarters(length)) * TICKS) - ticks.max(initial=0), 0)} b0 7b 00"]
