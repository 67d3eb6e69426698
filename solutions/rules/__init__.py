"""A written rule: keep what stands above the table, and part it by the glasses' lids and walls."""

import math
from dataclasses import dataclass

import numpy as np

from examiner import Picture, Refusal

from ..table import require_pose
from .lids import find_lids
from .parting import part
from .shapes import Floats, Mask, Radii
from .walls import add_lidless, sloping_pixels

_LEAST_TOLERANCE_MM = 0.2
"""Enough for depth that was rounded to 0.1 mm."""


@dataclass(frozen=True)
class Rules:
    above_mm: float

    def find(self, picture: Picture) -> list[Mask]:
        require_pose(picture)
        points_mm = picture.points_mm
        read = np.isfinite(picture.depth_mm) & (picture.depth_mm > 0)
        if not read.all():
            points_mm = np.where(read[..., None], points_mm, np.float32(np.nan))
        z_mm = points_mm[..., 2]
        raised = z_mm > self.above_mm
        if not raised.any():
            return []
        least_mm, most_mm = picture.sizes["width_mm"]
        radii = Radii(least_mm / 2, most_mm / 2, max(1, picture.sizes["base"][1]))
        # A foot is nearly level too, but no lid is that low.
        high = raised & (z_mm > picture.sizes["height_mm"][0] / 4)
        glasses, labels = find_lids(points_mm, high, radii, self._tolerance_mm(z_mm))

        rest = np.flatnonzero(raised & (labels == 0))
        walls = sloping_pixels(points_mm, rest)
        add_lidless(glasses, walls, radii)
        np.put(labels, rest, part(points_mm.reshape(-1, 3)[rest].T, glasses, walls, radii))
        return [labels == label for label in np.flatnonzero(np.bincount(labels[raised]))]

    def _tolerance_mm(self, z_mm: Floats) -> float:
        """How uneven a level lid may look, judged by how uneven the table looks."""
        table_mm = np.where(z_mm[::4] <= self.above_mm, z_mm[::4], np.nan)
        steps_mm = np.abs(np.diff(table_mm))
        steps_mm = steps_mm[np.isfinite(steps_mm)]
        # The median step is about the noise's deviation, and nine readings seldom span six.
        return max(_LEAST_TOLERANCE_MM, 6 * float(np.median(steps_mm)) if len(steps_mm) else 0)


def load(weights: str | None = None, *, above_mm: float = 5) -> Rules:
    """Pixels no higher than `above_mm` are taken for the table."""
    if weights is not None:
        raise Refusal(f"rules was given the weights {weights}, but it has none. Leave them out.")
    if type(above_mm) is bool or not (
        isinstance(above_mm, int | float) and 0 < above_mm < math.inf
    ):
        raise Refusal(f"above_mm is {above_mm!r}; give a number of millimetres over 0, such as 5.")
    return Rules(above_mm)
