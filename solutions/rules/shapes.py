"""What the steps of the rule hand to each other. Points are stored as (x, y[, z]) rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]


class Radii(NamedTuple):
    """The range of the kind's rims, and how many times wider than its rim a foot may be."""

    least_mm: float
    most_mm: float
    flare: float


class Rim(NamedTuple):
    """The pixels seen along a lid's own edge."""

    xy_mm: Floats
    slack_mm: float
    """How far from the true circle they may lie: it depends on the size of a pixel."""


@dataclass
class Glass:
    axis_mm: Floats
    radius_mm: float
    height_mm: float = math.inf
    """Infinite when the lid is out of sight."""
    rim: Rim | None = None

    def out_mm(self, points_mm: Floats) -> Floats:
        """How far the points are from the axis."""
        return distance(points_mm, self.axis_mm)


def distance(a: Floats, b: Floats) -> Floats:
    """Horizontal distances; all axes but the first broadcast."""
    across, along = a[0] - b[0], a[1] - b[1]
    apart: Floats = np.sqrt(across * across + along * along)
    return apart


def spread(total: int, count: int, times: int) -> Indices:
    """(times, count) indices under total, evenly mixed and always the same."""
    strides = np.sqrt([2, 3, 5])[:times, None]
    return (np.arange(1, count + 1) * strides % 1 * total).astype(np.intp)
