"""The shared step from a mask to a record. It sees the mask, the depth and the camera, no truth."""

import math
from typing import NamedTuple

import numpy as np

from examiner.marking.contract import Contract
from examiner.marking.fitted import fit
from examiner.picture import Camera, Floats, Mask, pixel_rays


class Location(NamedTuple):
    x_mm: float
    y_mm: float
    width_mm: float


def locate(seen: Mask, depth_mm: Floats, camera: Camera, contract: Contract) -> Location:
    """Where the glass stands and how wide it is. At least one seen pixel must have a reading."""
    if contract.step == "fitted" and (found := fit(seen, depth_mm, camera, contract.rim_band_mm)):
        return Location(*found)
    pixels = seen.ravel(order="F").nonzero()[0]
    depth = depth_mm.ravel(order="F").take(pixels)
    if np.isnan(depth.min()):
        pixels, depth = pixels[~np.isnan(depth)], depth[~np.isnan(depth)]
    x, y, z = (ray.T.take(pixels) * depth for ray in pixel_rays(camera, seen.shape))
    rim = z >= z.max() - contract.rim_band_mm
    x_mm, y_mm = (float(axis[rim].mean(dtype=np.float64)) for axis in (x, y))
    squares = (x - x_mm) ** 2 + (y - y_mm) ** 2
    return Location(
        x_mm + float(camera.pose[0, 3]),
        y_mm + float(camera.pose[1, 3]),
        2 * _percentile_of_roots(squares, contract.width_percentile),
    )


def _percentile_of_roots(squares: Floats, percentile: float) -> float:
    """np.percentile(np.sqrt(squares)), whose overhead would be most of the step's time."""
    below, share = divmod((len(squares) - 1) * percentile / 100, 1)
    parted = np.partition(squares, int(below))[int(below) :]
    low = math.sqrt(parted[0])
    return low + share * (math.sqrt(parted[1:].min()) - low) if share else low


def is_cut_off(seen: Mask) -> bool:
    return bool(seen[0].any() or seen[-1].any() or seen[:, 0].any() or seen[:, -1].any())
