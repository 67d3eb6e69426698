"""In a photograph the decoder is the keeper: it prompts SAM 2, and keeps what it agrees with."""

import cv2
import numpy as np

from examiner import Doubt, Picture, Report

from ..photo import colour_of
from ..photo.looking import Guess, iou, reports_of
from ..photo.reader import Reader
from ..pretrained.outliner import Outliner

SIZE = 672
"""The side of the picture that SAM is shown."""
AGREED = 0.5


def in_photograph(
    outliner: Outliner, reader: Reader, threshold: float, picture: Picture
) -> list[Report | Doubt]:
    colour = colour_of(picture)
    seen = [each for each in reader.guesses(colour) if each.quality >= threshold]
    if not (seen := [each for each in seen if each.mask.any()]):
        return []
    rectangles = [cv2.boundingRect(each.mask.astype(np.uint8)) for each in seen]
    corners, sizes = np.hsplit(np.array(rectangles), 2)
    boxes = np.hstack([corners, corners + sizes]) / np.tile(seen[0].odds.shape[::-1], 2)
    pairs = zip(outliner.in_photograph(colour, boxes, SIZE), seen, strict=True)
    outlines = [(Guess(odds, guess.quality), guess) for odds, guess in pairs]
    kept = [outline for outline, guess in outlines if iou(outline, guess) > AGREED]
    doubts = [Doubt("unsure outline")] * (len(seen) - len(kept))
    return [*reports_of(kept, colour.shape[:2], threshold), *doubts]
