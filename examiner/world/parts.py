"""A glass as parts: slabs of heights, each with one formula for its radius."""

from typing import Literal, NamedTuple

from examiner.world.glass import FOOT_TOP, Glass


class Part(NamedTuple):
    shape: Literal["wall", "foot", "bowl"]
    x_mm: float
    y_mm: float
    low_mm: float
    high_mm: float
    low_radius_mm: float
    high_radius_mm: float

    def cone(self) -> tuple[tuple[float, float, float, float], ...]:
        """The two ends (x, y, z, radius) of a cone that holds the part."""
        low, high = self.low_radius_mm, self.high_radius_mm
        if self.shape == "bowl":
            low = (low + high) / 2
        return (self.x_mm, self.y_mm, self.low_mm, low), (self.x_mm, self.y_mm, self.high_mm, high)

    def quadric(self) -> tuple[float, float, float]:
        """Radius² as a polynomial in the height above low_mm, constant first.

        A wall is this surface. A foot lies within its cone, and a bowl within the paraboloid
        that touches it along the rim.
        """
        low, span = self.low_radius_mm, self.high_mm - self.low_mm
        swell = self.high_radius_mm - low
        if self.shape == "bowl":
            return low * (low + swell), swell * (low + swell) / span, 0
        return low * low, 2 * low * swell / span, (swell / span) ** 2


def parts_of(glass: Glass) -> list[Part]:
    """The glass's parts, from the top down."""
    x, y, height, rim = glass.x_mm, glass.y_mm, glass.height_mm, glass.width_mm / 2
    if glass.stem_mm is None or glass.stem_top is None:
        return [Part("wall", x, y, 0, height, glass.base * rim, rim)]
    stem, foot_top, stem_top = glass.stem_mm / 2, FOOT_TOP * height, glass.stem_top * height
    return [
        Part("bowl", x, y, stem_top, height, stem, rim),
        Part("wall", x, y, foot_top, stem_top, stem, stem),
        Part("foot", x, y, 0, foot_top, glass.base * rim, stem),
    ]
