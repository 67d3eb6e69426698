"""Training `Glassiness`. Kept apart, as a solution that sits an exam may not import examples."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from examiner import Example, Examples

from ..photo.decoder import FINE
from ..photo.learning import lesson
from . import saved
from .fitting import Schedule, Tensors, Training
from .glassiness import Glassiness

STEPS, BATCH = 600, 3
SAMPLES = 200
"""The patches of each look that are learnt from. Their neighbours would add little."""


def fit_glassiness(glass: Glassiness, examples: Examples, path: Path) -> None:
    epochs = math.ceil(STEPS * BATCH / len(examples))
    schedule, base = Schedule(epochs, BATCH, rate=3e-3), glass.patches.signature
    training = Training(examples, path.parent, path.stem, base, glass.model.dtype, schedule)
    training.cache("Reading the photographs", partial(_rows, glass))

    def loss(indices: list[int]) -> Tensor:
        rows = torch.cat([training.cached(index)["rows"] for index in indices]).float()
        odds = glass.head(rows[:, :-1])
        return nn.functional.binary_cross_entropy_with_logits(odds, rows[:, -1:])

    training.descend(dict(glass.head.train().named_parameters()), loss, schedule)
    saved.write(path, glass.head.eval().state_dict(), backbone=glass.name, signature=base)


def _rows(glass: Glassiness, example: Example) -> Tensors:
    """A row for each of some patches: its features, then the share of it that is glass."""
    looks, random, rows = lesson(glass.patches, example), np.random.default_rng(0), []
    for name in sorted(name for name in looks if name.startswith("patches")):
        is_glass = looks[name.replace("patches", "ids")] > 0
        shares = nn.functional.avg_pool2d(is_glass.float()[None], FINE)[0, ..., None]
        every = torch.cat([*looks[name].cpu(), shares.half()], -1).flatten(0, 1)
        rows.append(every[random.permutation(len(every))[:SAMPLES]])
    return {"rows": torch.cat(rows)}
