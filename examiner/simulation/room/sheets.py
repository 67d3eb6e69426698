"""Opaque shapes as painted grids of points, and where rays meet them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import ArrayLike, NDArray

from examiner.picture import Floats
from examiner.simulation.quadrics import Doubles, Indices
from examiner.simulation.rays import device
from examiner.simulation.tracer.maps import Chance, unit

Tile = NDArray[np.uint8]
"""(rows, columns, 3) RGB, as a screen shows it."""

CIRCLE = np.exp(2j * np.pi * np.arange(37) / 36)
SQUARE = np.array([1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]).repeat(2)[1:-1]
"""A point that is given twice makes a sharp corner, in a ring or a profile."""
_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** 2.2


class Finish(NamedTuple):
    gloss: float = 0.0
    metal: float = 0.0
    glow: float = 0.0


class Sheet(NamedTuple):
    points: Doubles
    """(rows, columns, 3) in mm."""
    tile: Tile
    finish: Finish = Finish()
    from_above: bool = False
    """Whether the tile is laid on from above. If not, it follows the grid."""

    def moved(self, place: complex = 0, turn: float = 0, up: float = 0) -> "Sheet":
        flat = (self.points[..., 0] + 1j * self.points[..., 1]) * np.exp(1j * turn) + place
        return self._replace(points=_points(flat, self.points[..., 2] + up))


def _points(flat: Any, z: Any) -> Doubles:
    points = np.empty((*flat.shape, 3))
    points[..., 0], points[..., 1], points[..., 2] = flat.real, flat.imag, z
    return points


def turned(profile: ArrayLike, ring: Any = CIRCLE) -> Doubles:
    """A line of (radius, z), taken round a ring."""
    radius, z = np.asarray(profile, float).T[:, :, None]
    return _points(radius * ring, z)


def block(x_mm: float, y_mm: float, z_mm: float) -> Doubles:
    """A box that stands on the origin."""
    return turned([(1, 0), (1, 1), (1, 1), (0, 1)], SQUARE) * (x_mm / 2, y_mm / 2, z_mm)


def tube(path: ArrayLike, radius: ArrayLike, flat: float = 1) -> Doubles:
    """Along (n, 3) points. `flat` squashes it from above."""
    line = np.asarray(path, float)
    along = np.gradient(line, axis=0)
    across = unit(np.cross(along, (0.01, 1, 0.02)).T).T
    around = across[:, None] * CIRCLE[::4, None].real
    around += unit(np.cross(along, across).T).T[:, None] * CIRCLE[::4, None].imag
    return np.asarray(line[:, None] + around * np.reshape(radius, (-1, 1, 1)) * (1, 1, flat))


def lump(chance: Chance, radii: ArrayLike, rough: float, rows: int = 9) -> Doubles:
    """A dented ball that rests on the origin."""
    up = np.linspace(0, np.pi, rows)
    ring = np.exp(2j * np.pi * np.linspace(0, 1, 2 * rows - 3))
    ball = turned(np.column_stack([np.sin(up), -np.cos(up)]), ring)
    waves = np.sin(ball @ (chance.normal(3, 6) * rows / 4) + 6 * chance.uniform(6))
    return np.asarray(
        (ball * (1 + rough * waves.mean(axis=2, keepdims=True)) + (0, 0, 0.9)) * radii
    )


class Met(NamedTuple):
    """For each ray. The distance is huge where it meets nothing."""

    distance: Floats
    triangle: Indices
    u: Floats
    v: Floats

    def some(self, which: Any) -> "Met":
        return Met._make(each[which] for each in self)


class Sheets:
    """All of them together. `owner` gives each triangle's sheet."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        tops = np.cumsum([0, *(len(sheet.tile) + 1 for sheet in sheets)])
        self._atlas = np.zeros((tops[-1], max(s.tile.shape[1] for s in sheets), 3), np.uint8)
        vertices, faces, count = [], [], 0
        for (points, tile, _, from_above), top in zip(sheets, tops, strict=False):
            self._atlas[top : top + len(tile), : tile.shape[1]] = tile
            rows, columns = points.shape[:2]
            values = np.empty((rows, columns, 8), np.float32)
            values[..., :3] = points
            values[..., 3:6] = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
            if from_above:
                flat = points[..., :2] - points[..., :2].min(axis=(0, 1))
                values[..., 6:] = flat / flat.max(axis=(0, 1))
            else:
                values[..., 6] = np.arange(columns) / (columns - 1)
                values[..., 7] = np.arange(rows)[::-1, None] / (rows - 1)
            values[..., 6:] = values[..., 6:] * np.subtract(tile.shape[1::-1], 1) + (0, top)
            corner = count + np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)
            steps = (0, 1, columns, columns + 1, columns, 1)
            faces.append((corner.reshape(-1, 1) + steps).reshape(-1, 3))
            vertices.append(values.reshape(-1, 8))
            count += rows * columns
        table, self._faces = np.vstack(vertices), np.vstack(faces).astype(np.int32)
        table[:, 3:6] = unit(table[:, 3:6].T).T
        self._vertices = table[:, 3:].copy()
        self.owner = np.arange(len(sheets)).repeat([len(each) for each in faces])
        self._finishes = np.array([sheet.finish for sheet in sheets], np.float32).T.copy()
        self._scene = EmbreeScene(device())
        TriangleMesh(self._scene, table[:, :3].copy(), self._faces)

    def meet(self, origin: Floats, direction: Floats) -> Met:
        found = self._scene.run(np.broadcast_to(origin, direction.shape).T, direction.T, output=1)
        return Met(found["tfar"], found["primID"], found["u"], found["v"])

    def surface(self, met: Met) -> tuple[Floats, Floats, Floats]:
        """The colour, normal and finish, each (3, n), for rays that all met something."""
        corners = self._faces.take(met.triangle, axis=0).T
        a, b, c = (self._vertices.take(each, axis=0).T.copy() for each in corners)
        values = a + (b - a) * met.u + (c - a) * met.v
        shown = cv2.remap(self._atlas, values[3:4], values[4:], cv2.INTER_LINEAR)
        finish = self._finishes.take(self.owner.take(met.triangle), axis=1)
        return np.asarray(cv2.LUT(shown[0].T.copy(), _LINEAR)), unit(values[:3]), finish
