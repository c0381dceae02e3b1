"""Time the commands and their API calls on invented pieces, and print the tables of docs/speed.md."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from invented import Rendition, invent, musicxml

from score_audio import api, blocks, write_wav

PROGRAM = [sys.executable, "-m", "score_audio"]
SIZES = ["15x2", "60x40", "300x4", "600x4", "3600x4"]
LONGEST_FULL = 300  # seconds, past which `transfer`, the second instrument and the API calls are left out


class Call(NamedTuple):
    label: str
    function: str
    arguments: list[str]
    options: dict[str, str]

    def command(self) -> list[str]:
        flags = [f"--{name.replace('folder', 'output')}={value}" for name, value in self.options.items()]
        return [*PROGRAM, self.function, *self.arguments, *flags]


@dataclass
class Cost:
    wall: float
    cpu: float
    peak: float  # GB

    def __str__(self) -> str:
        return f"{self.wall:.1f} / {self.cpu:.1f} / {self.peak:.2f}"


def write_inputs(size: str, folder: Path) -> None:
    seconds, parts = map(int, size.split("x"))
    piece = invent(seconds, parts)
    (folder / "score.musicxml").write_bytes(musicxml(piece.score))
    for name, only in {"mix.wav": None, **({"solo.wav": "viola-1"} if seconds <= LONGEST_FULL else {})}.items():
        sound = Rendition(piece, only)
        write_wav(folder / name, blocks(sound), like=sound)


def calls(inputs: Path, seconds: int) -> Iterator[Call]:
    """In order, since some work on the folder that `run` leaves."""
    files, out = [str(inputs / "score.musicxml"), str(inputs / "mix.wav")], str(inputs / "out")
    yield Call("inspect", "inspect", files[:1], {})
    yield Call("align", "align", files, {"folder": out})
    if seconds <= LONGEST_FULL:
        yield Call("separate --only", "separate", files, {"folder": out, "only": "viola-1"})
    yield Call("separate", "separate", files, {"folder": out})
    yield Call("run", "run", files, {"folder": out, "assign": "viola-1=horn"})
    if seconds <= LONGEST_FULL:
        yield Call("second instrument", "run", files, {"folder": out, "assign": "viola-1=clarinet"})
        yield Call("transfer", "transfer", [str(inputs / "solo.wav")], {"to": "horn", "output": f"{out}.wav"})
    yield Call("export reaper", "export", ["reaper", out], {})


def prepare(call: Call) -> None:
    if call.label.startswith(("align", "separate", "run")):
        shutil.rmtree(call.options["folder"], ignore_errors=True)


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(os.times()[:4])


def memory(process: psutil.Process) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        # Until a child has started its own program, it shows its parent's memory.
        started = [child for child in process.children(recursive=True) if child.cmdline() != process.cmdline()]
        for member in (process, *started):
            total += member.memory_info().rss
    return total / 1e9


def measure(command: Sequence[str]) -> tuple[Cost, dict[str, str]]:
    """What a command costs, and the seconds and peak memory of each stage that it reports."""
    before, start, samples = sum(os.times()[2:4]), time.perf_counter(), [(0.0, 0.0)]
    with (
        psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor(1) as reader,
    ):
        lines = reader.submit(lambda: [(time.perf_counter(), line) for line in process.stderr])
        while not lines.done():
            samples.append((time.perf_counter(), memory(process)))
            time.sleep(0.01 if samples[-1][0] < start + 1 else 0.05)
    cost = Cost(time.perf_counter() - start, sum(os.times()[2:4]) - before, max(gb for _, gb in samples))
    if process.returncode:
        sys.exit(f"{command} failed: {lines.result()[-1][1]}")
    stages = {}
    for end, line in lines.result():
        if done := re.match(r"(.+): done in (\S+) s", line):
            peak = max((gb for at, gb in samples if end - float(done[2]) - 0.1 <= at <= end), default=0)
            stages[done[1]] = f"{done[2]} / {peak:.2f}"
    return cost, stages


def call_api(call: Call) -> str:
    prepare(call)
    start, before = time.perf_counter(), cpu_seconds()
    getattr(api, call.function)(*call.arguments, **call.options)
    return f"{time.perf_counter() - start:.1f} / {cpu_seconds() - before:.1f}"


def show(title: str, rows: dict[str, dict[str, Any]]) -> None:
    def line(cells: Iterable[object]) -> None:
        print("|", " | ".join(map(str, cells)), "|")

    columns = list(dict.fromkeys(*row for row in rows.values()))
    line([title, *columns])
    print("|---" * (len(columns) + 1) + "|")
    for label, row in rows.items():
        line([label, *(row.get(column, "") for column in columns)])
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="SECONDSxPARTS")
    parser.add_argument("--only", nargs="+", metavar="ROW", help="such as run, or 'second instrument' after it")
    parser.add_argument("--no-api", action="store_true")
    args = parser.parse_args()
    tables: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for index, size in enumerate(args.sizes):
        seconds, parts = map(int, size.split("x"))
        column = f"{seconds} s, {parts} parts" if seconds < 60 else f"{seconds / 60:g} min, {parts} parts"
        with TemporaryDirectory() as scratch:
            write_inputs(size, Path(scratch))
            chosen = [call for call in calls(Path(scratch), seconds) if not args.only or call.label in args.only]
            for call in chosen:
                prepare(call)
                cost, stages = measure(call.command())
                print(f"{column}, {call.label}: {cost}", file=sys.stderr)
                tables["Command: s / CPU s / GB"][call.label][column] = cost
                for stage, figures in stages.items() if call.label == "run" else ():
                    tables["Stage of `run`: s / GB"][stage][column] = figures
            # The first size is done twice, so that no figure has the imports in it.
            for call in [] if args.no_api or seconds > LONGEST_FULL else chosen * (1 if index else 2):
                tables["API call: s / CPU s"][call.label][column] = call_api(call)
    if not args.only:
        listing = subprocess.run([*PROGRAM, "--help"], capture_output=True, text=True, check=True).stdout
        names = re.findall(r"^  (\w\S*)", listing.partition("Commands:")[2], re.MULTILINE)
        slowest = max((min(measure([*PROGRAM, name, "--help"])[0].wall for _ in range(3)), name) for name in names)
        print("The slowest --help is that of {1}: {0:.2f} s.\n".format(*slowest))
    for title, rows in tables.items():
        show(title, rows)


if __name__ == "__main__":
    main()
