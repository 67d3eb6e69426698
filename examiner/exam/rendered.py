"""The exam that we draw ourselves, from a cell and layouts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from examiner.errors import Refusal
from examiner.identity import ExamIdentity
from examiner.picture import Camera
from examiner.scene import Key, Scene, TrueGlass
from examiner.sensors.exact import exact_view
from examiner.world.cell import Cell
from examiner.world.glass import Layout, kind_of
from examiner.world.render import render_all

if TYPE_CHECKING:  # mypy and import-linter know the folder by its name in the checkout
    import arrangements
else:
    from examiner import arrangements

CLEARANCE_MM = 50
PUBLISHED = Key(*arrangements.PUBLISHED)
FAMILIES: tuple[str, ...] = tuple(arrangements.FAMILIES)


@dataclass(frozen=True)
class RenderedExam:
    identity: ExamIdentity
    cell: Cell
    given: Mapping[Key, Layout] = field(default_factory=dict)
    """Layouts that are not drawn from their key: given by hand, or read from a saved run."""
    secret: bytes | None = field(default=None, repr=False)
    has_silhouettes = True
    exported_from = None

    def layout(self, key: Key) -> Layout:
        if key in self.given:
            return self.given[key]
        return arrangements.lay_out(*key, self.cell, self.secret)

    def scene(self, key: Key) -> Scene:
        layout, cell = self.layout(key), self.cell
        kind = kind_of(layout)
        renderings = render_all(layout, self._cameras, cell.shape, cell.camera.far_mm)
        return Scene(
            key=key,
            kind=kind,
            sizes=cell.sizes(kind),
            glasses=tuple(TrueGlass(g.kind, g.x_mm, g.y_mm, g.width_mm, g.entry()) for g in layout),
            views=tuple(map(exact_view, renderings)),
        )

    def copy_to(self, folder: Path) -> None:
        """There is nothing to keep: a run's marks hold the layouts."""

    @property
    def notes(self) -> tuple[str, ...]:
        standard = Cell()
        moved = (self.cell.zone, self.cell.kinds) != (standard.zone, standard.kinds)
        if moved and self.secret is None and PUBLISHED in self.identity.keys():
            return (
                "Ordinary 10038 is the published layout, whatever the cell: its glasses keep to "
                "neither this zone nor these sizes. To leave it out: --first 10100",
            )
        return ()

    def check(self) -> None:
        """Refuse now, not an hour into the run, any arrangement that the cell cannot set."""
        # The standard cell has room for every family, and its camera clears the tallest glass.
        for key in self.given if self.cell == Cell() else self.identity.keys():
            self._check_clearance(key)

    def _check_clearance(self, key: Key) -> None:
        for number, glass in enumerate(self.layout(key), 1):
            for station, at in enumerate((s.position_mm for s in self.cell.stations), 1):
                beside = math.hypot(at[0] - glass.x_mm, at[1] - glass.y_mm) - glass.reach_mm
                if max(beside, at[2] - glass.height_mm) >= CLEARANCE_MM:
                    continue
                if (gap := glass.distance_mm(at)) < CLEARANCE_MM:
                    raise Refusal(
                        f"The camera at station {station} is {gap:.1f} mm from glass {number} of "
                        f"{key.family} {key.number}; it must keep {CLEARANCE_MM} mm clear. "
                        "Raise or move the station, or use lower glasses."
                    )

    @cached_property
    def _cameras(self) -> list[Camera]:
        return self.cell.cameras()
