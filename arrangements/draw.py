"""Random draws that never change: only `Random.random`, whose stream Python promises to keep."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from examiner.errors import Refusal
from examiner.world.cell import Cell
from examiner.world.glass import KINDS, Glass, Kind, Layout


def to_micron(mm: float) -> float:
    """Rounding hides the last bits, in which machines' sines may differ."""
    return round(mm, 3)


@dataclass(frozen=True)
class Draw:
    random: Random
    cell: Cell
    number: int

    @property
    def kind(self) -> Kind:
        return KINDS[self.number % len(KINDS)]

    def between(self, least: float, most: float) -> float:
        return least + (most - least) * self.random.random()

    def glass(self, x_mm: float = 0.0, y_mm: float = 0.0) -> Glass:
        sizes = {
            name: min(max(to_micron(self.between(least, most)), least), most)
            for name, (least, most) in self.cell.kinds[self.kind].given().items()
        }
        return Glass(kind=self.kind, x_mm=x_mm, y_mm=y_mm, **sizes)

    def line(self) -> list[Glass]:
        """Three glasses, tallest first, not yet placed."""
        return sorted((self.glass() for _ in range(3)), key=lambda glass: -glass.height_mm)

    def across_centre(self, placed: Iterable[tuple[Glass, float]]) -> Layout:
        """Stand glasses at signed distances from the zone's centre, along a random direction."""
        zone, angle = self.cell.zone, self.between(0, 2 * math.pi)
        layout = []
        for glass, out_mm in placed:
            x_mm = to_micron(sum(zone.x_mm) / 2 + out_mm * math.cos(angle))
            y_mm = to_micron(sum(zone.y_mm) / 2 + out_mm * math.sin(angle))
            if zone.holds(x_mm, y_mm):
                layout.append(glass.model_copy(update={"x_mm": x_mm, "y_mm": y_mm}))
        return tuple(layout)

    def need_room(self, family: str, side_mm: float) -> None:
        """Refuse a zone that might not hold even the first glass of each line."""
        if min(self._zone_sides()) < side_mm:
            raise self.too_small(family, f"it needs {side_mm:g} mm each way")

    def too_small(self, family: str, why: str) -> Refusal:
        x_mm, y_mm = self._zone_sides()
        return Refusal(
            f"The zone, {x_mm:g} × {y_mm:g} mm, is too small for the {family} family: {why}. "
            "Widen [zone] in the cell file, or choose another family."
        )

    def _zone_sides(self) -> list[float]:
        return [most - least for least, most in (self.cell.zone.x_mm, self.cell.zone.y_mm)]
