"""The measurements that the classifier reads. It never sees the picture."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from ..pretrained.view import Floats, Mask, View, grown, shrunk
from .outlines import Outline, creases, promising

COUNT = 19
STEP_MM = 6.0
LEVEL_MM = 0.2
FOOT_MM = 15.0
OPAQUE = 0.8
"""An outline in a colour picture is measured by its depth if this share of it stands."""
SIGNS = 0.6
"""If not, it is clear glass if this share of it shows signs of that, and else bare table."""


class Ruler:
    """Measures outlines in one picture. Sizes are given against the kind's own ranges."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.picture = view.picture
        self.stands = view.stands
        self.height = view.height_mm
        self.creases = creases(view)
        self.level_mm = LEVEL_MM + 2 * view.noise_mm
        relief = cv2.morphologyEx(self.height, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        self.lids = (relief < self.level_mm) & (self.height > FOOT_MM)

    def measure(self, outline: Outline) -> Floats:
        mask = outline.mask & self.stands
        if self.picture.colour is not None and mask.sum() < OPAQUE * outline.mask.sum():
            if self._promising[outline.mask].mean() >= SIGNS:
                return Ruler(self._as_a_lid(outline.mask)).measure(outline)
            mask = np.zeros_like(mask)
        own = [
            outline.estimate,
            (outline.logits > 1).sum() / (outline.logits > -1).sum(),
            mask.sum() / outline.mask.sum(),
            "stem_mm" in self.picture.sizes,
        ]
        if not mask.any():
            return np.pad(np.array(own, np.float32), (0, COUNT - len(own)))
        return np.array([*own, *self._solid(mask), *self._surface(mask)], np.float32)

    def _as_a_lid(self, mask: Mask) -> View:
        """Clear glass has no depth to measure, so it is put at the kind's middle height."""
        forward, eye_mm = self.picture.camera.pose[:3, 2:].T
        guessed_mm = self._guessed_mm
        depth_mm = np.where(mask, (guessed_mm - eye_mm) @ forward, np.nan).astype(np.float32)
        picture = replace(self.picture, depth_mm=depth_mm, colour=None)
        return View(picture, guessed_mm[..., 2] * mask, mask, ~mask, 0.0)

    @cached_property
    def _promising(self) -> Mask:
        return promising(self.view)

    @cached_property
    def _guessed_mm(self) -> Floats:
        return self.view.guessed_mm()

    def _solid(self, mask: Mask) -> list[float]:
        """Size and shape in the world. One glass is round from above, and of a known width."""
        core = shrunk(mask, 3)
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
            np.sqrt((lids < top - 2 * self.level_mm).sum() / mask.sum()),  # a second, lower lid
            (points[:, 2] < FOOT_MM).mean(),
        ]

    def _surface(self, mask: Mask) -> list[float]:
        """Creases inside the outline, and what lies just beyond it."""
        beyond = grown(mask, 7) & ~grown(mask, 3)
        inner = cv2.dilate(self.height * shrunk(mask, 3), np.ones((11, 11), np.uint8))
        rise = (self.height - inner)[beyond & self.stands]
        around = beyond.sum() + 1
        frame = mask[[0, -1]].sum() + mask[:, [0, -1]].sum()
        # Whatever stands within the outline's own circle and was left out is likely its own.
        (x, y), radius = cv2.minEnclosingCircle(self.picture.points_mm[mask][:, :2].copy())
        others = self.picture.points_mm[self.stands & ~mask]
        left_out = (np.hypot(others[:, 0] - x, others[:, 1] - y) < radius).sum()
        return [
            (self.creases & shrunk(mask, 7)).sum() / around,
            (rise > STEP_MM).sum() / around,
            (abs(rise) <= STEP_MM).sum() / around,
            (rise < -STEP_MM).sum() / around,
            frame / np.sqrt(mask.sum()),
            left_out / (left_out + mask.sum()),
        ]
