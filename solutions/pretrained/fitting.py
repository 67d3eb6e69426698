"""Training that can be stopped and resumed: a cache of frozen features, then gradient steps."""

import hashlib
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from examiner import Example, Examples

from ..optimiser import Optimiser
from . import saved

Tensors = dict[str, torch.Tensor]
CHECKPOINTS = 50
WARM_UP = 0.04


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    seed: int = 0


class AdamW:
    """Torch's own, with the `state` and `step` of our `Optimiser`."""

    def __init__(self, parameters: Mapping[str, torch.Tensor], rate: float) -> None:
        self.parameters, self._rate = parameters, rate
        self._adam = torch.optim.AdamW(parameters.values(), weight_decay=0.01, fused=True)
        self.state: Tensors = {}
        for name, value in parameters.items():
            own = {kind: torch.zeros_like(value) for kind in ("exp_avg", "exp_avg_sq")}
            self._adam.state[value] = own = own | {"step": torch.zeros((), device=value.device)}
            self.state |= {f"{kind}/{name}": tensor for kind, tensor in own.items()}

    def step(self, number: int, share: float) -> None:
        self._adam.param_groups[0]["lr"] = share * self._rate
        torch.nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
        self._adam.step()
        self._adam.zero_grad()


class Training:
    """The training of one part, and its checkpoint. That of other pictures or settings goes.

    Its pictures are the examples, and then those that `more` draws.
    """

    def __init__(
        self,
        examples: Examples,
        folder: Path,
        part: str,
        *settings: object,
        more: Sequence[Callable[[], Example]] = (),
    ) -> None:
        self._progress = examples.progress
        self._pictures: list[Callable[[], Example]] = [
            *(partial(examples.__getitem__, n) for n in range(len(examples))),
            *more,
        ]
        ends = [examples[end].picture.grey.tobytes() for end in (0, -1)]
        job = repr((len(examples), len(more), examples.cell, examples.extent, ends, settings))
        self.folder = folder / f"checkpoint/{part}" / hashlib.sha256(job.encode()).hexdigest()[:16]
        for other in set(self.folder.parent.glob("*/")) - {self.folder}:
            shutil.rmtree(other)

    def cache(self, task: str, work: Callable[[Example], Tensors]) -> None:
        """Do the frozen models' work once a picture, and keep it on disk for `cached`."""
        for index, draw in enumerate(self._pictures):
            if not self._path(index).exists():
                saved.write(self._path(index), work(draw()))
            self._progress(task, index + 1, len(self._pictures))

    def cached(self, index: int) -> Tensors:
        return saved.read(self._path(index))[0]

    def descend(
        self,
        optimiser: AdamW | Optimiser,
        loss: Callable[[list[int]], torch.Tensor],
        schedule: Schedule,
        repeats: Sequence[int] | int = 1,
    ) -> None:
        """Minimise `loss(picture indices)`. A resumed run takes the very same steps.

        `repeats` is how often an epoch shows each picture.
        """
        batches = _batches(np.arange(len(self._pictures)).repeat(repeats), schedule)
        state, done = {**optimiser.parameters, **optimiser.state}, 0
        if (path := self._path("state")).exists():
            tensors, notes = saved.read(path)
            saved.restore(state, tensors, path)
            done = int(notes["steps"])
        for step in range(done, len(batches)):
            torch.manual_seed(step)
            loss(batches[step]).backward()
            optimiser.step(step, _pace(step, len(batches)))
            if step % math.ceil(len(batches) / CHECKPOINTS) == 0 or step + 1 == len(batches):
                saved.write(path, state, steps=step + 1)
            self._progress("Training", step + 1, len(batches))

    def _path(self, name: object) -> Path:
        return self.folder / f"{name}.safetensors"


def _batches(epoch: NDArray[np.intp], schedule: Schedule) -> list[list[int]]:
    shuffler = np.random.default_rng(schedule.seed)
    order = [int(index) for _ in range(schedule.epochs) for index in shuffler.permutation(epoch)]
    return [order[at : at + schedule.batch] for at in range(0, len(order), schedule.batch)]


def _pace(step: int, steps: int) -> float:
    """The share of the full learning rate: a short climb, then a straight fall."""
    return min((step + 1) / (WARM_UP * steps), 1 - step / steps)
