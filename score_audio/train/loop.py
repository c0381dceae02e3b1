"""The training loop of both models: resumable, and scheduled by the clock."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from score_audio.weights import read_weights, write_weights

WARM_UP_STEPS = 60
COOL_DOWN = 0.5  # the share of a run over which the learning rate falls to zero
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


@dataclass(frozen=True)
class Recipe:
    name: str
    build: Callable[[dict[str, Any]], nn.Module]  # from a stored config; the model keeps its own in `config`
    draw: Callable[[np.random.Generator], Any]  # the data of one step
    learn: Callable[[Any, Any], dict[str, float]]  # (model, data): back-propagate, and return figures to report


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
    return [
        torch.optim.Muon(matrices, weight_decay=0.02, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.0),
    ]


def fit(recipe: Recipe, run: Run, report: Callable[[str], None]) -> None:
    torch.manual_seed(run.seed)
    torch.set_flush_denormal(True)
    about: dict[str, Any] = {"config": {}, "steps": 0, "examples": 0, "seconds": {}}
    weights: dict[str, Tensor] = {}
    state: dict[str, Tensor] = {}
    if run.checkpoint.exists():
        weights, state, about = read_weights(run.checkpoint, recipe.name)
        report(f"Resuming {run.checkpoint} at step {about['steps']}")
    model = recipe.build(about["config"]).to(run.device)
    about["config"] = asdict(model.config)  # type: ignore[call-overload]
    if weights:
        model.load_state_dict(weights)
    optimisers = _optimisers(model)
    names = {parameter: name for name, parameter in model.named_parameters()}
    owners = {p: optimiser for optimiser in optimisers for p in optimiser.param_groups[0]["params"]}
    for key, tensor in state.items():
        name, field = key.rsplit(":", 1)
        parameter = model.get_parameter(name)
        owners[parameter].state[parameter][field] = tensor if field == "step" else tensor.to(run.device)
    if run.compile:
        model.compile()
    torch.manual_seed(run.seed + about["steps"])

    # The stored weights are a running average, which is better than the last step's when a run is cut short.
    average = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    kind = torch.device(run.device).type
    clock = time.process_time if kind == "cpu" else time.monotonic  # on a CPU, core-seconds
    earlier, clock_start, start = about["seconds"].get(kind, 0), clock(), time.monotonic()
    saved, figures = start, []
    loader = DataLoader(
        _Stream(recipe.draw, [run.seed, about["steps"]]), None, num_workers=run.workers, collate_fn=_same
    )
    for step, data in enumerate(loader, 1):
        left = 1 - (time.monotonic() - start) / (60 * run.minutes)
        figures.append(recipe.learn(model, data))
        if nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
            for optimiser in optimisers:
                scale = min(step / WARM_UP_STEPS, 1, max(left, 0) / COOL_DOWN)
                optimiser.param_groups[0]["lr"] = run.learning_rate * scale
                optimiser.step()
        else:
            report(f"step {about['steps']}: skipped, as its gradient was not finite")
        model.zero_grad()
        for name, tensor in model.state_dict().items():
            average[name].lerp_(tensor, max(0.01, 1 / step))
        about["steps"] += 1
        about["examples"] += run.batch

        if left <= 0 or time.monotonic() - saved > SAVE_SECONDS:
            about["seconds"][kind] = round(earlier + clock() - clock_start)
            state = {f"{names[p]}:{key}": value for p, o in owners.items() for key, value in o.state[p].items()}
            write_weights(run.checkpoint, recipe.name, average, state, about)
            means = ", ".join(f"{name} {np.mean([f[name] for f in figures]):.3f}" for name in figures[0])
            report(f"step {about['steps']}: {means}; {max(left, 0) * run.minutes:.0f} min left")
            saved, figures = time.monotonic(), []
        if left <= 0:
            return


def _same(data: Any) -> Any:
    return data
