"""Reading a photograph: colour alone, with no depth or pose. Not a solution itself."""

import numpy as np
from numpy.typing import NDArray

from examiner import Picture

Colour = NDArray[np.uint8]


def is_photograph(picture: Picture) -> bool:
    """Whether its depth is of no use: there is none, or no pose to turn it into heights."""
    return bool(picture.camera.pose[2, 3] <= 0 or not (picture.depth_mm > 0).any())


def colour_of(picture: Picture) -> Colour:
    """(rows, columns, 3) RGB, of a black-and-white photograph too."""
    return np.dstack([picture.grey] * 3) if picture.colour is None else picture.colour
