"""A glass: an opaque, upright solid of revolution with a flat lid at its rim."""

import math
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from examiner.settings import AnyPath, Settings, checked, read_json

Kind = Literal["straight", "tapered", "stemmed", "short_stemmed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STEMMED = ("stemmed", "short_stemmed")
FOOT_TOP = 0.05
"""Where the foot ends, as a share of the height."""
MAX_GLASSES = 255
"""An id image holds a byte a pixel."""

Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
Length = Annotated[float, Field(ge=1, le=2000)]


class Glass(Settings):
    kind: Kind
    x_mm: Coordinate
    y_mm: Coordinate
    height_mm: Length
    width_mm: Length
    base: Annotated[float, Field(gt=0, le=2)]
    stem_mm: Annotated[float, Field(gt=0)] | None = None
    stem_top: Annotated[float, Field(gt=FOOT_TOP, lt=1)] | None = None

    @model_validator(mode="after")
    def _stem_suits_kind(self) -> Self:
        given = (self.stem_mm is not None, self.stem_top is not None)
        if self.kind in STEMMED and not all(given):
            raise ValueError(f"a {self.kind} glass needs stem_mm and stem_top")
        if self.kind not in STEMMED and any(given):
            raise ValueError(f"a {self.kind} glass has no stem; remove stem_mm and stem_top")
        narrowest = self.width_mm * min(1, self.base)
        if self.stem_mm is not None and self.stem_mm >= narrowest:
            raise ValueError(
                f"stem_mm is {self.stem_mm:g}; it must be under the {narrowest:g} of rim and foot"
            )
        return self

    @property
    def reach_mm(self) -> float:
        """The radius of its widest part."""
        return self.width_mm / 2 * max(1, self.base)

    def entry(self) -> dict[str, Any]:
        """The glass as a layout file writes it."""
        return self.model_dump(exclude_none=True)

    def radius_mm(self, z_mm: ArrayLike) -> NDArray[np.float64]:
        """The radius at heights from 0 to height_mm."""
        up, rim = np.asarray(z_mm, dtype=np.float64) / self.height_mm, self.width_mm / 2
        if self.stem_mm is None or self.stem_top is None:
            return rim * (self.base + (1 - self.base) * up)
        stem = self.stem_mm / 2
        foot = (self.base * rim - stem) * np.maximum(1 - up / FOOT_TOP, 0) ** 2
        bowl = (rim - stem) * np.sqrt(np.maximum(up - self.stem_top, 0) / (1 - self.stem_top))
        return np.asarray(stem + foot + bowl)

    def distance_mm(self, point: tuple[float, float, float]) -> float:
        """How far a point is from the solid, to about 0.1 mm."""
        out = math.hypot(point[0] - self.x_mm, point[1] - self.y_mm)
        heights = np.linspace(0, self.height_mm, 2001)
        beside = np.maximum(out - self.radius_mm(heights), 0)
        return float(np.hypot(beside, point[2] - heights).min())


Layout = tuple[Glass, ...]


class _LayoutFile(Settings):
    glasses: Annotated[Layout, Field(max_length=MAX_GLASSES)]


def read_layout(path: AnyPath) -> Layout:
    """The glasses of a file of the form {"glasses": [...]}."""
    data = read_json(path)
    return checked(_LayoutFile, data, f"Layout file {path}").glasses


def kind_of(layout: Layout) -> str:
    kinds = {glass.kind for glass in layout}
    return kinds.pop() if len(kinds) == 1 else "mixed"
