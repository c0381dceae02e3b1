"""From a track of a user's project to the tracks that stand in for it, whether it is a file or is open in REAPER."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from score_audio import (
    Alignment,
    RunOptions,
    ScoreAudioError,
    api,
    check_run,
    describe,
    kept,
    parse_time,
    results_beside,
)
from score_audio_reaper.cuts import Cut, cautions, find_cuts
from score_audio_reaper.rpp import Chunk
from score_audio_reaper.splice import Splice
from score_audio_reaper.stems import Link, stem_tracks
from score_audio_reaper.timeline import Source
from score_audio_reaper.tracks import OTHER, Track, colour, shared_lines, track_chunks

type Report = Callable[[str, float], None]


class NoScore(ScoreAudioError):
    """The user must say which it is."""


@dataclass(frozen=True)
class Stems:
    tracks: list[Chunk]  # the first is the folder of the others, and is heard only through the source's track
    alignment: Alignment  # in the project's time
    remarks: list[str]


@dataclass(frozen=True)
class Separation:
    source: Source
    cuts: Sequence[Cut]
    score: Path
    folder: Path
    hooks: Iterable[object]

    @classmethod
    def plan(
        cls, path: Path, project: Chunk, source: Source, score: str | Path | None, hooks: Iterable[object]
    ) -> Separation:
        """It reads no sound, and writes nothing."""
        cuts = find_cuts(source.items, project, path.parent)
        return cls(source, cuts, Path(score or _score_beside(path, hooks)), results_folder(path, cuts), hooks)

    def check(self, options: RunOptions) -> list[str]:
        """Read the score and the options, and say what would be done."""
        job = check_run(self.score, hooks=self.hooks, **options)
        assignments = [change.assignment for change in job.reassignment.changes] if job.reassignment else []
        files = list(dict.fromkeys(cut.file.name for cut in self.cuts))
        return [
            f"Recording: {self.source}, from {self.cuts[0].item.start:.2f} s to {self.cuts[-1].item.end:.2f} s: "
            f"{len(self.cuts)} item{'s' * (len(self.cuts) > 1)} of {', '.join(files)}",
            f"Score: {self.score.name}, for {', '.join(part.name for part in job.score.parts)}",
            *[f"Assignments: {', '.join(map(str, assignments))}"] * bool(assignments),
            f"Results: {self.folder.parent.name}/{self.folder.name}",
            *cautions(self.cuts),
        ]

    def run(self, options: RunOptions, link: Link, progress: Report) -> Stems:
        with _scratch(self.folder) as scratch:
            recording = scratch / f"{self.folder.name}.wav"
            progress("read the items", 0)
            splice = Splice.write(self.cuts, recording)
            progress("read the items", 1)
            options = {**options, "anchor": [_anchor(text, splice) for text in _texts(options.get("anchor", ()))]}
            result = api.run(self.score, recording, self.folder, hooks=self.hooks, progress=progress, **options)
            stems = stem_tracks(kept(result.project), splice.models, link)
        folder = Track(f"{self.source.name} stems".strip(), colour(OTHER), children=stems)
        tracks = track_chunks([folder], shared_lines(self.source.track))
        tracks[0].put("MAINSEND 0 0")
        alignment = splice.in_project(result.project.alignment)
        return Stems(tracks, alignment, [*describe(alignment), *result.remarks])


def results_folder(project: Path, cuts: Sequence[Cut]) -> Path:
    edit = [(cut.file.name, cut.section, cut.item.offset, cut.item.length) for cut in cuts]
    return results_beside(project, cuts[0].file.stem, edit)


def is_output_folder(folder: Path) -> bool:
    return (folder / "project.json").is_file() and (folder / "alignment.json").is_file()


def send_channels(track: Chunk) -> int:
    """How a send says that it carries all of a track's channels."""
    pairs = int(track.number("NCHAN", default=2)) // 2
    return pairs << 10 if pairs > 1 else 0


@contextmanager
def _scratch(results: Path) -> Iterator[Path]:
    """Its name is fixed, so that the next run clears away the gigabytes that a killed one leaves."""
    folder = results.parents[1] / f".score-audio.{results.name}"
    folder.mkdir(exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise ScoreAudioError(f"another run is using {results}; wait for it") from error
    try:
        yield folder
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def _score_beside(project: Path, hooks: Iterable[object]) -> Path:
    """The only one in its folder, or the only one with its name."""
    suffixes = api.plugins(hooks=hooks).offers["score reader"]
    files = (file for file in sorted(project.parent.iterdir()) if file.is_file() and not file.name.startswith("."))
    scores = [file for file in files if file.suffix.lower() in suffixes]
    scores = [file for file in scores if file.stem.casefold() == project.stem.casefold()] or scores
    if not scores:
        raise NoScore("there is no score beside it; put one there, or name it with --score")
    if len(scores) > 1:
        names = ", ".join(repr(file.name) for file in scores)
        raise NoScore(f"several scores lie beside it: {names}; choose one with --score")
    return scores[0]


def _texts(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _anchor(text: str, splice: Splice) -> str:
    """The user reads its time off the project's ruler. Whole seconds stay whole, since they mean "about then"."""
    bar, _, time = text.rpartition("=")
    seconds = parse_time(time)
    if seconds is None:
        return text  # for the pipeline to refuse
    return f"{bar}={splice.recording_time(seconds):.{6 if re.search('[.,]', time) else 0}f}"
