"""Things on the table that are no glass: opaque, upright solids of revolution."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from examiner.settings import Between, Settings
from examiner.simulation.glass import Coordinate, Length

OtherKind = Literal["plate", "bowl", "bottle", "cup"]
OTHER_KINDS: tuple[OtherKind, ...] = get_args(OtherKind)
MAX_OTHERS = 255

# fmt: off
_PROFILES: dict[OtherKind, tuple[tuple[float, float], ...]] = {
    "plate": ((0.62, 0), (1, 0.8), (1, 1), (0.96, 1), (0.6, 0.25)),
    "bowl": (
        (0.42, 0), (0.72, 0.25), (0.91, 0.6), (1, 1),
        (0.94, 1), (0.85, 0.62), (0.67, 0.31), (0.38, 0.1),
    ),
    "bottle": ((1, 0), (1, 0.58), (0.88, 0.66), (0.46, 0.76), (0.36, 0.83), (0.36, 1)),
    "cup": ((0.8, 0), (0.95, 0.2), (1, 1), (0.9, 1), (0.85, 0.22), (0.7, 0.08)),
}
"""Corners off the axis, as shares of the greatest radius and of the height. They never change."""
# fmt: on


class Other(Settings):
    kind: OtherKind
    x_mm: Coordinate
    y_mm: Coordinate
    height_mm: Length
    width_mm: Length
    """At its widest."""

    @property
    def reach_mm(self) -> float:
        """The radius of its widest part."""
        return self.width_mm / 2

    @property
    def top_mm(self) -> float:
        return self.height_mm

    def entry(self) -> dict[str, Any]:
        """The object as a layout file writes it."""
        return self.model_dump()

    def profile_mm(self) -> NDArray[np.float64]:
        """(n, 2) of radius and z: from the axis at the bottom, up the outside, back to the axis.

        The surface is these straight lines turned about the axis, with the solid on their left.
        """
        corners = _PROFILES[self.kind]
        shares = np.array([(0, 0), *corners, (0, corners[-1][1])], np.float64)
        return shares * (self.reach_mm, self.height_mm)

    def radius_mm(self, z_mm: ArrayLike) -> NDArray[np.float64]:
        """The radius of its outside, at heights from 0 to height_mm."""
        radii, heights = self.profile_mm()[1:].T
        outside = slice(int(heights.argmax()) + 1)
        return np.asarray(np.interp(np.asarray(z_mm, float), heights[outside], radii[outside]))


class OtherSizes(Settings):
    height_mm: Between[Length]
    width_mm: Between[Length]


class Clutter(Settings):
    """Opaque things that are no glass, drawn from the kinds listed and sized as glasses are."""

    count: Between[Annotated[int, Field(ge=0, le=12)]] = Field(
        (0, 0), description="[least, most] on a table"
    )
    kinds: tuple[OtherKind, ...] = Field(
        OTHER_KINDS[:3], min_length=1, max_length=64, description=f"of {', '.join(OTHER_KINDS)}"
    )
    gap_mm: float = Field(10.0, ge=0.1, le=500, description="the least air round each")
    plate: OtherSizes = OtherSizes(height_mm=(14, 26), width_mm=(140, 210))
    bowl: OtherSizes = OtherSizes(height_mm=(45, 75), width_mm=(115, 165))
    bottle: OtherSizes = OtherSizes(height_mm=(190, 270), width_mm=(55, 80))
    cup: OtherSizes = OtherSizes(height_mm=(65, 105), width_mm=(70, 92))
