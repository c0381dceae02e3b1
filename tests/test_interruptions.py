"""Kills, power cuts, Ctrl-C and full disks, at every point where a run changes its folder."""

import errno
import os
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile
from fakes import Job, contents

from score_audio import ScoreAudioError, api, hookimpl, kept
from score_audio.store import disk
from score_audio.store.folder import LOCK, SCRATCH

pytestmark = pytest.mark.usefixtures("no_slow_exporters")

POINTS = int(os.environ.get("SCORE_AUDIO_TEST_POINTS", 8))  # of each sweep; 1000 takes them all


class Keeper:
    """An exporter that, like REAPER's, refers to kept/."""

    @hookimpl
    def register_exporters(self, register):
        register("daw", self.export)

    def export(self, project, folder):
        (folder / "media.txt").write_text(kept(project).stems["viola"].relative_to(project.folder).as_posix())
        return [folder / "media.txt"]


def record(job, seed):
    soundfile.write(job.recording, np.random.default_rng(seed).uniform(-0.2, 0.2, 13 * 400), 400)


def another_instrument(job):
    return lambda: job.run("cello=tuba", hooks=[Keeper()])


def another_recording(job):
    record(job, seed=1)
    (job.out / "stems/viola.wav").write_bytes(b"my own edit")
    (job.out / "stems/notes.txt").write_bytes(b"my own file")
    return lambda: job.run("viola=horn", hooks=[Keeper()])


def corrected_labels(job):
    labels = job.out / "labels/bars.audacity.txt"
    labels.write_text(labels.read_text().replace("2.000000", "2.200000"))
    return lambda: job.run("viola=horn", hooks=[Keeper()], labels=job.out / "labels" / labels.name)


def first_run(job):
    shutil.rmtree(job.out)
    job.out.mkdir()
    return lambda: job.run("viola=horn", hooks=[Keeper()])


CHANGES = pytest.mark.parametrize("change", [another_instrument, another_recording, corrected_labels, first_run])


@pytest.fixture
def synced(monkeypatch):
    """What each file and folder held when it was last synced, by its number on the drive."""
    held = {}

    def sync(handle):
        status = os.fstat(handle)
        held[status.st_ino] = (status.st_size, status.st_mtime_ns)

    monkeypatch.setattr(os, "fsync", sync)
    return held


@pytest.fixture
def job(tmp_path, synced):
    job = Job.inside(tmp_path)
    record(job, seed=0)
    job.run("viola=horn", hooks=[Keeper()])
    return job


@contextmanager
def before_each_change(act):
    def watched(change):
        def call(*arguments, **options):
            if not busy:
                busy.append(True)
                try:
                    act()
                finally:
                    busy.clear()
            return change(*arguments, **options)

        return call

    busy = []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "link", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield


def results(folder):
    files = contents(folder).items()
    return {name: data for name, data in files if not name.startswith((LOCK, SCRATCH)) and "project.json" not in name}


def some(points):
    return random.Random(0).sample(points, min(POINTS, len(points)))


def check_rerun(job, run, before, expected):
    """Nothing is half-written or lost, and the same command gives what it would have given, versions included."""
    left = results(job.out)
    assert set(before.values()) <= set(left.values()) <= {*before.values(), *expected.values()} | journals(left)
    run()
    assert results(job.out) == expected
    assert not (job.out / SCRATCH).exists()


def journals(files):
    return {data for name, data in files.items() if ".unfinished/." in name}


@CHANGES
def test_a_kill_or_a_power_cut_at_any_moment_loses_nothing_and_a_rerun_gives_the_same(job, change, synced, tmp_path):
    run, stops = change(job), []
    before = results(job.out)
    for file in job.out.rglob("*"):  # the user's edits
        synced[file.stat().st_ino] = (file.stat().st_size, file.stat().st_mtime_ns)

    def copy_if_synced(source, target):
        status = Path(source).stat()
        if synced.get(status.st_ino) == (status.st_size, status.st_mtime_ns):
            shutil.copy2(source, target)
        else:
            Path(target).touch()

    def stop():
        stops.append(tmp_path / f"stop-{len(stops)}")
        shutil.copytree(job.out, stops[-1], copy_function=copy_if_synced)

    with before_each_change(stop):
        run()
    expected = results(job.out)
    assert len(stops) > 20
    for job.out in some(stops):
        check_rerun(job, run, before, expected)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_ctrl_c_or_a_full_disk_at_any_moment_loses_nothing_and_a_rerun_gives_the_same(job, error, tmp_path):
    run, changes = another_recording(job), count()
    start, before = shutil.copytree(job.out, tmp_path / "start"), results(job.out)
    with before_each_change(changes.__next__):
        run()
    expected, stopped = results(job.out), 0
    for point in some(range(next(changes))):
        job.out, done = shutil.copytree(start, tmp_path / f"stop-{point}"), count()

        def fail(point=point, done=done):
            if next(done) == point:
                raise error

        try:
            with before_each_change(fail):
                run()  # which gets over a link that fails
        except KeyboardInterrupt, ScoreAudioError:
            stopped += 1
        check_rerun(job, run, before, expected)
    assert stopped


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot sync a folder")
@CHANGES
def test_project_json_never_gets_to_the_disk_before_the_moves_that_it_follows(job, change, monkeypatch):
    run, waiting, saves, replace = change(job), set(), [], os.replace

    def move(source, target):
        if target == job.out / "project.json":
            saves.append(set(waiting))
        replace(source, target)
        waiting.update(path.parent.stat().st_ino for path in (source, target) if SCRATCH not in path.parts)

    monkeypatch.setattr(os, "replace", move)
    monkeypatch.setattr(os, "fsync", lambda handle: waiting.discard(os.fstat(handle).st_ino))
    monkeypatch.setattr(Path, "rmdir", lambda path: None)
    run()
    assert len(saves) > 3
    assert not any([*saves, waiting])


@pytest.mark.parametrize("limit", [100, 15_000])
def test_a_write_that_the_system_cuts_short_leaves_the_folder_as_it_was(job, limit):
    resource = pytest.importorskip("resource")
    before, usual = contents(job.out), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        with pytest.raises(ScoreAudioError, match="room"):
            job.run("viola=flute", stems="sections")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert contents(job.out) == before
    assert list(job.run("viola=flute", stems="sections").project.revoiced) == [("viola", "flute")]


def test_stems_outlive_a_run_on_another_recording_that_does_not_finish(tmp_path, synced):
    job = Job.inside(tmp_path)
    stem = job.do(api.separate).project.stems["viola"].read_bytes()
    record(job, seed=1)
    job.fakes.separator.work = lambda *_, **__: 1 / 0
    with pytest.raises(ScoreAudioError):
        job.do(api.separate)
    assert contents(job.out / "versions")["01-earlier/stems/viola.wav"] == stem


def test_a_file_that_another_program_holds_open_is_named_and_moves_once_it_is_closed(job, monkeypatch):
    mix, replace = (job.out / "mix.wav").read_bytes(), os.replace

    def as_on_windows(source, target):
        if source == job.out / "mix.wav":
            raise PermissionError(errno.EACCES, "in use")
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(ScoreAudioError, match=r"mix\.wav.*close any program"):
        patch.setattr(disk, "PATIENCE", [0])
        patch.setattr(os, "replace", as_on_windows)
        job.run("cello=tuba")
    job.run("cello=tuba")
    assert [version.name for version in (job.out / "versions").iterdir()] == ["01-viola.horn"]
    assert (job.out / "versions/01-viola.horn/mix.wav").read_bytes() == mix


HANGS = """
import sys
from pathlib import Path
from fakes import Job

def hang(stage, done):
    if stage == "separate" and done > 0:
        print("writing", flush=True)
        sys.stdin.read()

Job(*map(Path, sys.argv[1:])).run("viola=horn", progress=hang)
"""


def test_a_run_in_another_process_holds_the_folder_until_it_is_killed(tmp_path, synced):
    job = Job.inside(tmp_path)
    command = [sys.executable, "-c", HANGS, job.score, job.recording, job.out]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline().strip() == b"writing"
            with pytest.raises(ScoreAudioError, match="another run is using"):
                job.run("cello=tuba")
        finally:
            other.kill()
    assert list((job.out / SCRATCH).rglob("viola.wav"))
    assert not (job.out / "stems").exists()
    job.run("viola=horn")
    assert "align" not in job.fakes.calls
    killed, job.out = results(job.out), tmp_path / "undisturbed"
    job.run("viola=horn")
    assert killed == results(job.out)
