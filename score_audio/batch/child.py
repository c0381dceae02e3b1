"""A worker's process. It reads pickled jobs on standard input, and answers each on standard output."""

import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

from score_audio.batch.jobs import Toolbox, attempt
from score_audio.batch.processes import is_alive, kill, offspring

WATCH_EVERY = 0.2  # seconds


def main(parent: int) -> None:
    threading.Thread(target=_follow, args=[parent], daemon=True).start()
    # Whatever a job or its programs read and print must stay out of these two.
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stage clears its unfinished files away
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        toolbox = Toolbox(pickle.load(jobs))
        while True:
            pickle.dump(attempt(pickle.load(jobs), toolbox), answers)
            answers.flush()


def _follow(parent: int) -> None:
    """End with the batch, even if that is killed outright."""
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(parent)
        while is_alive(watched):
            time.sleep(WATCH_EVERY)
    kill(offspring(psutil.Process()))
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
