"""The value that means "unlabelled" in some label images, files or arrays. Needs only NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.picture import Mask

VOC_VOID = 224 + 256 * 224 + 256**2 * 192
"""The colour of index 255 in Pascal VOC's palette."""
SPECK_PIXELS = 100
_SPECKS = 20
_OPAQUE = 0xFF000000
VOIDS = (255, 65535, -1, _OPAQUE + 0xFFFFFF, _OPAQUE + VOC_VOID)


def void_of(labels: NDArray[Any], has_voc_palette: bool = False) -> Mask | None:
    """255, or its like in other depths and colours, is void only where it surrounds other labels.

    Elsewhere it is a label: 0 and 255 make a mask, and 85, 170 and 255 are three glasses.
    """
    for value in VOIDS:
        void: Mask = labels == value
        declared = has_voc_palette or value == _OPAQUE + VOC_VOID
        if void.any() and _surrounds(void, labels, declared):
            return void
    return None


def _surrounds(void: Mask, labels: NDArray[Any], declared: bool) -> bool:
    """Counted on the edges between unlike pixels, each from both of its sides."""
    sides = []
    for plane in (labels, labels.T):
        differ = plane[1:] != plane[:-1]
        sides += [plane[1:][differ], plane[:-1][differ]]
    here, there = np.concatenate(sides), np.concatenate([sides[n] for n in (1, 0, 3, 2)])
    value = labels.flat[void.argmax()]
    of_masks = (here != 0) & (here != value)
    _, which, borders = np.unique(here[of_masks], return_inverse=True, return_counts=True)
    touching = np.bincount(which, there[of_masks] == value)
    enclosed = (touching > 0.6 * borders) & (borders >= 16)
    area, edges = np.count_nonzero(void), np.count_nonzero(here == value)
    is_background = 2 * area > void.size and labels.all()
    is_band = 2 * area <= edges * max(8, max(labels.shape) / 80) and 4 * touching.sum() >= edges
    is_soft_edge = mostly_specks(borders.tolist())  # a blurred 0/255 mask
    return bool(enclosed.any() and (declared or is_background or (is_band and not is_soft_edge)))


def mostly_specks(areas: list[int]) -> bool:
    return sum(area < SPECK_PIXELS for area in areas) > max(_SPECKS, len(areas) / 2)
