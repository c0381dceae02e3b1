"""Run many jobs, carry on past those that fail, and sum up."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Unpack

from score_audio.batch.cluster import cluster_pool
from score_audio.batch.jobs import Batch, BatchJob, Outcome, Toolbox, attempt
from score_audio.batch.local import Submit, local_pool
from score_audio.batch.options import BatchOptions
from score_audio.errors import ScoreAudioError
from score_audio.options import complete


def run_batch(
    jobs: Iterable[BatchJob],
    *,
    hooks: Iterable[object] = (),
    device: str = "auto",
    told: Callable[[Outcome], None] | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
    notice: Callable[[str], None] | None = None,
    **where: Unpack[BatchOptions],
) -> Batch:
    """Each outcome is `told` as soon as it is known. With `workers=0` the jobs run here, one after another.

    Otherwise the jobs and `hooks` are pickled. `device` is the one that the jobs will ask for.
    """
    jobs, where, notice = list(jobs), complete(BatchOptions, where), notice or (lambda _: None)
    workers, scheduler = where["workers"], where["scheduler"]
    if scheduler is not None and workers is not None:
        raise ScoreAudioError("--workers is for this machine, and a cluster has its own; leave it or --scheduler out")
    if scheduler is not None and not scheduler.strip():
        raise ScoreAudioError("the scheduler's address is empty; give the one that `dask scheduler` prints")
    hooks = [hooks] if isinstance(hooks, str | Path) else hooks
    toolbox = Toolbox([Path(hook).absolute() if isinstance(hook, str | os.PathLike) else hook for hook in hooks])
    toolbox.plugins()  # a bad hooks file is refused once, and not by every job
    outcomes = {}
    with ExitStack() as stack:
        finished: Iterable[tuple[int, Outcome]]
        if workers == 0 or not jobs:
            finished = enumerate(attempt(job, toolbox) for job in jobs)
        else:
            pool = (
                cluster_pool(scheduler, toolbox.hooks, notice)
                if scheduler
                else local_pool(toolbox.hooks, len(jobs), workers, device, notice)
            )
            finished = _as_finished(jobs, stack.enter_context(pool), progress)
        for place, outcome in finished:
            outcomes[place] = outcome
            if told:
                told(outcome)
    return Batch(tuple(outcomes[place] for place in range(len(jobs))))


def _as_finished(
    jobs: Sequence[BatchJob], submit: Submit, progress: Callable[[str, float], None]
) -> Iterator[tuple[int, Outcome]]:
    """Each job's place in `jobs`, and its outcome."""
    turns: dict[Hashable, deque[int]] = defaultdict(deque)
    for place, job in enumerate(jobs):
        turns[object() if job.shares is None else job.shares].append(place)
    finished: SimpleQueue[tuple[deque[int], Future[Outcome]]] = SimpleQueue()

    def start(line: deque[int]) -> None:
        submit(jobs[line[0]]).add_done_callback(lambda future: finished.put((line, future)))

    progress("jobs", 0)
    for line in turns.values():
        start(line)
    count = 0
    while count < len(jobs):
        with suppress(Empty):
            line, future = finished.get(timeout=1)  # on Windows, Ctrl-C cannot end a wait
            yield line.popleft(), future.result()
            count += 1
            progress("jobs", count / len(jobs))
            if line:
                start(line)
