"""Which values of a label image are masks, and which mean "nothing here". Needs only NumPy."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.errors import advised
from examiner.mistakes import Malformed, Mistake
from examiner.picture import Mask

VOC_VOID = 224 + 256 * 224 + 256**2 * 192
"""The colour of index 255 in Pascal VOC's palette."""
SPECK_PIXELS = 100
_SPECKS = 20
_OPAQUE = 0xFF000000
VOIDS = (255, 65535, -1, _OPAQUE + 0xFFFFFF, _OPAQUE + VOC_VOID)


def mask_values(
    labels: NDArray[Any], assume: Collection[str] | None = None, has_voc_palette: bool = False
) -> list[Any]:
    """The values that are masks. 0 is none, unless -1 is the background, as in Mask2Former's maps.

    255, or its like in other depths and colours, is void only where it surrounds other labels.
    Elsewhere it is a label: 0 and 255 make a mask, and 85, 170 and 255 are three glasses.
    `assume` is None for an array that may be one mask, however large.
    """
    inside = labels[labels != 0]
    values, zeros = np.unique(inside).tolist(), labels.size - inside.size
    if odd := [value for value in values[:1001] if value < -1 or value % 1 != 0]:
        raise Malformed(
            f"A mask holds {odd[0]:g}. Threshold logits or probabilities (mask > 0.5); "
            "in a label image, use 0 for no glass and whole numbers from 1.",
            Mistake.FRACTIONS,
        )
    for value in (value for value in VOIDS if value in values):
        others, void = [each for each in values if each != value], labels == value
        area, declared = np.count_nonzero(void), has_voc_palette or value == _OPAQUE + VOC_VOID
        if (value == -1 and area > zeros) or "0-is-glass" in (assume or ()):
            return [0] * bool(zeros) + others
        is_open = 2 * area > labels.size and (zeros if others else assume is not None)
        if is_open and not declared and "0-is-background" not in (assume or ()):
            cause = "Most of it is 255 or white, so 0 may be a glass. Make 0 the background."
            advice = "Or add --assume 0-is-glass, or --assume 0-is-background."
            raise Malformed(cause, Mistake.BACKGROUND) if assume is None else advised(cause, advice)
        if others and _surrounds(void, labels, declared):
            return others
    if -1 in values:
        raise Malformed(
            "A label image holds -1. Use 0 for no glass, and labels from 1.", Mistake.BACKGROUND
        )
    return list(values)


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
