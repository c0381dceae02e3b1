"""Workers on a Dask cluster. Each of its threads has a process of ours, so a job that crashes harms no Dask worker."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from uuid import uuid4

lazy import distributed  # an extra

from score_audio.batch.jobs import BatchJob, Outcome
from score_audio.batch.local import Submit
from score_audio.batch.workers import Workers, packed
from score_audio.errors import ScoreAudioError

# On a Dask worker, by batch. A stopped one stays, to turn away a job that arrives late.
_workers: dict[str, Workers] = {}


@contextmanager
def cluster_pool(address: str, hooks: Sequence[object], notice: Callable[[str], None]) -> Iterator[Submit]:
    batch, packed_hooks = uuid4().hex, packed(hooks)
    tasks: list[distributed.Future] = []  # Dask drops a task that nobody holds

    def submit(job: BatchJob) -> Future[Outcome]:
        result: Future[Outcome] = Future()
        if client.status != "running":
            result.set_result(_lost(job.name, "the scheduler has gone"))
            return result
        tasks.append(client.submit(_do, batch, packed_hooks, job.name, packed(job), key=f"score-audio-{uuid4()}"))
        tasks[-1].add_done_callback(partial(_settle, job.name, result))
        return result

    with _connect(address) as client:
        threads = sum(client.nthreads().values())
        notice(f"Workers on the cluster: {threads}." + " The jobs wait until one joins." * (not threads))
        try:
            yield submit
        finally:
            with suppress(OSError, RuntimeError):  # the scheduler has gone
                client.cancel(tasks)
                client.run(_stop, batch, on_error="ignore")


def _connect(address: str) -> distributed.Client:
    if not find_spec("distributed"):
        raise ScoreAudioError("--scheduler needs Dask; install it with pip install 'score-audio[dask]'")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ScoreAudioError(
            f"cannot reach a Dask scheduler at {address!r} ({error}); give the address that `dask scheduler` prints"
        ) from error


def _settle(name: str, result: Future[Outcome], task: distributed.Future) -> None:
    try:
        result.set_result(task.result())
    except Exception as error:
        result.set_result(_lost(name, getattr(error, "reason", None) or " ".join(repr(error).split())))


def _lost(name: str, cause: str) -> Outcome:
    remedy = "check that it is running, and that this score-audio is installed on the scheduler and every worker"
    return Outcome(name, "failed", (f"the cluster lost it ({cause}); {remedy}",))


def _do(batch: str, hooks: bytes, name: str, job: bytes) -> Outcome:
    return _workers_of(batch, hooks).do(name, job)


async def _stop(batch: str) -> None:
    await asyncio.to_thread(_workers_of(batch, b"").stop)  # or the Dask worker would miss its heartbeats


def _workers_of(batch: str, hooks: bytes) -> Workers:
    return _workers.setdefault(batch, Workers(hooks, threads=1))
