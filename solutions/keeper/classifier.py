"""The keeper itself: a small network that calls an outline one glass, not a glass, or several."""

import numpy as np
import torch
from torch import Tensor, nn

from examiner import Picture

from ..pretrained.outliner import Outliner
from ..pretrained.view import standing
from .measures import COUNT, Ruler
from .outlines import Outline, outlines_of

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


def survey_outlines(outliner: Outliner, picture: Picture) -> tuple[list[Outline], Tensor]:
    """The picture's outlines, and a row of measurements for each."""
    stands = standing(picture).any()
    outlines = outlines_of(picture, outliner.look(picture).at_point) if stands else []
    ruler = Ruler(picture)
    measures = np.array([ruler.measure(outline) for outline in outlines], np.float32)
    return outlines, torch.from_numpy(measures.reshape(-1, COUNT))
