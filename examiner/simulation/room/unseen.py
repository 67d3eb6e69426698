"""Things that only `dining` has, so that what learnt from `room` meets some that are new to it."""

import numpy as np

from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import CIRCLE, Finish, Sheet, lump, tube, turned
from examiner.simulation.room.things import GLAZE, MOIST, STEEL, Parts, food


def pot(paint: Painter) -> Parts:
    """For tea or coffee: of steel, or of china with a picture on it."""
    reach, high = paint.between(45, 75), paint.between(90, 190)
    line = [(0.7, 0), (1, 0.2), (0.95, 0.55), (0.55, 0.85), (0.15, 0.92), (0.15, 1), (0, 1)]
    arc = np.linspace(-1.7, 1.7, 9)
    handle = np.column_stack([-0.8 - 0.7 * np.cos(arc), 0 * arc, 0.5 + 0.25 * np.sin(arc)])
    spout, size = [(0.8, 0, 0.3), (1.3, 0, 0.45), (1.55, 0, 0.85)], np.array([reach, 1, high])
    shapes = turned(line * size[::2]), tube(handle * size, 6), tube(spout * size, (14, 10, 6))
    is_steel = paint.happens(0.6)
    tile, finish = (paint.flat(paint.white()), STEEL) if is_steel else (paint.view(), GLAZE)
    return [Sheet(shape, tile, finish) for shape in shapes]


def mill(paint: Painter) -> Parts:
    """Or a candlestick: anything turned on a lathe."""
    along = np.linspace(0, 1, 25)
    radii = 0.7 + 0.3 * np.cos(along * paint.between(5, 20)) * (1 - 0.4 * along)
    line = np.vstack([np.column_stack([radii, along]), (0, 1)])
    shape = turned(line * (paint.between(18, 35), paint.between(70, 220)))
    return [Sheet(shape, paint.flat(paint.dye()), paint.one_of((STEEL, STEEL, GLAZE)))]


def lamp(paint: Painter) -> Parts:
    reach, high = paint.between(40, 70), paint.between(110, 190)
    stand = turned([(0.7 * reach, 0), (0.6 * reach, 8), (6, 20), (6, high)])
    shade = turned([(reach, high), (0.6 * reach, high + 1.3 * reach)])
    glow = Finish(glow=paint.scale(0.3, 5))
    return [Sheet(stand, paint.flat((215, 180, 110)), STEEL), Sheet(shade, paint.fabric(), glow)]


def basket(paint: Painter) -> Parts:
    """Of wire, so that things show through it as through a glass."""
    reach, high = paint.between(55, 110), paint.between(40, 90)
    wire = paint.flat(paint.white())
    rim = np.column_stack([CIRCLE.real, CIRCLE.imag, np.ones(len(CIRCLE))]) * (reach, reach, high)
    rib = tube([(0, 0, 2), (0.6 * reach, 0, 3), (0.85 * reach, 0, high / 2), rim[0]], 1.5)
    ribs = (Sheet(rib, wire, STEEL).moved(turn=turn) for turn in np.angle(CIRCLE[:-1:2]))
    return [Sheet(tube(rim, 2), wire, STEEL), *ribs, *food(paint)]


def packet(paint: Painter) -> Parts:
    """A shiny bag with a picture on it."""
    radii = paint.between(40, 100), paint.between(30, 60), paint.between(12, 60)
    return [Sheet(lump(paint, radii, 0.5, 17), paint.view(), paint.one_of((GLAZE, MOIST, STEEL)))]
