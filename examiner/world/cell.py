"""The cell: the glass zone, the camera, its stations and the kinds' ranges of size."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from examiner.errors import unknown
from examiner.picture import Camera
from examiner.settings import AnyPath, Settings, checked, read_toml
from examiner.world.glass import KINDS, Coordinate, Glass, Kind

MAX_SIDE = 4096
MAX_STATIONS = 64
_STRAIGHT_DOWN = np.array([[0.0, -1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"got {list(pair)}; write the least first")
    return pair


Range = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_as_pair), AfterValidator(_rising)]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Zone(Settings):
    x_mm: Range
    y_mm: Range

    def holds(self, x_mm: float, y_mm: float) -> bool:
        return self.x_mm[0] <= x_mm <= self.x_mm[1] and self.y_mm[0] <= y_mm <= self.y_mm[1]


class Lens(Settings):
    width: Annotated[int, Field(ge=8, le=MAX_SIDE)]
    height: Annotated[int, Field(ge=8, le=MAX_SIDE)]
    fov_rad: Annotated[float, Field(ge=0.01, le=3)]
    far_mm: Annotated[float, Field(gt=0, le=6500)]  # a 16-bit depth file ends at 6553.5
    fx: Annotated[float, Field(ge=1, le=1e6)] | None = None
    fy: Annotated[float, Field(ge=1, le=1e6)] | None = None
    cx: Coordinate | None = None
    cy: Coordinate | None = None

    def matrix(self) -> list[list[float]]:
        fx = self.fx or self.fy or self.width / 2 / math.tan(self.fov_rad / 2)
        cx = self.width / 2 if self.cx is None else self.cx
        cy = self.height / 2 if self.cy is None else self.cy
        return [[fx, 0, cx], [0, self.fy or fx, cy], [0, 0, 1]]


class Station(Settings):
    position_mm: Point
    look_at_mm: Point | None = None
    roll_deg: float = 0.0

    @model_validator(mode="after")
    def _can_see(self) -> Self:
        if self.position_mm[2] <= 0:
            raise ValueError(f"z is {self.position_mm[2]:g}; the camera must be above the table")
        if self.look_at_mm == self.position_mm:
            raise ValueError("look_at_mm is the camera's own position; give a point to face")
        return self

    def pose(self) -> list[list[float]]:
        x, y, z = np.subtract(self.look_at_mm, self.position_mm) if self.look_at_mm else (0, 0, -1)
        heading, tilt = math.atan2(y, x), math.atan2(math.hypot(x, y), -z)
        tilted = _turn(2, heading) @ _turn(1, -tilt) @ _turn(2, -heading) @ _STRAIGHT_DOWN
        # Rounding makes right angles exact, and the same whichever library worked out the sines.
        turned = np.round(tilted @ _turn(2, math.radians(self.roll_deg)), 12) + 0.0
        return [*np.column_stack([turned, self.position_mm]).tolist(), [0, 0, 0, 1]]


def _turn(axis: int, angle: float) -> Any:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.roll([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], axis, axis=(0, 1))


class Ranges(Settings):
    height_mm: Range
    width_mm: Range
    base: Range
    stem_mm: Range | None = None
    stem_top: Range | None = None

    def given(self) -> dict[str, tuple[float, float]]:
        return {name: span for name, span in self if span is not None}


class Cell(Settings):
    """`Cell()` is the standard cell; keywords override it as a cell file does."""

    zone: Zone
    camera: Lens
    stations: Annotated[tuple[Station, ...], Field(min_length=1, max_length=MAX_STATIONS)]
    kinds: dict[Kind, Ranges]

    def __init__(self, /, **changes: Any) -> None:
        super().__init__(**_overlay(_defaults(), changes))

    @model_validator(mode="before")
    @classmethod
    def _known_kinds(cls, data: Any) -> Any:
        kinds = data.get("kinds") if isinstance(data, dict) else None
        for kind in kinds if isinstance(kinds, dict) else ():
            if kind not in KINDS:
                raise unknown("kind", kind, KINDS)
        return data

    @model_validator(mode="after")
    def _every_draw_is_a_glass(self) -> Self:
        for kind, ranges in self.kinds.items():
            for end in (0, 1):
                sizes = {name: span[end] for name, span in ranges.given().items()}
                if ranges.stem_mm:  # the thickest stem must suit the narrowest glass
                    sizes["stem_mm"] = ranges.stem_mm[1 - end]
                checked(Glass, {"kind": kind, "x_mm": 0, "y_mm": 0, **sizes}, f"kinds {kind}")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """A picture's rows and columns."""
        return self.camera.height, self.camera.width

    def cameras(self) -> list[Camera]:
        matrix = np.array(self.camera.matrix(), dtype=np.float64)
        return [Camera(matrix, np.array(each.pose(), dtype=np.float64)) for each in self.stations]

    def sizes(self, kind: str) -> dict[str, tuple[float, float]]:
        """A kind's ranges; for any other name, the widest over all kinds."""
        chosen = [r for name, r in self.kinds.items() if name == kind] or self.kinds.values()
        widest: dict[str, tuple[float, float]] = {}
        for ranges in chosen:
            for name, (least, most) in ranges.given().items():
                low, high = widest.get(name, (least, most))
                widest[name] = (min(low, least), max(high, most))
        return widest


def default_cell_text() -> str:
    return files(__package__).joinpath("cell.toml").read_text(encoding="utf-8")


def as_cell(cell: Cell | AnyPath | None) -> Cell:
    """The cell itself, the one in a TOML file, or the standard one."""
    if cell is None:
        return Cell()
    return cell if isinstance(cell, Cell) else checked(Cell, read_toml(cell), f"Cell file {cell}")


@cache
def _defaults() -> dict[str, Any]:
    return tomllib.loads(default_cell_text())


def _overlay(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _overlay(under.get(key), value) for key, value in over.items()}
