"""Where rays first meet the parts of a glass.

A part is a slab of heights with one formula for its radius. A straight wall is a quadric and is
met in closed form. A foot or a bowl is not, so a ray creeps up on it: its distance from the axis
is convex along the ray, hence never under its tangent, and with that tangent in its place the
meeting is again a quadratic. That step cannot pass the surface, and a few of them reach it.

Everything is float32, and a miss is NaN, so callers silence NumPy's warnings.
"""

from typing import Literal, NamedTuple

import numpy as np

from examiner.picture import Floats
from examiner.world.glass import FOOT_TOP, Glass

SETTLED_MM = 0.02
"""A ray whose last step was shorter than this has arrived."""
_MOST_STEPS = 40


class Part(NamedTuple):
    shape: Literal["wall", "foot", "bowl"]
    low_mm: float
    high_mm: float
    low_radius_mm: float
    high_radius_mm: float

    def bounds(self) -> "Part":
        """A straight wall that holds the part."""
        if self.shape == "bowl":
            return self._replace(shape="wall", low_radius_mm=self.high_radius_mm)
        return self._replace(shape="wall")


def parts_of(glass: Glass) -> list[Part]:
    """The glass's parts, from the top down."""
    height, rim = glass.height_mm, glass.width_mm / 2
    if glass.stem_mm is None or glass.stem_top is None:
        return [Part("wall", 0, height, glass.base * rim, rim)]
    stem, foot_top, stem_top = glass.stem_mm / 2, FOOT_TOP * height, glass.stem_top * height
    return [
        Part("bowl", stem_top, height, stem, rim),
        Part("wall", foot_top, stem_top, stem, stem),
        Part("foot", 0, foot_top, glass.base * rim, stem),
    ]


class Rays(NamedTuple):
    """Rays from one origin, measured from the glass's axis. They advance 1 a mm of depth."""

    origin: tuple[float, float, float]
    x: Floats
    y: Floats
    z: Floats


def meet(part: Part, rays: Rays) -> Floats:
    """The depth at which each ray first touches the part."""
    to_low, to_high = ((z - rays.origin[2]) / rays.z for z in (part.low_mm, part.high_mm))
    enter = np.fmax(np.minimum(to_low, to_high), 0)
    leave = np.fmax(to_low, to_high)
    step = _step_to_wall(part.bounds(), rays, enter)
    depth: Floats = enter + step
    depth[depth > leave] = np.nan
    if part.shape != "wall":
        # A ray that comes down inside the rim has met the lid, and needs no creeping.
        on_lid = part.shape == "bowl" and rays.origin[2] >= part.high_mm
        pending = np.flatnonzero((depth > enter) if on_lid else (depth >= 0))
        few = Rays(rays.origin, *(axis.ravel()[pending] for axis in rays[1:]))
        np.put(depth, pending, _creep(part, few, depth.take(pending), leave.take(pending)))
    return depth


def _first_root(a: Floats, half_b: Floats, c: Floats) -> Floats:
    """The least t ≥ 0 at which a·t² + 2·half_b·t + c is not positive; NaN or inf if none."""
    root = np.sqrt(half_b * half_b - a * c)
    root -= half_b
    np.maximum(root, 0, out=root)
    np.divide(c, root, out=root)
    root[c <= 0] = 0
    return root


def _step_to_wall(part: Part, rays: Rays, depth: Floats) -> Floats:
    x, y = rays.origin[0] + depth * rays.x, rays.origin[1] + depth * rays.y
    flare = (part.high_radius_mm - part.low_radius_mm) / (part.high_mm - part.low_mm)
    growth = flare * rays.z
    radius = part.low_radius_mm + flare * (rays.origin[2] - part.low_mm) + depth * growth
    return _first_root(
        rays.x * rays.x + rays.y * rays.y - growth * growth,
        x * rays.x + y * rays.y - radius * growth,
        x * x + y * y - radius * radius,
    )


def _creep(part: Part, rays: Rays, depth: Floats, leave: Floats) -> Floats:
    stem = min(part.low_radius_mm, part.high_radius_mm)
    swell = abs(part.high_radius_mm - part.low_radius_mm)
    span = part.high_mm - part.low_mm
    start, climb = (rays.origin[2] - part.low_mm) / span, rays.z / span
    for _ in range(_MOST_STEPS):
        x, y = rays.origin[0] + depth * rays.x, rays.origin[1] + depth * rays.y
        out = np.sqrt(x * x + y * y)
        # In the part's own units: `wide` is 0 at the stem and 1 at the widest, `up` 0 to 1.
        wide, widening = (out - stem) / swell, (x * rays.x + y * rays.y) / (out * swell)
        up = start + depth * climb
        if part.shape == "bowl":  # inside where wide ≤ √up
            wide = np.maximum(wide, 0)
            gap = wide * wide - np.maximum(up, 0)
            step = _first_root(widening * widening, wide * widening - climb / 2, gap)
        else:  # inside where wide ≤ (1 - up)²
            down = 1 - up
            step = _first_root(-climb * climb, widening / 2 + down * climb, wide - down * down)
        depth = depth + step
        depth[depth > leave] = np.nan
        if not ((step > SETTLED_MM) & (depth >= 0)).any():
            break
    return depth
