"""The renderer: one ray through each pixel's centre, and the nearest surface wins.

Pictures are stored by column, the order of run-length codes, so masks never need transposing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.picture import Camera, Floats, Mask
from examiner.world.curves import settle
from examiner.world.glass import Glass
from examiner.world.lathe import meet
from examiner.world.others import Other
from examiner.world.parts import Part, parts_of
from examiner.world.quadrics import Box, Patch, enter
from examiner.world.rays import Rays, rays_of

Shape = tuple[int, int]

_SIDES = 16
_ANGLES = np.arange(_SIDES) * 2 * np.pi / _SIDES
_AROUND = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES]) / np.cos(np.pi / _SIDES)
"""A polygon that holds the unit circle."""


class Rendering(NamedTuple):
    """What is really in front of one camera. Arrays are (rows, columns)."""

    camera: Camera
    depth_mm: Floats
    ids: NDArray[np.uint8]
    """0 for no glass, else the glass's number."""
    silhouette: Callable[[int], Mask]
    """The pixels that a glass, given by its number, would own alone."""
    others: NDArray[np.uint8] | None = None
    """n where the nth other object is seen, else 0. None if there are none."""


def render(
    glasses: Sequence[Glass], camera: Camera, shape: Shape, far_mm: float = 3000
) -> Rendering:
    """Draw the glasses on the table. The camera must be above the table and outside them."""
    return render_all(glasses, [camera], shape, far_mm)[0]


def render_all(
    glasses: Sequence[Glass],
    cameras: Sequence[Camera],
    shape: Shape,
    far_mm: float = 3000,
    others: Sequence[Other] = (),
) -> tuple[Rendering, ...]:
    """The same pictures as from `render`, sooner, since NumPy's cost is largely by the call."""
    parts = [(n, part) for n, glass in enumerate(glasses, 1) for part in parts_of(glass)]
    with np.errstate(all="ignore"):
        bundles = [rays_of(camera, shape) for camera in cameras]
        pictures = [
            [enter(*part, box, rays) for part, box in zip(parts, boxes, strict=True) if box]
            for rays, boxes in zip(
                bundles, _boxes([p for _, p in parts], cameras, shape), strict=True
            )
        ]
        settle(pictures)
        hulls = [Part("wall", o.x_mm, o.y_mm, 0, o.height_mm, *[o.reach_mm] * 2) for o in others]
        boxes = _boxes(hulls, cameras, shape) if others else [[]] * len(cameras)
        return tuple(
            _compose(patches, list(zip(others, own, strict=True)), camera, rays, far_mm)
            for patches, own, camera, rays in zip(pictures, boxes, cameras, bundles, strict=True)
        )


def _boxes(
    parts: Sequence[Part], cameras: Sequence[Camera], shape: Shape
) -> Iterator[list[Box | None]]:
    """For each camera and part, the pixels that could show it."""
    ends = np.array([part.cone() for part in parts]).reshape(-1, 2, 4).transpose(2, 0, 1)[..., None]
    corners = (ends[:3] + ends[3] * _AROUND[:, None, None]).reshape(3, -1)
    for camera in cameras:
        seen = camera.matrix @ camera.pose[:3, :3].T @ (corners - camera.pose[:3, 3:])
        seen = seen.reshape(3, -1, 2 * _SIDES)
        pixels, ahead = seen[:2] / seen[2], (seen[2] > 1e-6).sum(axis=1)
        extents = zip(*pixels.min(axis=2).tolist(), *pixels.max(axis=2).tolist(), strict=True)
        yield [_box(*each, shape) for each in zip(extents, ahead.tolist(), strict=True)]


def _box(extent: tuple[float, ...], corners_ahead: int, shape: Shape) -> Box | None:
    if corners_ahead < 2 * _SIDES:  # a part that reaches behind the camera has no bounded image
        return (slice(0, shape[1]), slice(0, shape[0])) if corners_ahead else None
    left, top = max(math.ceil(extent[0]), 0), max(math.ceil(extent[1]), 0)
    right = min(math.floor(extent[2]) + 1, shape[1])
    bottom = min(math.floor(extent[3]) + 1, shape[0])
    return (slice(left, right), slice(top, bottom)) if left < right and top < bottom else None


def _compose(
    patches: list[Patch],
    others: list[tuple[Other, Box | None]],
    camera: Camera,
    rays: Rays,
    far_mm: float,
) -> Rendering:
    depth, ids = rays.table.copy(), np.zeros(rays.table.shape, np.uint8)
    # A tie goes to what is drawn later: to a glass over the table, and to the lower number.
    for patch in reversed(patches):
        nearer = patch.depth <= depth[patch.box]
        np.copyto(depth[patch.box], patch.depth, where=nearer)
        np.copyto(ids[patch.box], patch.number, where=nearer)
    seen = _put_others(others, rays, depth, ids).T if others else None
    if rays.deepest > far_mm:
        depth[depth > far_mm] = np.nan
    return Rendering(camera, depth.T, ids.T, partial(_silhouette, patches, ids.shape), seen)


def _put_others(
    others: list[tuple[Other, Box | None]], rays: Rays, depth: Floats, ids: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Draw them over `depth` and `ids` where they are nearer, and say which is seen where."""
    seen = np.zeros_like(ids)
    for number, (other, box) in enumerate(others, 1):
        if box:
            own = meet(other, box, rays)
            nearer = own < depth[box]
            for plane, value in ((depth, own), (ids, 0), (seen, number)):
                np.copyto(plane[box], value, where=nearer)
    return seen


def _silhouette(patches: list[Patch], size: tuple[int, ...], number: int) -> Mask:
    whole = np.zeros(size, bool)
    for patch in patches:
        if patch.number == number:
            whole[patch.box] |= patch.depth > 0
    return whole.T
