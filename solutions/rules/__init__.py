"""A written rule: keep what stands above the table, and part it by the glasses' lids and walls."""

import math
from dataclasses import dataclass

import numpy as np

from examiner import Picture, Refusal

from .lids import find_lids
from .parting import part
from .shapes import Mask, Radii
from .walls import add_lidless, sloping_pixels


@dataclass(frozen=True)
class Rules:
    above_mm: float = 5
    tolerance_mm: float = 0.2

    def find(self, picture: Picture) -> list[Mask]:
        points_mm = picture.points_mm
        raised = (points_mm[..., 2] > self.above_mm) & (picture.depth_mm > 0)
        raised &= np.isfinite(picture.depth_mm)
        if not raised.any():
            return []
        least_mm, most_mm = picture.sizes["width_mm"]
        radii = Radii(least_mm / 2, most_mm / 2, max(1, picture.sizes["base"][1]))
        # A foot is nearly level too, but no lid is that low.
        high = raised & (points_mm[..., 2] > picture.sizes["height_mm"][0] / 4)
        glasses, labels = find_lids(points_mm, high, radii, self.tolerance_mm)

        rest = np.flatnonzero(raised & (labels == 0))
        walls = sloping_pixels(points_mm, rest)
        add_lidless(glasses, walls, radii)
        np.put(labels, rest, part(points_mm.reshape(-1, 3)[rest].T, glasses, walls, radii))
        return [labels == label for label in np.flatnonzero(np.bincount(labels[raised]))]


def load(weights: str | None = None, *, above_mm: float = 5, tolerance_mm: float = 0.2) -> Rules:
    """`above_mm`: lower pixels are table. `tolerance_mm`: how uneven a level lid may look."""
    if weights is not None:
        raise Refusal(f"rules was given the weights {weights}, but it has none. Leave them out.")
    for name, value in {"above_mm": above_mm, "tolerance_mm": tolerance_mm}.items():
        if type(value) is bool or not isinstance(value, int | float) or not 0 < value < math.inf:
            raise Refusal(f"{name} is {value!r}; give a number of millimetres over 0.")
    return Rules(above_mm, tolerance_mm)
