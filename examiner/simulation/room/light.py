"""The light in a room: a panorama, one lamp that casts shadows, and how surfaces answer them.

As in the tracer, a white, unshaded table has brightness 1.
"""

import math

import cv2
import numpy as np

from examiner.picture import Camera, Floats
from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import Sheets
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.light import Lamp, white
from examiner.simulation.tracer.maps import blur, dot, read, unit, vector
from examiner.simulation.tracer.table import TableMap, around

_ROWS, _COLUMNS = 128, 384
_BLURS = (0.5, 3, 9, 30)
"""In the map's pixels, which are about a degree. The last stands for light from all round."""
_ABOVE_MM = 330


def _heading(direction: Floats) -> Floats:
    """In turns, from 0 to 1."""
    return np.asarray(np.arctan2(direction[1], direction[0]) / (2 * math.pi) + 0.5)


class Light:
    """The room as one camera meets it. `flash` puts the lamp at the camera."""

    def __init__(
        self, look: Look, camera: Camera, table: Floats, flash: bool, paint: Painter
    ) -> None:
        panorama, heading = paint.panorama(), paint.angle()
        up = math.radians(paint.between(*look.lamp_elevation_deg))
        level = math.cos(up)
        toward = vector(level * math.cos(heading), level * math.sin(heading), math.sin(up))
        share = paint.between(*look.harshness)
        width = math.radians(paint.scale(*look.lamp_width_deg))
        if flash:
            x, y, z = -camera.pose[:3, 2]
            toward, share, width = unit(vector(x, y, max(z, 0.3) + 0.1)), 0.75, 0.06
        self.lamp = Lamp(toward, width, share * white(paint, *look.cast))

        # Rows are even in z, so that every pixel is as large a part of the sphere.
        z = np.linspace(1, -1, _ROWS)
        rows = np.minimum(panorama[(np.arccos(z) / math.pi * 255).astype(int)], 60)
        view = cv2.resize(rows, (_COLUMNS, _ROWS)).transpose(2, 0, 1).copy()
        given = (view[:, z > 0].mean(axis=2) @ z[z > 0] / z[z > 0].sum())[:, None]
        balance = (1 - share) / np.sqrt(given * given.mean())  # the eye adapts by half
        self.ambient = (given * balance).astype(np.float32)
        view *= balance[:, :, None]
        view[:, z < -0.15] = 0.4 * view[:, z < -0.15] + 0.6 * table[:, :, None]
        soft = [blur(plane, _BLURS[-1]) for plane in view]
        view *= paint.scale(1, 2.2)  # a panorama this small has lost much of its contrast
        self._add_lamps(view, look, paint)
        levels = [[blur(plane, sigma) for plane in view] for sigma in _BLURS[:-1]]
        self._views = np.hstack([*levels, soft])

        # The panoramas are small and their floors are bare. So what is seen past the table is the
        # band round the horizon, shrunk to show more detail and lowered to where the camera looks.
        band = np.minimum(panorama[50:190], 10) * (paint.scale(0.06, 0.9) * table.mean() ** 0.4)
        planes = np.vstack([band, band[::-1]]).transpose(2, 0, 1)
        self._backdrop = np.ascontiguousarray(planes, np.float32)
        self._shrink = paint.whole(2, 4)
        self._horizon = float(min(camera.pose[2, 2] + paint.between(0.15, 0.45), 0))

    def _add_lamps(self, view: Floats, look: Look, paint: Painter) -> None:
        """The lamp, and small ones that only sparkle."""
        toward, width, light = self.lamp
        lamps = [(float(_heading(toward)[0]), float(toward[2, 0]), width, light / toward[2])]
        for _ in range(paint.whole(*look.lamps) - 1):
            place = paint.between(0, 1), paint.between(0.05, 0.8)
            width = paint.scale(0.05, 0.6)
            lamps.append((*place, width, white(paint, 0, 0.4) * paint.scale(0.03, 0.35)))
        for heading, z, width, light in lamps:
            level = math.sqrt(1.02 - z * z)
            row, high = int((1 - z) / 2 * _ROWS), int(width * level * _ROWS / 4)
            wide = int(width / level * _COLUMNS / 12)
            columns = (int(heading * _COLUMNS) + np.arange(-wide, wide + 1)) % _COLUMNS
            brightness = light * _ROWS * _COLUMNS / 4 / (2 * high + 1) / len(columns)
            view[:, max(row - high, 0) : row + high + 1, columns] += brightness[:, :, None]

    def seen(self, direction: Floats, blurred: Floats | float) -> Floats:
        """The room and its lamps. `blurred` is a whole number that picks one of `_BLURS`."""
        row = (1 - direction[2]) * ((_ROWS - 1) / 2) + blurred * np.float32(_ROWS)
        return read(self._views, _heading(direction) * (_COLUMNS - 1), row)

    def behind(self, direction: Floats) -> Floats:
        """What is seen past the table's edge."""
        row = 78 + (self._horizon - direction[2]) * (75 * self._shrink)
        column = _heading(direction) * (512 * self._shrink)
        return read(self._backdrop, column, row, cv2.BORDER_WRAP)

    def sheen(self, direction: Floats, normal: Floats, gloss: Floats) -> tuple[Floats, Floats]:
        """What a surface mirrors, and the share of it that one not of metal gives back."""
        cosine = np.minimum(-dot(direction, normal), 1)
        mirrored = self.seen(direction + 2 * cosine * normal, np.rint(2.4 - 2.4 * gloss))
        return mirrored, gloss * (0.04 + 0.45 * np.square(np.square(1 - cosine)) * (1 - cosine))


class Shade:
    """The share of the light from one direction that the opaque things let by."""

    def __init__(self, sheets: Sheets, places: np.ndarray, toward: Floats, soft_mm: float) -> None:
        self._slant = (toward[:2, 0] / toward[2, 0]).tolist()
        self._map: TableMap = around(places, 260, 4, 170, 2)
        x, y = (each.ravel() for each in np.broadcast_arrays(*self._map.places()))
        start = np.stack([x, y, 0 * x]) + toward * (_ABOVE_MM / toward[2])
        distance = sheets.meet(start, np.broadcast_to(-toward, start.shape)).distance
        height = np.maximum(_ABOVE_MM - distance * toward[2], 0).reshape(self._map.planes.shape[1:])
        height[[0, -1]] = height[:, [0, -1]] = 0
        sigma = max(soft_mm / self._map.cell_mm, 0.7)
        self._map.planes[:] = blur(np.sign(height), sigma), blur(height, sigma)

    def at(self, point: Floats, depth_mm: float) -> Floats:
        """What is `depth_mm` below the things' tops is fully in their shade."""
        x, y, z = point
        covered, height = self._map.at(x - self._slant[0] * z, y - self._slant[1] * z, 2)
        under = (height / (covered + 1e-3) - z - 3) / depth_mm
        return np.asarray(1 - covered * np.clip(under, 0, 1))
