"""The cell: the glass zone, the camera and its stations, the kinds, and what the camera meets."""

import math
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import BeforeValidator, Field, StrictBool, model_serializer, model_validator

from examiner.errors import Refusal, unknown
from examiner.picture import Camera
from examiner.settings import AnyPath, Between, Settings, checked, read_toml, refusing
from examiner.simulation.arm import Arm
from examiner.simulation.glass import KINDS, Coordinate, Glass, Kind
from examiner.simulation.glassware import BUILT_IN
from examiner.simulation.kinds import Ranges
from examiner.simulation.mesh_files import with_meshes_read
from examiner.simulation.meshes import Mesh
from examiner.simulation.others import Clutter
from examiner.simulation.presets import PRESETS, Preset
from examiner.simulation.sensors import Sensor, sensor_of
from examiner.simulation.sensors.traced import Look

MAX_SIDE = 4096
MAX_STATIONS = 64
MAX_KINDS = 255
CONDITION_TABLES = ("glasses", "sensor", "clutter", "look")
_STRAIGHT_DOWN = np.array([[0.0, -1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
Range = Between[Coordinate]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Zone(Settings):
    x_mm: Range
    y_mm: Range

    def holds(self, x_mm: float, y_mm: float) -> bool:
        return self.x_mm[0] <= x_mm <= self.x_mm[1] and self.y_mm[0] <= y_mm <= self.y_mm[1]


class Pinhole(Settings):
    width: Annotated[int, Field(ge=8, le=MAX_SIDE)]
    height: Annotated[int, Field(ge=8, le=MAX_SIDE)]
    fov_rad: Annotated[float, Field(ge=0.01, le=3)]
    far_mm: Annotated[float, Field(gt=0, le=6500)]  # a 16-bit depth file ends at 6553.5
    fx: Annotated[float, Field(ge=1, le=1e6)] | None = None
    fy: Annotated[float, Field(ge=1, le=1e6)] | None = None
    cx: Coordinate | None = None
    cy: Coordinate | None = None
    preset: Preset | None = None
    projector: StrictBool = True
    depth: StrictBool = True

    def matrix(self) -> list[list[float]]:
        fx = self.fx or self.fy or self.width / 2 / math.tan(self.fov_rad / 2)
        cx = self.width / 2 if self.cx is None else self.cx
        cy = self.height / 2 if self.cy is None else self.cy
        return [[fx, 0, cx], [0, self.fy or fx, cy], [0, 0, 1]]


class Station(Settings):
    position_mm: Point
    look_at_mm: Point | None = None
    roll_deg: float = 0.0
    upright: StrictBool = False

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
        back = _turn(2, 0 if self.upright else -heading)
        tilted = _turn(2, heading) @ _turn(1, -tilt) @ back @ _STRAIGHT_DOWN
        # Rounding makes right angles exact, and the same whichever library worked out the sines.
        turned = np.round(tilted @ _turn(2, math.radians(self.roll_deg)), 12) + 0.0
        return [*np.column_stack([turned, self.position_mm]).tolist(), [0, 0, 0, 1]]


def _turn(axis: int, angle: float) -> Any:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.roll([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], axis, axis=(0, 1))


class Glasses(Settings):
    """Which kinds are put on the table, and what a solution is told of them."""

    kinds: Annotated[tuple[Kind, ...], Field(min_length=1, max_length=MAX_KINDS)] | None = None
    tell_kind: StrictBool = Field(True, description='if false, a solution gets the kind "unknown"')


@dataclass(frozen=True)
class _Changes:
    """What a cell was made from. Cells with the same values are equal, however they were made."""

    values: dict[str, Any] = field(compare=False)


class Cell(Settings):
    """`Cell()` is the standard cell; keywords override it as a cell file does.

    Args:
        zone: where the glasses' axes may stand.
        camera: the lens and the picture's size, or a `preset` such as "d435".
        stations: where the camera looks from. A list replaces all the standard ones.
        arm: `error_deg` and `error_mm`, by which the pose told with each picture is off.
        kinds: by name, each kind's ranges of size, any `mesh` or `profile_mm`, and its `poses`.
        glasses: which kinds are used, and whether a solution is told the kind.
        sensor, clutter, look: what conditions set. `examine cell --condition clear` explains them.

    Example:
        >>> examiner.Cell(camera={"width": 640, "height": 480}).shape
        (480, 640)
    """

    zone: Zone
    camera: Pinhole
    stations: Annotated[tuple[Station, ...], Field(min_length=1, max_length=MAX_STATIONS)]
    kinds: Annotated[dict[Kind, Ranges], Field(max_length=MAX_KINDS)]
    glasses: Glasses
    sensor: Annotated[Sensor, BeforeValidator(sensor_of)]
    clutter: Clutter
    look: Look
    arm: Arm = Arm()
    _changes: _Changes = pydantic.PrivateAttr(_Changes({}))

    def __init__(self, /, **changes: Any) -> None:
        changes = with_meshes_read(changes, Path())
        with refusing():
            super().__init__(**_overlay(_defaults(), _with_preset(changes)))
        self._changes = _Changes(changes)

    @model_serializer(mode="wrap")
    def _what_matters(self, dump: Callable[[Self], Any], info: pydantic.SerializationInfo) -> Any:
        """A table in use is written whole, so no fingerprint rests on a default. One that is idle
        and unchanged is left out, so a cell without them has the fingerprint that it always had."""
        data = dump(self)
        if not self.arm.errs:
            data.pop("arm", None)
        for name in data.keys() & CONDITION_TABLES:
            table = getattr(self, name)
            if self.uses(name) or table != getattr(standard_cell(self.camera.preset), name):
                data[name] = table.model_dump(mode=info.mode)
            else:
                del data[name]
        return data

    @model_validator(mode="after")
    def _every_draw_is_a_glass(self) -> Self:
        for kind in self.kinds_in_use:
            if kind not in self.known_kinds:
                raise Refusal(f"glasses kinds: {self.unknown_kind(kind)}")
        for kind, ranges in self.kinds.items():
            ranges.check(kind)
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """A picture's rows and columns."""
        return self.camera.height, self.camera.width

    @property
    def kinds_in_use(self) -> tuple[str, ...]:
        """Own kinds go by name, as their order in a file is no part of the fingerprint."""
        return self.glasses.kinds or (*KINDS, *sorted(self.kinds.keys() - KINDS))

    @property
    def known_kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.kinds, *BUILT_IN)))

    @property
    def meshes(self) -> list[Mesh]:
        return [kind.mesh for kind in self.kinds.values() if kind.mesh is not None]

    def kind(self, name: str) -> Ranges:
        """One of its own kinds, or else a built-in one."""
        if name not in self.known_kinds:
            raise Refusal(self.unknown_kind(name))
        return self.kinds.get(name, Ranges())

    def kinds_of(self, family: str) -> tuple[str, ...]:
        """Unless the cell lists its kinds, `service` has the built-in ones for the standard."""
        if family != "service" or self.glasses.kinds:
            return self.kinds_in_use
        return tuple(dict.fromkeys((*BUILT_IN, *self.kinds_in_use[len(KINDS) :])))

    def is_plain(self, family: str) -> bool:
        """Whether all the kinds that the family takes are upright and of the standard shape."""
        return all(self.kind(kind).is_plain for kind in self.kinds_of(family))

    def glass(self, kind: str, end: int) -> Glass:
        """The kind's smallest glass, for the end 0, or its largest, for 1, at the origin."""
        ranges = self.kind(kind)
        return ranges.glass(kind, {name: span[end] for name, span in ranges.drawn(kind).items()})

    def uses(self, table: str) -> bool:
        """Whether one of `CONDITION_TABLES` has any say in what a solution is given."""
        if table == "glasses":
            return self.glasses != standard_cell().glasses
        if table == "clutter":
            return self.clutter.count[1] > 0
        if table == "look":
            return self.sensor.sees_clear_glass
        return self.sensor.model != "exact" or not self.camera.depth

    @property
    def is_random(self) -> bool:
        """Whether an arrangement's pictures follow from a seed as well as from its layout."""
        return self.uses("sensor") or self.uses("clutter") or self.arm.errs

    def unknown_kind(self, kind: str) -> str:
        refusal = unknown("kind", kind, self.known_kinds)
        return f"{refusal} Or give its sizes in the cell, under [kinds]."

    def cameras(self) -> list[Camera]:
        matrix = np.array(self.camera.matrix(), dtype=np.float64)
        return [Camera(matrix, np.array(each.pose(), dtype=np.float64)) for each in self.stations]

    def sizes(self, kind: str, present: Iterable[str] = ()) -> dict[str, tuple[float, float]]:
        """A kind's ranges; for any other name, the widest over all the kinds in use.

        A built-in kind that is `present`, though not in use, brings in those of all of them.
        """
        kinds = self.kinds_in_use
        if set(present).intersection(BUILT_IN).difference(kinds):
            kinds += BUILT_IN
        widest: dict[str, tuple[float, float]] = {}
        for each in [kind] if kind in self.known_kinds else kinds:
            for name, (least, most) in self.kind(each).told(each).items():
                low, high = widest.get(name, (least, most))
                widest[name] = (min(low, least), max(high, most))
        return widest


def default_cell_text() -> str:
    return files(__package__).joinpath("cell.toml").read_text(encoding="utf-8")


@cache
def standard_cell(preset: Preset | None = None) -> Cell:
    return Cell(camera={"preset": preset} if preset else {})


def as_cell(cell: Cell | AnyPath | None, under: dict[str, Any] | None = None) -> Cell:
    """A cell, or the one in a TOML file, laid over the values `under` and the standard cell."""
    if cell is None:
        return Cell(**under or {})
    if not isinstance(cell, Cell):
        values = with_meshes_read(read_toml(cell), Path(cell).parent)
        # A preset's size is the file's own, and so wins over the condition's.
        values = _own(_with_preset(values), values_of(standard_cell()), values)
        return checked(Cell, _overlay(under or {}, values), f"Cell file {cell}")
    if not under:
        return cell
    own = _own(values_of(cell), values_of(standard_cell()), cell._changes.values)
    return checked(Cell, _overlay(under, own), "The cell")


def changed_cell(cell: Cell, changes: dict[str, Any], where: str = "The varied cell") -> Cell:
    return checked(Cell, _overlay(values_of(cell), _with_preset(changes)), where)


@cache
def _defaults() -> dict[str, Any]:
    tables = {"glasses": {}, "sensor": {}, "clutter": Clutter().model_dump(), "look": {}}
    return tomllib.loads(default_cell_text()) | tables


def values_of(cell: Cell) -> dict[str, Any]:
    """Every value, those of idle tables too."""
    tables = {name: getattr(cell, name).model_dump() for name in ("arm", *CONDITION_TABLES)}
    return cell.model_dump() | tables


def _own(values: Any, standard: Any, named: Any) -> Any:
    """Those of a cell's values that its maker named or changed."""
    if not all(isinstance(each, dict) for each in (values, standard, named)):
        return values
    return {
        key: _own(value, standard.get(key), named.get(key, {}))
        for key, value in values.items()
        if key in named or value != standard.get(key)
    }


def _with_preset(changes: dict[str, Any]) -> Any:
    """The changes, laid over the values of the preset that they name."""
    camera = changes.get("camera")
    name = dict(camera).get("preset") if isinstance(camera, dict | Pinhole) else None
    return _overlay(PRESETS.get(str(name), {}), changes)


def _overlay(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _overlay(under.get(key), value) for key, value in over.items()}
