"""Five to nine glasses of any kinds, at random, with air between them."""

from examiner.simulation.glass import Glass, Layout

from .draw import Draw, Unplaced

AIR_MM = 20
_THROWS = 100
_FRESH_STARTS = 300


def lay_out(draw: Draw) -> Layout:
    kinds = draw.cell.kinds_in_use

    def some() -> list[Unplaced]:
        return [draw.glass(draw.one_of(kinds)) for _ in range(5 + draw.number % 5)]

    if not all(draw.cell.kind(kind).is_plain for kind in kinds):
        return draw.strew("assorted", some, AIR_MM)
    glasses = some()
    for _ in range(_FRESH_STARTS):
        if layout := _scatter(draw, glasses):
            return layout
    raise draw.too_small("assorted", f"{len(glasses)} glasses found no places {AIR_MM} mm apart")


def _scatter(draw: Draw, glasses: list[Unplaced]) -> Layout | None:
    """None if the first ones jam the zone."""
    placed: list[Glass] = []
    for glass in glasses:
        taken = [((g.x_mm, g.y_mm), g.reach_mm + AIR_MM + glass.reach_mm) for g in placed]
        place, _ = draw.throw(taken, _THROWS)
        if place is None:
            return None
        placed += glass.at(*place)
    return tuple(placed)
