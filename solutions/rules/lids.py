"""Lids: patches of one height, each with the circle that its edge follows."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from .circles import fit_circles
from .shapes import Floats, Glass, Indices, Labels, Mask, Radii, Rim, distance

_RING = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class _Patch(NamedTuple):
    pixels: Indices
    xy_mm: Floats
    height_mm: float
    rim: Rim


def find_lids(
    points_mm: Floats, high: Mask, radii: Radii, tolerance_mm: float, least_pixels: int
) -> tuple[list[Glass], Labels]:
    """The glasses whose lids are in view, and the pixels that are surely theirs (from 1)."""
    glasses: list[Glass] = []
    labels = np.zeros(high.shape, np.int32)
    patches = _level_patches(points_mm, high, tolerance_mm, least_pixels)
    for patch in _rejoin(patches, radii, tolerance_mm):
        found = fit_circles(patch.xy_mm, patch.height_mm, patch.rim, radii)
        beyond_mm = [glass.out_mm(patch.xy_mm) - glass.radius_mm for glass in found]
        np.put(labels, patch.pixels, len(glasses) + 1 + np.argmin(beyond_mm, axis=0))
        glasses += found
    return glasses, labels


def _level_patches(
    points_mm: Floats, high: Mask, tolerance_mm: float, least_pixels: int
) -> Iterator[_Patch]:
    """The largest comes first."""
    z_mm = np.ascontiguousarray(points_mm[..., 2])
    # A pixel without a reading neither breaks a lid nor makes an edge.
    lows, highs = np.fmin(z_mm, np.inf), np.fmax(z_mm, -np.inf)
    level = high & (cv2.dilate(highs, _RING) <= cv2.erode(lows, _RING) + tolerance_mm)
    # Where something taller covers a lid, the outline is not the lid's own.
    brink = cv2.erode(lows, _CROSS) < z_mm - tolerance_mm
    _, cores, boxes, _ = cv2.connectedComponentsWithStats(level.view(np.uint8), connectivity=4)
    for number in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, area = boxes[number]
        if area < least_pixels:
            return
        left, top = max(left - 2, 0), max(top - 2, 0)
        box = np.s_[top : top + height + 4, left : left + width + 4]
        core = cores[box] == number
        height_mm = float(z_mm[box][core].mean())
        beside = cv2.dilate(core.view(np.uint8), _RING, iterations=2).view(bool)
        lid = core | (beside & high[box] & (np.abs(z_mm[box] - height_mm) <= tolerance_mm))
        rows, columns = np.nonzero(lid)
        pixels = (rows + top) * high.shape[1] + columns + left
        xy_mm = points_mm.reshape(-1, 3).take(pixels, axis=0).T[:2].copy()
        rim = Rim(xy_mm[:, brink.take(pixels)], 0.8 * _pixel_mm(points_mm[box], lid))
        yield _Patch(pixels, xy_mm, height_mm, rim)


def _pixel_mm(points_mm: Floats, lid: Mask) -> float:
    """The distance between neighbouring pixels of a lid, in the coarser direction."""
    steps = [0.0]
    for points, inside in ((points_mm, lid), (points_mm.swapaxes(0, 1), lid.T)):
        rows, columns = (index[::16] for index in np.nonzero(inside[1:] & inside[:-1]))
        if len(rows):
            steps.append(distance(points[rows, columns].T, points[rows + 1, columns].T).mean())
    return float(max(steps))


def _rejoin(patches: Iterator[_Patch], radii: Radii, tolerance_mm: float) -> list[_Patch]:
    """Something in front may cut a lid in two. Join patches that one lid could cover."""
    joined: list[_Patch] = []
    for patch in patches:
        for index, other in enumerate(joined):
            if abs(patch.height_mm - other.height_mm) > tolerance_mm:
                continue
            xy_mm = np.hstack([other.xy_mm, patch.xy_mm])
            if np.ptp(xy_mm, axis=1).max() <= 2 * (radii.most_mm + other.rim.slack_mm):
                rim = Rim(np.hstack([other.rim.xy_mm, patch.rim.xy_mm]), other.rim.slack_mm)
                pixels = np.hstack([other.pixels, patch.pixels])
                joined[index] = _Patch(pixels, xy_mm, other.height_mm, rim)
                break
        else:
            joined.append(patch)
    return joined
