"""The shared step from a mask to a place. `locate` sees the mask, depth and camera, no truth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from examiner.marking.contract import Contract
from examiner.picture import Camera, Floats, Mask, pixel_rays
from examiner.scene import TrueGlass

TABLE_MM = 5
"""A reading no higher than this is of the table, or of a foot."""
_WIDEST_MM, _SLACK_MM = 150, 15
_SAMPLE = 32


class Location(NamedTuple):
    x_mm: float
    y_mm: float
    width_mm: float | None
    height_mm: float | None = None


Points = tuple[Floats, Floats, Floats]
"""The x, y and z of pixels that have a reading: from the camera, in the world's axes."""


def points_of(seen: Mask, depth_mm: Floats, rays: Sequence[Floats]) -> Points:
    """`rays` is the camera's `pixel_rays`."""
    pixels = seen.ravel(order="F").nonzero()[0]
    depth = depth_mm.ravel(order="F").take(pixels, mode="clip")
    if math.isnan(np.add.reduce(depth)):
        pixels, depth = pixels[~np.isnan(depth)], depth[~np.isnan(depth)]
    x, y, z = [ray.T.take(pixels, mode="clip") for ray in rays]
    x *= depth
    y *= depth
    z *= depth
    return x, y, z


def locate(
    seen: Mask, depth_mm: Floats, camera: Camera, contract: Contract, points: Points | None = None
) -> Location | None:
    """Where the glass stands and how wide it is; None if too few seen pixels have a reading."""
    x, y, z = points or points_of(seen, depth_mm, pixel_rays(camera, seen.shape))
    if len(z) < contract.min_pixels:
        return None
    if contract.step == "fitted":
        from examiner.marking.fitted import fit

        if found := fit(seen, depth_mm, camera, contract.rim_band_mm):
            return Location(*found)
    rim = z >= np.maximum.reduce(z) - contract.rim_band_mm
    rim_x, rim_y = x[rim], y[rim]
    x_mm = float(np.add.reduce(rim_x, dtype=np.float64)) / len(rim_x)
    y_mm = float(np.add.reduce(rim_y, dtype=np.float64)) / len(rim_y)
    squares, across = x - x_mm, y - y_mm
    squares *= squares
    across *= across
    squares += across
    return Location(
        x_mm + camera.pose.item(0, 3),
        y_mm + camera.pose.item(1, 3),
        2 * _percentile_of_roots(squares, contract.width_percentile),
    )


def is_misread(points: Points, camera: Camera, glass: TrueGlass) -> bool:
    """Whether half of a glass's readings cannot be of it: they lie on the table, or beside it."""
    every = len(points[0]) // _SAMPLE + 1
    at_x, at_y, at_z = camera.pose[:3, 3].tolist()
    sample = list(zip(*(axis[::every].tolist() for axis in points), strict=True))
    if glass.x_mm is None or glass.y_mm is None:
        return 2 * sum([z + at_z < TABLE_MM for _, _, z in sample]) > len(sample)
    reach_mm = (glass.width_mm or _WIDEST_MM) / 2 + _SLACK_MM
    at_x, at_y = at_x - glass.x_mm, at_y - glass.y_mm
    lowest_mm = -TABLE_MM if "stem_mm" in glass.entry else TABLE_MM  # a foot may be all that shows
    wrong = [
        z + at_z < lowest_mm or math.hypot(x + at_x, y + at_y) > reach_mm for x, y, z in sample
    ]
    return 2 * sum(wrong) > len(sample)


def _percentile_of_roots(squares: Floats, percentile: float) -> float:
    """np.percentile(np.sqrt(squares)), whose overhead would be most of the step's time."""
    below, share = divmod((len(squares) - 1) * percentile / 100, 1)
    squares.partition(int(below))
    parted = squares[int(below) :]
    low = math.sqrt(parted[0])
    return low + share * (math.sqrt(np.minimum.reduce(parted[1:])) - low) if share else low
