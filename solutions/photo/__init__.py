"""Reading a photograph: colour alone, with no depth or pose. Not a solution itself."""

import numpy as np
from numpy.typing import NDArray

from examiner import Picture

Colour = NDArray[np.uint8]

THRESHOLD = 0.6
"""The least IoU expected of a mask that is reported. The best on `room` 9000 to 9029."""


def is_photograph(picture: Picture) -> bool:
    """Whether it has no depth, or has colour and no pose to turn its depth into heights."""
    return not picture.has_depth or (picture.colour is not None and not picture.has_pose)


def is_overhead(picture: Picture) -> bool:
    """Whether it has colour, and is known to look within 10° of straight down, as no room does."""
    return picture.colour is not None and bool(picture.camera.pose[2, 2] < -0.985)


def colour_of(picture: Picture) -> Colour:
    """(rows, columns, 3) RGB, of a black-and-white photograph too."""
    return np.dstack([picture.grey] * 3) if picture.colour is None else picture.colour
