"""Workers on this machine, as many as its cores, its memory and its GPU suit."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
from loky import cpu_count  # it heeds affinity and a container's quota

from score_audio.batch.jobs import BatchJob, Outcome
from score_audio.batch.workers import Workers, packed
from score_audio.weights.devices import has_gpu

type Submit = Callable[[BatchJob], Future[Outcome]]

MEMORY = 2e9  # bytes for a worker, with the programs that it starts
SHARING_A_GPU = 2  # one aligns or exports while the other has the GPU
CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


@contextmanager
def local_pool(
    hooks: Sequence[object], jobs: int, wanted: int | None, device: str, notice: Callable[[str], None]
) -> Iterator[Submit]:
    count = min(jobs, wanted or suitable_workers(device))
    notice(f"Workers on this machine: {count}.")
    workers, threads = Workers(packed(hooks), threads=max(1, cpu_count() // count)), ThreadPoolExecutor(count)
    try:
        yield lambda job: threads.submit(workers.do, job.name, packed(job))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.stop()


def suitable_workers(device: str) -> int:
    limits = [cpu_count(), int(_free_memory() / MEMORY)]
    if device != "cpu" and has_gpu():
        limits.append(SHARING_A_GPU)
    return max(1, min(limits))


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    limit = CONTAINER_MEMORY.read_text("ascii").strip() if CONTAINER_MEMORY.exists() else ""
    return min(free, int(limit)) if limit.isdecimal() else free
