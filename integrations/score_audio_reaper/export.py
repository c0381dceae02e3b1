"""A REAPER project that plays the mix from its stems."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from score_audio import INSTRUMENTS, Project
from score_audio_reaper.clips import Clip, clips
from score_audio_reaper.rpp import chunk, encode, name_token, path_token, seconds_token

# REAPER reads any other kind of file, such as M4A, through its video decoder.
SOURCE_TYPES = {
    **dict.fromkeys((".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".caf"), "WAVE"),
    **{".flac": "FLAC", ".mp3": "MP3", ".ogg": "VORBIS", ".oga": "VORBIS", ".opus": "OPUS", ".wv": "WAVPACK"},
}


def export_project(project: Project, folder: Path) -> list[Path]:
    path = folder / "project.rpp"
    settings = "TIMELOCKMODE 0", f"SAMPLERATE {project.rate} 1 0"  # so that a change of tempo moves no stem
    master = f"MASTER_NCH {_track_channels(project)} 2"  # or a surround mix would lose all but left and right
    path.write_bytes(encode(chunk('REAPER_PROJECT 0.1 "6.0" 0', *settings, master, *_tracks(project))))
    return [path]


def _track_channels(project: Project) -> int:
    return project.channels + project.channels % 2


def _tracks(project: Project) -> Iterator[str]:
    whole = [Clip(0, project.frames)]
    labels = {part.name: part.label for part in project.score.parts}
    yield _track(project, "Original", project.recording_path, whole, muted=bool(project.stems))
    for name, stem in project.stems.items():
        label = labels.get(name, name.capitalize())
        replacements = {instrument: path for (part, instrument), path in project.revoiced.items() if part == name}
        pieces = clips(project, name) if replacements else whole
        gone = all(piece.muted for piece in pieces)
        yield _track(project, label, stem, whole if gone else pieces, muted=gone)
        for instrument, path in replacements.items():
            yield _track(project, f"{INSTRUMENTS[instrument].label} (for {label})", path, whole)


def _track(project: Project, name: str, media: Path, pieces: Sequence[Clip], *, muted: bool = False) -> str:
    home = project.folder / "reaper"
    link = Path(os.path.relpath(media, home))
    source = chunk(f"SOURCE {SOURCE_TYPES.get(media.suffix.lower(), 'VIDEO')}", f"FILE {path_token(link.as_posix())}")
    return chunk(
        "TRACK",
        f"NAME {name_token(name)}",
        "VOLPAN 1 0 -1 -1 1",
        f"MUTESOLO {muted:d} 0 0",
        "ISBUS 0 0",
        f"NCHAN {_track_channels(project)}",
        "MAINSEND 1 0",
        *(_item(piece, name, source, project.rate) for piece in pieces),
    )


def _item(clip: Clip, name: str, source: str, rate: int) -> str:
    return chunk(
        "ITEM",
        f"POSITION {seconds_token(clip.start, rate)}",
        f"LENGTH {seconds_token(clip.stop - clip.start, rate)}",
        "LOOP 0",
        "BEAT 0",
        f"FADEIN 0 {seconds_token(clip.fade_in, rate)} 0 0 0 0",  # shape 0 is linear
        f"FADEOUT 0 {seconds_token(clip.fade_out, rate)} 0 0 0 0",
        f"MUTE {clip.muted:d} 0",
        f"NAME {name_token(name)}",
        "VOLPAN 1 0 1 -1",
        f"SOFFS {seconds_token(clip.start, rate)}",
        source,
    )
