"""Random draws that never change: only `Random.random`, whose stream Python promises to keep."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from examiner.errors import Refusal, reading
from examiner.simulation.cell import Cell
from examiner.simulation.forms import AROUND, Doubles, air_mm, outline
from examiner.simulation.glass import Glass, Layout, Pose, posed

T = TypeVar("T")
Place = tuple[float, float]
_THROWS = 100
_TRIES = 10
_FRESH_STARTS = 30


def to_micron(mm: float) -> float:
    """Rounding hides the last bits, in which machines' sines may differ."""
    return round(mm, 3)


def _is_clear(place: Place, taken: Sequence[tuple[Place, float]], slack_mm: float = 0) -> bool:
    for other, apart_mm in taken:  # noqa: SIM110 (twice as fast as all())
        if math.dist(place, other) + slack_mm < apart_mm:
            return False
    return True


class Unplaced(NamedTuple):
    """A glass or a stack, at the origin."""

    glasses: Layout

    @property
    def height_mm(self) -> float:
        return self.glasses[-1].top_mm

    @property
    def reach_mm(self) -> float:
        return max(glass.reach_mm for glass in self.glasses)

    def outline(self) -> Doubles:
        return outline(np.vstack([glass.mesh_mm()[0] for glass in self.glasses])).round(3)

    def at(self, x_mm: float, y_mm: float) -> Layout:
        return tuple(g.model_copy(update={"x_mm": x_mm, "y_mm": y_mm}) for g in self.glasses)


@dataclass(frozen=True)
class Draw:
    random: Random
    cell: Cell
    number: int

    @cached_property
    def kind(self) -> str:
        kinds = self.cell.kinds_in_use
        return kinds[self.number % len(kinds)]

    def between(self, least: float, most: float) -> float:
        return least + (most - least) * self.random.random()

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.random.random() * len(choices))]

    def size(self, least: float, most: float) -> float:
        return min(max(to_micron(self.between(least, most)), least), most)

    def sized(self, kind: str) -> Glass:
        ranges = self.cell.kind(kind)
        return ranges.glass(kind, {key: self.size(*s) for key, s in ranges.drawn(kind).items()})

    def glass(self, kind: str | None = None) -> Unplaced:
        kind = kind or self.kind
        glass = self.sized(kind)
        if self.cell.kind(kind).is_plain:
            return Unplaced((glass,))
        return self.posed(glass, self.one_of(self.cell.kind(kind).poses or ["upright"]))

    def posed(self, glass: Glass, pose: Pose, most: int = 3) -> Unplaced:
        """At any turn. A stack is of two glasses, or up to `most`."""
        count = self.one_of(range(2, most + 1)) if pose == "stacked" else 1
        turns = [round(self.between(0, 360), 1) for _ in range(count)]
        with reading(f"kinds {glass.kind} poses"):
            return Unplaced(posed(glass, pose, turns))

    def strew(
        self, family: str, some: Callable[[], list[Unplaced]], gap_mm: float, apart_mm: float = 0
    ) -> Layout:
        """Throw `some()` into the zone, with a gap between their footprints and their places
        apart. If they jam it, others are drawn."""
        for _ in range(_FRESH_STARTS):
            items = [(each, each.outline()) for each in some()]
            items.sort(key=lambda item: -item[1].sum())  # the largest need the most room
            for _ in range(_TRIES):
                if layout := self._strewn(items, gap_mm, apart_mm):
                    return layout
        raise self.too_small(family, f"its glasses found no places with {gap_mm:g} mm between them")

    def _strewn(
        self, items: list[tuple[Unplaced, Doubles]], gap_mm: float, apart_mm: float
    ) -> Layout:
        layout: Layout = ()
        outlines: list[Doubles] = []
        for each, own in items:
            taken, throws = [((glass.x_mm, glass.y_mm), apart_mm) for glass in layout], _THROWS
            while True:
                place, throws = self.throw(taken, throws)
                if place is None:
                    return ()
                there = own + place @ AROUND
                if all(air_mm(there, other) >= gap_mm for other in outlines):
                    break
            layout += each.at(*place)
            outlines.append(there)
        return layout

    def throw(self, taken: Sequence[tuple[Place, float]], throws: int) -> tuple[Place | None, int]:
        """A random place in the zone that keeps its distance from each of the places taken.

        Also gives how many of the throws are left. The place is None if they ran out.
        """
        (left, right), (front, back) = self.cell.zone.x_mm, self.cell.zone.y_mm
        share = self.random.random
        for left_over in reversed(range(throws)):
            x_mm, y_mm = left + (right - left) * share(), front + (back - front) * share()
            # Most throws miss by far, and rounding would be most of their cost.
            if _is_clear((x_mm, y_mm), taken, slack_mm=0.01):
                place = to_micron(x_mm), to_micron(y_mm)
                if _is_clear(place, taken):
                    return place, left_over
        return None, 0

    def line(self) -> list[Unplaced]:
        """Three glasses, tallest first."""
        return sorted((self.glass() for _ in range(3)), key=lambda glass: -glass.height_mm)

    def across_centre(self, placed: Iterable[tuple[Unplaced, float]]) -> Layout:
        """Stand glasses at signed distances from the zone's centre, along a random direction."""
        zone, angle = self.cell.zone, self.between(0, 2 * math.pi)
        layout: list[Glass] = []
        for glass, out_mm in placed:
            x_mm = to_micron(sum(zone.x_mm) / 2 + out_mm * math.cos(angle))
            y_mm = to_micron(sum(zone.y_mm) / 2 + out_mm * math.sin(angle))
            if zone.holds(x_mm, y_mm):
                layout += glass.at(x_mm, y_mm)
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
