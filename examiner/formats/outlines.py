"""What COCO's polygons and YOLO's share."""

import numpy as np
from numpy.typing import NDArray

from examiner.answers import Shape
from examiner.errors import Refusal

Outline = NDArray[np.float64]
"""(points, 2): x and y, in pixels."""
SLIVER = "A polygon of under 3 points has no inside, and is dropped."
BOX_LEFT_OUT = "An object of another category has a box but no mask, and is left out."
ONLY_SLIVERS = "Every polygon has under 3 points. Boxes are not masks: give each one's outline."


def check_length(outlines: list[Outline], shape: Shape) -> None:
    """Filling takes time and memory by the outline's length. No mask needs four sides a pixel."""
    steps = (np.abs(points - np.roll(points, 1, axis=0)).max(axis=1) for points in outlines)
    length, most = sum(np.maximum(step, 1).sum() for step in steps), 4 * shape[0] * shape[1]
    if length > most:
        raise Refusal(
            f"The outline is {length:,.0f} pixels long, past the limit of {most:,} for this "
            "picture. Give its points in order, once round."
        )
