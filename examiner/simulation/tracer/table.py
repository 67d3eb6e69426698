"""The table top: a tile of colour that repeats without a seam, and what lies flat on it.

`cloth`'s patterns, coasters and stains are `bar`'s: nothing that is trained may use or copy them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from examiner.picture import Floats
from examiner.simulation.glass import Glass
from examiner.simulation.quadrics import Doubles
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.maps import Chance, blur, read
from examiner.simulation.tracer.prints import printed

SIDE = 512
TEXEL_MM = 1.2


class TableMap(NamedTuple):
    """A map of part of the table. Beyond it, its edge goes on."""

    planes: Floats
    left_mm: float
    top_mm: float
    cell_mm: float

    def at(self, x: Floats, y: Floats, channels: int) -> Floats:
        column, row = (x - self.left_mm) / self.cell_mm, (y - self.top_mm) / self.cell_mm
        return read(self.planes[:channels], column, row)

    def places(self) -> tuple[Floats, Floats]:
        """x as a row and y as a column."""
        y, x = (np.arange(n, dtype=np.float32) * self.cell_mm for n in self.planes.shape[1:])
        return x + self.left_mm, y[:, None] + self.top_mm


@dataclass(frozen=True)
class Surface:
    tile: Floats
    gloss: float
    turn_rad: float
    marks: TableMap | None = None
    """What lies flat on it: the share of the tile that still shows, then the colour added."""

    @cached_property
    def _smooth(self) -> Floats:
        return np.array([blur(plane, 3, cv2.BORDER_REFLECT) for plane in self.tile])

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.tile[:, ::4, ::4].mean(axis=(1, 2))[:, None])

    def colour(self, x: Floats, y: Floats, pixel_mm: Floats, channels: int) -> Floats:
        """Averaged over about `pixel_mm`, so that a far table does not shimmer."""
        cos, sin = math.cos(self.turn_rad) / TEXEL_MM, math.sin(self.turn_rad) / TEXEL_MM
        side = self.tile.shape[1]
        u, v = cos * x + sin * y + side / 2, cos * y - sin * x + side / 2
        u, v = u - side * np.floor(u / side), v - side * np.floor(v / side)
        colour = read(self.tile[:channels], u, v, cv2.BORDER_WRAP)
        far = np.flatnonzero(pixel_mm > 2.5 * TEXEL_MM)
        if len(far):
            texels = pixel_mm[far] / TEXEL_MM
            smooth = read(self._smooth[:channels], u[far], v[far])
            smooth += (self.mean[:channels] - smooth) * np.clip(texels / 30 - 0.3, 0, 1)
            smooth += (colour.take(far, axis=1) - smooth) * np.clip(1.5 - texels / 5, 0, 1)
            colour[:, far] = smooth
        if self.marks is None:
            return colour
        marks = self.marks.at(x, y, channels + 1)
        return np.asarray(colour * marks[0] + marks[1:])


def around(points: Doubles, margin_mm: float, cell_mm: float, cells: int, planes: int) -> TableMap:
    """A patch of zeros that holds the (n, 2) points, with at most about `cells` along a side."""
    low, high = points.min(axis=0) - margin_mm, points.max(axis=0) + margin_mm
    cell_mm = max(cell_mm, float((high - low).max()) / cells)
    columns, rows = np.ceil((high - low) / cell_mm).astype(int) + 2
    zeros = np.zeros((planes, rows, columns), np.float32)
    return TableMap(zeros, float(low[0]), float(low[1]), cell_mm)


def mottle(chance: Chance, along_mm: float, across_mm: float | None = None) -> Floats:
    """A tile of smooth noise, of RMS about 1, whose blots have these sizes."""
    sizes = (across_mm or along_mm, along_mm)
    rows, columns = (min(max(round(SIDE * TEXEL_MM / size), 2), SIDE) for size in sizes)
    coarse = chance.normal(rows, columns)
    if rows == columns == SIDE:
        return coarse
    # One axis at a time, with a margin of its own far side, so that the tile wraps.
    for _ in range(2):
        step = SIDE / len(coarse)
        margin = round(2 * step)
        padded = np.vstack([coarse[-2:], coarse, coarse[:2]])
        size = (coarse.shape[1], SIDE + 2 * margin)
        fine = cv2.resize(padded, size, interpolation=cv2.INTER_CUBIC)[margin:-margin]
        coarse = np.asarray(cv2.transpose(fine))
    return coarse


def _clouds(chance: Chance, size_mm: float, octaves: int, keep: float = 0.6) -> Floats:
    return np.asarray(sum(mottle(chance, size_mm / 2.7**n) * keep**n for n in range(octaves)))


def wood(chance: Chance) -> Floats:
    across = np.arange(SIDE, dtype=np.float32)[:, None] * (2 * math.pi / SIDE)
    phase = across * chance.whole(20, 70) + mottle(chance, 300, 60) * chance.between(2, 9)
    phase += mottle(chance, 70, 9) * 0.6
    rings = np.sin(phase + 0.7 * np.sin(phase)) * chance.between(0.03, 0.15)
    fibres = mottle(chance, chance.between(15, 70), 1.4) * chance.between(0.04, 0.1)
    return np.asarray(rings + fibres + mottle(chance, 250, chance.between(10, 40)) * 0.11)


def _marble(chance: Chance) -> Floats:
    clouds = _clouds(chance, chance.between(90, 240), 5, 0.42)
    veins = np.exp(-np.abs(clouds) * chance.between(5, 16)) * (1 + 0.6 * mottle(chance, 90))
    return np.asarray(veins * chance.between(-0.5, 0.2) + 0.05 * _clouds(chance, 40, 2))


def _granite(chance: Chance) -> Floats:
    specks = _clouds(chance, chance.between(2.5, 7), 2, 0.8) * chance.between(0.06, 0.2)
    return np.asarray(specks + 0.04 * mottle(chance, 60))


def _slate(chance: Chance) -> Floats:
    return _clouds(chance, chance.between(60, 200), 5, 0.75) * chance.between(0.04, 0.1)


def _laminate(chance: Chance) -> Floats:
    brushed = mottle(chance, chance.between(1, 12) ** 2, 1.2) * chance.between(0.005, 0.05)
    return np.asarray(brushed + 0.015 * mottle(chance, 150))


def _paper(chance: Chance) -> Floats:
    return np.asarray(0.025 * mottle(chance, 1.2) + 0.02 * _clouds(chance, 70, 3, 0.8))


_MATERIALS = (
    (wood, 0.9, 1),
    (wood, 0.9, 0.6),
    (wood, 0.9, 0.3),
    (_marble, 0.3, 1),
    (_granite, 0.5, 1),
    (_slate, 0.6, 0.3),
    (_laminate, 1, 0.8),
    (_laminate, 1, 0.4),
    (_paper, 1, 0),
)
"""Each with its greatest share of the look's saturation, and its greatest gloss."""


def plain(look: Look, chance: Chance) -> tuple[Floats, float]:
    """A (3, side, side) tile, and its gloss from 0 to 1."""
    material, vivid, gloss = _MATERIALS[chance.whole(0, len(_MATERIALS) - 1)]
    saturation = chance.between(*look.saturation) * vivid
    colour = chance.colour(saturation)
    if material is wood and chance.happens(0.85):  # the rest are painted or stained
        colour = chance.colour(min(0.25 * look.saturation[1] + saturation, 1), (0.05, 0.11))
    least, most = look.lightness
    colour *= chance.between(math.sqrt(least), math.sqrt(most)) ** 2
    grain = material(chance) * chance.between(*look.grain)
    # Dark grain is also deeper in colour.
    depth = 1 + 0.5 * (1 - colour / colour.max())
    tile = np.exp(grain * depth[:, None, None]) * colour[:, None, None]
    return np.minimum(tile, 0.95), gloss * chance.between(0.2, 1)


def cloth(look: Look, chance: Chance) -> tuple[Floats, float]:
    """A (3, side, side) tile, and its gloss."""
    repeats = chance.whole(5, 22)
    line = np.arange(SIDE, dtype=np.float32) * (repeats / SIDE)
    # Woven cloth never lies quite straight.
    x = line + mottle(chance, 150) * (0.002 * repeats)
    y = line[:, None] + mottle(chance, 150) * (0.002 * repeats)
    u, v = np.abs(x - np.floor(x) - 0.5), np.abs(y - np.floor(y) - 0.5)
    out, size = np.sqrt(u * u + v * v), chance.between(0.15, 0.32)
    match chance.whole(0, 5):
        case 0:  # gingham
            inks = [(u < 0.25) * 0.5 + (v < 0.25) * 0.5]
        case 1:  # stripes
            inks = [u < size, u > 0.45]
        case 2:  # spots
            inks = [out < size, np.hypot(0.5 - u, 0.5 - v) < size / 2]
        case 3:  # tartan
            inks = [(u < size) * 0.5 + (v < size) * 0.5, (u > 0.46) | (v > 0.46)]
        case 4:  # rings
            inks = [np.abs(out - size - 0.1) < 0.04, u + v > 0.85]
        case _:  # flowers
            petals = 0.3 + 0.12 * np.cos(chance.whole(2, 4) * 2 * np.arctan2(v, u))
            inks = [out < petals, (out < 0.1) | (u + v > 0.88)]
    least, most = look.lightness
    shades = [chance.between((least + most) / 2, most), chance.between(least, (least + most) / 2)]
    if chance.happens(0.35):
        shades.reverse()
    tile = np.zeros((3, SIDE, SIDE), np.float32)
    tile += (chance.colour(chance.between(*look.saturation) / 2) * shades[0])[:, None, None]
    for ink, shade in zip(inks, (shades[1], chance.between(least, most)), strict=False):
        dye = chance.colour(math.sqrt(chance.between(*look.saturation))) * shade
        tile += (dye[:, None, None] - tile) * blur(ink.astype(np.float32), 0.7)
    weave = 0.04 * (mottle(chance, 8, 1.2) + mottle(chance, 1.2, 8) + mottle(chance, 200, 50))
    return np.minimum(tile * np.exp(weave * chance.between(*look.grain)), 0.95), 0.0


def dyed_cloth(look: Look, chance: Chance, surroundings: str = "room") -> Floats:
    """A (3, side, side) tile of creased cloth, plain or printed, that is never one of `cloth`'s."""
    ground, dye = (
        chance.colour(chance.between(*look.saturation)) * chance.scale(*look.lightness)
        for _ in range(2)
    )
    if chance.happens(0.45):
        ground = chance.colour(0.06) * look.lightness[1]
    ink = printed(chance, SIDE, chance.whole(3, 20), surroundings)
    ink *= chance.one_of((0, 0.15, 0.8, 1))
    tile = ground[:, None, None] + (dye - ground)[:, None, None] * ink
    creases = 0.04 * mottle(chance, 1.2) + 0.05 * np.abs(mottle(chance, 260, 45))
    return np.asarray(np.minimum(tile * np.exp(-creases * chance.between(*look.grain)), 0.95))


def marks(glasses: Sequence[Glass], look: Look, chance: Chance) -> TableMap | None:
    """Coasters and stains, which have no thickness, for `Surface.marks`."""
    if not (look.coasters or look.stains[1]):
        return None
    places = np.array([(glass.x_mm, glass.y_mm) for glass in glasses] or [(0, 0)])
    widest = max((glass.reach_mm for glass in glasses), default=0)
    patch = around(places, 150 + 2 * widest, 1, 1024, 4)
    patch.planes[0] = 1
    low, high = places.min(axis=0) - 60, places.max(axis=0) + 60

    def anywhere() -> tuple[float, float]:
        return float(chance.between(low[0], high[0])), float(chance.between(low[1], high[1]))

    for _ in range(chance.whole(*look.stains)):
        _stain(patch, *anywhere(), chance)
    for _ in range(2):
        if chance.happens(look.coasters):
            _coaster(patch, *anywhere(), chance.between(42, 52), chance)
    for glass in glasses:
        if glass.pose != "lying" and not glass.lift_mm and chance.happens(look.coasters):
            radius = max(chance.between(42, 52), glass.width_mm * (glass.base or 1) / 2 + 8)
            x, y = glass.x_mm + chance.between(-6, 6), glass.y_mm + chance.between(-6, 6)
            _coaster(patch, x, y, radius, chance)
    return patch


def _near(
    patch: TableMap, x_mm: float, y_mm: float, reach_mm: float
) -> tuple[Floats, Floats, Floats]:
    """The part of the patch round a point, and its x and y from that point."""
    x, y = patch.places()
    across = slice(*np.searchsorted(x, [x_mm - reach_mm, x_mm + reach_mm]))
    down = slice(*np.searchsorted(y[:, 0], [y_mm - reach_mm, y_mm + reach_mm]))
    return patch.planes[:, down, across], x[across] - x_mm, y[down] - y_mm


def _lay(planes: Floats, colour: Floats, share: Floats) -> None:
    planes *= 1 - share
    planes[1:] += colour[:, None, None] * share


def _stain(patch: TableMap, x_mm: float, y_mm: float, chance: Chance) -> None:
    radius = chance.between(20, 42)
    planes, x, y = _near(patch, x_mm, y_mm, radius + 10)
    angle = np.arctan2(y, x)
    wet = 0.6 + 0.4 * np.sin(angle + chance.angle()) + 0.2 * np.sin(3 * angle + chance.angle())
    ring = np.exp(-(((np.hypot(x, y) - radius) / (0.8 + 1.6 * np.abs(wet))) ** 2))
    colour = chance.colour(chance.between(0.3, 0.8), (-0.06, 0.1)) * chance.between(0.03, 0.2)
    _lay(planes, colour, ring * np.clip(wet, 0, 1) * chance.between(0.4, 0.85))


def _coaster(patch: TableMap, x_mm: float, y_mm: float, radius: float, chance: Chance) -> None:
    planes, x, y = _near(patch, x_mm, y_mm, 1.4 * radius)
    turn, power = chance.angle(), 2 if chance.happens(0.6) else 8
    u, v = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
    inside = radius * (1 - ((u / radius) ** power + (v / radius) ** power) ** (1 / power))
    _lay(planes, np.zeros(3, np.float32), np.clip(0.5 + inside / 6, 0, 0.5))  # its shadow
    card, ink = (chance.colour(chance.between(0, 0.7)) * chance.between(0.05, 0.8) for _ in "ab")
    _lay(planes, card, np.clip(inside + 0.5, 0, 1))
    border = chance.between(1, 3) - np.abs(inside - chance.between(5, 12))
    _lay(planes, ink, np.clip(border, 0, 1))
    planes[1:] *= 1 + 0.05 * chance.normal(*inside.shape) * (inside > 0)
