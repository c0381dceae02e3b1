"""A function for each command. Each checks all its input before any long work, and raises ScoreAudioError.

`hooks` are extra plugins: Python files, modules or objects. `progress` is told each stage's name and share done.
`notice` is told remarks, such as the device in use, as they arise; without it they are in the result.
The other options are listed in `options.py`.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from score_audio import pipeline
from score_audio.audio.reading import open_recording
from score_audio.builtin import DEMO_FOLDER
from score_audio.errors import file_errors
from score_audio.options import (
    AlignOptions,
    DeviceOptions,
    InspectOptions,
    RunOptions,
    SeparateOptions,
    TransferOptions,
    complete,
)
from score_audio.pipeline import Pipeline, Report, no_report
from score_audio.planning.inputs import check_pair, read_corrected
from score_audio.planning.job import Command, make_job
from score_audio.planning.labels import Corrections
from score_audio.planning.plan import plan_export
from score_audio.plugins import Hooks, Plugins
from score_audio.project import Project
from score_audio.result import Result
from score_audio.score.model import Score
from score_audio.solo import Transferred, transfer_file
from score_audio.store.cache import Cache
from score_audio.store.folder import OutputFolder, check_exporters, check_folder, locked
from score_audio.store.manifest import MANIFEST, Input, Manifest
from score_audio.weights.devices import using_device

# These import much that `inspect` and `export` should not wait for.
lazy from score_audio.batch.api import batch
lazy from score_audio.demo.inputs import write_inputs
lazy from score_audio.evaluate.api import evaluate

__all__ = [
    "Result",
    "Transferred",
    "align",
    "batch",
    "demo",
    "evaluate",
    "export",
    "inspect",
    "install",
    "plugins",
    "run",
    "separate",
    "transfer",
]

type Notice = Callable[[str], None]  # told a sentence that the user should see at once


def inspect(score: str | Path, *, hooks: Hooks = (), **options: Unpack[InspectOptions]) -> Score:
    """Read a score."""
    with file_errors():
        return read_corrected(Path(score), Plugins(hooks), complete(InspectOptions, options))


def align(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Notice | None = None,
    **options: Unpack[AlignOptions],
) -> Result:
    """Find every note of the score in the recording."""
    return _process("align", score, recording, folder, complete(AlignOptions, options), hooks, progress, notice)


def separate(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Notice | None = None,
    **options: Unpack[SeparateOptions],
) -> Result:
    """Align, then split the recording into a stem for each part."""
    return _process("separate", score, recording, folder, complete(SeparateOptions, options), hooks, progress, notice)


def run(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Notice | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Align, separate, carry out assignments such as "viola=horn:17-32", mix, and run every exporter."""
    return _process("run", score, recording, folder, options, hooks, progress, notice)


def transfer(
    recording: str | Path,
    to: str,
    output: str | Path,
    *,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Notice | None = None,
    **options: Unpack[TransferOptions],
) -> Transferred:
    """Replay a solo recording, which needs no score, on the instrument that `to` names or describes."""
    checked, report = complete(TransferOptions, options), partial(progress, "transfer")
    remarks: list[str] = []
    with file_errors(), using_device(checked["device"], notice or remarks.append):
        done = transfer_file(Path(recording), to, Path(output), checked, Plugins(hooks), report)
    return replace(done, remarks=(*done.remarks, *remarks))


def export(name: str, folder: str | Path, *, hooks: Hooks = (), progress: Report = no_report) -> Result:
    """Run one exporter on an output folder, whether or not anything has changed."""
    exporter = Plugins(hooks).find("exporter", name)
    check_exporters([exporter])
    with file_errors():
        path = Path(folder).resolve()
        Manifest.read(path)  # before the lock, which would leave its file in a stranger's folder
        with locked(path):
            output = OutputFolder(path, Manifest.read(path))
            manifest, stage = output.manifest, f"export {exporter.name}"
            check_folder(
                path, inputs=[Path(given.path) for given in manifest.by_role().values()], exporters=[exporter.name]
            )
            output.check_complete()
            project = Project.open(path)
            plan = manifest.stages | {stage: plan_export(exporter, manifest.stages)}
            cache = Cache(output, manifest, plan, assignments=None)
            pipeline.make_stage(cache, stage, partial(pipeline.export, exporter, lambda: project), progress)
            return Result.of(project, output)


def demo(
    folder: str | Path = DEMO_FOLDER,
    *,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Notice | None = None,
    **options: Unpack[DeviceOptions],
) -> Result:
    """Render a short hymn into `folder`, then give its viola to a horn."""
    with file_errors(), using_device(complete(DeviceOptions, options)["device"]):
        score, recording = write_inputs(Path(folder).resolve(), partial(progress, "render the demo"))
    return run(score, recording, folder, assign="viola=horn", hooks=hooks, progress=progress, notice=notice, **options)


def install(name: str, *, to: str | Path | None = None, hooks: Hooks = ()) -> str:
    """Put our scripts in another program, or in the folder `to`. Returns what the user should do next."""
    installer = Plugins(hooks).find("installer", name)
    # -P, or a file in the other program's working folder could pass for one of our modules.
    program = [sys.executable, "-P", "-m", "score_audio"]
    with installer.blame(), file_errors():
        return str(installer.loaded(program, None if to is None else Path(to).absolute()))


def plugins(*, hooks: Hooks = ()) -> Plugins:
    """What is loaded: see its `names` and `offers`. Given as `hooks`, it keeps its models from call to call."""
    return Plugins.of(hooks)


def _process(
    command: Command,
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    given: Mapping[str, object],
    hooks: Hooks,
    progress: Report,
    notice: Notice | None,
) -> Result:
    options, loaded = complete(RunOptions, given), Plugins.of(hooks)
    with file_errors():
        files, path = (Path(score), Path(recording)), Path(folder).resolve()
        check_pair(*files, loaded)
        labels = [Path(options["labels"])] if options["labels"] else []
        check_folder(path, inputs=files, exporters=loaded.offers["exporter"], others=labels)
        job = make_job(command, read_corrected(files[0], loaded, options), options, loaded)
        check_exporters(job.exporters)
        with open_recording(files[1]) as audio:
            inputs = Manifest(
                score=Input.of(files[0]),
                recording=Input.of(files[1]),
                rate=audio.rate,
                channels=audio.channels,
                frames=audio.frames,
            )
            corrections = Corrections(job, inputs, path)
            job = corrections.with_labels()
            remarks: list[str] = []
            tell = notice or remarks.append
            with using_device(options["device"], tell), locked(path):
                for remark in corrections.unused():
                    tell(remark)
                output = OutputFolder(path, Manifest.read(path) if (path / MANIFEST).exists() else inputs)
                running = Pipeline(job, audio, output, inputs, loaded, progress)
                running.run(tell)
                return Result.of(running.project(), output, reused=running.reused, remarks=remarks)
