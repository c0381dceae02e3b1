"""`score-audio batch`, on real processes and a real Dask cluster, with light stages."""

import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from batch_hooks import CHATTER, CRASH, EXIT, WAIT, LightStages, wait_until
from click.testing import CliRunner
from fakes import Job, read
from filelock import FileLock
from reaper_player import item, project, track

from score_audio import BatchJob, ScoreAudioError, api, run_batch
from score_audio.batch import local
from score_audio.batch.processes import is_alive
from score_audio.cli import main
from score_audio.store.folder import LOCK
from score_audio_reaper.projects import process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tests send POSIX signals")

DOCS = (Path(__file__).parents[1] / "docs/batch.md").read_text("utf-8")


class Desk:
    """A folder with a score, a recording, a manifest and a hooks file."""

    def __init__(self, folder):
        self.folder, self.job, self.stages = folder, Job.inside(folder), LightStages(folder)
        self.manifest, self.hooks = folder / "jobs.csv", folder / "light.py"
        self.hooks.write_text(
            f"import sys\nsys.path.append({str(Path(__file__).parent)!r})\nimport batch_hooks\n"
            f"stages = batch_hooks.LightStages({str(folder)!r})\n"
            "globals().update({name: getattr(stages, name) for name in dir(stages) if name.startswith('register_')})"
        )

    def list(self, **seeds):
        rows = [f"hymn.musicxml,hymn.wav,{output},viola=horn,{seed}" for output, seed in seeds.items()]
        self.manifest.write_text("\n".join(["score,recording,output,assign,seed", *rows]))

    def batch(self, **options):
        return api.batch(self.manifest, hooks=[self.hooks], **options)

    def start(self, *words):
        command = [sys.executable, "-m", "score_audio", "batch", self.manifest, "--hooks", self.hooks, *words]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)

    def has_mix(self, output, seed):
        """Whether it is the one that `run` makes."""
        return (read(self.folder / output / "mix.wav") == read(self.reference(seed))).all()

    def reference(self, seed):
        self.stages.go.touch()
        job = self.job
        return api.run(
            job.score, job.recording, job.out, hooks=[self.hooks], assign="viola=horn", seed=seed
        ).project.mix


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def start_cluster(workers):
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=loopback
    )


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(2) as started:
        yield started


@pytest.fixture(params=["local", "dask"])
def where(request):
    """Two workers."""
    if request.param == "local":
        return {"workers": 2}
    started = request.getfixturevalue("cluster")
    started.wait_for_workers(2)
    return {"scheduler": started.scheduler_address}


def statuses(batch):
    return {outcome.name: outcome.status for outcome in batch.outcomes}


def running(*pids):
    return [found.pid for found in psutil.process_iter() if found.pid in pids and is_alive(found)]


def test_a_job_that_kills_its_process_stops_no_other(desk, where):
    desk.list(crash=CRASH, exit=EXIT, bad="many", talk=CHATTER, good=1)
    batch = desk.batch(**where)
    assert statuses(batch) == {"crash": "failed", "exit": "failed", "bad": "failed", "talk": "done", "good": "done"}
    crash, exit_, bad = (outcome.lines[0] for outcome in batch.having("failed"))
    assert "died twice (Killed" in crash and "sys.exit(3)" in exit_ and bad.startswith("line 4: seed is 'many'")
    assert not running(*(event["pid"] for event in desk.stages.events("load")))
    assert desk.has_mix("good", 1)


def test_a_worker_killed_in_mid_job_costs_nothing_and_models_load_once_in_each(desk, where):
    desk.list(slow=WAIT, **{f"take-{seed}": seed for seed in range(5)})
    with ThreadPoolExecutor(1) as beside:
        batch = beside.submit(desk.batch, **where)
        waiting = desk.stages.wait_for("wait")
        desk.stages.go.touch()
        os.kill(waiting["parent" if "scheduler" in where else "pid"], signal.SIGKILL)
        assert set(statuses(batch.result()).values()) == {"done"}
    loads = [event["pid"] for event in desk.stages.events("load")]
    assert len(set(loads)) == len(loads) <= 3  # two workers, and one in place of the killed one
    assert not running(waiting["program"], *loads)
    assert desk.has_mix("slow", WAIT)


def test_ctrl_c_leaves_no_process_and_a_rerun_carries_on(desk, where):
    desk.list(slow=WAIT)
    command = desk.start(*(f"--{name}={value}" for name, value in where.items()))
    waiting = desk.stages.wait_for("wait")
    os.killpg(command.pid, signal.SIGINT)
    errors = command.communicate()[1]
    assert command.returncode == 130 and "interrupted" in errors and "Traceback" not in errors
    assert not running(waiting["pid"], waiting["program"]) and not list(desk.folder.glob("slow/*.tmp"))
    desk.stages.go.touch()
    assert statuses(api.batch(desk.manifest, hooks=[desk.stages], workers=0)) == {"slow": "done"}
    assert desk.stages.calls == ["revoice"]


def test_workers_end_with_a_batch_that_is_killed_outright(desk):
    desk.list(slow=WAIT)
    with desk.start() as command:
        waiting = desk.stages.wait_for("wait")
        command.kill()
    wait_until(lambda: not running(waiting["pid"], waiting["program"]))


def test_when_the_scheduler_goes_every_unfinished_job_is_reported():
    dask = pytest.importorskip("dask")
    jobs = [BatchJob(name, lambda _: ["never"], shares="a folder") for name in "ab"]
    with start_cluster(0) as empty, dask.config.set({"distributed.comm.timeouts.connect": 2}):
        batch = run_batch(jobs, scheduler=empty.scheduler_address, progress=lambda *_: empty.close())
    assert [outcome.lines[0].split(" (")[0] for outcome in batch.having("failed")] == ["the cluster lost it"] * 2


def test_a_rerun_skips_what_is_finished_and_the_status_and_table_tell_what_failed(desk):
    def command():
        words = ["batch", str(desk.manifest), "--hooks", str(desk.hooks), "--workers", "0"]
        result = CliRunner().invoke(main, words)
        return result.exit_code, result.stdout.rpartition("\n\n")[2].splitlines()

    desk.list(bad=-1, first=1, second=2)
    status, table = command()
    assert status == 1 and table[:2] == ["2 done, 1 failed:", "  done    first   4 stems, viola=horn"]
    assert table[-1].startswith("  failed  bad     line 2: the seed -1 is out of range")
    stamp = (desk.folder / "first/mix.wav").stat().st_mtime_ns
    desk.list(bad=0, first=1, second=3)
    status, table = command()
    assert (status, table[0], table[-1]) == (0, "2 done, 1 skipped:", "  skipped  first   it is up to date")
    assert (desk.folder / "first/mix.wav").stat().st_mtime_ns == stamp


def test_the_commands_options_are_defaults_and_a_job_may_have_hooks_of_its_own(desk):
    rows = ["hymn.musicxml,hymn.wav,plain,,light.py", "hymn.musicxml,hymn.wav,own,cello=bassoon,light.py"]
    desk.manifest.write_text("\n".join(["score,recording,output,assign,hooks", *rows]))
    batch = api.batch(desk.manifest, assign="viola=horn", workers=0)
    assert [outcome.lines[0] for outcome in batch.outcomes] == ["4 stems, viola=horn", "4 stems, cello=bassoon"]
    assert len(desk.stages.events("load")) == 1


def test_a_job_waits_a_moment_for_a_folder_that_a_dying_worker_holds(desk, monkeypatch):
    desk.list(held=1)
    (desk.folder / "held").mkdir()
    with FileLock(desk.folder / "held" / LOCK) as lock:
        monkeypatch.setattr("time.sleep", lambda _: lock.release())
        assert statuses(desk.batch(workers=0)) == {"held": "done"}


def test_reaper_projects_run_on_the_workers_and_those_with_one_edit_take_turns(desk, where):
    for name, length in {"a": 12, "a-again": 12, "b": 11, "broken": "long"}.items():
        (desk.folder / f"{name}.rpp").write_bytes(project(track("Quartet", item(0, length))))
    with chdir(desk.folder):
        batch = process(".", score="hymn.musicxml", hooks=["light.py"], assign="viola=horn", **where)
    assert [outcome.status for outcome in batch.outcomes] == ["done", "done", "done", "failed"]
    assert len(list(desk.folder.glob("*.stems.rpp"))) == 3 and len(list(desk.folder.glob("score-audio/*"))) == 2
    loads = [event["pid"] for event in desk.stages.events("load")]
    assert os.getpid() not in loads and len(set(loads)) == len(loads)


def test_a_job_from_a_script_may_use_its_lazy_imports():
    script = (
        "lazy from fractions import Fraction\n"
        "from score_audio import BatchJob, run_batch\n"
        "run_batch([BatchJob('a', lambda _: [str(Fraction(2, 6))])], workers=1, told=print)"
    )
    assert "1/3" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


def test_a_batch_outlives_any_fault_but_stops_when_interrupted():
    def interrupt(_):
        raise KeyboardInterrupt

    told, works = [], {"a": lambda _: 1 / 0, "b": lambda _: ["fine"], "c": interrupt, "d": lambda _: ["late"]}
    with pytest.raises(KeyboardInterrupt):
        run_batch(map(BatchJob, works, works.values(), strict=True), workers=0, told=told.append)
    assert [(outcome.name, outcome.status) for outcome in told] == [("a", "failed"), ("b", "done")]


@pytest.mark.parametrize(
    ("cores", "gigabytes", "gpu", "device", "workers"),
    [(8, 64, False, "auto", 8), (8, 7, False, "auto", 3), (8, 1, False, "auto", 1)]
    + [(8, 64, True, device, workers) for device, workers in (("auto", 2), ("cpu", 8))],
)
def test_the_workers_suit_the_cores_the_memory_and_the_gpu(
    monkeypatch, tmp_path, cores, gigabytes, gpu, device, workers
):
    monkeypatch.setattr(local, "cpu_count", lambda: cores)
    monkeypatch.setattr(local, "has_gpu", lambda: gpu)
    monkeypatch.setattr(local, "CONTAINER_MEMORY", tmp_path / "limit")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes * 10**9))
    assert local.suitable_workers(device) == workers
    (tmp_path / "limit").write_text("3000000000\n")
    assert local.suitable_workers(device) == 1


def test_the_cores_are_shared_out_as_threads(monkeypatch):
    monkeypatch.setattr(local, "cpu_count", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    jobs = [BatchJob(name, lambda _: [os.environ["OMP_NUM_THREADS"]]) for name in "ab"]
    assert [outcome.lines for outcome in run_batch(jobs, workers=5).outcomes] == [("3",), ("3",)]


def test_a_scheduler_that_cannot_be_used_is_refused_in_one_line(desk, monkeypatch):
    dask = pytest.importorskip("dask")
    desk.list(job=1)
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": 0.2}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for options, message in [({}, "cannot reach"), ({"workers": 2}, "has its own"), ({"scheduler": ""}, "empty")]:
            with pytest.raises(ScoreAudioError, match=message):
                desk.batch(**{"scheduler": address, **options})
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ScoreAudioError, match=r"score-audio\[dask\]"):
            desk.batch(scheduler=address)


def test_the_manuals_examples_run(desk, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", DOCS, re.DOTALL))
    monkeypatch.chdir(desk.folder)
    desk.job.score.rename("quartet.musicxml")
    for take in ("monday.wav", "tuesday.wav"):
        Path(take).write_bytes(desk.job.recording.read_bytes())
    Path("jobs.csv").write_text(blocks["csv"])
    Path("jobs.toml").write_text(blocks["toml"])
    real = api.batch
    monkeypatch.setattr(api, "batch", lambda *args, **options: real(*args, **options, hooks=[desk.hooks], workers=0))
    exec(blocks["python"], {})
    assert capsys.readouterr().out.strip() == blocks["text"].strip()
    assert set(statuses(api.batch("jobs.toml")).values()) == {"skipped"}
