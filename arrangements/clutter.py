"""Other objects among the glasses: they touch nothing, are in view and keep the camera clear."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from examiner.errors import Refusal, counted
from examiner.picture import Camera
from examiner.simulation.cell import Cell, Point
from examiner.simulation.given import CLEARANCE_MM, Solid
from examiner.simulation.glass import Layout
from examiner.simulation.others import Other, OtherKind

from .draw import Draw, to_micron

_THROWS = 300
_KINDS_TRIED = 6
_BEYOND_MM = 250
"""How far outside the zone the last throws may land. The first ones land in it."""


class _Post(NamedTuple):
    """The upright cylinder that holds a solid."""

    x_mm: float
    y_mm: float
    height_mm: float
    reach_mm: float

    @classmethod
    def around(cls, solid: Solid) -> "_Post":
        return cls(solid.x_mm, solid.y_mm, solid.top_mm, solid.reach_mm)

    def beside_mm(self, x_mm: float, y_mm: float) -> float:
        return math.hypot(x_mm - self.x_mm, y_mm - self.y_mm) - self.reach_mm

    def hides(self, other: "_Post", eye: Point) -> bool:
        """Whether it stands between the eye and the middle of the other's top."""
        x, y, rise = eye[0] - other.x_mm, eye[1] - other.y_mm, eye[2] - other.height_mm
        level = (self.height_mm - other.height_mm) / (rise or 1e-9)
        # The stretch of the line of sight, from 0 at the top to 1 at the eye, that is low enough.
        first, last = (0.0, min(level, 1.0)) if rise >= 0 else (max(level, 0.0), 1.0)
        nearest = ((self.x_mm - other.x_mm) * x + (self.y_mm - other.y_mm) * y) / (
            x * x + y * y or 1
        )
        along = min(max(nearest, first), last)
        return first < last and self.beside_mm(other.x_mm + along * x, other.y_mm + along * y) < 0


def scatter(glasses: Layout, cell: Cell, cameras: Sequence[Camera], seed: int) -> tuple[Other, ...]:
    least, most = cell.clutter.count
    if not most:
        return ()
    table = _Table(Draw(Random(seed), cell, 0), glasses, cameras)
    others: list[Other] = []
    for _ in range(table.draw.one_of(range(least, most + 1))):
        tries = (table.put(table.draw.one_of(cell.clutter.kinds)) for _ in range(_KINDS_TRIED))
        if other := next(filter(None, tries), None):
            others.append(other)
    if len(others) < least:
        raise Refusal(
            f"There is no room in view for {counted(least, 'other object')} among the glasses. "
            "In the cell's [clutter], lower count, gap_mm or the sizes; or widen the camera's view."
        )
    return tuple(others)


class _Table:
    def __init__(self, draw: Draw, glasses: Layout, cameras: Sequence[Camera]) -> None:
        self.draw = draw
        self._posts = list(map(_Post.around, glasses))
        self._eyes = [station.position_mm for station in draw.cell.stations]
        self._to_pixels = [(c.matrix @ np.linalg.inv(c.pose)[:3]).tolist() for c in cameras]

    def put(self, kind: OtherKind) -> Other | None:
        """One more object, if there is room for it."""
        draw, zone = self.draw, self.draw.cell.zone
        sizes = getattr(draw.cell.clutter, kind)
        for throw in range(_THROWS):
            height_mm, width_mm = draw.size(*sizes.height_mm), draw.size(*sizes.width_mm)
            out_mm = _BEYOND_MM * throw / _THROWS
            x_mm, y_mm = (
                to_micron(draw.between(least - out_mm, most + out_mm))
                for least, most in (zone.x_mm, zone.y_mm)
            )
            post = _Post(x_mm, y_mm, height_mm, width_mm / 2)
            if self._fits(post) and self._seen_from(post):
                self._posts.append(post)
                return Other(
                    kind=kind, x_mm=x_mm, y_mm=y_mm, height_mm=height_mm, width_mm=width_mm
                )
        return None

    def _fits(self, new: _Post) -> bool:
        gap_mm = self.draw.cell.clutter.gap_mm
        if any(new.beside_mm(old.x_mm, old.y_mm) < old.reach_mm + gap_mm for old in self._posts):
            return False
        if any(
            max(new.beside_mm(x, y), z - new.height_mm) < CLEARANCE_MM for x, y, z in self._eyes
        ):
            return False
        # It may hide a part of anything, but leaves each some station that sees its top.
        return not any(
            (eyes := self._seen_from(old)) and all(new.hides(old, eye) for eye in eyes)
            for old in self._posts
        )

    def _seen_from(self, post: _Post) -> list[Point]:
        """The eyes that have the middle of its top in their picture, with nothing in the way."""
        cell, x, y, z = self.draw.cell, post.x_mm, post.y_mm, post.height_mm
        eyes = []
        for eye, rows in zip(self._eyes, self._to_pixels, strict=True):
            across, down, depth = (a * x + b * y + c * z + d for a, b, c, d in rows)
            framed = (
                0 < across < depth * cell.camera.width and 0 < down < depth * cell.camera.height
            )
            if framed and not any(old.hides(post, eye) for old in self._posts if old is not post):
                eyes.append(eye)
        return eyes
