"""A written rule: keep what stands above the table, and part it by the glasses' lids and walls."""

import math
from dataclasses import dataclass, replace

import numpy as np

from examiner import CannotSit, Picture, Refusal

from ..depth import smoothed
from ..table import find_table
from .clutter import MARGIN_MM, footprints, is_no_glass, within
from .lids import find_lids
from .parting import part
from .shapes import Mask, Radii
from .walls import add_lidless, sloping_pixels

_LEAST_TOLERANCE_MM = 0.2
"""Enough for depth that was rounded to 0.1 mm."""
_NOISY_MM = 0.3
"""Depth with more noise than this is smoothed, though that rounds the masks' corners."""
_TALLEST = 2
"""Nothing is a glass at this many times the kind's greatest height."""
_SPECK_PIXELS, _SPECK_SHARE = 100, 1 / 768
"""A mask under both is a speck."""


@dataclass(frozen=True)
class Rules:
    above_mm: float

    def find(self, picture: Picture) -> list[Mask]:
        if not picture.has_depth:
            raise CannotSit("It needs depth, and the picture has none.")
        table = find_table(picture)
        picture, is_noisy = table.picture, table.noise_mm > _NOISY_MM
        read = ~np.isnan(picture.depth_mm)
        if is_noisy:
            picture = replace(picture, depth_mm=smoothed(picture.depth_mm))
        with np.errstate(over="ignore"):
            points_mm = picture.points_mm
        z_mm = points_mm[..., 2]
        raised = (z_mm > self.above_mm) & (z_mm < _TALLEST * picture.sizes["height_mm"][1])
        if hulls := footprints(picture, raised):
            raised[raised] = ~within(points_mm[raised], hulls, MARGIN_MM)
        if not raised.any():
            return []
        least_mm, most_mm = picture.sizes["width_mm"]
        radii = Radii(least_mm / 2, most_mm / 2, max(1, picture.sizes["base"][1]))
        # A foot is nearly level too, but no lid is that low.
        high = raised & (z_mm > picture.sizes["height_mm"][0] / 4)
        # Nine raw readings seldom span six times the noise, nor nine smoothed ones twice.
        tolerance_mm = max(_LEAST_TOLERANCE_MM, (2 if is_noisy else 6) * table.noise_mm)
        glasses, labels = find_lids(points_mm, high, radii, tolerance_mm, 30 if is_noisy else 4)

        rest = np.flatnonzero(raised & (labels == 0))
        walls = sloping_pixels(points_mm, rest, 3 if is_noisy else 1)
        add_lidless(glasses, walls, radii)
        np.put(labels, rest, part(points_mm.reshape(-1, 3)[rest].T, glasses, walls, radii))
        least = max(1, min(_SPECK_PIXELS, _SPECK_SHARE * labels.size))
        masks = []
        for label in np.flatnonzero(np.bincount(labels[raised & read]) >= least):
            mask = labels == label
            has_lid = int(label) <= len(glasses) and glasses[label - 1].rim is not None
            if not is_no_glass(mask, has_lid, hulls, picture):
                masks.append(mask)
        return masks


def load(weights: str | None = None, *, above_mm: float = 5) -> Rules:
    """Pixels no higher than `above_mm` are taken for the table."""
    if weights is not None:
        raise Refusal(f"rules was given the weights {weights}, but it has none. Leave them out.")
    if type(above_mm) is bool or not (
        isinstance(above_mm, int | float) and 0 < above_mm < math.inf
    ):
        raise Refusal(f"above_mm is {above_mm!r}; give a number of millimetres over 0, such as 5.")
    return Rules(above_mm)
