"""A table that is given, by a layout file or a saved run, and the room that its solids take up."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from examiner.errors import Refusal, reading
from examiner.settings import AnyPath, Settings, checked, read_json
from examiner.simulation.cell import Cell
from examiner.simulation.forms import AROUND, LEVELS, Doubles, air_mm, outlines
from examiner.simulation.glass import MAX_GLASSES, Glass, Layout, stacked
from examiner.simulation.others import MAX_OTHERS, Other

Solid = Glass | Other
CLEARANCE_MM = 50
"""The camera keeps this far from everything."""
_TOUCHING_MM = 0.01


class TakenAway(Settings):
    """What `examine shrink` took off a table, each by the number that it had there."""

    glasses: dict[PositiveInt, Glass] = Field({}, max_length=MAX_GLASSES)
    others: dict[PositiveInt, Other] = Field({}, max_length=MAX_OTHERS)


class Given(Settings):
    """An arrangement that is not drawn from its number. These are a layout file's keys."""

    glasses: Annotated[Layout, Field(max_length=MAX_GLASSES)]
    others: Annotated[tuple[Other, ...], Field(max_length=MAX_OTHERS)] | None = None
    """None leaves them to the cell's clutter."""
    seed: Annotated[int, Field(ge=0, lt=2**64)] | None = None
    """None leaves it to the content and the secret."""
    taken_away: TakenAway | None = None
    """They are not drawn, but the camera, the table and each thing's look are as with them."""
    for_testing: bool = False
    """Whether it was cut from a table that nothing may be trained on."""

    def origin(self) -> dict[str, Any]:
        """Those two, as JSON, if they are set."""
        taken = self.taken_away and self.taken_away.model_dump(mode="json", exclude_none=True)
        values = {"taken_away": taken, "for_testing": self.for_testing}
        return {name: value for name, value in values.items() if value}

    def whole(self) -> tuple["Given", frozenset[int]]:
        """The table with all put back; and which of its glasses, then others, are not drawn."""
        solids: dict[str, list[Solid]] = {}
        absent = set()
        for name, taken in self.taken_away or TakenAway():
            before, own = sum(map(len, solids.values())), list(getattr(self, name) or ())
            for number in sorted(taken):
                absent.add(before + min(number - 1, len(own)))
                own.insert(min(number - 1, len(own)), taken[number])
            solids[name] = own
        return checked(Given, {**solids, "seed": self.seed}, "With taken_away"), frozenset(absent)

    def content(self) -> Any:
        """As JSON, for fingerprints."""
        values = self.model_dump(exclude_none=True, exclude={"for_testing"})
        return values if len(values) > 1 else values["glasses"]

    def placed(self, cell: Cell) -> Layout:
        """The glasses, with the shapes that the cell gives their kinds, and stacks nested."""
        glasses: list[Glass] = []
        stacks: dict[tuple[float, float], list[int]] = {}
        for index, glass in enumerate(self.glasses):
            with reading(f"glass {index + 1}"):
                glasses.append(_shaped(glass, cell))
            if glass.pose == "stacked":
                stacks.setdefault((glass.x_mm, glass.y_mm), []).append(index)
            elif glass.pose == "upright":
                stacks.setdefault((glass.x_mm, glass.y_mm), [index])
        for indices in stacks.values():
            for index, glass in zip(indices, stacked([glasses[i] for i in indices]), strict=True):
                glasses[index] = glass
        return tuple(glasses)


def _shaped(glass: Glass, cell: Cell) -> Glass:
    if glass.lift_mm and glass.pose != "stacked":
        raise Refusal(f"it is {glass.pose}, so it rests on the table. Remove lift_mm.")
    if not glass.base:
        if (form := cell.kind(glass.kind).form(glass.kind)) is None:
            raise Refusal(f"a {glass.kind} glass needs height_mm, width_mm and base.")
        glass = glass.with_form(form)
    elif glass.kind in cell.known_kinds and not cell.kind(glass.kind).base:
        raise Refusal(
            f"a {glass.kind} glass has a shape of its own. Remove base and any stem, or give the "
            "kind a base in the cell, under [kinds]."
        )
    glass.require(glass.pose)
    return glass


def read_layout(path: AnyPath) -> Given:
    return checked(Given, read_json(path), f"Layout file {path}")


def from_recipe(
    glasses: Iterable[Mapping[str, Any]], recipe: Mapping[str, Any] | None, where: str
) -> Given:
    """The arrangement of a scene that had these glasses' entries and this recipe."""
    return checked(Given, {**(recipe or {}), "glasses": list(glasses)}, where)


def distance_mm(solid: Solid, point: tuple[float, float, float]) -> float:
    """How far a point is from the solid, its hollow included, to about 0.1 mm, or 1 for a mesh."""
    heights = np.linspace(0, solid.top_mm, 201 if _is_mesh(solid) else 2001)
    if _is_mesh(solid):
        out = (point[:2] @ AROUND - _outlines(solid, heights)).max(axis=1)
    else:
        out = math.hypot(point[0] - solid.x_mm, point[1] - solid.y_mm) - solid.radius_mm(heights)
    return float(np.hypot(np.maximum(out, 0), point[2] - heights).min())


def intersect(one: Solid, other: Solid) -> bool:
    """Solids that only touch do not. A mesh counts as filled out to be convex at each height."""
    apart_mm = math.hypot(one.x_mm - other.x_mm, one.y_mm - other.y_mm)
    if apart_mm + _TOUCHING_MM >= one.reach_mm + other.reach_mm:
        return False
    top_mm = min(one.top_mm, other.top_mm)
    if not (_is_mesh(one) or _is_mesh(other)):
        heights = np.linspace(0, top_mm, 2001)
        radii = one.radius_mm(heights) + other.radius_mm(heights)
        return bool(radii.max() > apart_mm + _TOUCHING_MM)
    if not apart_mm and all(isinstance(g, Glass) and g.pose == "stacked" for g in (one, other)):
        return False
    both = (_outlines(each, top_mm * LEVELS) for each in (one, other))
    return any(air_mm(*pair) < -_TOUCHING_MM for pair in zip(*both, strict=True))


def _is_mesh(solid: Solid) -> bool:
    return isinstance(solid, Glass) and solid.is_mesh


def _outlines(solid: Solid, heights: Doubles) -> Doubles:
    if isinstance(solid, Glass) and solid.is_mesh:
        return outlines(solid.mesh_mm(), heights)
    return np.asarray((solid.x_mm, solid.y_mm) @ AROUND + solid.radius_mm(heights)[:, None])
