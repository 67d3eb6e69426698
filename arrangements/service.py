"""Two to six pieces of real glassware, most upright and some inverted, lying or stacked."""

from examiner.simulation.glass import HIGHEST_STACK_MM, Glass, Layout, Pose, stacked

from .draw import Draw, Unplaced

AIR_MM = 5
_UPRIGHT: tuple[Pose, ...] = ("upright",) * 6
_POSES: tuple[Pose, ...] = (*_UPRIGHT, "inverted", "lying")
_STACKED = 0.35
"""The chance, for a glass that nests."""
_ALIKE = 0.3
"""The chance that a glass is the twin of the one before, as on a laid table."""


def lay_out(draw: Draw) -> Layout:
    return draw.strew("service", lambda: _some(draw, 2 + draw.number % 5), AIR_MM)


def _some(draw: Draw, count: int) -> list[Unplaced]:
    kinds = draw.cell.kinds_of("service")
    some: list[Unplaced] = []
    while count > 0:
        if not some or draw.between(0, 1) > _ALIKE:
            glass = draw.sized(draw.one_of(kinds))
        if listed := draw.cell.kind(glass.kind).poses:
            pose = draw.one_of(listed)
        elif count > 1 and draw.between(0, 1) < _STACKED and _nests(glass):
            pose = "stacked"
        elif not glass.can_be(pose := draw.one_of(_POSES)):
            pose = "upright"
        some.append(draw.posed(glass, pose, most=3 if count > 2 else 2))
        count -= len(some[-1].glasses)
    return some


def _nests(glass: Glass) -> bool:
    if not glass.can_be("stacked"):
        return False
    return stacked([glass] * 2)[1].top_mm < min(1.7 * glass.height_mm, HIGHEST_STACK_MM)
