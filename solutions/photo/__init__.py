"""Reading a photograph: colour alone, with no depth or pose. Not a solution itself."""

import numpy as np
from numpy.typing import NDArray

from examiner import Picture

Colour = NDArray[np.uint8]

FILE = "photo.safetensors"
THRESHOLD = 0.6
"""The least IoU expected of a mask that is reported. It was chosen on `room` from 9000."""


def colour_of(picture: Picture) -> Colour:
    """(rows, columns, 3) RGB, of a black-and-white photograph too."""
    return np.dstack([picture.grey] * 3) if picture.colour is None else picture.colour
