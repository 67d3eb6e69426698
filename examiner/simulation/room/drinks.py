"""Glasses with their drinks. A cloudy drink or a head of foam is an opaque shape in the hollow."""

import numpy as np

from examiner.simulation.glass import Glass
from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import Finish, Sheet, turned
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.materials import DRINKS, clear_glass
from examiner.simulation.tracer.solids import Mesh, Solid

_WATER, _WHITE, _BEER, _RED, _COLA = DRINKS
_CLEAR = (*DRINKS, _WATER, _WATER, _BEER, _BEER, _RED, (0.002, 0.02, 0.025), (0.006, 0.025, 0.09))
_CLOUDY = ((245, 160, 25), (250, 200, 60), (240, 236, 222), (175, 125, 80), (205, 55, 45))
_RAYS = 48


def pour(glass: Glass, look: Look, paint: Painter) -> tuple[Solid, list[Sheet]]:
    full = paint.between(0.25, 0.88) * (paint.happens(look.drinks) and glass.pose == "upright")
    drink, is_cloudy = paint.one_of(_CLEAR), paint.happens(0.18)
    solid = clear_glass(glass, look, paint, (drink, 0 if is_cloudy else full))
    if full and is_cloudy:
        juice = paint.mottled(paint.flat(paint.one_of(_CLOUDY), 32), 0.015)
        return solid, _fill(glass, solid, full, juice)
    if full and drink in (_BEER, _COLA) and paint.happens(0.65):
        foam = paint.mottled(paint.flat((240, 228, 200), 64), 0.03)
        return solid, _fill(glass, solid, paint.between(0.15, 0.8), foam, most_mm=28)
    return solid, []


def _fill(
    glass: Glass, solid: Solid, share: float, tile: np.ndarray, most_mm: float = 2000
) -> list[Sheet]:
    """That share of what is still empty. The hollow is sounded with rays, so any shape will do."""
    mesh, axis = Mesh([solid], 24), (glass.x_mm + 0.1, glass.y_mm + 0.2)
    start = np.array([[*axis, glass.height_mm]], np.float32).T
    depth = mesh.meet(start, np.array([[0], [0], [-1]], np.float32)).distance.sum()
    z = glass.height_mm - depth + np.linspace(0.6, min(share * depth, most_mm), _RAYS // 4)
    starts = np.column_stack([np.tile(axis, (_RAYS, 1)), z.repeat(4)]).T.astype(np.float32)
    ways = np.exp(1.7j * (np.arange(_RAYS) % 4))
    hits = mesh.meet(starts, np.array([ways.real, ways.imag, 0 * ways.real], np.float32))
    if depth < 5 or len(hits.rays) < _RAYS:
        return []
    radii = hits.distance.reshape(-1, 4).min(axis=1) - 0.4
    line = [(0, z[0]), *zip(radii, z, strict=True), (radii[-1], z[-1]), (0, z[-1])]
    # It glows a little, as light spreads through it.
    return [Sheet(turned(line), tile, Finish(glow=0.22)).moved(complex(glass.x_mm, glass.y_mm))]
