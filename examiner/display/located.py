"""The glasses that `examine locate` found on a table: in figures, and drawn from above."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import RenderableType

from examiner.display.plan import Point, Spot, plan_of
from examiner.display.text import fixed, literal, printable, table
from examiner.errors import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("x_mm", "y_mm", "place_sd_mm", "height_mm", "width_mm")
MOST_DRAWN = 24


class LocatedTable(NamedTuple):
    """One table's pictures and glasses."""

    name: str
    stems: list[str]
    stations: list[Point]
    glasses: list[dict[str, Any]]
    """The fields of each `LocatedGlass`. Those with a place come first."""

    def placed(self) -> list[dict[str, Any]]:
        return [glass for glass in self.glasses if glass["reason"] is None]

    def title(self) -> str:
        counts = f"{counted(len(self.placed()), 'glass')} in {counted(len(self.stems), 'picture')}"
        return f"{self.name}: {counts}" if self.name else counts


def described(found: LocatedTable) -> list[RenderableType]:
    made = table("glass", "pose", *(name.replace("_", " ") for name in _COLUMNS), "masks", left=2)
    for number, glass in enumerate(found.placed(), 1):
        figures = *(fixed(glass[name]) for name in _COLUMNS), str(len(glass["reports"]))
        made.add_row(str(number), glass["pose"] or "unknown", *figures)
    unplaced = (
        literal(f"Mask {index + 1} of {found.stems[at]} has no place: {glass['reason']}.")
        for glass in found.glasses[len(found.placed()) :]
        for at, index in glass["reports"]
    )
    return [literal(found.title(), "bold"), made, *unplaced, ""]


def drawn(tables: Sequence[LocatedTable]) -> "Figure":
    from matplotlib.figure import Figure

    from examiner.display.figure import draw_shapes

    across, down = min(len(tables), 3), math.ceil(len(tables) / 3)
    figure = Figure(figsize=(5 * across, 4.1 * down + 0.3), layout="constrained")
    figure.supxlabel(
        "From above: +x is up and +y left. ▲ camera; small ring: width unknown.", size=9
    )
    for at, found in enumerate(tables, 1):
        spots = [
            Spot(
                f"{n} {g['pose'] or ''}", "found", (g["x_mm"], g["y_mm"]), (g["width_mm"] or 0) / 2
            )
            for n, g in enumerate(found.placed(), 1)
        ]
        axes = figure.add_subplot(down, across, at, aspect="equal")
        axes.set_title(printable(found.title()[-50:]), size=10)
        draw_shapes(axes, plan_of(found.stations, spots, None))
    return figure
