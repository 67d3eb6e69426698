"""A picture as the pretrained models are shown it, and their answers as masks again."""

import numpy as np
from numpy.typing import NDArray

from examiner import Picture

from ..table import require_pose

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

TABLE_MM = 0.15
"""A foot thins to nothing at its edge, so anything clear of the table's own readings stands."""


def heights_mm(picture: Picture) -> Floats:
    """Height above the table; 0 where there is no reading."""
    require_pose(picture)
    return np.nan_to_num(picture.points_mm[..., 2])


def standing(picture: Picture) -> Mask:
    """The pixels above the table. Readings that fall below it show how noisy it is."""
    height = heights_mm(picture)
    noise_mm = max(0.0, -float(np.percentile(height, 1)))
    return height > TABLE_MM + 2 * noise_mm


def painted(picture: Picture) -> Floats:
    """An RGB image, 0 to 1, in which the table is black.

    In `picture.grey` a foot is the table's own shade. Here green lifts whatever stands, red rises
    with height, and blue ripples with it, which parts two lids of nearly the same height.
    """
    height = heights_mm(picture)
    red = 0.3 + 0.7 * np.clip(height / 240, 0, 1)
    blue = 0.55 + 0.35 * np.cos(height / 12)
    colours = np.dstack([red, np.full_like(red, 0.8), blue])
    return (colours * standing(picture)[..., None]).astype(np.float32)


def share_out(logits: Floats, stands: Mask, least: float) -> list[Mask]:
    """A mask for each layer of logits: a standing pixel goes to the surest, if over `least`."""
    if not len(logits):
        return []
    owner = np.where(stands & (logits.max(axis=0) > least), logits.argmax(axis=0), -1)
    return [owner == layer for layer in range(len(logits))]
