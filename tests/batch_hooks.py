"""Light stages for a batch's workers. A job's `seed` chooses what befalls it, and each step is logged in a file."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

from fakes import Fakes

from score_audio import hookimpl

CRASH, WAIT, EXIT, CHATTER = 101, 102, 103, 104


class LightStages(Fakes):
    def __init__(self, folder):
        super().__init__()
        self.log, self.go = Path(folder, "log"), Path(folder, "go")

    def note(self, event, **more):
        with self.log.open("a") as file:
            file.write(json.dumps({"event": event, "pid": os.getpid(), "parent": os.getppid(), **more}) + "\n")

    def events(self, event):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [found for found in map(json.loads, lines) if found["event"] == event]

    def wait_for(self, event, count=1):
        wait_until(lambda: len(self.events(event)) >= count)
        return self.events(event)[count - 1]

    @hookimpl
    def register_revoicers(self, register):
        stages = self

        class Revoicer:
            """A class, so that each loading of the plugins makes a new one, as with the built-in models."""

            version = "1"

            @cached_property
            def model(self):
                stages.note("load", threads=os.environ.get("OMP_NUM_THREADS"))
                return stages.revoicer

            def __call__(self, *args, seed, **options):
                model = self.model
                stages.suffer(seed)
                return model(*args, seed=seed, **options)

        register("compact", Revoicer)

    @hookimpl
    def register_exporters(self, register):
        for slow in ("report", "match", "midi", "musescore", "reaper"):
            register(slow, lambda project, folder: [])

    def suffer(self, seed):
        if seed == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        if seed == EXIT:
            sys.exit(3)
        if seed == CHATTER:
            print("talk")
            os.write(1, sys.stdin.buffer.read() + b"more talk")
        if seed == WAIT and not self.go.exists():
            program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
            self.note("wait", program=program.pid)
            time.sleep(120)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
