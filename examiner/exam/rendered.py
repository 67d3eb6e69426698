"""The exam that we draw ourselves, from a cell and layouts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module

from examiner.errors import Refusal
from examiner.identity import ExamIdentity
from examiner.picture import Camera
from examiner.scene import Key, Scene, TrueGlass
from examiner.world.cell import Cell
from examiner.world.glass import Layout, kind_of
from examiner.world.render import render_all

CLEARANCE_MM = 50
_arrangements = import_module("examiner.arrangements")
PUBLISHED = Key(*_arrangements.PUBLISHED)
FAMILIES: tuple[str, ...] = tuple(_arrangements.FAMILIES)


@dataclass(frozen=True)
class RenderedExam:
    identity: ExamIdentity
    cell: Cell
    given: Mapping[Key, Layout] = field(default_factory=dict)
    """Layouts that are not drawn from their key: given by hand, or read from a saved run."""
    secret: bytes | None = field(default=None, repr=False)

    def layout(self, key: Key) -> Layout:
        if key in self.given:
            return self.given[key]
        drawn: Layout = _arrangements.lay_out(*key, self.cell, self.secret)
        return drawn

    def scene(self, key: Key) -> Scene:
        layout, cell = self.layout(key), self.cell
        kind = kind_of(layout)
        return Scene(
            key=key,
            kind=kind,
            sizes=cell.sizes(kind),
            glasses=tuple(TrueGlass(g.kind, g.x_mm, g.y_mm, g.width_mm, g.entry()) for g in layout),
            views=render_all(layout, self._cameras, cell.shape, cell.camera.far_mm),
        )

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
