"""A function for each command. Each checks all its input before any long work, and raises ScoreAudioError.

`hooks` are extra plugins: Python files, modules or objects. `progress` is told each stage's name and share done.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from score_audio import pipeline
from score_audio.audio.reading import open_recording
from score_audio.builtin import DEFAULT_ALIGNER, DEFAULT_REVOICER, DEFAULT_SEPARATOR, DEMO_FOLDER
from score_audio.cache import Cache
from score_audio.errors import ScoreAudioError
from score_audio.folder import OURS, VERSIONS, OutputFolder, check_folder, locked
from score_audio.inputs import check_pair, read_score
from score_audio.manifest import MANIFEST, Input, Manifest
from score_audio.pipeline import Job, Pipeline, Report, no_report
from score_audio.plugins import Hooks, Offer, Plugins
from score_audio.project import Project
from score_audio.result import Result
from score_audio.score.assignment import parse_assignment
from score_audio.score.model import Score
from score_audio.score.reassign import reassign

__all__ = ["Result", "align", "demo", "export", "inspect", "plugins", "run", "separate"]


def inspect(score: str | Path, *, hooks: Hooks = ()) -> Score:
    """Read a score."""
    with _file_errors():
        return read_score(Path(score), Plugins(hooks))


def align(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    aligner: str = DEFAULT_ALIGNER,
    hooks: Hooks = (),
    progress: Report = no_report,
) -> Result:
    """Find every note of the score in the recording."""
    return _process(score, recording, folder, hooks, progress, aligner=aligner)


def separate(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    aligner: str = DEFAULT_ALIGNER,
    separator: str = DEFAULT_SEPARATOR,
    hooks: Hooks = (),
    progress: Report = no_report,
) -> Result:
    """Align, then split the recording into a stem for each part."""
    return _process(score, recording, folder, hooks, progress, aligner=aligner, separator=separator)


def run(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    *,
    assign: str | Sequence[str] = (),
    seed: int = 0,
    aligner: str = DEFAULT_ALIGNER,
    separator: str = DEFAULT_SEPARATOR,
    revoicer: str = DEFAULT_REVOICER,
    hooks: Hooks = (),
    progress: Report = no_report,
) -> Result:
    """Align, separate, carry out assignments such as "viola=horn:17-32", mix, and run every exporter."""
    if not 0 <= seed < 1 << 32:
        raise ScoreAudioError(f"the seed {seed} is out of range; choose one from 0 to {(1 << 32) - 1}")
    assign = [assign] if isinstance(assign, str) else assign
    stages = {"aligner": aligner, "separator": separator, "revoicer": revoicer}
    return _process(score, recording, folder, hooks, progress, **stages, assign=assign, seed=seed)


def export(name: str, folder: str | Path, *, hooks: Hooks = (), progress: Report = no_report) -> Result:
    """Run one exporter on an output folder, whether or not anything has changed."""
    exporter = Plugins(hooks).find("exporter", name)
    _check_exporters([exporter])
    with _file_errors():
        path = Path(folder).resolve()
        Manifest.read(path)  # before the lock, which would leave its file in a stranger's folder
        with locked(path):
            output = OutputFolder(path, Manifest.read(path))
            manifest, stage = output.manifest, f"export {exporter.name}"
            check_folder(
                path, inputs=[Path(given.path) for given in manifest.by_role().values()], exporters=[exporter.name]
            )
            _check_complete(output)
            plan = manifest.stages | {stage: pipeline.plan_export(exporter, manifest.stages)}
            cache = Cache(output, manifest, plan, assignments=None)
            pipeline.make_stage(cache, stage, partial(pipeline.export, exporter, path), progress)
            return _result(output, reused=[])


def demo(folder: str | Path = DEMO_FOLDER, *, hooks: Hooks = (), progress: Report = no_report) -> Result:
    """Render a short hymn into `folder`, then give its viola to a horn."""
    from score_audio.demo.inputs import write_inputs

    with _file_errors():
        score, recording = write_inputs(Path(folder).resolve(), partial(progress, "render the demo"))
    return run(score, recording, folder, assign="viola=horn", hooks=hooks, progress=progress)


def plugins(*, hooks: Hooks = ()) -> Plugins:
    """What is loaded: see its `names` and `offers`."""
    return Plugins(hooks)


def _process(
    score: str | Path,
    recording: str | Path,
    folder: str | Path,
    hooks: Hooks,
    progress: Report,
    *,
    aligner: str,
    separator: str | None = None,
    revoicer: str | None = None,
    assign: Sequence[str] | None = None,
    seed: int = 0,
) -> Result:
    loaded = Plugins(hooks)
    aligning = loaded.find("aligner", aligner)
    separating = None if separator is None else loaded.find("separator", separator)
    revoicing = None if revoicer is None else loaded.find("re-voicer", revoicer)
    exporters = [] if assign is None else list(loaded.offers["exporter"].values())
    _check_exporters(exporters)
    with _file_errors():
        files, path = (Path(score), Path(recording)), Path(folder).resolve()
        check_pair(*files, loaded)
        check_folder(path, inputs=files, exporters=loaded.offers["exporter"])
        music = read_score(files[0], loaded)
        change = None if assign is None else reassign(music, dict.fromkeys(parse_assignment(a, music) for a in assign))
        with open_recording(files[1]) as audio, locked(path):
            inputs = Manifest(
                score=Input.of(files[0]),
                recording=Input.of(files[1]),
                rate=audio.rate,
                channels=audio.channels,
                frames=audio.frames,
            )
            output = OutputFolder(path, Manifest.read(path) if (path / MANIFEST).exists() else inputs)
            job = Job(music, audio, aligning, separating, revoicing if assign else None, change, seed, exporters)
            running = Pipeline(job, output, inputs, loaded, progress)
            running.run()
            return _result(output, running.reused)


def _check_exporters(exporters: Sequence[Offer]) -> None:
    for exporter in exporters:
        if exporter.name in {*OURS, VERSIONS}:
            raise ScoreAudioError(f"plugin '{exporter.plugin}' names an exporter {exporter.name!r}; that name is taken")


def _check_complete(output: OutputFolder) -> None:
    """Check that all that an export draws on is there."""
    stages = output.manifest.stages
    if not {"align", "score", "recording"} <= set(stages):
        raise ScoreAudioError(f"{output.path} is from a run that did not finish; run it again")
    for stage in stages:
        if not stage.startswith("export") and (missing := output.missing(stage)):
            raise ScoreAudioError(f"{output.path / missing[0]} is missing; run again to remake it")


def _result(output: OutputFolder, reused: Sequence[str]) -> Result:
    exports = {
        stage.removeprefix("export "): tuple(output.path / name for name in record.files)
        for stage, record in output.manifest.stages.items()
        if stage.startswith("export")
    }
    return Result(Project.open(output.path), exports, tuple(reused), tuple(output.versions))


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise ScoreAudioError(f"{cause}; check the path, its permissions and the room on its disk") from error
