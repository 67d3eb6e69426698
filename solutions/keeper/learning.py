"""Training the classifier on SAM 2's own outlines of the training pictures."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from examiner import Example, Examples, Refusal

from ..pretrained import saved
from ..pretrained.fitting import Schedule, Tensors, Training
from ..pretrained.glassiness import Glassiness
from ..pretrained.outliner import Outliner
from ..pretrained.photograph import full_mask
from ..pretrained.view import Mask, view_of
from .classifier import Classifier, survey_outlines
from .photograph import survey_photograph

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


def with_depth(outliner: Outliner, example: Example) -> Tensors:
    view = view_of(example.picture)
    outlines, measures = survey_outlines(outliner, view)
    return _lesson(measures, [verdict(each.mask & view.possible, example.ids) for each in outlines])


def in_photograph(outliner: Outliner, glassiness: Glassiness, example: Example) -> Tensors:
    outlines, measures = survey_photograph(outliner, glassiness, example.picture)
    masks = (full_mask(each.logits, example.picture) for each in outlines)
    return _lesson(measures, [verdict(mask, example.ids) for mask in masks])


def _lesson(measures: Tensor, verdicts: list[list[float]]) -> Tensors:
    return {"measures": measures, "verdicts": torch.tensor(verdicts).float().view(-1, 3)}


def fit(
    examples: Examples,
    path: Path,
    outliner: Outliner,
    lesson: Callable[[Example], Tensors],
    epochs: int,
) -> None:
    schedule, dtype = Schedule(epochs, batch=8, rate=5e-3), outliner.hardware.dtype
    training = Training(examples, path.parent, path.stem, outliner.signature, dtype, schedule)
    training.cache("Outlining the pictures", lesson)
    lessons = [training.cached(index) for index in range(len(examples))]
    torch.manual_seed(0)
    measures = torch.cat([item["measures"] for item in lessons])
    if len(measures) < 2:
        raise Refusal("SAM 2 outlined nothing in these pictures. Give more, with glasses in them.")
    classifier = Classifier(measures.shape[1])
    classifier.centre, classifier.spread = measures.mean(dim=0), measures.std(dim=0) + 0.01

    def loss(indices: list[int]) -> Tensor:
        given, right = (
            torch.cat([lessons[index][key] for index in indices])
            for key in ("measures", "verdicts")
        )
        return -(right * classifier.logits(given).log_softmax(-1)).sum() / max(len(given), 1)

    training.descend(dict(classifier.named_parameters()), loss, schedule)
    saved.write(path, classifier.state_dict(), outliner=outliner.name, signature=outliner.signature)
