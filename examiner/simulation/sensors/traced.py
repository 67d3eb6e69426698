"""Colour pictures of clear glass, and depth from an infrared pair. `tracer` does the work."""

from functools import cache
from typing import ClassVar, Literal

from pydantic import Field

from examiner.scene import Observation
from examiner.settings import Between, Settings
from examiner.simulation.render import require_embree
from examiner.simulation.sensors import Reader, Sensor, Tabletop, setting

Pair = Between[float]


class Traced(Sensor):
    heeds: ClassVar[tuple[str, ...]] = ("baseline_mm", "nearest_mm")  # light makes its faults
    most_pixels = 3 * 1920 * 1080
    sees_clear_glass = True

    def require(self) -> None:
        require_embree("Clear glass is traced", for_truth=self.lays_table)

    def reader(self, table: Tabletop) -> Reader:
        @cache
        def traced() -> tuple[Observation, ...]:
            """All stations in one call, as they share the meshes, the table and the light."""
            self.require()
            from examiner.simulation.tracer import trace

            return trace(table)

        return lambda station, depth_mm: traced()[station - 1]


SENSOR = Traced


class Look(Settings):
    """For "traced" and "photo". A pair is [least, most], drawn for each glass, lamp or table."""

    wall_mm: Pair = setting((1.2, 3), 0.3, 20, "the thickness of a glass's wall")
    base_mm: Pair = setting((4, 14), 0.5, 100, "solid glass under the hollow; half that on a stem")
    index: Pair = setting((1.48, 1.53), 1, 2.5, "of refraction")
    tint: Pair = setting((0, 0.03), 0, 1, "the share of its weakest colour that 10 mm absorbs")
    scatter: Pair = setting((0.005, 0.05), 0, 1, "0 is spotless, 0.5 frosted and 1 opaque")
    smudged: float = setting(0, 0, 1, "the share of glasses with smudges")
    drinks: float = setting(0, 0, 1, "the share that hold water, wine, beer or cola")

    surface: Literal["plain", "cloth", "patterned"] = Field(
        "plain",
        description='"plain" (wood, stone, laminate, paper), "cloth", or "patterned" as bar',
    )
    lightness: Pair = setting((0.02, 0.9), 0.01, 0.95, "the share of light that the table reflects")
    saturation: Pair = setting((0, 0.6), 0, 1, "of the table's colour: 0 is grey")
    grain: Pair = setting((0.3, 1.3), 0, 5, "how strongly its grain shows: 1 is usual")
    coasters: float = setting(0, 0, 1, "the share of glasses on one; up to two more lie empty")
    stains: Between[int] = setting((0, 0), 0, 50, "the number of ring stains")

    lamps: Between[int] = setting((1, 3), 1, 8, "their number")
    lamp_width_deg: Pair = setting((3, 30), 2, 60, "a wide lamp casts a soft shadow")
    lamp_elevation_deg: Pair = setting((30, 80), 15, 90, "above the horizon")
    harshness: Pair = setting((0.35, 0.8), 0, 1, "the share of light straight from the lamps")
    cast: Pair = setting((0, 0.2), 0, 1, "how far a lamp's colour is from white")

    exposure: Pair = setting((0.75, 1.35), 0.02, 8, "of the colour camera: 1 is well exposed")
    noise: Pair = setting((0.6, 2.2), 0, 30, "RMS at mid-grey, in levels out of 255")
    blur_px: Pair = setting((0.35, 0.65), 0, 5, "the standard deviation of the lens's blur")
