"""Outlines in a photograph: SAM 2 is prompted wherever DINOv2's patches look like glass."""

import cv2
import numpy as np
import torch
from torch import Tensor

from examiner import Picture

from ..pretrained.glassiness import Glassiness
from ..pretrained.outliner import Outliner
from ..pretrained.photograph import filled, resized
from ..pretrained.view import Floats, Mask, grown
from .outlines import LEAST_PIXELS, MOST_PROMPTS, Outline, outlines_of

SIZE, PATCHES = 672, 1100
"""The longer side of the picture that SAM is shown, and how many patches DINOv2 sees."""
LEVELS = (0.5, 0.85)
"""Each blob with such a chance of being glass gives a box. The higher parts those that touch."""
ROOM = 7
"""Half a patch, in pixels."""
COUNT = 11


def survey_photograph(
    outliner: Outliner, glassiness: Glassiness, picture: Picture
) -> tuple[list[Outline], Tensor]:
    """The outlines, which are no longer than `SIZE`, and a row of measurements for each."""
    colour = resized(picture, SIZE)
    chance = glassiness.of(colour, PATCHES)
    outlines: list[Outline] = []
    if len(boxes := _boxes(chance)):
        sight = outliner.look(np.divide(colour, 255, dtype="f4"), SIZE)
        outlines = outlines_of(chance > LEVELS[0], sight.at_point, ROOM)
        boxed = zip(*sight.in_boxes(boxes), strict=True)
        outlines += [Outline(logits, logits > 0, float(estimate)) for logits, estimate in boxed]
    outlines = [each for each in outlines if each.mask.sum() >= LEAST_PIXELS]
    measures = np.array([_measure(each, chance) for each in outlines], np.float32)
    return outlines, torch.from_numpy(measures.reshape(-1, COUNT))


def _boxes(chance: Floats) -> Floats:
    """(left, top, right, bottom) of the largest blobs. A point finds the drink, a box the glass."""
    masks = ((chance > level).astype(np.uint8) for level in LEVELS)
    blobs = np.vstack([cv2.connectedComponentsWithStats(mask)[2][1:] for mask in masks])
    blobs = blobs[np.argsort(-blobs[:, 4], kind="stable")[:MOST_PROMPTS]]
    corners, sizes = np.hsplit(blobs[blobs[:, 4] >= (2 * ROOM) ** 2, :4], 2)
    return np.hstack([corners, corners + sizes]).astype(np.float32)


def _measure(outline: Outline, chance: Floats) -> list[float]:
    """One whole glass is glassy within and not just beyond, and is one smooth piece."""
    mask = filled(outline.mask)
    area, near = mask.sum(), grown(mask, 2 * ROOM + 1)
    beyond: Mask = grown(near, 2 * ROOM + 1) & ~near
    rims, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    short, long = sorted(cv2.minAreaRect(np.vstack(rims))[1])
    return [
        outline.estimate,
        (outline.logits > 1).sum() / (outline.logits > -1).sum(),
        np.log(area),
        chance[mask].mean(),
        (chance[mask] < LEVELS[0]).mean(),
        chance[beyond].sum() / (beyond.sum() + 1),
        (chance[beyond] > LEVELS[1]).sum() / (beyond.sum() + 1),
        max(map(cv2.contourArea, rims)) / area,
        area / (cv2.contourArea(cv2.convexHull(np.vstack(rims))) + area / 10),
        np.log1p(sum(cv2.arcLength(rim, closed=True) for rim in rims) / np.sqrt(area)),
        (short + 1) / (long + 1),
    ]
