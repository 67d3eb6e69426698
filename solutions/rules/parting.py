"""Giving the pixels that are no lid to their glasses."""

import cv2
import numpy as np

from .shapes import Floats, Glass, Labels, Radii
from .walls import Walls

_UNSEEN_MM = 3
"""The misfit charged where a glass could be, though none of its profile is seen there."""
_WORST_MM = 8
_GROUP_MM = 10


def part(points_mm: Floats, glasses: list[Glass], walls: Walls, radii: Radii) -> Labels:
    """Each point's glass, from 1. Points that suit none are grouped under further numbers."""
    labels = np.zeros(points_mm.shape[1], np.int32)
    best_mm = np.full(len(labels), _WORST_MM, np.float32)
    for label, glass in enumerate(glasses, 1):
        out_mm = glass.out_mm(points_mm)
        # The profile is drawn at a pixel a millimetre, so a lid that is far too wide is cut short.
        reach_mm = min(glass.radius_mm, 4 * radii.most_mm) * radii.flare
        near = np.flatnonzero(out_mm < reach_mm + _WORST_MM)
        if not len(near):
            continue
        wall_mm = walls.points_mm[:, walls.of(glass, radii)]
        wall_mm = wall_mm[:, glass.out_mm(wall_mm) < reach_mm + _WORST_MM]
        misfit_mm = _misfit(glass, wall_mm, out_mm[near], points_mm[2, near], radii)
        better = misfit_mm < best_mm[near]
        labels[near[better]], best_mm[near[better]] = label, misfit_mm[better]
    if (loose := labels == 0).any():
        labels[loose] = len(glasses) + _group(points_mm[:2, loose])
    return labels


def _misfit(glass: Glass, wall_mm: Floats, out_mm: Floats, z_mm: Floats, radii: Radii) -> Floats:
    """How far points are from the glass's profile, which is the same all the way round."""
    beyond_mm = np.maximum(out_mm - glass.radius_mm * radii.flare, 0)
    # What is too thin to show a profile is a stem, or a wall seen edge on under its rim.
    rim_mm = glass.radius_mm if glass.rim else 0
    unlikely = np.minimum(out_mm, np.abs(out_mm - rim_mm)) / glass.radius_mm
    misfit_mm: Floats = _UNSEEN_MM + unlikely + beyond_mm + np.maximum(z_mm - glass.height_mm, 0)
    if glass.rim:
        misfit_mm = np.minimum(misfit_mm, np.hypot(beyond_mm, z_mm - glass.height_mm))
    if not wall_mm.size:
        return misfit_mm
    profile = np.stack([glass.out_mm(wall_mm), wall_mm[2]]).astype(np.intp)
    asked = np.stack([out_mm, z_mm]).astype(np.intp)
    blank = np.ones(np.maximum(profile.max(axis=1), asked.max(axis=1)) + 1, np.uint8)
    blank[*profile] = 0
    np.minimum(misfit_mm, cv2.distanceTransform(blank, cv2.DIST_L2, 3)[*asked], out=misfit_mm)
    return misfit_mm


def _group(xy_mm: Floats) -> Labels:
    """Number the points, from 1, so that those in touching squares of the table agree."""
    squares = []
    for along in np.floor(xy_mm / _GROUP_MM):
        # Wide gaps are closed up, so that a stray far point costs no memory.
        used, which = np.unique(along, return_inverse=True)
        squares.append(np.r_[0, np.minimum(np.diff(used), 2).cumsum()].astype(np.intp)[which])
    plan = np.zeros([along.max() + 1 for along in squares], np.uint8)
    plan[*squares] = 1
    return np.asarray(cv2.connectedComponents(plan)[1][*squares], np.int32)
