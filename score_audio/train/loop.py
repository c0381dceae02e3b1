"""The training loop of both models: resumable, and scheduled by the clock."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from score_audio.train.muon import Muon
from score_audio.train.team import agree, team
from score_audio.weights import read_weights, write_weights
from score_audio.weights.networks import set_weights

WARM_UP_STEPS = 60
AVERAGING = 0.01
SAVE_SECONDS = 60


@dataclass(frozen=True)
class Run:
    checkpoint: Path  # resumed if it exists
    minutes: float
    learning_rate: float
    batch: int
    device: str = "cpu"
    workers: int = 0  # processes that make the data
    compile: bool = False
    seed: int = 0
    cool_down: float = 0.5  # the share of the run over which the learning rate falls to zero


@dataclass(frozen=True)
class Recipe:
    name: str
    build: Callable[[dict[str, Any]], nn.Module]  # from a stored config; the model keeps its own in `config`
    draw: Callable[[np.random.Generator], Any]  # the data of one step
    learn: Callable[[Any, Any], dict[str, Tensor]]  # (model, data): back-propagate, and return figures to report
    costly: Callable[[Any], list[nn.Module]] = lambda model: [model]  # what is worth compiling


class _Stream(IterableDataset[Any]):
    def __init__(self, draw: Callable[[np.random.Generator], Any], seed: list[int]) -> None:
        self.draw, self.seed = draw, seed

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        return (self.draw(rng) for _ in itertools.count())


def _optimisers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the matrices, since it needs fewer steps than Adam, and AdamW for the rest."""
    matrices = [m.weight for m in model.modules() if isinstance(m, nn.Linear) and min(m.weight.shape) >= 32]
    rest = [p for p in model.parameters() if not any(p is matrix for matrix in matrices)]
    return [Muon(matrices), torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.0)]


@contextmanager
def _subnormals_flushed() -> Iterator[None]:
    """They are slow. The setting would change the caller's own arithmetic, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def fit(recipe: Recipe, run: Run, report: Callable[[str], None], *, start: Path | None = None) -> None:
    """`start` has the weights to begin from, if there is no checkpoint yet.

    Under torchrun every process learns from data of its own, and the first one saves.
    """
    with team(run.device) as (rank, size, device), _subnormals_flushed():
        torch.manual_seed(run.seed)
        source = run.checkpoint if run.checkpoint.exists() else start
        learner = _Learner(recipe, source, device)
        about, model = learner.about, learner.model
        if source:
            report(f"Resuming {source} at step {about['steps']}")
        for module in recipe.costly(model) if run.compile else []:
            module.compile(dynamic=True)
        seed = [run.seed, about["steps"], rank]
        torch.manual_seed(int(np.random.default_rng(seed).integers(1 << 62)))

        clock = time.process_time if device.type == "cpu" else time.monotonic  # on a CPU, core-seconds
        earlier, clock_start, began = about["seconds"].get(device.type, 0), clock(), time.monotonic()
        saved, figures, pinned = began, [], device.type == "cuda" and run.workers > 0
        start_method = "fork" if run.workers else None  # so that the workers share one copy of the samples
        loader = DataLoader(
            _Stream(recipe.draw, seed),
            None,
            num_workers=run.workers,
            pin_memory=pinned,
            multiprocessing_context=start_method,
        )
        for step, data in enumerate(loader, 1):
            figures.append(recipe.learn(model, data))
            left = agree(model, 1 - (time.monotonic() - began) / (60 * run.minutes))
            scale = min(step / WARM_UP_STEPS, 1, max(left, 0) / max(run.cool_down, 1e-9))
            figures[-1]["skipped"] = learner.step(run.learning_rate * scale, max(AVERAGING, 1 / step))
            about["examples"] += run.batch * size
            if rank == 0 and (left <= 0 or time.monotonic() - saved > SAVE_SECONDS):
                about["seconds"][device.type] = round(earlier + size * (clock() - clock_start))
                learner.save(run.checkpoint)
                means = ", ".join(f"{n} {torch.stack([f[n] for f in figures]).mean():.3f}" for n in figures[0])
                report(f"step {about['steps']}: {means}; {max(left, 0) * run.minutes:.0f} min left")
                saved, figures = time.monotonic(), []
            elif rank:
                figures.clear()
            if left <= 0:
                return


class _Learner:
    """A model, its optimisers and its history, as a checkpoint holds them."""

    def __init__(self, recipe: Recipe, path: Path | None, device: torch.device) -> None:
        self.name = recipe.name
        fresh: dict[str, Any] = {"config": {}, "steps": 0, "examples": 0, "seconds": {}}
        weights, state, self.about = read_weights(path, recipe.name) if path else ({}, {}, fresh)
        self.model = recipe.build(self.about["config"]).to(device)
        self.about["config"] = asdict(self.model.config)  # type: ignore[call-overload]
        if path:
            set_weights(self.model, weights, path)
        self.optimisers = _optimisers(self.model)
        owners = {p: optimiser for optimiser in self.optimisers for p in optimiser.param_groups[0]["params"]}
        self.states = {name: owners[p].state[p] for name, p in self.model.named_parameters()}
        for key, tensor in state.items():
            name, field = key.rsplit(":", 1)
            self.states[name][field] = tensor if field == "step" else tensor.to(device)
        # The stored weights are a running average, which is better than the last step's when a run is cut short.
        self.current = list(self.model.state_dict().values())
        self.average = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}

    def step(self, learning_rate: float, averaging: float) -> Tensor:
        """Gives 1 if the gradient was not finite, and so was dropped. Nothing here waits for a GPU."""
        skipped = ~nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).isfinite()
        for parameter in self.model.parameters():
            if parameter.grad is not None:
                parameter.grad.masked_fill_(skipped, 0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()
        self.model.zero_grad()
        torch._foreach_lerp_(list(self.average.values()), self.current, averaging)
        self.about["steps"] += 1
        return skipped.float()

    def save(self, path: Path) -> None:
        state = {f"{name}:{field}": value for name, fields in self.states.items() for field, value in fields.items()}
        write_weights(path, self.name, self.average, state, self.about)
