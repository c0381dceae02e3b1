"""Run the stages in order, each only if its stored result is out of date."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from score_audio.audio.combining import Mixed
from score_audio.audio.reading import blocks, open_wav
from score_audio.audio.source import Audio, Block
from score_audio.audio.writing import write_wav
from score_audio.builtin import LABELS
from score_audio.errors import ScoreAudioError
from score_audio.handover import Handover
from score_audio.planning.job import Job
from score_audio.planning.plan import make_plan
from score_audio.plugins import Offer, Plugins
from score_audio.project import (
    ALIGNMENT,
    ALIGNMENT_JSON,
    MIX,
    NOTES,
    UNISONS,
    Project,
    held_file,
    input_file,
    minus_file,
    read_alignment,
    revoiced_file,
    stem_file,
)
from score_audio.stages import Alignment, Progress
from score_audio.store.cache import Cache
from score_audio.store.disk import copy
from score_audio.store.folder import OutputFolder
from score_audio.store.manifest import Manifest
from score_audio.store.space import check_space
from score_audio.store.stems import Span, spans, write_stems
from score_audio.store.tables import write_notes, write_unisons

type Report = Callable[[str, float], None]  # told a stage's name and the share of it done, from 0 to 1
type Make = Callable[[Path, Progress], dict[str, Any] | None]  # writes a stage's files, and may give what it measured


def no_report(_stage: str, _done: float) -> None:
    """The default for callers that show no progress."""


class Pipeline:
    def __init__(
        self, job: Job, audio: Audio, folder: OutputFolder, inputs: Manifest, plugins: Plugins, report: Report
    ) -> None:
        self.job, self.audio, self.folder, self.plugins, self.report = job, audio, folder, plugins, report
        stated = [str(change.assignment) for change in job.reassignment.changes] if job.reassignment else None
        self.cache = Cache(folder, inputs, make_plan(job, inputs), stated)
        self.reused: list[str] = []

    def run(self, notice: Callable[[str], None]) -> None:
        job, cache = self.job, self.cache
        check_space(job, cache)
        self._stage("align", self._align)
        self._copy_inputs()
        # At once, since the labels are the remedy if the later stages show that the alignment is wrong.
        self._export([exporter for exporter in job.exporters if exporter.name == LABELS])
        self._notify("after_align")
        for handover in job.handovers.values():
            handover.check_heard(self.alignment)
        if job.reassignment:
            for remark in job.reassignment.remarks_on(played.bar for played in self.alignment.bars):
                notice(remark)
        if job.separator:
            self._stage("separate", partial(self._separate, job.separator, spans(self.alignment, self.audio, job.bars)))
            for name, stems in job.minus.items():
                self._stage(f"minus {name}", partial(self._minus, name, stems))
            self._notify("after_separate")
        if job.revoicer:
            for stage, handover in job.handovers.items():
                self._stage(stage, partial(self._revoice, job.revoicer, handover))
            self._stage("mix", self._mix)
            self._notify("after_mix")
        self.cache.clear()
        self._export([exporter for exporter in job.exporters if exporter.name != LABELS])

    @cached_property
    def alignment(self) -> Alignment:
        """Read back from the folder, so that a resumed run works from just what a first run does."""
        return read_alignment(self.folder.path)

    def project(self) -> Project:
        """As the folder now stands, with nothing of an earlier run that this one makes stale."""
        self.cache.clear()
        return Project.of(self.folder.path, self.folder.manifest, self.alignment)

    def _stage(self, stage: str, make: Make) -> None:
        if self.cache.is_fresh(stage):
            self.reused.append(stage)
        else:
            make_stage(self.cache, stage, make, self.report)

    def _copy_inputs(self) -> None:
        for role, given in self.cache.inputs.by_role().items():
            if not self.cache.is_fresh(role):
                scratch = self.folder.scratch("stage")
                copy(Path(given.path), scratch / input_file(role, given))
                self.cache.store(role, scratch)

    def _notify(self, hook: str) -> None:
        if self.plugins.implements(hook):
            self.plugins.notify(hook, project=self.project())

    def _align(self, scratch: Path, progress: Progress) -> None:
        job = self.job
        with job.aligner.blame():
            alignment = job.aligner.loaded(
                job.score, self.audio, anchors=job.anchors, force=job.options["force"], progress=progress
            )
            text = ALIGNMENT_JSON.dump_json(alignment, warnings=False, fallback=lambda number: number.item())
            self.alignment = ALIGNMENT_JSON.validate_json(text)
        (scratch / ALIGNMENT).write_bytes(text)
        write_notes(scratch / NOTES, self.alignment)

    def _separate(self, separator: Offer, wanted: Sequence[Span], scratch: Path, progress: Progress) -> dict[str, Any]:
        groups = self.job.groups
        with separator.blame():
            levels = write_stems(separator.loaded, self.alignment, self.audio, groups, wanted, scratch, progress)
        write_unisons(scratch / UNISONS, self.alignment, groups, self.job.bars)
        return {"levels": levels}

    def _minus(self, name: str, stems: Sequence[str], scratch: Path, progress: Progress) -> None:
        with ExitStack() as stack:
            rest = Mixed(self.audio, minus=[self._open(stem_file(stem), stack) for stem in stems], plus=[])
            write_wav(scratch / minus_file(name), _counted(rest, progress), like=rest)

    def _revoice(self, revoicer: Offer, handover: Handover, scratch: Path, progress: Progress) -> None:
        with open_wav(self.folder.path / stem_file(handover.part)) as stem:
            if held := handover.held(stem, self.alignment):
                write_wav(scratch / held_file(handover.part, handover.instrument), blocks(held), like=stem)
            with revoicer.blame():
                seed = self.job.options["seed"]
                sound = handover.played(revoicer.loaded, stem, self.audio, self.alignment, seed=seed, progress=progress)
                write_wav(scratch / revoiced_file(handover.part, handover.instrument), sound, like=stem)

    def _mix(self, scratch: Path, progress: Progress) -> None:
        with ExitStack() as stack:
            all_ = self.job.handovers.values()
            mix = Mixed(
                self.audio,
                minus=[h.taken_from(self._open(stem_file(h.part), stack), self.alignment) for h in all_],
                plus=[self._open(revoiced_file(h.part, h.instrument), stack) for h in all_],
            )
            write_wav(scratch / MIX, _counted(mix, progress), like=mix)

    def _open(self, name: str, stack: ExitStack) -> Audio:
        return stack.enter_context(open_wav(self.folder.path / name))

    def _export(self, exporters: Sequence[Offer]) -> None:
        """One exporter's failure does not cost the user the others."""
        failures = []
        project = lru_cache(self.project)
        for exporter in exporters:
            try:
                self._stage(f"export {exporter.name}", partial(export, exporter, project))
            except ScoreAudioError as error:
                failures.append(error)
        if failures:
            raise ScoreAudioError(f"{'; '.join(map(str, failures))} (the other results are kept)") from failures[0]


def make_stage(cache: Cache, stage: str, make: Make, report: Report) -> None:
    """The output folder changes only once the stage has succeeded."""
    report(stage, 0)
    scratch = cache.folder.scratch("stage")
    cache.store(stage, scratch, make(scratch, partial(report, stage)))
    report(stage, 1)


def export(exporter: Offer, project: Callable[[], Project], scratch: Path, _progress: Progress) -> dict[str, Any]:
    (scratch / exporter.name).mkdir()
    given = project()
    with exporter.blame():
        results = exporter.loaded(given, scratch / exporter.name)
        return {"results": [Path(path).relative_to(scratch).as_posix() for path in results]}


def _counted(audio: Audio, progress: Progress) -> Iterator[Block]:
    done = 0
    for block in blocks(audio):
        yield block
        done += block.shape[1]
        progress(done / audio.frames)
