"""Four to six glasses at random, well apart."""

import math

from examiner.world.glass import Layout

from .draw import Draw

APART_MM = 150
_THROWS = 100
_FRESH_STARTS = 3000


def lay_out(draw: Draw) -> Layout:
    count = 4 + draw.number % 3
    for _ in range(_FRESH_STARTS):
        places = _scatter(draw, count)
        if len(places) == count:
            return tuple(draw.glass().at(*place) for place in places)
    raise draw.too_small("ordinary", f"{count} glasses found no places {APART_MM} mm apart")


def _scatter(draw: Draw, count: int) -> list[tuple[float, float]]:
    """Up to `count` places; fewer if the first ones jam the zone."""
    places: list[tuple[float, float]] = []
    for _ in range(_THROWS):
        place = draw.place()
        if all(math.dist(place, other) >= APART_MM for other in places):
            places.append(place)
            if len(places) == count:
                break
    return places
