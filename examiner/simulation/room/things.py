"""What stands on and around the table, and is no glass. Each is made at the origin."""

import numpy as np

from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import CIRCLE, Finish, Sheet, block, lump, tube, turned
from examiner.simulation.tracer.solids import Face, Medium

Parts = list[Sheet | Face]
"""A `Face` is clear."""

GLAZE, MOIST, STEEL = Finish(gloss=1), Finish(gloss=0.45), Finish(gloss=0.9, metal=1)


def _food(paint: Painter, reach: float, up: float) -> list[Sheet]:
    """A round like a pizza, or a heap; and loose pieces."""
    sheets, is_round = [], paint.happens(0.35)
    if is_round:
        crust = [(1, 0), (1.03, 7), (0.99, 14), (0.92, 16), (0.85, 9)]
        ring = reach * CIRCLE * (1 + 0.025 * np.sin(np.angle(CIRCLE) * 5) * paint.normal(1))
        baked = paint.mottled(paint.flat((215, 160, 90), 96), 0.13)
        sheets.append(Sheet(turned(crust, ring), baked, from_above=True))
    radii = np.array([0.92, 0.92, 0.07] if is_round else [0.85, paint.between(0.5, 0.85), 0.22])
    heap = lump(paint, radii * reach, 0.06 if is_round else 0.4, 23)
    heap[..., 2] += paint.normal(*heap.shape[:2]) * reach / 90
    sheets.append(Sheet(heap, paint.food(256 if reach > 70 else 96), MOIST, from_above=True))
    for _ in range(paint.whole(0, 2)):
        tile, size = paint.mottled(paint.flat(paint.edible(), 32), 0.1), paint.scale(0.1, 0.3)
        shape = np.array([paint.scale(1, 2.2), paint.scale(0.4, 1), paint.scale(0.3, 0.9)])
        piece = Sheet(lump(paint, shape * size * reach, 0.45), tile, MOIST)
        for _ in range(paint.whole(1, int(1.1 / size))):
            out = paint.between(0.1, 0.7)
            place = out * reach * np.exp(1j * paint.angle())
            lift = radii[2] * reach * (1.7 - 2 * out)
            sheets.append(piece.moved(place, paint.angle(), lift))
    return [sheet.moved(up=up) for sheet in sheets]


def _china(paint: Painter, profile: np.ndarray, ring: np.ndarray = CIRCLE) -> Sheet:
    colour = paint.white() if paint.happens(0.7) else paint.dye()
    tile = paint.flat(colour, 128)
    if paint.happens(0.35):
        band = slice(paint.whole(30, 55), paint.whole(60, 100))
        tile[band] = paint.pattern(colour)[band]
    return Sheet(turned(profile, ring), tile, GLAZE)


def plate(paint: Painter) -> Parts:
    reach, high = paint.between(70, 150), paint.between(14, 26)
    radii, z = (0.6, 0.98, 1, 0.97, 0.74, 0.64, 0.6, 0), (0, 0.8, 0.95, 1, 0.6, 0.25, 0.2, 0.2)
    line = np.column_stack([radii, z])
    squarish = CIRCLE / (CIRCLE.real**6 + CIRCLE.imag**6) ** (1 / 6) * 0.85
    dish = _china(paint, line * (reach, high), squarish if paint.happens(0.2) else CIRCLE)
    return [dish, *(_food(paint, reach * paint.between(0.55, 0.85), 5) * paint.happens(0.8))]


def bowl(paint: Painter) -> Parts:
    reach = paint.between(35, 95)
    high = reach * paint.between(0.55, 1)
    line = [(0.45, 0), (0.75, 0.25), (0.93, 0.6), (1, 0.98), (0.97, 1), (0.94, 0.97), (0.86, 0.6)]
    dish = _china(paint, np.multiply([*line, (0.65, 0.27), (0, 0.1)], (reach, high)))
    dish = dish._replace(finish=STEEL) if paint.happens(0.12) else dish
    return [dish, *(_food(paint, 0.8 * reach, 0.6 * high) * paint.happens(0.7))]


def mug(paint: Painter) -> Parts:
    """Or, with no handle, a paper cup."""
    reach, high, foot = paint.between(33, 46), paint.between(55, 115), paint.between(0.6, 1)
    belly = paint.between((1 + foot) / 2, 1)
    line = [(foot, 0), (belly, 0.45), (1, 0.97), (0.96, 1), (0.91, 0.97), (belly - 0.1, 0.45)]
    body = _china(paint, np.multiply([*line, (0, 0.1)], (reach, high)))
    parts: Parts = [body._replace(tile=paint.page()) if paint.happens(0.25) else body]
    if paint.happens(0.8):
        arc = np.linspace(-1.8, 1.8, 9)
        path = np.column_stack([reach * (belly + 0.65 * np.cos(arc)), 0 * arc, np.sin(arc)])
        handle = tube(path * (1, 1, 0.28 * high) + (0, 0, high / 2), 5)
        parts.append(Sheet(handle, body.tile[:2], GLAZE))
    if paint.happens(0.6):
        coffee = paint.flat(paint.one_of(((35, 18, 10), (170, 120, 70), (120, 55, 15))))
        level = turned([(reach * belly * 0.93, 0.8 * high), (0, 0.8 * high)])
        parts.append(Sheet(level, coffee, GLAZE))
    return parts


def _vessel(paint: Painter, line: np.ndarray, clear: float, dressed: float = 0.8) -> Parts:
    """Of glass, tinted or not and full or not, or else opaque; with a label and a cap."""
    (reach, shoulder), (neck, top) = line[2], line[-1]
    parts: Parts = []
    if paint.happens(clear):
        tints = (*[(0.002, 0.001, 0.002)] * 4, (0.3, 0.08, 0.4), (0.1, 0.3, 0.9))
        tint, outside = np.array(paint.one_of(tints)), np.vstack([(0, 0), line])
        if paint.happens(0.5):
            parts.append(Face(np.vstack([outside, (0, top)]), Medium(1.36, tuple(tint / 6))))
        else:
            inside = np.vstack([line[:1:-1] - (2.5, 0), (reach - 4, 7), (0, 7)])
            parts.append(Face(np.vstack([outside, inside]), Medium(1.5, tuple(tint))))
    else:
        finish = STEEL if paint.happens(0.2) else GLAZE
        parts.append(Sheet(turned([*line, (0, top)]), paint.flat(paint.dye()), finish))
    if paint.happens(dressed):
        ends = paint.between(0.1, 0.4), paint.between(0.7, 0.98)
        arc = CIRCLE[: paint.whole(18, 37)]
        label = turned([(reach + 0.5, shoulder * end) for end in ends], arc)
        parts.append(Sheet(label, paint.page(128), MOIST))
    if paint.happens(dressed):
        low, neck = top - paint.between(10, 0.2 * top + 10), neck + 1.5
        cap = turned([(neck, low), (neck, top + 1), (neck, top + 1), (0, top + 1)])
        parts.append(Sheet(cap, paint.flat(paint.dye()), paint.one_of((STEEL, MOIST))))
    return parts


def bottle(paint: Painter) -> Parts:
    reach, high, at = paint.between(26, 42), paint.between(160, 310), paint.between(0.5, 0.7)
    neck, ease = paint.between(12, 15), np.linspace(0, 1, 7)
    radii = neck + (reach - neck) * (1 + np.cos(np.pi * ease)) / 2
    shoulder = np.column_stack([radii, high * (at + ease * paint.between(0.12, 0.26))])
    return _vessel(paint, np.vstack([(reach - 4, 0), (reach, 5), shoulder, (neck, high)]), 0.75)


def jar(paint: Painter) -> Parts:
    """Or a can, a vase or a salt cellar."""
    reach, neck = paint.between(20, 50), paint.between(0.6, 0.86)
    thread = [(neck + 0.06 * (n % 2), 0.88 + 0.02 * n) for n in range(7)]
    line = [(0.9, 0), (1, 0.05), (1, 0.74), (0.95, 0.8), *thread]
    return _vessel(paint, np.multiply(line, (reach, paint.between(65, 150))), 0.7, 0.45)


def candle(paint: Painter) -> Parts:
    reach, high = paint.between(11, 35), paint.between(30, 140)
    wax = turned([(reach, 0), (reach, high), (reach, high), (0, high - 3)])
    flame = Sheet(lump(paint, (5, 5, 14), 0.1), paint.flat((255, 205, 120)), Finish(glow=30))
    glow = Finish(glow=paint.scale(0.1, 12))
    return [Sheet(wax, paint.flat((240, 210, 160)), glow), flame.moved(up=high)]


def cutlery(paint: Painter) -> Parts:
    """A knife, a spoon or a fork."""
    steel, head = paint.flat((205, 203, 198)), paint.one_of(((9, 10, 9, 2), (12, 19, 16, 2), None))
    x, z = [-100, -95, -50, 10, 35, 55, 80, 100], [3, 3, 6, 11, 8, 4, 5, 9]
    path = np.column_stack([x, np.zeros(8), z])
    if head:
        return [Sheet(tube(path, (1, 9, 7, 4, *head), 0.25), steel, STEEL)]
    tines = (tube(np.add(path[5:], (0, y, 0)), (2.6, 2, 0.7)) for y in (-9, -3, 3, 9))
    return [Sheet(s, steel, STEEL) for s in (tube(path[:6], (1, 9, 7, 4, 9, 12), 0.25), *tines)]


def _leaf(x_mm: float, y_mm: float, z_mm: np.ndarray) -> np.ndarray:
    x, y = np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in z_mm.shape[::-1]))
    return np.dstack([x * x_mm, y * y_mm, z_mm])


def napkin(paint: Painter) -> Parts:
    folds = 1 + np.abs(paint.normal(7, 8)) * paint.scale(1, 16)
    folds[[0, -1]] = folds[:, [0, -1]] = 1
    points = _leaf(paint.between(120, 220), paint.between(70, 130), folds)
    points[..., :2] += paint.normal(7, 8, 2) * folds.mean() / 2
    return [Sheet(points, paint.flat(paint.white()) if paint.happens(0.6) else paint.fabric())]


def scrap(paint: Painter) -> Parts:
    """Crumpled foil, or a sachet."""
    is_foil, long = paint.happens(0.5), paint.scale(40, 130)
    creases = np.abs(paint.normal(9, 11)) * (long / 10 if is_foil else 1)
    points = _leaf(long, 0.6 * long, 1 + creases)
    points[..., :2] += paint.normal(9, 11, 2) * long / 25 * is_foil
    tile, finish = (paint.flat(paint.white()), STEEL) if is_foil else (paint.page(96), GLAZE)
    return [Sheet(points, tile, finish)]


def cable(paint: Painter) -> Parts:
    along = np.linspace(0, 1, 40)
    bends = np.cumsum(np.exp(1j * (paint.between(2, 14) * along + 2 * np.sin(9 * along))))
    line = (bends - bends.mean()) * paint.between(5, 9)
    path = np.column_stack([line.real, line.imag, 3 + 12 * np.sin(7 * along) ** 2])
    return [Sheet(tube(path, 2.2), paint.flat(paint.one_of((paint.white(), (25, 25, 25)))), GLAZE)]


def paper(paint: Painter) -> Parts:
    long = paint.between(80, 280)
    return [Sheet(_leaf(long, 0.7 * long, 0.5 + 2 * paint.uniform(3, 3)), paint.page(256), MOIST)]


def box(paint: Painter) -> Parts:
    """A carton, a book or a telephone."""
    sizes = paint.between(60, 190), paint.between(45, 110), paint.scale(8, 170)
    tile = paint.page() if paint.happens(0.7) else paint.flat((25, 25, 28))
    return [Sheet(block(*sizes), tile, paint.one_of((GLAZE, MOIST)), from_above=sizes[2] < 45)]


def screen(paint: Painter) -> Parts:
    """A laptop, or a menu on a stand."""
    wide, tile = paint.between(110, 300), paint.page()
    tile[:6] = tile[-6:] = tile[:, :6] = tile[:, -6:] = 20
    lid = _leaf(wide, 0.2 * wide, np.array([[8, 8], [0.65 * wide] * 2]))
    lid[..., 1] += 0.4 * wide
    keys = paint.flat(paint.dye(), 96)
    keys[8:56, 6:90][(np.arange(48) % 8 > 1)[:, None] & (np.arange(84) % 6 > 0)] = paint.dye()
    lit = Sheet(lid, tile, Finish(gloss=0.8, glow=paint.scale(0.1, 2)))
    return [lit, Sheet(block(wide, 0.6 * wide, 10), keys, MOIST, from_above=True)]


def food(paint: Painter) -> Parts:
    """A fruit or a loaf."""
    size, is_fruit = paint.between(25, 45), paint.happens(0.5)
    radii = np.multiply(size, (1, 1, 0.95) if is_fruit else (paint.between(1.2, 2.5), 1.2, 0.8))
    tile = paint.mottled(paint.flat(paint.edible(), 96), 0.03 if is_fruit else 0.12)
    return [Sheet(lump(paint, radii, 0.15, 13), tile, Finish(gloss=0.75 * is_fruit))]


def plant(paint: Painter) -> Parts:
    high = paint.between(70, 160)
    vase = np.array([(25, 0), (42, high / 3), (30, high * 0.8), (22, high)])
    parts: Parts = [_china(paint, vase)]
    for colour in ((60, 105, 40), paint.dye()):
        leaf = lump(paint, (20, 11, 9), 0.7, 7) + np.array([24, 0, 0])
        sprig = Sheet(leaf, paint.mottled(paint.flat(colour, 16), 0.15))
        parts += [sprig.moved(0, paint.angle(), high + paint.between(-5, 55)) for _ in range(8)]
    return parts


def _skin(paint: Painter) -> np.ndarray:
    shade = paint.between(0.35, 1)
    return paint.mottled(paint.flat((232 * shade**0.8, 180 * shade, 155 * shade**1.15), 32), 0.03)


def hand(paint: Painter) -> Parts:
    skin = _skin(paint)
    path = np.column_stack([(-170, -165, -40, 0, 50, 70), [0] * 6, (42, 42, 26, 26, 32, 32)])
    parts: Parts = [Sheet(tube(path, (1, 42, 29, 33, 42, 25), 0.65), skin)]
    for y in (-30, -10, 10, 30):
        bent = np.array([(50, y, 36), (95, y * 1.1, 42), (122, y * 1.2, 25), (134, y * 1.2, 8)])
        parts.append(Sheet(tube(bent, (11, 10, 9, 6)), skin))
    return [*parts, Sheet(tube(path[:3], (1, 50, 38), 0.8), paint.fabric())]


def person(paint: Painter) -> Parts:
    """Seated, with the table's top at z = 0."""
    clothes, skin, up = paint.fabric(), _skin(paint), paint.between(-120, 30)
    head = skin.copy()
    head[: paint.whole(8, 14)] = np.multiply((120, 85, 55), paint.between(0.1, 1.2))
    parts = [Sheet(lump(paint, (120, 200, 380), 0.15, 17), clothes).moved(up=up - 340)]
    for y in (-190, 190):
        arm = np.array([(0, y * 0.6, 310), (0, y, 260), (-30, y * 1.25, 60), (-110, y * 0.7, -40)])
        parts.append(Sheet(tube(arm, (30, 55, 45, 35)), paint.one_of((skin, clothes))).moved(up=up))
    return [*parts, Sheet(lump(paint, (92, 78, 115), 0.1, 13), head).moved(up=up + 350)]


def chair(paint: Painter) -> Parts:
    tile = paint.mottled(paint.flat(np.multiply((170, 105, 60), paint.scale(0.15, 1.2)), 32), 0.06)
    top, slats = paint.between(100, 280), paint.whole(2, 7)
    post = Sheet(block(22, paint.between(18, 45), top + 700), tile, MOIST)
    parts: Parts = [post.moved(1j * y + 120, up=-700) for y in np.linspace(-190, 190, slats)]
    parts.append(Sheet(block(28, 430, 70), tile, MOIST).moved(120, up=top - 60))
    return [*parts, Sheet(block(400, 420, 40), paint.fabric(), from_above=True).moved(-80, up=-320)]


def furniture(paint: Painter) -> Parts:
    tile = paint.one_of((paint.fabric, paint.page, paint.view))()
    sizes = paint.between(100, 400), paint.between(300, 900), paint.between(400, 1600)
    return [Sheet(block(*sizes), tile, MOIST).moved(up=-750)]
