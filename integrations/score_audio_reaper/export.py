"""A new REAPER project that plays the mix from its stems."""

import os
from pathlib import Path, PurePath

from score_audio import Project, kept
from score_audio_reaper.beats import measures
from score_audio_reaper.items import Item
from score_audio_reaper.markers import markers
from score_audio_reaper.midi import midi_tracks
from score_audio_reaper.rpp import Chunk, Document
from score_audio_reaper.stems import plain_track, stem_tracks
from score_audio_reaper.tempo import TempoMap
from score_audio_reaper.tracks import OTHER, Track, colour, track_channels, track_chunks


def export_project(project: Project, folder: Path) -> list[Path]:
    """The user may save it under another name, so its media must outlast this run's results."""
    path = folder / "project.rpp"
    path.write_bytes(new_project(kept(project)))
    return [path]


def new_project(project: Project) -> bytes:
    def link(media: Path) -> PurePath:
        return PurePath(os.path.relpath(media, project.folder / "reaper"))

    whole, tempo = [Item.new(project.frames / project.rate)], TempoMap(measures(project.alignment))
    tracks = [
        plain_track("Original", link(project.recording_path), whole, muted=bool(project.stems)),
        *stem_tracks(project, whole, link),
        Track("MIDI", colour(OTHER), children=list(midi_tracks(project, tempo))),
    ]
    channels = track_channels(project.channels)
    root = Chunk.of(
        'REAPER_PROJECT 0.1 "6.0" 0',
        "TIMELOCKMODE 0",  # so that a change of tempo moves no stem
        "TEMPOENVLOCKMODE 1",
        f"SAMPLERATE {project.rate} 1 0",
        f"MASTER_NCH {channels} 2",  # or a surround mix would lose all but left and right
    )
    tempo.put_in(root)
    root.body += [*markers(project.alignment), *track_chunks(tracks, [f"NCHAN {channels}"])]
    return Document([root]).encode()
