"""The lamps and the room, which are far away, and the shadows and caustics on the table.

Light is measured so that a white, unshaded table has brightness 1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from examiner.picture import Floats
from examiner.simulation.quadrics import Doubles, Shape
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.maps import Chance, blur, dot, read, splat, unit, vector
from examiner.simulation.tracer.paths import CHUNK, follow
from examiner.simulation.tracer.solids import Mesh, Solid
from examiner.simulation.tracer.table import TableMap, around

_HOMELY = (0.04, 0.15)
"""The hues of wood and cream paint."""
_SIDE = 192
_RADIUS = _SIDE / 2 - 2
_BLURS = (0, 3, 9, 22)
"""In the map's pixels, which are about a degree."""
_MAX_CELLS = 640
_HEIGHTS_MM = np.array([4, 16, 50, 130], np.float32)
"""A shadow is blurred as if it were cast from the nearest of these heights."""


class Lamp(NamedTuple):
    toward: Floats
    """(3, 1), from the table."""
    width_rad: float
    light: Floats
    """(3, 1): the red, green and blue that it gives the table."""


class Room(NamedTuple):
    lamps: tuple[Lamp, ...]
    """The strongest first."""
    ambient: Floats
    """(3, 1): what the rest of the room gives the table."""
    views: Floats
    """The half of the room above the table, in stereographic maps: one below another, blurrier."""

    def seen(self, direction: Floats, spread_rad: Floats, channels: int) -> Floats:
        """The brightness in each direction, or in its mirror image if it points down."""
        scale = _RADIUS / (1 + np.abs(direction[2]))
        x, y = direction[:2] * scale + (_SIDE - 1) / 2
        for least in (0.05, 0.2, 2.5):
            y += (spread_rad > least) * np.float32(_SIDE)
        return read(self.views[:channels], x, y)


def draw_room(look: Look, chance: Chance) -> Room:
    line = (np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2) / _RADIUS
    x, y = (each.ravel() for each in np.meshgrid(line, line))
    squared = x * x + y * y
    direction = unit(np.stack([2 * x, 2 * y, 1 - squared]))
    # What a pixel of brightness 1 gives the table.
    gives = np.maximum(direction[2], 0) / (1 + squared) ** 2
    gives /= gives.sum()

    harshness = chance.between(*look.harshness)
    view = _walls(chance, direction)
    ambient = (view * gives).sum(axis=1, keepdims=True)
    balance = (1 - harshness) * white(chance, look.cast[0] / 2, look.cast[1] / 2)
    view *= balance / ambient
    shares = sorted(chance.scale(0.1, 1) for _ in range(chance.whole(*look.lamps)))
    lamps = []
    for share in reversed(shares):
        heading, up = chance.angle(), math.radians(chance.between(*look.lamp_elevation_deg))
        level = math.cos(up)
        toward = vector(level * math.cos(heading), level * math.sin(heading), math.sin(up))
        light = harshness * share / sum(shares) * white(chance, *look.cast)
        lamp = Lamp(toward, math.radians(chance.scale(*look.lamp_width_deg)), light)
        face = _face(lamp, chance, direction)
        view += light * (face / (face * gives).sum())
        lamps.append(lamp)
    planes = view.reshape(3, _SIDE, _SIDE)
    views = np.array([np.vstack([blur(plane, sigma) for sigma in _BLURS]) for plane in planes])
    return Room(tuple(lamps), balance, views)


def white(chance: Chance, least: float, most: float) -> Floats:
    """A warm or a cool white, as (3, 1)."""
    hues = (0.04, 0.14) if chance.happens(0.6) else (0.52, 0.66)
    colour = chance.colour(chance.between(least, most) * 0.8, hues)
    return np.asarray(colour[:, None] / colour.mean())


def _face(lamp: Lamp, chance: Chance, direction: Floats) -> Floats:
    """1 where the lamp is seen: a globe, a panel or a tube."""
    turn = chance.angle()
    along = vector(math.cos(turn), math.sin(turn), 0)
    first = unit(along - lamp.toward * dot(along, lamp.toward))
    second = np.cross(first, lamp.toward, axis=0)
    half, long = math.sin(lamp.width_rad / 2), chance.between(1, 2)
    a, b = np.abs(dot(direction, first)), np.abs(dot(direction, second))
    beyond = np.maximum(a - half * long, b - half / long)
    if chance.happens(0.35):
        beyond = np.sqrt(a * a + b * b) - half
    return np.asarray(np.clip(0.5 - beyond / 0.03, 0, 1) * (dot(direction, lamp.toward) > 0))


def _walls(chance: Chance, direction: Floats) -> Floats:
    """A ceiling, and walls with dark furniture and bright windows."""
    view = np.empty((90, 360, 3), np.float32)  # a degree a pixel, upwards from the horizon
    view[:] = chance.colour(chance.between(0, 0.18), _HOMELY) * chance.scale(0.15, 1)
    eaves = chance.whole(25, 55)
    view[eaves:] = chance.scale(0.2, 1.2)
    for size in np.geomspace(45, 5, chance.whole(50, 110)).astype(int).tolist():
        left, low = chance.whole(0, 358), max(chance.whole(-20, 25 + size), 0)
        patch = view[low : low + chance.whole(2, size), left : left + chance.whole(2, size)]
        hues = _HOMELY if chance.happens(0.75) else (0, 1)
        patch[:] = chance.colour(chance.between(0, 0.65) ** 2, hues) * chance.scale(0.03, 1)
    for _ in range(chance.whole(0, 3)):
        left, low, pane = chance.whole(0, 320), chance.whole(4, 20), chance.whole(7, 16)
        daylight = chance.colour(0.1, (0.55, 0.62)) * chance.between(2, 7)
        for start in range(left, left + pane * chance.whole(1, 3), pane):
            view[low : max(eaves - 4, low + 8), start : start + pane - 2] = daylight
    view *= np.exp(0.25 * cv2.resize(chance.normal(6, 24), (360, 90)))[..., None]
    view = blur(view, 0.8)
    heading = np.degrees(np.arctan2(direction[1], direction[0])) + 180
    up = np.degrees(np.arcsin(np.minimum(np.abs(direction[2]), 1)))
    planes = np.ascontiguousarray(view.transpose(2, 0, 1))
    return read(planes, heading, up, cv2.BORDER_REFLECT)


def light_on_table(mesh: Mesh, room: Room, cell_mm: float = 2.0) -> TableMap:
    """Each lamp's light is traced forwards through the solids, to where it lands."""
    ends = [_shadow_ends(mesh.solids, lamp) for lamp in room.lamps]
    light = around(np.vstack([[0, 0], *ends]), 70, cell_mm, _MAX_CELLS, 3)
    planes = light.planes
    planes += room.ambient[:, :, None] * _open_to_room(mesh.solids, light)
    tinted = any(max(face.inside.absorbs) > 0.02 for each in mesh.solids for face in each.faces)
    wet = any(face.outside.refraction > 1 for each in mesh.solids for face in each.faces)
    rows, columns = planes.shape[1:]
    for number, lamp in enumerate(room.lamps):
        step = 2 if number else 1  # the weaker lamps make do with a quarter of the rays
        shape = (-(-rows // step), -(-columns // step))
        shift = (step - 1) / 2 * light.cell_mm
        grid = TableMap(planes, light.left_mm + shift, light.top_mm + shift, light.cell_mm * step)
        change = _change(mesh, lamp, grid, shape, 3 if tinted or wet else 1)
        change = np.array([cv2.resize(each, None, fx=step, fy=step) for each in change])
        planes += lamp.light[:, :, None] * np.maximum(1 + change[:, :rows, :columns], 0)
    unshaded = room.ambient + sum(lamp.light for lamp in room.lamps)
    y, x = (np.minimum(np.arange(n), np.arange(n)[::-1]) / 12 for n in (rows, columns))
    planes -= unshaded[:, :, None]
    planes *= np.minimum(np.minimum(x, y[:, None]), 1).astype(np.float32)  # no seam at the edge
    planes += unshaded[:, :, None]
    return light


def _shadow_ends(solids: Sequence[Solid], lamp: Lamp) -> Doubles:
    slant = lamp.toward[:2, 0] / lamp.toward[2, 0]
    ends = [
        (solid.x_mm, solid.y_mm) - slant * z + side * reach
        for solid in solids
        for reach, height in [solid.points.max(axis=0)]
        for z in (0, height)
        for side in (-1, 1)
    ]
    return np.reshape(ends, (-1, 2))


def _open_to_room(solids: Sequence[Solid], patch: TableMap) -> Floats:
    """The share of the room's light that arrives: an estimate, less near each solid's foot."""
    x, y = patch.places()
    share = np.ones(patch.planes.shape[1:], np.float32)
    for solid in solids:
        reach, height = solid.points.max(axis=0).tolist()
        foot = solid.foot_mm
        fade = min(height, reach) / 2
        columns = np.searchsorted(x, solid.x_mm + np.array([-1, 1]) * (reach + 5 * fade))
        rows = np.searchsorted(y[:, 0], solid.y_mm + np.array([-1, 1]) * (reach + 5 * fade))
        across, down = slice(*columns), slice(*rows)
        out = np.sqrt((x[across] - solid.x_mm) ** 2 + (y[down] - solid.y_mm) ** 2)
        body = np.exp(-np.maximum(out - (foot + reach) / 2, 0) / fade)
        contact = np.exp(-np.abs(out - foot) / 3)
        share[down, across] *= (1 - (0.07 + 0.5 * solid.scatter) * body) * (1 - 0.25 * contact)
    return share


def _change(mesh: Mesh, lamp: Lamp, grid: TableMap, shape: Shape, channels: int) -> Floats:
    """What the solids do to a lamp's light: -1 in full shadow, above 0 in a caustic."""
    slant_x, slant_y = (lamp.toward[:2, 0] / lamp.toward[2, 0]).tolist()
    onto = [
        [1, 0, -slant_x, -grid.left_mm],
        [0, 1, -slant_y, -grid.top_mm],
        [0, 0, 0, grid.cell_mm],
    ]
    cells = np.flatnonzero(mesh.cover(np.array(onto), shape))
    top = max((float(solid.points[:, 1].max()) for solid in mesh.solids), default=0) + 1
    layers = np.zeros((channels, len(_HEIGHTS_MM), *shape), np.float32)
    steps = np.sqrt(_HEIGHTS_MM[1:] * _HEIGHTS_MM[:-1])
    for start in range(0, len(cells), CHUNK):
        row, column = np.divmod(cells[start : start + CHUNK], shape[1])
        x = column * grid.cell_mm + grid.left_mm + slant_x * top
        y = row * grid.cell_mm + grid.top_mm + slant_y * top
        origin = np.array([x, y, np.full(len(x), top)], np.float32)
        paths = follow(mesh, origin, np.repeat(-lamp.toward, len(x), axis=1), channels)
        # Light that goes straight through is blurred just as its own shadow is, and cancels it.
        layer = np.searchsorted(steps, np.nan_to_num(paths.first_z))
        layers[:, layer, row, column] -= 1
        x, y, _ = paths.free.on_table()
        x, y = (x - grid.left_mm) / grid.cell_mm, (y - grid.top_mm) / grid.cell_mm
        for own, weight in zip(layers, paths.free.weight, strict=True):
            own += splat(own.shape, x, y, weight, layer[paths.free.ray])
    sigmas = np.hypot(_HEIGHTS_MM / lamp.toward[2, 0] * lamp.width_rad / 4 / grid.cell_mm, 0.6)
    return np.array([sum(map(blur, own, sigmas.tolist())) for own in layers])
