"""Do each job in a process that lasts from job to job, and that is replaced if it dies.

The usual process pools fail every job when one process dies, and cannot start inside a Dask worker.
"""

import io
import os
import pickle
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from operator import getitem
from subprocess import PIPE
from types import LazyImportType
from typing import Any

import cloudpickle
import psutil

from score_audio.batch.jobs import BatchJob, Outcome
from score_audio.batch.processes import kill, offspring

TRIES = 2  # a death may be no fault of the job's, and its finished stages are kept
GRACE = 5  # seconds in which an interrupted job may tidy up
THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Workers:
    """A process for each thread that calls `do`. `hooks` are pickled, and `threads` is each process's share."""

    def __init__(self, hooks: bytes, threads: int) -> None:
        self._hooks, self._threads = hooks, threads
        self._processes: dict[int, psutil.Popen] = {}  # by the thread that talks to it
        self._lock, self._stopped = threading.Lock(), False

    def do(self, name: str, job: bytes) -> Outcome:
        how = "stopped"
        for _ in range(TRIES):
            with self._lock:
                if self._stopped:
                    break
                process = self._processes.get(threading.get_ident())
                message = job if process else self._hooks + job
                process = self._processes[threading.get_ident()] = process or self._start()
            try:
                process.stdin.write(message)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except EOFError, OSError, ValueError, pickle.UnpicklingError:
                how = _cause_of_death(process.wait())
                with self._lock:
                    self._processes.pop(threading.get_ident(), None)
                _clear_up(process)
        return Outcome(name, "failed", (f"its process {how}",))

    def stop(self) -> None:
        """Return once the processes, and any programs that they started, are gone."""
        with self._lock:
            self._stopped, processes, self._processes = True, list(self._processes.values()), {}
        programs = [*offspring(process) for process in processes]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            kill(programs)
            psutil.wait_procs(processes, GRACE)
        finally:  # also on a second Ctrl-C
            kill([*processes, *programs])
        for process in processes:
            process.wait()
            _clear_up(process)

    def _start(self) -> psutil.Popen:
        limits = dict.fromkeys(THREAD_LIMITS, os.environ.get("OMP_NUM_THREADS", str(self._threads)))
        return psutil.Popen(
            [sys.executable, "-P", "-m", "score_audio.batch.child", str(os.getpid())],
            stdin=PIPE,
            stdout=PIPE,
            env={**limits, **os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C reaches the batch alone, which stops us once
        )


def packed(value: BatchJob | Sequence[object]) -> bytes:
    """For `Workers`. Plain pickle would refuse a function or class from the caller's own script."""
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A script's function comes with the globals that it uses, and cloudpickle refuses a `lazy import`."""
        if isinstance(value, LazyImportType):
            return getitem, ([value.resolve()], 0)
        return super().reducer_override(value)


def _clear_up(process: psutil.Popen) -> None:
    """After it has ended."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # programs that it left running
    process.stdout.close()
    with suppress(OSError):  # what it never read
        process.stdin.close()


def _cause_of_death(code: int | None) -> str:
    if code and code < 0:
        return (
            f"died twice ({signal.strsignal(-code)}); if memory ran out, give it more or use fewer workers, "
            "and otherwise run this job alone to see why"
        )
    return f"ended twice with status {code}; run this job alone to see why"
