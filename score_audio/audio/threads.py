"""Working on several blocks at once, in memory that does not grow with their number."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from operator import call

MOST_TASKS = 4  # at once; each holds its blocks in memory


def cores() -> int:
    """Our share of the machine, which a batch or a scheduler states as it does for torch."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(stated), 1) if stated.isdecimal() else os.cpu_count() or 1


def in_threads[Item, Done](work: Callable[[Item], Done], items: Iterable[Item], threads: int) -> Generator[Done]:
    """The results in order. Only the calling thread draws on `items`, so they may be read from a file."""
    waiting = deque[Future[Done]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(copy_context().run, work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def on_all_cores(tasks: Iterable[Callable[[], None]]) -> None:
    """For tasks that each store their own results."""
    deque(in_threads(call, tasks, min(cores(), MOST_TASKS)), maxlen=0)
