"""Run the stages in order, each only if its stored result is out of date."""

import csv
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from score_audio import __version__
from score_audio.audio.combining import Mixed
from score_audio.audio.reading import blocks, open_wav
from score_audio.audio.source import Audio, Block
from score_audio.audio.writing import wav_writer
from score_audio.cache import Cache, digest, planned
from score_audio.errors import ScoreAudioError
from score_audio.folder import OutputFolder
from score_audio.handover import Handover, handovers
from score_audio.manifest import Manifest, Record
from score_audio.plugins import Offer, Plugins
from score_audio.project import (
    ALIGNMENT,
    ALIGNMENT_JSON,
    INPUTS,
    MIX,
    NOTES,
    RESIDUAL,
    Project,
    input_file,
    revoiced_file,
    stem_file,
)
from score_audio.score.model import Score
from score_audio.score.reassign import Reassignment
from score_audio.stages import Alignment, Progress

Report = Callable[[str, float], None]  # told a stage's name and the share of it done, from 0 to 1


def no_report(_stage: str, _done: float) -> None:
    """The default for callers that show no progress."""


@dataclass(frozen=True)
class Job:
    """What to make. It stops after the last stage that is given."""

    score: Score
    audio: Audio
    aligner: Offer
    separator: Offer | None = None
    revoicer: Offer | None = None
    reassignment: Reassignment | None = None
    seed: int = 0
    exporters: Sequence[Offer] = ()

    @cached_property
    def handovers(self) -> dict[str, Handover]:
        """By stage name."""
        found = handovers(self.reassignment) if self.reassignment else []
        return {f"re-voice {handover.part}={handover.instrument}": handover for handover in found}


class Pipeline:
    def __init__(self, job: Job, folder: OutputFolder, inputs: Manifest, plugins: Plugins, report: Report) -> None:
        self.job, self.folder, self.plugins, self.report = job, folder, plugins, report
        stated = [str(change.assignment) for change in job.reassignment.changes] if job.reassignment else None
        self.cache = Cache(folder, inputs, _plan(job, inputs), stated)
        self.reused: list[str] = []

    def run(self) -> None:
        self._stage("align", self._align)
        self._copy_inputs()
        self._notify("after_align")
        for handover in self.job.handovers.values():
            handover.check_heard(self.alignment)
        if self.job.separator:
            self._stage("separate", partial(self._separate, self.job.separator))
            self._notify("after_separate")
        if self.job.revoicer:
            for stage, handover in self.job.handovers.items():
                self._stage(stage, partial(self._revoice, self.job.revoicer, handover))
            self._stage("mix", self._mix)
            self._notify("after_mix")
        self.cache.clear()
        self._export_all()

    @cached_property
    def alignment(self) -> Alignment:
        """Read back from the folder, so that a resumed run works from just what a first run does."""
        return ALIGNMENT_JSON.validate_json((self.folder.path / ALIGNMENT).read_bytes())

    def _stage(self, stage: str, make: Callable[[Path, Progress], None]) -> None:
        if self.cache.is_fresh(stage):
            self.reused.append(stage)
        else:
            make_stage(self.cache, stage, make, self.report)

    def _copy_inputs(self) -> None:
        for role, given in self.cache.inputs.by_role().items():
            if not self.cache.is_fresh(role):
                with self.cache.making(role) as scratch:
                    (scratch / INPUTS).mkdir()
                    shutil.copyfile(given.path, scratch / input_file(role, given))

    def _notify(self, hook: str) -> None:
        if self.plugins.implements(hook):
            self.cache.clear()  # so that the hook sees nothing of an earlier run
            self.plugins.notify(hook, project=Project.open(self.folder.path))

    def _align(self, scratch: Path, progress: Progress) -> None:
        with self.job.aligner.blame():
            alignment = self.job.aligner.loaded(self.job.score, self.job.audio, progress=progress)
            text = ALIGNMENT_JSON.dump_json(alignment, warnings=False, fallback=lambda number: number.item())
            self.alignment = ALIGNMENT_JSON.validate_json(text)
        (scratch / ALIGNMENT).write_bytes(text)
        _write_notes(scratch / NOTES, self.alignment)

    def _separate(self, separator: Offer, scratch: Path, progress: Progress) -> None:
        audio = self.job.audio
        names = [part.name for part in self.job.score.parts]
        with separator.blame(), ExitStack() as stack:
            write = {name: stack.enter_context(wav_writer(scratch / stem_file(name), audio)) for name in names}
            write_residual = stack.enter_context(wav_writer(scratch / stem_file(RESIDUAL), audio))
            start = 0
            for stems in separator.loaded(self.alignment, audio, progress=progress):
                residual = audio.read(start, start + stems[names[0]].shape[1])
                for name in names:
                    write[name](stems[name])
                    residual -= stems[name]
                write_residual(residual)
                start += residual.shape[1]

    def _taken(self, handover: Handover, stack: ExitStack) -> Audio:
        stem = stack.enter_context(open_wav(self.folder.path / stem_file(handover.part)))
        return handover.taken_from(stem, self.alignment)

    def _revoice(self, revoicer: Offer, handover: Handover, scratch: Path, progress: Progress) -> None:
        with ExitStack() as stack:
            notes, stem = handover.notes(self.alignment), self._taken(handover, stack)
            with revoicer.blame():
                sound = revoicer.loaded(notes, stem, handover.instrument, seed=self.job.seed, progress=progress)
                _write(scratch / revoiced_file(handover.part, handover.instrument), sound, like=stem)

    def _mix(self, scratch: Path, progress: Progress) -> None:
        with ExitStack() as stack:
            all_ = self.job.handovers.values()
            files = [self.folder.path / revoiced_file(handover.part, handover.instrument) for handover in all_]
            mix = Mixed(
                self.job.audio,
                minus=[self._taken(handover, stack) for handover in all_],
                plus=[stack.enter_context(open_wav(file)) for file in files],
            )
            _write(scratch / MIX, _counted(mix, progress), like=mix)

    def _export_all(self) -> None:
        """One exporter's failure does not cost the user the others."""
        failures = []
        for exporter in self.job.exporters:
            try:
                self._stage(f"export {exporter.name}", partial(export, exporter, self.folder.path))
            except ScoreAudioError as error:
                failures.append(error)
        if failures:
            raise ScoreAudioError(f"{'; '.join(map(str, failures))} (the other results are kept)") from failures[0]


def make_stage(cache: Cache, stage: str, make: Callable[[Path, Progress], None], report: Report) -> None:
    report(stage, 0)
    with cache.making(stage) as scratch:
        make(scratch, partial(report, stage))
    report(stage, 1)


def export(exporter: Offer, folder: Path, scratch: Path, _progress: Progress) -> None:
    project = Project.open(folder)
    (scratch / exporter.name).mkdir()
    with exporter.blame():
        exporter.loaded(project, scratch / exporter.name)


def plan_export(exporter: Offer, plan: dict[str, Record]) -> Record:
    return planned(
        (plan[stage] for stage in sorted(plan) if not stage.startswith("export")),
        exporter=exporter.name,
        version=str(getattr(exporter.loaded, "version", __version__)),
    )


def _plan(job: Job, inputs: Manifest) -> dict[str, Record]:
    """Every stage's key, which depends on no stage's output."""
    plan = {"align": planned([], **_model(job.aligner), score=digest(job.score), recording=inputs.recording.sha256)}
    for role, given in inputs.by_role().items():
        plan[role] = planned([], file=input_file(role, given), sha256=given.sha256)
    if job.separator:
        plan["separate"] = planned([plan["align"]], **_model(job.separator))
    if job.revoicer and job.reassignment:
        for stage, handover in job.handovers.items():
            taken = sorted(digest([change.assignment, list(change.moves.items())]) for change in handover.changes)
            plan[stage] = planned([plan["separate"]], **_model(job.revoicer), seed=job.seed, notes=digest(taken))
        plan["mix"] = planned((plan[stage] for stage in job.handovers), score=digest(job.reassignment.score))
    return plan | {f"export {exporter.name}": plan_export(exporter, plan) for exporter in job.exporters}


def _model(offer: Offer) -> dict[str, str]:
    stage = offer.loaded
    with offer.blame():
        return {"model": offer.name, "version": str(stage.version)}


def _counted(audio: Audio, progress: Progress) -> Iterator[Block]:
    done = 0
    for block in blocks(audio):
        yield block
        done += block.shape[1]
        progress(done / audio.frames)


def _write(path: Path, sound: Iterable[Block], *, like: Audio) -> None:
    with wav_writer(path, like) as write:
        for block in sound:
            write(block)


def _write_notes(path: Path, alignment: Alignment) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["part", "bar", "quarter", "pitch", "onset", "offset", "confidence"])
        for played in alignment.notes:
            bar = alignment.score.bars[played.note.bar].number
            text = bar if bar[:1].isalnum() or bar[1:].isdecimal() else f"'{bar}"  # never a spreadsheet formula
            times = (round(value, 4) for value in (played.onset, played.offset, played.confidence))
            table.writerow([played.part, text, round(played.note.quarter, 6), played.note.pitch, *times])
