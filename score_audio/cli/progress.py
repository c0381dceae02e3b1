"""Progress on standard error: a bar per stage in a terminal, and a plain line now and then anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeRemainingColumn

LINE_EVERY = 10  # seconds


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    name = TextColumn("{task.description}", markup=False)
    columns = (name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    bars = Progress(*columns, console=console, refresh_per_second=4)
    tasks: dict[str, Task] = {}
    next_line: dict[str, float] = {}

    def report(stage: str, done: float) -> None:
        if stage not in tasks:
            bars.add_task(stage, total=1)
            tasks[stage], next_line[stage] = bars.tasks[-1], LINE_EVERY
        task = tasks[stage]
        if task.finished:
            return
        bars.update(task.id, completed=done)
        elapsed = task.elapsed or 0
        if console.is_terminal:
            bars.start()  # not sooner, or a refusal would come with a blank line
        elif task.finished:
            console.print(f"{stage}: done in {elapsed:.1f} s")
        elif done and elapsed >= next_line[stage]:
            console.print(f"{stage}: {done:.0%}, about {elapsed * (1 - done) / done:.0f} s left")
            next_line[stage] = elapsed + LINE_EVERY

    try:
        yield report
    finally:
        if bars.live.is_started:
            bars.stop()
