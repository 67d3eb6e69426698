"""What cannot be a glass of the kind. Only a glass's lid and its foot face upwards.

So a surface that faces up and is too low for a lid, or slopes, belongs to something else: a plate,
the inside of a bowl, a bottle's shoulder. All that lies over or under it goes with it.
"""

import cv2
import numpy as np

from examiner import Picture

from .shapes import Floats, Mask
from .walls import normals

_LOWEST_MM = 5
_FOOT = 0.07
"""A foot ends below this share of the glass's height."""
_LID = 0.6
"""No lid is under this share of the kind's least height."""
_LEVEL, _UPWARD, _EDGE_ON = np.cos(np.radians([32, 70, 72]))
_LEAST_MM2 = 120
MARGIN_MM = 7
_FRINGE_MM = 22
_THIN_MM = 17
_ROUND_MM = 1.5
_UPRIGHT = 0.03
"""A wall is upright if its radius grows by less than this for each millimetre of height."""
_TURNS = np.radians(np.arange(0, 360, 15, dtype=np.float32))
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)])
_ACROSS = 160
"""Surfaces are judged on a grid of about so many pixels across, which calms their normals."""


def within(points_mm: Floats, hulls: list[Floats], margin_mm: float) -> Mask:
    """Which points, given as rows, lie over a footprint or within the margin of one."""
    inside = np.zeros(len(points_mm), bool)
    for hull_mm in hulls:
        most_mm = (hull_mm @ _DIRECTIONS).max(axis=0) + margin_mm
        near = np.flatnonzero(np.abs(points_mm[:, 0] - hull_mm[0, 0]) <= most_mm[0] + most_mm[12])
        near = near[np.abs(points_mm[near, 1] - hull_mm[0, 1]) <= most_mm[6] + most_mm[18]]
        inside[near[(points_mm[near, :2] @ _DIRECTIONS <= most_mm).all(axis=1)]] = True
    return inside


def is_no_glass(mask: Mask, has_lid: bool, hulls: list[Floats], picture: Picture) -> bool:
    """Whether a mask is the fringe of something left out, or a wall that the kind cannot have."""
    if has_lid and not hulls:
        return False
    pixels, sizes = np.flatnonzero(mask), picture.sizes
    points_mm = picture.points_mm.reshape(-1, 3)[pixels[:: 1 + len(pixels) // 400]]
    if hulls and (within(points_mm, hulls, _FRINGE_MM).mean() > 0.9 or _is_thin(mask, picture)):
        return True
    if has_lid or not (wall := _cone(points_mm.astype(np.float64))):
        return False
    (radius_mm, lean), (least_mm, most_mm) = wall, sizes["width_mm"]
    if radius_mm > 1.15 * most_mm / 2 * max(1, sizes["base"][1]):
        return True
    # A table of several kinds is given a stem's sizes if any of them has one.
    all_stemmed = "stem_mm" in sizes and picture.kind not in ("mixed", "unknown")
    least_lean = (1 - sizes["base"][1]) * least_mm / 2 / sizes["height_mm"][1]
    is_no_stem = 2 * radius_mm > 1.3 * sizes.get("stem_mm", (0, 0))[1]
    return (all_stemmed or least_lean > 1.5 * _UPRIGHT) and is_no_stem and lean < _UPRIGHT


def _is_thin(mask: Mask, picture: Picture) -> bool:
    """As a bowl's rim is."""
    pixel_mm = np.median(picture.depth_mm[mask]) / picture.camera.matrix[0, 0]
    room = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3).max()
    return bool(room < _THIN_MM / 2 / pixel_mm)


def _cone(points_mm: Floats) -> tuple[float, float] | None:
    """The middle radius of the upright cone that the points lie on, if any, and how it grows."""
    x, y, z = (points_mm - points_mm.mean(axis=0)).T
    terms, squares = np.stack([2 * x, 2 * y, z, np.ones_like(z)], axis=1), x * x + y * y
    near = np.ones(len(z), bool)
    for _ in range(3):
        a, b, widening, rest = fit = np.linalg.lstsq(terms[near], squares[near])[0]
        off = np.abs(terms @ fit - squares)
        near = off <= 3 * np.median(off)
    radius_mm = float(np.sqrt(max(rest + a * a + b * b, 1)))
    if np.median(off) / (2 * radius_mm) > _ROUND_MM:
        return None
    return radius_mm, float(widening) / (2 * radius_mm)


def footprints(picture: Picture, raised: Mask) -> list[Floats]:
    """For each surface that no glass has, the corners of its outline on the table."""
    step = max(2, round(raised.shape[1] / _ACROSS))
    grid_mm = np.ascontiguousarray(picture.points_mm[::step, ::step])
    z_mm, sizes = grid_mm[..., 2], picture.sizes
    low_mm = _LID * sizes["height_mm"][0]
    asked = raised[::step, ::step] & (z_mm > _LOWEST_MM)
    asked[:, 1:] &= (z_mm[:, 1:] < low_mm) | (np.abs(np.diff(z_mm)) > 1e-3)  # lids, to save time
    pixels, here_mm, normal = normals(grid_mm, np.flatnonzero(asked), 1, 35)
    ray = here_mm - picture.camera.pose[:3, 3:].astype(np.float32)
    # A step in depth looks like a surface along the ray.
    faced = np.abs((ray * normal).sum(axis=0)) > _EDGE_ON * np.linalg.norm(ray, axis=0)
    # A kind whose foot is wider than its rim has walls that lean in.
    lean = max(sizes["base"][1] - 1, 0) * sizes["width_mm"][1] / 2 / sizes["height_mm"][0]
    upward = normal[2] > _UPWARD + lean
    odd = np.zeros(z_mm.shape, np.uint8)
    odd.flat[pixels[faced & upward & ((normal[2] < _LEVEL) | (here_mm[2] < low_mm))]] = 1

    count, patches, stats, _ = cv2.connectedComponentsWithStats(odd)
    foot_mm = _FOOT * sizes["height_mm"][1] * ("stem_mm" in sizes)
    hulls = []
    for number in 1 + np.flatnonzero(stats[1:count, cv2.CC_STAT_AREA] >= 20):
        patch_mm = grid_mm[patches == number]
        hull_mm = cv2.convexHull(patch_mm[:, :2].copy())[:, 0]
        width_mm = 2 * cv2.minEnclosingCircle(hull_mm)[1]
        is_foot = np.median(patch_mm[:, 2]) < foot_mm and width_mm < 0.6 * sizes["width_mm"][1]
        if cv2.contourArea(hull_mm) >= _LEAST_MM2 and not is_foot:
            hulls.append(hull_mm)
    return hulls
