"""What the voting network is shown, in training and in use alike: a plan of the table.

Everything is measured in the world, not in the picture, so it means the same under any lens or
camera pose. Changing anything here calls for new weights and a new `FORMAT`.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner import Picture

from ..table import Table

CELL_MM = 6.0
"""The side of a cell of the plan: the glass pixels, seen from straight above."""
PIXEL_CHANNELS, PLAN_CHANNELS = 10, 22
CLEAN_MM = 0.05
"""With less noise than this, height alone says which pixels stand on the table."""
_TALLEST_MM = 600
_UNSEEN_MM = 1e3
"""Outside the picture, or where there is no reading, something this tall might stand."""

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


class Points(NamedTuple):
    """Some of a picture's pixels. The last axis runs over them."""

    xy_mm: Floats
    z_mm: Floats
    shape: Floats
    """Height, the surface's normal (x, y, z), and the steps up and down to the neighbours."""


class Plan(NamedTuple):
    """The voting network's input."""

    grid: Floats
    """(PLAN_CHANNELS, cells along x, cells along y)."""
    cells: Indices
    """Each pixel's cell, as an index into the flattened grid."""
    pixels: Floats
    """(pixels, PIXEL_CHANNELS)."""


class Surface:
    """A picture as heights above the table. Pixels are named by their flat index."""

    def __init__(self, picture: Picture) -> None:
        self._depth_mm = np.ascontiguousarray(picture.depth_mm, np.float32)
        turn = picture.camera.pose[:3, :3] @ np.linalg.inv(picture.camera.matrix)
        self._turn = turn.astype(np.float32)
        self._origin_mm = picture.camera.pose[:3, 3].astype(np.float32)
        rows, columns = (np.arange(n, dtype=np.float32) for n in self._depth_mm.shape)
        across, down, ahead = self._turn[2]
        self.read = np.isfinite(self._depth_mm) & (self._depth_mm > 0)
        self._depth_mm = np.where(self.read, self._depth_mm, np.float32(np.nan))
        climb = (across * columns + ahead) + down * rows[:, None]
        self._z_mm = np.where(self.read, climb * self._depth_mm + self._origin_mm[2], np.float32(0))

    def relief(self, pixels: Indices) -> Floats:
        """For weights of format 1: height, the height around, and how rough it is there."""
        low_mm = np.clip(self._z_mm, -4, 4)
        around_mm = cv2.blur(low_mm, (3, 3))
        rough_mm = cv2.blur(np.minimum(np.abs(low_mm - around_mm), 1), (7, 7))
        planes = np.stack([plane.take(pixels) for plane in (self._z_mm, around_mm, rough_mm)], 1)
        return _squash(planes, 0.1)

    def points(self, pixels: Indices) -> Points:
        rows, columns = np.divmod(pixels, self._depth_mm.shape[1])
        at = np.stack([columns, rows, np.ones_like(rows)]).astype(np.float32)
        xy_mm = self._turn[:2] @ at * self._depth_mm.take(pixels) + self._origin_mm[:2, None]
        z_mm = self._z_mm.take(pixels)
        ring = np.ones((3, 3), np.uint8)
        known_mm = np.where(self.read, self._z_mm, np.float32(_UNSEEN_MM))
        up_mm = cv2.dilate(known_mm, ring, borderValue=(_UNSEEN_MM,)).take(pixels) - z_mm
        down_mm = z_mm - cv2.erode(known_mm, ring).take(pixels)
        steps = _squash(np.stack([up_mm, down_mm]), 0.5)
        return Points(xy_mm, z_mm, np.vstack([z_mm / 100, self._normals(rows, columns, at), steps]))

    def _normals(self, rows: Indices, columns: Indices, at: Floats) -> Floats:
        """Unit normals that face the camera. On a plane, 1 / depth is linear in the pixel."""
        nearness = np.pad(np.float32(1) / self._depth_mm, 2, constant_values=np.nan)
        middle = (rows + 2) * nearness.shape[1] + columns + 2
        across, down = (_slope(nearness, middle, stride) for stride in (1, nearness.shape[1]))
        plane = np.stack([across, down, nearness.take(middle) - across * at[0] - down * at[1]])
        normals: Floats = -np.linalg.inv(self._turn).T @ plane
        normals /= np.sqrt((normals * normals).sum(axis=0))
        return normals


def raised(table: Table) -> NDArray[np.bool_]:
    """The pixels that surely stand above the table, and not absurdly far above."""
    return (table.height_mm > 0.01 + 5 * table.noise_mm) & (table.height_mm < _TALLEST_MM)


def _slope(image: Floats, middle: Indices, stride: int) -> Floats:
    """The slope on whichever side bends less, so that it is never taken across an outline."""
    far_back, back, here, on, far_on = (image.take(middle + n * stride) for n in range(-2, 3))
    before, after = here - back, on - here
    bend_before = np.fmin(np.abs(before - (back - far_back)), np.inf)
    bend_after = np.fmin(np.abs(after - (far_on - on)), np.inf)
    slope = np.where((bend_before < bend_after) | np.isnan(after), before, after)
    return np.where(np.isnan(slope), np.float32(0), slope)


def _squash(length_mm: Floats, finest_mm: float) -> Floats:
    """Lengths on a scale that shows a fraction of a millimetre as well as a whole glass."""
    squashed: Floats = np.arcsinh(length_mm / np.float32(finest_mm)) / np.float32(4)
    return squashed


def draw_plan(points: Points, spots: Floats, size: tuple[int, int]) -> Plan:
    """Gather the points by cell. `spots` is (2, points): where each lies, in cells, within size."""
    whole = np.floor(spots)
    cells = whole[0].astype(np.intp) * size[1] + whole[1].astype(np.intp)
    own = np.vstack([points.shape, spots - whole - np.float32(0.5)])
    count = np.bincount(cells, minlength=size[0] * size[1])
    used = np.flatnonzero(count)
    top_mm, top = _extreme(points.z_mm, cells, len(count))
    depth_mm, low = _extreme(-points.z_mm, cells, len(count))

    grid = np.zeros((PLAN_CHANNELS, len(count)), np.float32)
    grid[:, used] = np.vstack(
        [
            points.shape[:, top[used]],
            points.shape[:, low[used]],
            *(np.bincount(cells, channel)[used] / count[used] for channel in own),
            _squash((top_mm + depth_mm)[used], 0.5),
            np.ones(len(used)),
        ]
    )
    gaps_mm = np.stack([top_mm[cells] - points.z_mm, points.z_mm + depth_mm[cells]])
    return Plan(grid.reshape(-1, *size), cells, np.vstack([own, _squash(gaps_mm, 0.5)]).T)


def _extreme(values: Floats, cells: Indices, total: int) -> tuple[Floats, Indices]:
    """Each cell's greatest value, and the last point that has it."""
    greatest = np.full(total, -np.inf, np.float32)
    np.maximum.at(greatest, cells, values)
    holders = np.flatnonzero(values == greatest[cells])
    which = np.zeros(total, np.intp)
    np.maximum.at(which, cells[holders], holders)
    return greatest, which
