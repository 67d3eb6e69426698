"""What each solid is made of: the glass, its drink, and the colours of other objects."""

import numpy as np

from examiner.simulation.glass import Glass
from examiner.simulation.others import Other
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.maps import Chance
from examiner.simulation.tracer.skins import Colour
from examiner.simulation.tracer.solids import Face, Medium, Solid, hollow

DRINKS: tuple[Colour, ...] = (
    (0.0003, 0.0001, 0.0001),  # water
    (0.001, 0.003, 0.016),  # white wine
    (0.003, 0.012, 0.06),  # beer
    (0.012, 0.12, 0.09),  # red wine
    (0.03, 0.07, 0.14),  # cola
)


def clear_glass(
    glass: Glass, look: Look, chance: Chance, poured: tuple[Colour, float] | None = None
) -> Solid:
    """`poured` is what its drink absorbs and how full it is. Without that, the look decides."""
    wall_mm, base_mm = chance.between(*look.wall_mm), chance.between(*look.base_mm)
    passed = 1 - min(chance.between(*look.tint), 0.999) * (1 - chance.colour(1, (0.05, 0.65)))
    body = Medium(chance.between(*look.index), tuple((-np.log(passed) / 10).tolist()))
    scatter = chance.between(*look.scatter)
    smudge = chance.between(0.15, 0.5) * chance.happens(look.smudged)
    drink = chance.one_of(DRINKS)
    drink, full = poured or (drink, chance.between(0.25, 0.8) * chance.happens(look.drinks))
    faces = hollow(glass, wall_mm, base_mm, body, Medium(1.34, drink), full)
    return Solid(glass.x_mm, glass.y_mm, faces, scatter, smudge=smudge)


def opaque(other: Other, chance: Chance) -> Solid:
    white = chance.happens(0.15 if other.kind == "bottle" else 0.5)
    colour = chance.colour(chance.between(0, 0.1) if white else chance.between(0.3, 0.85))
    colour *= chance.between(0.65, 0.85) if white else chance.between(0.08, 0.7)
    glaze = Face(other.profile_mm(), Medium(chance.between(1.25, 1.55)))
    return Solid(other.x_mm, other.y_mm, (glaze,), 1.0, tuple(colour.tolist()))
