"""From many overlapping outlines, and the classifier's call on each, to reports and doubts."""

import numpy as np
import torch

from examiner import Doubt, Picture, Report

from ..pretrained.outliner import Outliner
from ..pretrained.trim import trimmed
from ..pretrained.view import Floats, View, view_of
from .classifier import NONE, ONE, SEVERAL, Classifier, survey_outlines
from .outlines import Outline

OVERLAP = 0.3
"""An outline with more than this share already spoken for adds nothing."""


class Keeper:
    def __init__(self, outliner: Outliner, classifier: Classifier, threshold: float) -> None:
        self.model_revisions = outliner.model.model_revisions
        self._outliner = outliner
        self._classifier = classifier
        self._threshold = threshold

    @torch.inference_mode()
    def find(self, picture: Picture) -> list[Report | Doubt]:
        view = view_of(picture)
        outlines, measures = survey_outlines(self._outliner, view)
        chances = self._classifier.logits(measures).softmax(-1).numpy()
        return choose(outlines, chances, view, self._threshold)


def choose(
    outlines: list[Outline], chances: Floats, view: View, threshold: float
) -> list[Report | Doubt]:
    """Take the likeliest glasses first. What stays outside them and may hold one is a doubt."""
    taken = np.zeros_like(view.possible)
    kept, doubts = [], []
    for index in np.argsort(-chances[:, ONE], kind="stable"):
        mask, chance = outlines[index].mask & view.possible, chances[index]
        if (mask & taken).sum() >= OVERLAP * mask.sum():
            continue
        if chance[ONE] >= threshold:
            kept.append(index)
        elif chance[NONE] >= 0.75:
            continue
        else:
            several = chance.argmax() == SEVERAL
            doubts.append(Doubt("several glasses in one outline" if several else "unsure outline"))
        taken |= mask
    masks = trimmed(np.array([outlines[index].logits for index in kept]), view)
    pairs = zip(masks, chances[kept, ONE].tolist(), strict=True)
    return [*(Report(mask, confidence=chance) for mask, chance in pairs if mask.any()), *doubts]
