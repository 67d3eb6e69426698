"""Walls. A glass is a solid of revolution, so every normal of its wall passes through its axis."""

from typing import NamedTuple

import numpy as np

from .shapes import Floats, Glass, Indices, Mask, Radii, Rim, distance, spread

_AGREE_DEG = 20
_AIM_MM = 3
"""How near an axis a normal must pass."""
_LEAST_PIXELS = 12
_TRIALS, _JUDGES = 64, 300


class Walls(NamedTuple):
    points_mm: Floats
    outward: Floats
    """The normals as seen from above, of length 1."""

    def only(self, which: Mask | Indices) -> "Walls":
        return Walls(self.points_mm[:, which], self.outward[:, which])

    def around(self, axis_mm: Floats, reach_mm: float) -> Mask:
        """The pixels that face straight away from an axis within reach."""
        x_mm, y_mm = self.points_mm[0] - axis_mm[0], self.points_mm[1] - axis_mm[1]
        out_mm = x_mm * self.outward[0] + y_mm * self.outward[1]
        aside_mm = np.abs(x_mm * self.outward[1] - y_mm * self.outward[0])
        facing: Mask = (aside_mm <= _AIM_MM) & (out_mm > 0) & (out_mm <= reach_mm + _AIM_MM)
        return facing

    def of(self, glass: Glass, radii: Radii) -> Mask:
        below: Mask = self.points_mm[2] <= glass.height_mm
        return below & self.around(glass.axis_mm, glass.radius_mm * radii.flare)


def sloping_pixels(points_mm: Floats, pixels: Indices, step: int) -> Walls:
    """Those of the pixels (flat indices) that lie within a smooth slope, not on an outline."""
    _, here_mm, normal = normals(points_mm, pixels, step, _AGREE_DEG)
    steepness = np.hypot(normal[0], normal[1])
    steep = steepness > 0.05
    return Walls(here_mm[:, steep], normal[:2, steep] / steepness[steep])


def normals(
    points_mm: Floats, pixels: Indices, step: int, agree_deg: float
) -> tuple[Indices, Floats, Floats]:
    """The pixels whose two sides, `step` away, agree on a normal; their points; those normals."""
    height, width = points_mm.shape[:2]
    rows, columns = np.divmod(pixels, width)
    inside = (rows >= step) & (rows < height - step) & (columns >= step) & (columns < width - step)
    pixels, flat_mm = pixels[inside], points_mm.reshape(-1, 3)
    here, left, right, up, down = (
        flat_mm.take(pixels + step * move, axis=0).T for move in (0, -1, 1, -width, width)
    )
    with np.errstate(all="ignore"):
        before, after = _normal(up - here, left - here), _normal(down - here, right - here)
        smooth = (before * after).sum(axis=0) > np.cos(np.radians(agree_deg))
    normal = (before + after)[:, smooth]
    return pixels[smooth], here[:, smooth], normal / np.linalg.norm(normal, axis=0)


def _normal(down: Floats, right: Floats) -> Floats:
    normal = np.cross(down, right, axis=0)
    unit: Floats = normal / np.sqrt((normal * normal).sum(axis=0))
    return unit


def add_lidless(glasses: list[Glass], walls: Walls, radii: Radii) -> None:
    """Add a glass for each wall that no lid accounts for, or mend the lid's circle by it."""
    for glass in glasses:
        walls = walls.only(~walls.of(glass, radii))
    reach_mm = radii.most_mm * radii.flare
    while walls.outward.shape[1] >= _LEAST_PIXELS:
        facing = _best_fan(walls, reach_mm)
        if facing.sum() < _LEAST_PIXELS:
            return
        axis_mm = _meeting_point(walls.only(facing))
        facing |= walls.around(axis_mm, reach_mm)
        _place(glasses, axis_mm, walls.points_mm[:, facing], radii)
        walls = walls.only(~facing)


def _place(glasses: list[Glass], axis_mm: Floats, wall_mm: Floats, radii: Radii) -> None:
    """Give a wall to the glass that stands on its axis, or else to a new one."""
    # The last twentieth may be strays that happen to face the same way.
    top_mm, out_mm = np.sort([wall_mm[2], distance(wall_mm, axis_mm)])[:, -wall_mm.shape[1] // 20]
    for glass in glasses:
        if top_mm <= glass.height_mm and (rim_mm := _rim_about(axis_mm, glass.rim, radii)):
            # A short arc fixes its centre poorly, and a lid seen at a slant looks too small.
            glass.axis_mm, glass.radius_mm = axis_mm, max(rim_mm, float(out_mm))
            return
    if all(glass.out_mm(axis_mm) > radii.least_mm for glass in glasses):
        glasses.append(Glass(axis_mm, radii.most_mm))


def _best_fan(walls: Walls, reach_mm: float) -> Mask:
    """The most pixels whose normals cross at one point."""
    total = walls.outward.shape[1]
    one, other = (walls.only(which) for which in spread(total, _TRIALS, 2))
    gap_mm = (other.points_mm - one.points_mm)[:2]
    judges = walls.only(np.arange(0, total, 1 + total // _JUDGES))
    with np.errstate(all="ignore"):
        along_mm = _cross(gap_mm, other.outward) / _cross(one.outward, other.outward)
        axes_mm = one.points_mm[:2] + along_mm * one.outward
        best = judges.around(axes_mm[..., None], reach_mm).sum(axis=1).argmax()
        return walls.around(axes_mm[:, best], reach_mm)


def _cross(a: Floats, b: Floats) -> Floats:
    product: Floats = a[0] * b[1] - a[1] * b[0]
    return product


def _meeting_point(walls: Walls) -> Floats:
    """The point nearest to all the normals."""
    sideways = np.stack([walls.outward[1], -walls.outward[0]], axis=1)
    axis_mm: Floats = np.linalg.lstsq(sideways, _cross(walls.points_mm, walls.outward))[0]
    return axis_mm


def _rim_about(axis_mm: Floats, rim: Rim | None, radii: Radii) -> float | None:
    """The rim's radius, if it is a circle about this axis."""
    if rim is None or not rim.xy_mm.size:
        return None
    out_mm = distance(rim.xy_mm, axis_mm)
    suits = out_mm.std() <= rim.slack_mm and out_mm.mean() <= radii.most_mm + _AIM_MM
    return float(out_mm.mean()) if suits else None
