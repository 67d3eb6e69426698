"""Four to six glasses at random, well apart."""

from examiner.simulation.glass import Layout

from .draw import Draw, Place

APART_MM = 150
_THROWS = 100
_FRESH_STARTS = 3000


def lay_out(draw: Draw) -> Layout:
    count = 4 + draw.number % 3
    if not draw.cell.kind(draw.kind).is_plain:
        return draw.strew("ordinary", lambda: [draw.glass() for _ in range(count)], 2, APART_MM)
    for _ in range(_FRESH_STARTS):
        places = _scatter(draw, count)
        if len(places) == count:
            return tuple(glass for place in places for glass in draw.glass().at(*place))
    raise draw.too_small("ordinary", f"{count} glasses found no places {APART_MM} mm apart")


def _scatter(draw: Draw, count: int) -> list[Place]:
    """Up to `count` places; fewer if the first ones jam the zone."""
    places: list[Place] = []
    throws = _THROWS
    while throws and len(places) < count:
        place, throws = draw.throw([(other, APART_MM) for other in places], throws)
        places += [place] if place else []
    return places
