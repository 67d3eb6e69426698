"""The shared step from a mask to a place. `locate` sees the mask, depth and camera, no truth."""

import math
from typing import NamedTuple

import numpy as np

from examiner.marking.contract import Contract
from examiner.marking.fitted import fit
from examiner.picture import Camera, Floats, Mask, pixel_rays
from examiner.scene import TrueGlass

TABLE_MM = 5
"""A reading no higher than this is of the table, or of a foot."""
_WIDEST_MM, _SLACK_MM = 150, 15


class Location(NamedTuple):
    x_mm: float
    y_mm: float
    width_mm: float
    height_mm: float | None = None


def locate(seen: Mask, depth_mm: Floats, camera: Camera, contract: Contract) -> Location | None:
    """Where the glass stands and how wide it is; None if too few seen pixels have a reading."""
    x, y, z = _points(seen, depth_mm, camera)
    if len(z) < contract.min_pixels:
        return None
    if contract.step == "fitted" and (found := fit(seen, depth_mm, camera, contract.rim_band_mm)):
        return Location(*found)
    rim = (z >= z.max() - contract.rim_band_mm).nonzero()[0]
    x_mm, y_mm = (float(np.add.reduce(a.take(rim), dtype=np.float64)) / len(rim) for a in (x, y))
    squares = (x - x_mm) ** 2 + (y - y_mm) ** 2
    return Location(
        x_mm + camera.pose.item(0, 3),
        y_mm + camera.pose.item(1, 3),
        2 * _percentile_of_roots(squares, contract.width_percentile),
    )


def _points(seen: Mask, depth_mm: Floats, camera: Camera, every: int = 1) -> list[Floats]:
    """The x, y and z of the pixels that have a reading, from the camera, in the world's axes."""
    pixels = seen.ravel(order="F").nonzero()[0][::every]
    depth = depth_mm.ravel(order="F").take(pixels)
    if math.isnan(np.add.reduce(depth)):
        pixels, depth = pixels[~np.isnan(depth)], depth[~np.isnan(depth)]
    return [ray.T.take(pixels) * depth for ray in pixel_rays(camera, seen.shape)]


def is_misread(visible: Mask, depth_mm: Floats, camera: Camera, glass: TrueGlass) -> bool:
    """Whether half of a glass's readings cannot be of it: they lie on the table, or beside it."""
    x, y, z = _points(visible, depth_mm, camera, every=7)
    wrong = z < TABLE_MM - camera.pose.item(2, 3)
    if glass.x_mm is not None and glass.y_mm is not None:
        x, y = x - (glass.x_mm - camera.pose.item(0, 3)), y - (glass.y_mm - camera.pose.item(1, 3))
        wrong |= x * x + y * y > ((glass.width_mm or _WIDEST_MM) / 2 + _SLACK_MM) ** 2
    return bool(2 * np.count_nonzero(wrong) > len(wrong))


def _percentile_of_roots(squares: Floats, percentile: float) -> float:
    """np.percentile(np.sqrt(squares)), whose overhead would be most of the step's time."""
    below, share = divmod((len(squares) - 1) * percentile / 100, 1)
    parted = np.partition(squares, int(below))[int(below) :]
    low = math.sqrt(parted[0])
    return low + share * (math.sqrt(parted[1:].min()) - low) if share else low


def is_cut_off(seen: Mask) -> bool:
    return bool(seen[0].any() or seen[-1].any() or seen[:, 0].any() or seen[:, -1].any())
