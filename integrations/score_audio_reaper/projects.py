"""`reaper process`: save a copy of each project, with stems in place of its recording."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from typing import Unpack

from score_audio import (
    Batch,
    BatchJob,
    Outcome,
    RunOptions,
    ScoreAudioError,
    Skip,
    Toolbox,
    file_errors,
    publish,
    run_batch,
)
from score_audio_reaper.beats import measures
from score_audio_reaper.cuts import find_cuts
from score_audio_reaper.rpp import Chunk, Document, key
from score_audio_reaper.separation import Report, Separation, is_output_folder, results_folder, send_channels
from score_audio_reaper.tempo import TempoMap
from score_audio_reaper.timeline import Source, find_source, innermost, open_folders, source_type
from score_audio_reaper.tracks import folder_line, is_ours

OURS = re.compile(r"\.stems(-\d+)?\.rpp$", re.IGNORECASE)
BACKUP = re.compile(r"\.rpp-bak$|[-_ ]autosave\b", re.IGNORECASE)
BACKUP_FOLDERS = {"backup", "backups", "autosave", "autosaves"}


def process(
    projects: str | Path | Iterable[str | Path],
    *,
    score: str | Path | None = None,
    track: str | None = None,
    tempo_map: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    hooks: Sequence[object] = (),
    progress: Report = lambda stage, done: None,
    notice: Callable[[str], None] | None = None,
    told: Callable[[Outcome], None] | None = None,
    **options: Unpack[RunOptions],
) -> Batch:
    """`projects` are files, or folders to search. `options` are those of `api.run`, and the rest as in `api.batch`."""
    projects = [projects] if isinstance(projects, str | Path) else projects
    with file_errors():
        found = {path.resolve(): path for given in projects for path in _projects_at(Path(given))}
    if dry_run or (len(found) == 1 and workers is None and scheduler is None):
        workers, scheduler = 0, None  # here, where each stage's progress can be shown
    if labels := options.get("labels"):
        options["labels"] = Path(labels).absolute()
    settings = _Settings(Path(score).absolute() if score else None, track, tempo_map, dry_run, options)

    def job(given: Path) -> BatchJob:
        path = given.parent.resolve() / given.name
        if workers == 0:
            return BatchJob(
                str(given), partial(_process, path, settings, lambda s, done: progress(f"{given}: {s}", done))
            )
        return BatchJob(str(given), partial(_process, path, settings, lambda *_: None), _results_folder(path, track))

    return run_batch(
        map(job, found.values()),
        workers=workers,
        scheduler=scheduler,
        hooks=hooks,
        device=options.get("device", "auto"),
        told=told,
        progress=progress,
        notice=notice,
    )


@dataclass(frozen=True)
class _Settings:
    score: Path | None
    track: str | None
    tempo_map: bool
    dry_run: bool
    options: RunOptions


def _projects_at(given: Path) -> Iterator[Path]:
    """A folder with none stands for itself, so that it is reported with the rest."""
    found = []
    for folder, inner, names in os.walk(given):
        ours = is_output_folder(Path(folder))
        inner[:] = sorted(n for n in inner if not (ours or n.startswith(".") or n.casefold() in BACKUP_FOLDERS))
        found += [Path(folder, n) for n in sorted(names) if n.lower().endswith(".rpp") and not n.startswith(".")]
    yield from found or [given]


def _results_folder(path: Path, track: str | None) -> Path | None:
    """Versions of a project with the same edit share theirs."""
    with suppress(Exception):  # its job will report it
        project = _read(path, track).root
        return results_folder(path, find_cuts(find_source(project, track).items, project, path.parent))
    return None


def _process(path: Path, settings: _Settings, progress: Report, toolbox: Toolbox) -> list[str]:
    document = _read(path, settings.track)
    project = document.root
    source = find_source(project, settings.track)
    separation = Separation.plan(path, project, source, settings.score, toolbox.plugins())
    lines = separation.check(settings.options)
    if settings.tempo_map:
        lines.append("The tempo map is replaced." + " Its MIDI items will follow the new one." * _has_midi(project))
    if settings.dry_run:
        return [f"would save {next(name for name in _names(path) if not name.exists()).name}", *lines]

    stems = separation.run(
        settings.options,
        lambda media: PurePath(os.path.relpath(media, path.parent)),
        progress,
    )
    _stand_in(project, source, stems.tracks)
    if settings.tempo_map:
        TempoMap(measures(stems.alignment)).put_in(project)
    return [_save(document.encode(), path), *lines, *stems.remarks]


def _read(path: Path, track: str | None) -> Document:
    if path.is_dir():
        raise ScoreAudioError("it holds no REAPER project; name a folder with .rpp files")
    if BACKUP.search(path.name):
        raise Skip("it is a backup")
    if OURS.search(path.name):
        raise Skip("score-audio wrote it")
    if path.suffix.lower() != ".rpp":
        raise ScoreAudioError("it is not a REAPER project; name an .rpp file, or a folder of them")
    document = Document.parse(path.read_bytes())
    if track is None and any(map(is_ours, document.root.chunks("TRACK"))):
        raise Skip("it has stems already; name another track with --track")
    return document


def _has_midi(project: Chunk) -> bool:
    items = (*track.chunks("ITEM") for track in project.chunks("TRACK"))
    return any(source_type(innermost(source)).startswith("MIDI") for item in items for source in item.chunks("SOURCE"))


def _stand_in(project: Chunk, source: Source, tracks: Sequence[Chunk]) -> None:
    """The stems reach the mix through the source's track, and so pass its effects, fader, envelopes and sends.

    They go last because a receive names its track by position.
    """
    for item in source.items:
        item.put("MUTE 1 0")
    depth = open_folders(project)
    closing = [Chunk.of("TRACK", 'NAME ""', folder_line(-depth))] if depth else []
    places = [place for place, entry in enumerate(project.body) if key(entry) == "<TRACK"]
    project.body[places[-1] + 1 : places[-1] + 1] = [*closing, *tracks]
    # After the fader, at 0 dB, with a pan law of 0 dB.
    receive = f"AUXRECV {len(places) + len(closing)} 0 1 0 0 0 0 {send_channels(source.track)} 0 1 0 -1 ''"
    body = source.track.body
    earlier = [place + 1 for place, entry in enumerate(body) if key(entry).lstrip("<").startswith("AUX")]
    body.insert(max(earlier, default=source.track.place("MIDIOUT", "MAINSEND", "<ITEM")), receive)


def _names(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.stem}.stems{f'-{number}' * (number > 1)}.rpp") for number in count(1))


def _save(content: bytes, original: Path) -> str:
    """Never over another project, which the user may have worked on."""
    path = next(name for name in _names(original) if not name.exists() or name.read_bytes() == content)
    if path.exists():
        return f"{path.name} is up to date"
    draft = path.with_name(f".{path.name}.tmp")
    try:
        draft.write_bytes(content)
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    return f"saved {path.name}"
