"""Training the classifier on SAM 2's own outlines of the training pictures."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from examiner import Example, Examples

from ..pretrained import saved
from ..pretrained.fitting import Schedule, Tensors, Training
from ..pretrained.hub import hardware
from ..pretrained.outliner import Outliner
from ..pretrained.view import Mask, view_of
from .classifier import Classifier, survey_outlines

SECOND_SHARE = 0.15
"""An outline holds several glasses if a second one owns this much of it."""


def verdict(mask: Mask, ids: NDArray[np.uint8]) -> list[float]:
    """The right call. An outline is one glass as far as it matches one, so the best ranks first."""
    owned = np.bincount(ids[mask], minlength=3)[1:]
    if np.sort(owned)[-2] > SECOND_SHARE * mask.sum():
        return [0, 0, 1]
    iou = owned.max() / max((mask | (ids == owned.argmax() + 1)).sum(), 1)
    one = float(iou) if iou > 0.5 else 0.0
    return [one, 1 - one, 0]


def fit(examples: Examples, path: Path, name: str, epochs: int, precision: str) -> None:
    machine = hardware(precision)
    outliner = Outliner(name, machine)
    schedule = Schedule(epochs, batch=8, rate=5e-3)
    training = Training(
        examples, path.parent, path.stem, outliner.signature, machine.dtype, schedule
    )

    def lesson(example: Example) -> Tensors:
        view = view_of(example.picture)
        outlines, measures = survey_outlines(outliner, view)
        verdicts = [verdict(outline.mask & view.possible, example.ids) for outline in outlines]
        return {"measures": measures, "verdicts": torch.tensor(verdicts).float().view(-1, 3)}

    training.cache("Outlining the pictures", lesson)
    lessons = [training.cached(index) for index in range(len(examples))]
    torch.manual_seed(0)
    classifier = Classifier()
    measures = torch.cat([item["measures"] for item in lessons])
    classifier.centre, classifier.spread = measures.mean(dim=0), measures.std(dim=0) + 0.01

    def loss(indices: list[int]) -> Tensor:
        given, right = (
            torch.cat([lessons[index][key] for index in indices])
            for key in ("measures", "verdicts")
        )
        return -(right * classifier.logits(given).log_softmax(-1)).sum() / max(len(given), 1)

    training.descend(dict(classifier.named_parameters()), loss, schedule)
    saved.write(path, classifier.state_dict(), outliner=name, signature=outliner.signature)
