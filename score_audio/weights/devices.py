"""Where the models run. A command states the user's choice with `using_device`, and a stage asks `current_device`.

Torch is imported only once a stage asks, or to check a GPU that the user names.
"""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING

from score_audio.audio.threads import in_threads
from score_audio.errors import ScoreAudioError
from score_audio.weights.memory import memory_reused

if TYPE_CHECKING:
    import torch

MOST_THREADS = 2  # each with a batch of its own; more would take too much memory
_INSTALL = "install a build that suits it from https://pytorch.org/get-started/locally/"
_OUT_OF_MEMORY = re.compile("out of memory|_ALLOC_FAILED")  # only CUDA's own allocator has an exception for it


@dataclass
class _Choice:
    name: str
    notice: Callable[[str], None]

    @cached_property
    def device(self) -> "torch.device":
        import torch

        gpu = "mps" if platform.system() == "Darwin" else "cuda"
        name = self.name if self.name != "auto" else "cpu" if _obstacle(gpu) else gpu
        self.notice(f"Device: {name}" + (f" ({torch.cuda.get_device_name()})." if name == "cuda" else "."))
        if self.name == "auto" and name == "cpu" and has_gpu():
            self.notice(f"There is a GPU, but {_obstacle(gpu)}.")
        return torch.device(name)


_choice: ContextVar[_Choice] = ContextVar("device")


@contextmanager
def using_device(name: str, notice: Callable[[str], None] = lambda _: None) -> Iterator[None]:
    """A context in which models run on "auto", "cpu", "cuda" or "mps". `notice` is told what the user should know."""
    if name not in ("auto", "cpu") and (obstacle := _obstacle(name)):
        raise ScoreAudioError(f"cannot use --device {name}: {obstacle}, or give --device cpu")
    token = _choice.set(_Choice(name, notice))
    try:
        yield
    finally:
        _choice.reset(token)


def _chosen() -> _Choice:
    return _choice.get(_Choice("auto", lambda _: None))


def current_device() -> "torch.device":
    """The device that the user chose, or the best one. Ask in the thread that called the stage."""
    return _chosen().device


@cache
def _obstacle(gpu: str) -> str | None:
    """Why torch cannot compute on "cuda" or "mps", and the remedy."""
    import torch

    backend = getattr(torch.backends, gpu)
    if not backend.is_built():
        return f"torch {torch.__version__} was built without {gpu.upper()}; {_INSTALL}"
    if not getattr(torch, gpu).is_available():
        return f"torch {torch.__version__} finds no GPU; update {'macOS' if gpu == 'mps' else 'the driver'}"
    try:
        torch.ones(1, device=gpu).sum().item()
    except RuntimeError as error:
        remedy = "close the programs that fill it" if _OUT_OF_MEMORY.search(str(error)) else _INSTALL
        return f"torch {torch.__version__} fails on the GPU ({str(error).splitlines()[0]}); {remedy}"
    return None


@cache
def has_gpu() -> bool:
    """Whatever torch thinks. One that the user or a scheduler has hidden does not count."""
    if platform.system() == "Darwin":
        return "ARM64" in platform.version()  # unlike machine(), also true of a Python built for Intel
    program = shutil.which("nvidia-smi")
    if not program or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return subprocess.run([program, "-L"], capture_output=True, check=False).stdout.startswith(b"GPU")


@dataclass
class Batcher:
    """Does work `size` items at a time. Running out of device memory halves the size for good, and says so."""

    size: int

    def map[Item, Done](self, work: Callable[[list[Item]], Iterable[Done]], items: Iterable[Item]) -> Iterator[Done]:
        """The results of `work` on consecutive batches. A batch may be tried again, so `work` must not change it."""
        coming, waiting = iter(items), list[Item]()
        while waiting := waiting + list(islice(coming, max(0, self.size - len(waiting)))):
            batch = waiting[: self.size]
            try:
                results = list(work(batch))
            except RuntimeError as error:
                self._shrink(len(batch), error)
                continue
            waiting = waiting[len(batch) :]
            yield from results

    def map_ahead[Item, Done](
        self,
        work: Callable[[list[Item]], Iterable[Done]],
        items: Iterable[Item],
        device: "torch.device",
        most_threads: int = MOST_THREADS,
    ) -> Generator[Done]:
        """The same, but worked on in other threads while the caller makes the next items and uses the results."""
        import torch

        coming, cores = iter(items), torch.get_num_threads()
        batches = iter(lambda: list(islice(coming, self.size)), [])
        # Much of the work is in steps too small to share, so cores do better with a batch each.
        threads = min(cores, most_threads) if device.type == "cpu" else 1
        torch.set_num_threads(cores // threads)
        try:
            done = in_threads(lambda batch: list(self.map(work, batch)), batches, threads)
            with memory_reused(), closing(done):
                for results in done:
                    yield from results
        finally:
            torch.set_num_threads(cores)

    def _shrink(self, tried: int, error: RuntimeError) -> None:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise error
        if tried == 1:
            raise ScoreAudioError(
                "the GPU has too little free memory; close other programs that use it, or give --device cpu"
            ) from error
        self.size = tried // 2
        _chosen().notice(f"The GPU ran out of memory, so the batch shrinks from {tried} to {self.size}.")
