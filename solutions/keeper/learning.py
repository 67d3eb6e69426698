"""Training the classifier on SAM 2's own outlines of the training pictures."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from examiner import Example, Examples, Refusal

from ..pretrained import saved
from ..pretrained.fitting import AdamW, Schedule, Tensors, Training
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


def lesson(outliner: Outliner, example: Example) -> Tensors:
    view = view_of(example.picture)
    outlines, measures = survey_outlines(outliner, view)
    verdicts = [verdict(each.mask & view.possible, example.ids) for each in outlines]
    return {"measures": measures, "verdicts": torch.tensor(verdicts).float().view(-1, 3)}


def fit(examples: Examples, path: Path, outliner: Outliner, epochs: int) -> None:
    schedule, dtype = Schedule(epochs, batch=8), outliner.hardware.dtype
    training = Training(examples, path.parent, path.stem, outliner.signature, dtype, schedule)
    training.cache("Outlining the pictures", partial(lesson, outliner))
    lessons = [training.cached(index) for index in range(len(examples))]
    torch.manual_seed(0)
    measures = torch.cat([item["measures"] for item in lessons])
    if len(measures) < 2:
        raise Refusal("SAM 2 outlined nothing in these pictures. Give more, with glasses in them.")
    classifier = Classifier()
    classifier.centre, classifier.spread = measures.mean(dim=0), measures.std(dim=0) + 0.01

    def loss(indices: list[int]) -> Tensor:
        given, right = (
            torch.cat([lessons[index][key] for index in indices])
            for key in ("measures", "verdicts")
        )
        return -(right * classifier.logits(given).log_softmax(-1)).sum() / max(len(given), 1)

    training.descend(AdamW(dict(classifier.named_parameters()), 5e-3), loss, schedule)
    saved.write(path, classifier.state_dict(), outliner=outliner.name, signature=outliner.signature)
