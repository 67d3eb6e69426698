"""The measurements that the classifier reads. It never sees the picture."""

import cv2
import numpy as np

from examiner import Picture

from ..pretrained.view import Floats, Mask, heights_mm, standing
from .outlines import Outline, creases

COUNT = 19
STEP_MM = 6.0
LEVEL_MM = 0.2
FOOT_MM = 15.0


class Ruler:
    """Measures outlines in one picture. Sizes are given against the kind's own ranges."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.stands = standing(picture)
        self.height = heights_mm(picture)
        self.creases = creases(self.height)
        relief = cv2.morphologyEx(self.height, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        self.lids = (relief < LEVEL_MM) & (self.height > FOOT_MM)

    def measure(self, outline: Outline) -> Floats:
        mask = outline.mask & self.stands
        own = [
            outline.estimate,
            (outline.logits > 1).sum() / (outline.logits > -1).sum(),
            mask.sum() / outline.mask.sum(),
            "stem_mm" in self.picture.sizes,
        ]
        if not mask.any():
            return np.pad(np.array(own, np.float32), (0, COUNT - len(own)))
        return np.array([*own, *self._solid(mask), *self._surface(mask)], np.float32)

    def _solid(self, mask: Mask) -> list[float]:
        """Size and shape in the world. One glass is round from above, and of a known width."""
        core = _shrunk(mask, 3)
        points = self.picture.points_mm[core if core.sum() >= 10 else mask]
        widest, tallest = (self.picture.sizes[size][1] for size in ("width_mm", "height_mm"))
        plan = np.ascontiguousarray(points[:, :2])
        sides = cv2.minAreaRect(plan)[1]
        radius = cv2.minEnclosingCircle(plan)[1]
        low, top = np.percentile(points[:, 2], [1, 99])
        lids = self.height[mask & self.lids]
        return [
            np.log(mask.sum()),
            max(sides) / widest,
            min(sides) / widest,
            cv2.contourArea(cv2.convexHull(plan)) / (np.pi * radius**2 + 1),
            low / tallest,
            top / tallest,
            len(lids) / mask.sum(),
            np.sqrt((lids < top - 2 * LEVEL_MM).sum() / mask.sum()),  # a second, lower lid
            (points[:, 2] < FOOT_MM).mean(),
        ]

    def _surface(self, mask: Mask) -> list[float]:
        """Creases inside the outline, and what lies just beyond it."""
        beyond = _grown(mask, 7) & ~_grown(mask, 3)
        inner = cv2.dilate(self.height * _shrunk(mask, 3), np.ones((11, 11), np.uint8))
        rise = (self.height - inner)[beyond & self.stands]
        around = beyond.sum() + 1
        frame = mask[[0, -1]].sum() + mask[:, [0, -1]].sum()
        # Whatever stands within the outline's own circle and was left out is likely its own.
        (x, y), radius = cv2.minEnclosingCircle(self.picture.points_mm[mask][:, :2].copy())
        others = self.picture.points_mm[self.stands & ~mask]
        left_out = (np.hypot(others[:, 0] - x, others[:, 1] - y) < radius).sum()
        return [
            (self.creases & _shrunk(mask, 7)).sum() / around,
            (rise > STEP_MM).sum() / around,
            (abs(rise) <= STEP_MM).sum() / around,
            (rise < -STEP_MM).sum() / around,
            frame / np.sqrt(mask.sum()),
            left_out / (left_out + mask.sum()),
        ]


def _grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)).astype(bool)


def _shrunk(mask: Mask, side: int) -> Mask:
    return ~_grown(~mask, side)
