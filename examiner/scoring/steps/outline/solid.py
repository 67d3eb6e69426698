"""An upright solid of revolution, and by how much a ray misses it.

A solid is nine numbers. Its profile is a chain of straight pieces whose ends' heights and radii
are linear in those numbers, so a ray's miss and its derivatives have a closed form.
Arrays hold several solids at once, along their first axis.
"""

from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.scoring.steps.outline.edges import Doubles, Edges
from examiner.simulation.glass import FOOT_TOP

X, Y, HEIGHT, RIM, FOOT, STEM, STEM_TOP, BULGE, GROWTH = range(9)
"""All in mm (RIM, FOOT and STEM are radii), but GROWTH: the pixels by which masks are too large."""
NUMBERS = 9
"""After these come two for each picture whose pose is in doubt: see `Edges.shifts`."""

Shape = Literal["tumbler", "stemmed", "footless"]
"""The last is a stemmed glass whose masks have lost its foot."""

_Reals = NDArray[np.floating[Any]]
_SHALLOW = 0.3
"""The sine of a ray's slope, under which the solid's flat ends look like lines."""


@cache
def profile(shape: Shape, pieces: int) -> Doubles:
    """(2, pieces + 1, NUMBERS): takes a solid to its profile's heights and radii."""
    table = np.zeros((2, pieces + 1, NUMBERS))
    height, radius = table
    body = slice(0 if shape == "tumbler" else 3, None)
    up = np.linspace(0, 1, len(height[body]))
    radius[body, RIM], radius[body, BULGE] = up, 4 * up * (1 - up)
    if shape == "tumbler":
        height[:, HEIGHT], radius[:, FOOT] = up, 1 - up
        return table
    rise = up**2
    rise[1:-1] -= up[1] ** 2 / 6  # so that the chords cut the bowl as much as they clear it
    height[body, HEIGHT], height[body, STEM_TOP], radius[body, STEM] = rise, 1 - rise, 1 - up
    foot = np.array([1, 0.25, 0]) * (shape == "stemmed")
    height[:3, HEIGHT] = FOOT_TOP * np.array([0, 0.45, 0.9])
    radius[:3, FOOT], radius[:3, STEM] = foot, 1 - foot
    return table


def knots(solids: Doubles, profiles: Doubles) -> tuple[Doubles, Doubles]:
    """The heights and radii of the pieces' ends, each (solids, pieces + 1, 1)."""
    both = profiles @ solids[:, None, :NUMBERS, None]
    return both[:, 0], both[:, 1]


def tidy(solids: Doubles) -> Doubles:
    """The nearest numbers that make a solid."""
    solids = solids.copy()
    solids[:, HEIGHT : STEM + 1] = np.maximum(solids[:, HEIGHT : STEM + 1], 0.5)
    for number, of, least, most in ((STEM_TOP, HEIGHT, 0.06, 0.9), (BULGE, RIM, -0.2, 1)):
        whole = solids[:, of]
        solids[:, number] = np.minimum(np.maximum(solids[:, number], least * whole), most * whole)
    return solids


class Misses(NamedTuple):
    """Each is (solids, points, ...)."""

    pixels: Doubles
    """How far outside the solid's outline the point lies; negative inside."""
    slopes: Doubles
    """Its derivatives by the solid's numbers."""
    facing: Doubles
    """The cosine between the mask's way out and the solid's."""
    heights: Doubles
    """Where on the solid the ray passes nearest."""
    ups: Doubles
    """The sine of the angle by which the outline there faces the solid's top."""


class Touch(NamedTuple):
    """Where each ray passes nearest to each solid. Each array is (solids, points)."""

    pixels: Doubles
    per_mm: Doubles
    """The pixels that a mm makes there."""
    facing: Doubles
    piece: NDArray[np.intp]
    share: Doubles
    """How far up that piece."""
    height: Doubles
    normal: tuple[Doubles, Doubles, Doubles]
    level: Doubles
    """The length of the normal's level part."""


class Grazer:
    """Measures solids against one set of edges, which may be turned its own way for each solid."""

    def __init__(self, edges: Edges) -> None:
        self.edges = edges
        x, y, z = edges.ray
        # Neither a level ray nor a plumb one may divide by zero.
        self.run = np.maximum(np.hypot(x, y), 1e-6)
        self.rise = np.copysign(np.maximum(np.abs(z), 1e-5), z)
        heading = np.arctan2(y, x)
        self.cos, self.sin = np.cos(heading), np.sin(heading)
        self.lean = self.run / self.rise
        self.shallow = np.abs(z) < _SHALLOW

    def misses(self, solids: Doubles, profiles: Doubles) -> Misses:
        touch, shifts = self.touch(solids, *knots(solids, profiles)), self.edges.shifts
        (east, north, up), share, per_mm = touch.normal, touch.share[..., None], touch.per_mm
        ends = profiles.transpose(1, 0, 2, 3).reshape(2, -1, NUMBERS)
        low = touch.piece + np.arange(len(solids))[:, None] * profiles.shape[2]
        moves = ends.take(low, axis=1) + share * np.diff(ends, axis=1).take(low, axis=1)
        slopes = moves[0] * (-up * per_mm)[..., None] - moves[1] * (touch.level * per_mm)[..., None]
        slopes[..., X], slopes[..., Y] = -east * per_mm, -north * per_mm
        slopes[..., GROWTH] = -1
        pixels = touch.pixels - solids[:, GROWTH, None]
        if len(shifts):
            pixels -= solids[:, NUMBERS:] @ shifts
            by_shifts = np.broadcast_to(-shifts.T, (*pixels.shape, len(shifts)))
            slopes = np.concatenate([slopes, by_shifts], axis=-1)
        return Misses(pixels, slopes, touch.facing, touch.height, up)

    def touch(self, places: Doubles, heights: Doubles, radii: Doubles) -> Touch:
        """For solids that stand at these places, with these `knots`."""
        edges, cos, sin, lean = self.edges, self.cos, self.sin, self.lean
        # Seen from above, a ray passes `aside` of the axis; at height z it is `past + z * lean`
        # beyond that point.
        east, north = edges.origin[0] - places[:, X, None], edges.origin[1] - places[:, Y, None]
        aside, behind = north * cos - east * sin, east * cos + north * sin
        past = behind - edges.origin[2] * lean
        piece, share = self._nearest(heights, radii, aside, past)

        low = piece + np.arange(len(places))[:, None] * heights.shape[1]
        z, radius = _between(heights.ravel(), low, share), _between(radii.ravel(), low, share)
        along = past + z * lean
        out = np.sqrt(along * along + aside * aside) + 1e-9
        # The plane that holds the ray and the tangent of the circle at z has this normal.
        up = -along / out * lean
        level = 1 / np.sqrt(1 + up * up)
        up, gap = up * level, (out - radius) * level
        forward, sideways = along / out * level, aside / out * level

        if self.shallow.any():
            # A ray just within a flat end is far from the wall, but near the outline.
            for end, sign in ((0, -1), (heights.shape[1] - 1, 1)):
                over = self.run * (edges.origin[2] - heights[:, end]) - self.rise * behind
                clear = sign * over - np.abs(self.rise) * radii[:, end]
                nearer = self.shallow & (gap < clear) & (clear < 0)
                for old, new in (
                    (gap, clear),
                    (up, sign * self.run),
                    (level, np.abs(self.rise)),
                    (forward, -sign * self.rise),
                    (sideways, 0.0),
                    (z, heights[:, end]),
                    (piece, max(end - 1, 0)),
                    (share, float(end > 0)),
                ):
                    np.copyto(old, new, where=nearer)

        reach = (z - edges.origin[2]) * self.rise - behind * self.run
        per_mm = 1 / (np.maximum(np.abs(reach), 1) * edges.pixel)
        normal_x, normal_y = forward * cos - sideways * sin, forward * sin + sideways * cos
        facing = normal_x * edges.normal[0] + normal_y * edges.normal[1] + up * edges.normal[2]
        facing[reach < 0] = -1  # behind the camera
        return Touch(gap * per_mm, per_mm, facing, piece, share, z, (normal_x, normal_y, up), level)

    def _nearest(
        self, heights: _Reals, radii: _Reals, aside: _Reals, past: _Reals
    ) -> tuple[NDArray[np.intp], Doubles]:
        """The piece that each ray comes nearest to, or deepest into, and how far up that piece."""
        # Most of the time goes here, and single precision halves it.
        lean = self.lean[..., None, :]
        heights, radii, aside, past, lean = (
            each.astype(np.float32) for each in (heights, radii, aside, past, lean)
        )
        tall, swell = heights[:, 1:] - heights[:, :-1], radii[:, 1:] - radii[:, :-1]
        aside, travel = aside[:, None], tall * lean
        start = past[:, None] + heights[:, :-1] * lean
        # Distance from the axis less radius is convex along a piece; this is where it is least.
        room = np.sqrt(np.maximum(travel * travel - swell * swell, 1e-12))
        share = (np.abs(aside) + 1e-6) * swell / (room * np.abs(travel)) - start / travel
        share = np.minimum(np.maximum(share, 0), 1)
        along = start + share * travel
        gap = np.sqrt(along * along + aside * aside) - radii[:, :-1] - share * swell
        piece = gap.argmin(axis=1)
        return piece, share[np.arange(len(piece))[:, None], piece, np.arange(piece.shape[1])]


def _between(values: Doubles, low: NDArray[np.intp], share: Doubles) -> Doubles:
    first = values[low]
    between: Doubles = first + share * (values[low + 1] - first)
    return between
