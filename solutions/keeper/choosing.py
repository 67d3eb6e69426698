"""From many overlapping outlines, and the classifier's call on each, to reports and doubts."""

import numpy as np
import torch

from examiner import Doubt, Picture, Report

from ..pretrained.outliner import Outliner
from ..pretrained.trim import trimmed
from ..pretrained.view import Floats, Mask, view_of
from .classifier import NONE, ONE, SEVERAL, Classifier, survey_outlines

OVERLAP = 0.3
"""An outline with more than this share already spoken for adds nothing."""


@torch.inference_mode()
def with_depth(
    outliner: Outliner, classifier: Classifier, threshold: float, picture: Picture
) -> list[Report | Doubt]:
    view = view_of(picture)
    outlines, measures = survey_outlines(outliner, view)
    chances = classifier.logits(measures).softmax(-1).numpy()
    kept, doubts = choose([each.mask & view.possible for each in outlines], chances, threshold)
    masks = trimmed(np.array([outlines[index].logits for index in kept]), view)
    pairs = zip(masks, chances[kept, ONE].tolist(), strict=True)
    return [*(Report(mask, confidence=chance) for mask, chance in pairs if mask.any()), *doubts]


def choose(masks: list[Mask], chances: Floats, threshold: float) -> tuple[list[int], list[Doubt]]:
    """Take the likeliest glasses first. What stays outside them and may hold one is a doubt."""
    taken = np.zeros(1, bool)
    kept, doubts = [], []
    for index in np.argsort(-chances[:, ONE], kind="stable"):
        mask, chance = masks[index], chances[index]
        if (mask & taken).sum() >= OVERLAP * mask.sum():
            continue
        if chance[ONE] >= threshold:
            kept.append(index)
        elif chance[NONE] >= 0.75:
            continue
        else:
            several = chance.argmax() == SEVERAL
            doubts.append(Doubt("several glasses in one outline" if several else "unsure outline"))
        taken = taken | mask
    return kept, doubts
