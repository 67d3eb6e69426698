"""The renderer: one ray through each pixel's centre, and the nearest surface wins.

Pictures are stored by column, the order of run-length codes, so masks never need transposing.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from examiner.picture import Camera, Floats, Mask, pixel_rays
from examiner.scene import View
from examiner.world.glass import Glass
from examiner.world.parts import Part, Rays, meet, parts_of

Box = tuple[slice, slice]
"""Columns, then rows."""
Patch = tuple[Box, Floats]

_SIDES = 16
_ANGLES = np.arange(_SIDES) * 2 * np.pi / _SIDES
_AROUND = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES]) / np.cos(np.pi / _SIDES)
"""A polygon that holds the unit circle."""


def render(
    glasses: Sequence[Glass], camera: Camera, shape: tuple[int, int], far_mm: float = 3000
) -> View:
    """Draw the glasses on the table. The camera must be above the table and outside them."""
    planes = [plane.T for plane in pixel_rays(camera, shape)]
    x_mm, y_mm, z_mm = camera.pose[:3, 3].tolist()
    parts = [(n, glass, part) for n, glass in enumerate(glasses, 1) for part in parts_of(glass)]
    patches: dict[int, list[Patch]] = {n: [] for n in range(1, len(glasses) + 1)}
    ids = np.zeros(planes[2].shape, np.uint8)
    with np.errstate(all="ignore"):
        depth = -z_mm / planes[2]
        depth[depth < 0] = np.inf
        for (number, glass, part), box in zip(parts, _boxes(parts, camera, shape), strict=True):
            if box is None:
                continue
            origin = (x_mm - glass.x_mm, y_mm - glass.y_mm, z_mm)
            alone = meet(part, Rays(origin, *(plane[box].copy() for plane in planes)))
            patches[number].append((box, alone))
            # The table hides nothing, though rounding may put a foot's very edge behind it.
            nearer = (alone < depth[box]) | ((ids[box] == 0) & (alone < np.inf))
            np.copyto(depth[box], alone, where=nearer)
            np.copyto(ids[box], number, where=nearer)
    depth[depth > far_mm] = np.nan
    return View(camera, depth.T, ids.T, partial(_silhouette, patches, shape))


def _boxes(
    parts: list[tuple[int, Glass, Part]], camera: Camera, shape: tuple[int, int]
) -> list[Box | None]:
    """For each part, the pixels that could show it."""
    if not parts:
        return []
    ends: Any = np.array(
        [
            [(g.x_mm, g.y_mm, w.low_mm, w.low_radius_mm), (g.x_mm, g.y_mm, w.high_mm, w.high_radius_mm)]
            for g, w in ((glass, part.bounds()) for _, glass, part in parts)
        ]
    )  # fmt: skip
    corners = (ends[..., :3] - camera.pose[:3, 3])[..., None] + ends[..., 3, None, None] * _AROUND
    seen = camera.matrix @ camera.pose[:3, :3].T @ corners
    ahead = seen[:, :, 2] > 1e-6
    pixels = seen[:, :, :2] / seen[:, :, 2:]
    size = shape[::-1]
    first = np.clip(np.ceil(pixels.min(axis=(1, 3))), 0, size)
    last = np.clip(np.floor(pixels.max(axis=(1, 3))) + 1, 0, size)
    # A part that reaches behind the camera has no bounded image.
    unbounded = ~ahead.all(axis=(1, 2))
    first[unbounded], last[unbounded] = 0, size
    shown = ahead.any(axis=(1, 2)) & (first < last).all(axis=1)
    return [
        (slice(left, right), slice(top, bottom)) if show else None
        for (left, top), (right, bottom), show in zip(
            first.astype(int).tolist(), last.astype(int).tolist(), shown, strict=True
        )
    ]


def _silhouette(patches: dict[int, list[Patch]], shape: tuple[int, int], number: int) -> Mask:
    whole = np.zeros(shape[::-1], bool)
    for box, alone in patches[number]:
        whole[box] |= alone < np.inf
    return whole.T
