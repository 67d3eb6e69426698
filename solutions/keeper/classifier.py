"""The keeper itself: a small network that calls an outline one glass, not a glass, or several."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..pretrained import saved
from ..pretrained.outliner import Outliner
from ..pretrained.view import View
from .measures import COUNT, Ruler
from .outlines import Outline, outlines_of, promising

ONE, NONE, SEVERAL = range(3)
HIDDEN = 48


class Classifier(nn.Sequential):
    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__(
            nn.Linear(COUNT, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, 3),
        )
        self.register_buffer("centre", torch.zeros(COUNT))
        self.register_buffer("spread", torch.ones(COUNT))

    def logits(self, measures: Tensor) -> Tensor:
        logits: Tensor = self((measures - self.centre) / self.spread)
        return logits

    def read(self, path: Path, outliner: Outliner) -> "Classifier":
        tensors, notes = saved.read(path)
        saved.restore(self.state_dict(), tensors, path)
        saved.check_base("outliner", outliner.name, outliner.signature, notes)
        return self


def survey_outlines(outliner: Outliner, view: View) -> tuple[list[Outline], Tensor]:
    """The picture's outlines, and a row of measurements for each."""
    worth = promising(view)
    outlines = outlines_of(worth, outliner.look(view.image()).at_point) if worth.any() else []
    ruler = Ruler(view)
    measures = np.array([ruler.measure(outline) for outline in outlines], np.float32)
    return outlines, torch.from_numpy(measures.reshape(-1, COUNT))
