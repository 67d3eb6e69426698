"""Which parts of a photograph show a drinking glass: a small network on frozen DINOv2."""

import math
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from examiner import Example, Examples

from ..photo import Colour
from ..photo.decoder import FINE
from ..photo.learning import lesson
from ..photo.looking import CLOSE_PATCHES, in_patches, window_round
from ..photo.patches import Patches
from . import saved
from .fitting import Schedule, Tensors, Training
from .hub import Hardware
from .view import Floats, Mask

HIDDEN, STEPS, BATCH = 64, 600, 3
SAMPLES = 200
"""The patches of each look that are learnt from. Their neighbours would add little."""


class Glassiness:
    def __init__(self, backbone: str, hardware: Hardware) -> None:
        self._name, self._device = backbone, hardware.device
        self._patches = Patches(backbone).to(hardware.device, hardware.dtype)
        self.model = self._patches.model
        torch.manual_seed(0)
        reading = nn.Linear(2 * self._patches.channels, HIDDEN)
        self._head = nn.Sequential(nn.Dropout(0.2), reading, nn.GELU(), nn.Linear(HIDDEN, 1)).eval()

    def of(self, colour: Colour, patches: int) -> Floats:
        """Each pixel's chance of being glass, from a look in about so many patches."""
        layers = self._patches(torch.tensor(in_patches(colour, patches), device=self._device))
        chances = self._head(torch.cat([*layers], -1).cpu()).sigmoid().detach()
        return np.asarray(cv2.resize(chances.numpy(), colour.shape[1::-1]), np.float32)

    def within(self, colour: Colour, mask: Mask) -> float:
        """How surely the mask is of a glass: the root of its mean chance, from a close look.

        In drawn pictures that mean is under a quarter for opaque cups, and over it for glasses.
        """
        if not mask.any():
            return 0.0
        window = window_round(mask)
        return math.sqrt(self.of(colour[window], CLOSE_PATCHES)[mask[window]].mean())

    def read(self, path: Path) -> "Glassiness":
        tensors, notes = saved.read(path)
        saved.check_base("backbone", self._name, self._patches.signature, notes)
        saved.restore(self._head.state_dict(), tensors, path)
        return self

    def fit(self, examples: Examples, path: Path) -> None:
        epochs = math.ceil(STEPS * BATCH / len(examples))
        schedule, base = Schedule(epochs, BATCH, rate=3e-3), self._patches.signature
        training = Training(examples, path.parent, path.stem, base, self.model.dtype, schedule)
        training.cache("Reading the photographs", self._rows)

        def loss(indices: list[int]) -> Tensor:
            rows = torch.cat([training.cached(index)["rows"] for index in indices]).float()
            odds = self._head(rows[:, :-1])
            return nn.functional.binary_cross_entropy_with_logits(odds, rows[:, -1:])

        training.descend(dict(self._head.train().named_parameters()), loss, schedule)
        saved.write(path, self._head.eval().state_dict(), backbone=self._name, signature=base)

    def _rows(self, example: Example) -> Tensors:
        """A row for each of some patches: its features, then the share of it that is glass."""
        looks, random, rows = lesson(self._patches, example), np.random.default_rng(0), []
        for name in sorted(name for name in looks if name.startswith("patches")):
            is_glass = looks[name.replace("patches", "ids")] > 0
            shares = nn.functional.avg_pool2d(is_glass.float()[None], FINE)[0, ..., None]
            every = torch.cat([*looks[name].cpu(), shares.half()], -1).flatten(0, 1)
            rows.append(every[random.permutation(len(every))[:SAMPLES]])
        return {"rows": torch.cat(rows)}
