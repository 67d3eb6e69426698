"""What a camera makes of the table. `[sensor] model` is "exact", or names a file in this folder.

Such a file sets `SENSOR` to a subclass of `Sensor`, whose fields are further keys of `[sensor]`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, Field

from examiner.errors import unknown
from examiner.picture import Camera, Floats
from examiner.scene import Observation, View, shade
from examiner.settings import Settings
from examiner.simulation.glass import Glass
from examiner.simulation.others import Other
from examiner.simulation.render import render_all

if TYPE_CHECKING:
    from examiner.simulation.cell import Cell

T = TypeVar("T")
MODELS = ("exact", *(module.name for module in iter_modules(__path__)))
Reader = Callable[[int, Floats], Observation]
"""From a station's number and its true depth to what the sensor gives there."""


class Tabletop(NamedTuple):
    """One arrangement, as a sensor meets it. The seed must fix every random draw."""

    cell: "Cell"
    glasses: Sequence[Glass]
    others: Sequence[Other]
    cameras: Sequence[Camera]
    seed: int
    absent: frozenset[int] = frozenset()
    """Those of the glasses, then the others, that are not drawn. All else is as with them."""

    def drawn(self, items: Sequence[T], first: int = 0) -> list[T]:
        """Of something for each solid from the `first` on, those of the solids that are drawn."""
        return [item for n, item in enumerate(items, first) if n not in self.absent]

    @property
    def present(self) -> tuple[list[Glass], list[Other]]:
        return self.drawn(self.glasses), self.drawn(self.others, len(self.glasses))


def setting(default: Any, least: float, most: float, meaning: str | None = None) -> Any:
    """A field for a number or a pair within limits. `examine cell` prints its meaning."""

    def check(value: Any) -> Any:
        ends = list(value) if isinstance(value, tuple) else [value]
        if ends[0] < least or ends[-1] > most:
            raise ValueError(f"got {ends if ends[1:] else value}; keep between {least} and {most}")
        return value

    field = Field(default, description=meaning, validate_default=True)
    field.metadata.append(AfterValidator(check))
    return field


class Sensor(Settings):
    """The depth camera. "exact" reads the true depth; severity and all after it are for "noisy"."""

    model: str = Field("exact", description=f"one of {', '.join(MODELS)}")
    baseline_mm: float = setting(50, 1, 1000, "the second eye is this far to the camera's right")
    nearest_mm: float = setting(170, 1, 6500, "anything nearer gives no reading")
    severity: float = setting(1, 0, 10, "scales every fault; 0 is exact")
    noise_px: float = setting(0.08, 0, 5, "RMS of the disparity, fx × baseline_mm / depth")
    blotch_px: int = setting(3, 1, 16, "how wide a blotch of that noise is")
    step_px: float = setting(0.03125, 0, 1, "the disparity comes in these steps")
    ragged_px: float = setting(0.7, 0, 5, "RMS of how far an edge strays")
    flying: float = setting(0.3, 0, 1, "the share of strayed pixels that land between the sides")
    grazing_deg: float = setting(10, 0, 60, "a surface seen at about this angle or less has holes")
    offset_mm: float = setting(1.5, 0, 50, "the table reads up to this much too high or low,")
    tilt_deg: float = setting(0.3, 0, 5, "and tilted by up to this much")

    heeds: ClassVar[tuple[str, ...]] = ()
    """Which of the keys above have an effect."""
    most_pixels: ClassVar[int] = 3 * 4096 * 3072
    """In all of an arrangement's pictures, which are held together, in under 2 GB."""
    sees_clear_glass: ClassVar[bool] = False
    """If so it gives colour and heeds the cell's `[look]`, and no solids may intersect."""
    lays_table: ClassVar[bool] = False
    """If so it chooses the table top and puts things on it, and gives no depth."""

    @property
    def is_hand_held(self) -> bool:
        """Whether it holds the camera where it likes, and not at the cell's stations."""
        return False

    def require(self) -> None:
        """Refuse, with the reason, if this machine cannot run it."""

    def reader(self, table: Tabletop) -> Reader:
        """Leave all the work to the reader, which is called only for pictures that are needed."""
        return lambda station, depth_mm: Observation(depth_mm)

    def views(self, table: Tabletop, stations: Sequence[int]) -> tuple[list[View], tuple[str, ...]]:
        """Those stations' views, and the names of any things that it adds to the table."""
        cell, (glasses, others), read = table.cell, table.present, self.reader(table)

        def observe(station: int, depth_mm: Floats) -> Observation:
            if cell.camera.depth:
                return read(station, depth_mm)
            pixels = read(station, depth_mm).pixels() if self.sees_clear_glass else shade(depth_mm)
            return Observation.of(np.full_like(depth_mm, np.nan), pixels)

        chosen = [table.cameras[station - 1] for station in stations]
        truths = render_all(glasses, chosen, cell.shape, cell.camera.far_mm, others)
        both = zip(stations, truths, strict=True)
        return [View(t.camera, t, partial(observe, n, t.depth_mm)) for n, t in both], ()


def sensor_of(values: Any) -> Any:
    """A `[sensor]` table as an instance of its model's own class."""
    if not isinstance(values, dict) or (model := values.get("model", "exact")) == "exact":
        return values
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    return import_module(f"{__name__}.{model}").SENSOR.model_validate(values)
