"""Where a box of pixels' rays enter a part's quadric, in closed form.

Along a ray the surface is a·t² + 2·b·t + c = 0. Its discriminant, b, and the test for the flat end
are polynomials in the ray, hence in column and row, so one small matrix product gives them for the
whole box. That is done in float64, so that no pixel's owner depends on how a processor rounds.

A miss is NaN, so callers silence NumPy's warnings.
"""

from typing import NamedTuple

import numpy as np

from examiner.picture import Floats, Mask
from examiner.world.parts import Part
from examiner.world.rays import Rays

Box = tuple[slice, slice]
"""Columns, then rows."""

_SEAM_MM = 1e-6
"""Walls reach this far past their ends, so that no ray slips between two surfaces."""
_LEAST_C = 1e-4
"""In mm². A camera right on the surface's continuation would make the root 0 / 0."""


class Patch(NamedTuple):
    """One part of glass `number`, drawn as if it stood alone."""

    number: int
    part: Part
    box: Box
    rays: Rays
    depth: Floats
    by_end: Mask
    """The rays that enter through a flat end."""


def enter(number: int, part: Part, box: Box, rays: Rays) -> Patch:
    """Each ray's depth as it enters the part's quadric."""
    x, y, z = rays.origin[0] - part.x_mm, rays.origin[1] - part.y_mm, rays.origin[2] - part.low_mm
    span, (q0, q1, q2) = part.high_mm - part.low_mm, part.quadric()
    end = span if z > 0 else 0
    drop, k = end - z, q1 / 2 + q2 * z
    c = x * x + y * y - (q0 + q1 * z + q2 * z * z)
    c = c if abs(c) > _LEAST_C else _LEAST_C
    beyond = x * x + y * y - (q0 + q1 * end + q2 * end * end)
    xx, yy = x * x, y * y
    factors = np.array(
        (
            *(xx - c, yy - c, k * k + c * q2, 2 * x * y, -2 * x * k, -2 * y * k, 0.0, 0.0, 0.0),
            *(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, x, y, -k),
            *(drop * drop, drop * drop, beyond, 0.0, 2 * x * drop, 2 * y * drop, 0.0, 0.0, 0.0),
        )
    )
    in_pixels = factors.reshape(3, 9).dot(rays.terms).reshape(3, 3, 3)
    by_column = rays.column_powers[box[0]] @ in_pixels
    planes = by_column.reshape(-1, 3).dot(rays.row_powers[:, box[1]])
    exact, b, off_end = planes.reshape(3, by_column.shape[1], -1)
    np.sqrt(exact, out=exact)
    exact -= b
    np.divide(c, exact, out=exact)
    depth = exact.astype(np.float32)
    low, high = -z - _SEAM_MM, span - z + _SEAM_MM
    if rays.climb is None:  # straight down: every ray falls a mm for each mm of depth
        missed = (exact > -low) | (exact < -high)
        end_depth: Floats | float = -drop
    else:
        risen = np.multiply(exact, rays.climb[box], out=b)
        missed = (risen < low) | (risen > high)
        end_depth = np.divide(drop, rays.climb[box], out=b).astype(np.float32)
    depth[missed] = np.nan
    level = -_SEAM_MM <= z <= span + _SEAM_MM  # a camera at the part's heights sees neither end
    by_end = np.zeros(depth.shape, bool) if level else off_end <= 0
    np.copyto(depth, end_depth, where=by_end)
    if depth.shape == rays.table.shape:  # only then can the part reach behind the camera
        depth[depth <= 0] = np.nan
    return Patch(number, part, box, rays, depth, by_end)
