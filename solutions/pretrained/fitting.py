"""Training that can be stopped and resumed: a cache of frozen features, then gradient steps."""

import hashlib
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from examiner import Example, Examples

from . import saved

Tensors = dict[str, torch.Tensor]
CHECKPOINTS = 50
WARM_UP = 0.04


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float


class Training:
    """The training of one part, and its checkpoint. That of other pictures or settings goes."""

    def __init__(self, examples: Examples, folder: Path, part: str, *settings: object) -> None:
        self.examples = examples
        ends = [examples[end].picture.grey.tobytes() for end in (0, -1)]
        job = repr((len(examples), examples.cell, examples.extent, ends, settings))
        self.folder = folder / f"checkpoint/{part}" / hashlib.sha256(job.encode()).hexdigest()[:16]
        for other in set(self.folder.parent.glob("*/")) - {self.folder}:
            shutil.rmtree(other)

    def cache(self, task: str, work: Callable[[Example], Tensors]) -> None:
        """Do the frozen models' work once a picture, and keep it on disk for `cached`."""
        for index in range(len(self.examples)):
            if not self._path(index).exists():
                saved.write(self._path(index), work(self.examples[index]))
            self.examples.progress(task, index + 1, len(self.examples))

    def cached(self, index: int) -> Tensors:
        return saved.read(self._path(index))[0]

    def descend(
        self,
        parameters: Mapping[str, torch.Tensor],
        loss: Callable[[list[int]], torch.Tensor],
        schedule: Schedule,
        repeats: Sequence[int] | int = 1,
    ) -> None:
        """Minimise `loss(picture indices)`. A resumed run takes the very same steps.

        `repeats` is how often an epoch shows each picture.
        """
        optimiser = torch.optim.AdamW(parameters.values(), weight_decay=0.01, fused=True)
        batches = _batches(np.arange(len(self.examples)).repeat(repeats), schedule)
        for step in range(self._resume(parameters, optimiser), len(batches)):
            torch.manual_seed(step)
            optimiser.param_groups[0]["lr"] = schedule.rate * _pace(step, len(batches))
            optimiser.zero_grad()
            loss(batches[step]).backward()
            torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
            optimiser.step()
            if step % math.ceil(len(batches) / CHECKPOINTS) == 0:
                self._save(parameters, optimiser, step + 1)
            self.examples.progress("Training", step + 1, len(batches))

    def _path(self, name: object) -> Path:
        return self.folder / f"{name}.safetensors"

    def _save(
        self, parameters: Mapping[str, torch.Tensor], optimiser: torch.optim.Optimizer, steps: int
    ) -> None:
        moments = {
            f"{index} {name}": value
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        saved.write(self._path("state"), {**parameters, **moments}, steps=steps)

    def _resume(
        self, parameters: Mapping[str, torch.Tensor], optimiser: torch.optim.Optimizer
    ) -> int:
        """Take up the saved state, and return the number of steps that it has behind it."""
        path = self._path("state")
        if not path.exists():
            return 0
        tensors, notes = saved.read(path)
        saved.restore(parameters, {name: tensors.pop(name) for name in parameters}, path)
        state = optimiser.state_dict()
        for key, value in tensors.items():
            index, name = key.split()
            state["state"].setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(state)
        return int(notes["steps"])


def _batches(epoch: NDArray[np.intp], schedule: Schedule) -> list[list[int]]:
    shuffler = np.random.default_rng(0)
    order = [int(index) for _ in range(schedule.epochs) for index in shuffler.permutation(epoch)]
    return [order[at : at + schedule.batch] for at in range(0, len(order), schedule.batch)]


def _pace(step: int, steps: int) -> float:
    """The share of the full learning rate: a short climb, then a straight fall."""
    return min((step + 1) / (WARM_UP * steps), 1 - step / steps)
