"""The light that comes to one camera from a laid table."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from examiner.picture import Camera, Floats, Mask, ray_matrix
from examiner.simulation.room.laying import Top
from examiner.simulation.room.light import Light, Shade
from examiner.simulation.room.sheets import Met, Sheets
from examiner.simulation.tracer.light import Room, light_on_table
from examiner.simulation.tracer.maps import dot, through, unit, vector
from examiner.simulation.tracer.paths import CHUNK, MUDDLED, Free, follow
from examiner.simulation.tracer.solids import Hits, Mesh, Solid
from examiner.simulation.tracer.stage import chunks, put
from examiner.simulation.tracer.table import Surface

FAR_MM = 4000
_UP = vector(0, 0, 1)
_STRONG = 0.12
"""A weaker share of a ray, as most reflections are, sees only the room."""
_MORE_RAYS = np.array([[-0.33, 0.33], [-0.3, 0.3]], np.float32)


class Among(Mesh):
    """Clear solids among opaque sheets. A ray that meets a sheet first is left to end on it."""

    def __init__(self, solids: Sequence[Solid], sheets: Sheets) -> None:
        super().__init__(solids, 64)
        self.sheets = sheets

    def meet(self, origin: Floats, direction: Floats) -> Hits:
        hits = super().meet(origin, direction)
        asked = np.flatnonzero(self.from_air.take(hits.side) & (hits.distance > 6))
        rays = hits.rays[asked]
        first = self.sheets.meet(origin.take(rays, axis=1), direction.take(rays, axis=1))
        stopped = asked[first.distance < hits.distance[asked]]
        if not len(stopped):
            return hits
        kept = np.delete(np.arange(len(hits.rays)), stopped)
        return Hits._make(each.take(kept, axis=-1) for each in hits)


class Laid(NamedTuple):
    mesh: Among
    top: Top
    surface: Surface
    places: np.ndarray
    """(n, 2): where things stand."""


class Shot:
    def __init__(self, laid: Laid, light: Light, camera: Camera) -> None:
        self.laid, self.light, self.camera = laid, light, camera
        self.eye, lamp = camera.pose[:3, 3:].astype(np.float32), light.lamp
        self.shadow = Shade(laid.mesh.sheets, laid.places, lamp.toward, 25 * lamp.width_rad)
        self.nook = Shade(laid.mesh.sheets, laid.places, _UP, 13)
        self.caustics = light_on_table(laid.mesh, Room((lamp,), light.ambient, _UP), cell_mm=3.5)

    def take(self, direction: Floats, met: Met, clear: Mask) -> tuple[Floats, Floats]:
        """The light and distance at each pixel, given its ray and the sheet that this meets."""
        light, distance = np.empty_like(direction), np.empty_like(met.distance)
        for start in range(0, len(distance), CHUNK):
            part = slice(start, start + CHUNK)
            origin = np.broadcast_to(self.eye, direction[:, part].shape)
            light[:, part], distance[part] = self._beyond(
                origin, direction[:, part], met.some(part)
            )
        for pixels, _, _ in chunks(clear, CHUNK):
            put(light, pixels, self._through(direction.take(pixels, axis=1)))
        brightness = light.sum(axis=0).clip(0) / light[:, ::97].mean() / 3
        level = np.sqrt(brightness).reshape(clear.shape)
        rough = clear & (np.abs(cv2.Laplacian(level, -1)) > 0.55)
        for pixels, x, y in chunks(rough, CHUNK // 2):
            x, y = (np.stack([x, y])[:, :, None] + _MORE_RAYS[:, None]).reshape(2, -1)
            more = self._through(unit(through(ray_matrix(self.camera), x, y)))
            total: Floats = light.take(pixels, axis=1) + more[:, ::2] + more[:, 1::2]
            put(light, pixels, total / np.float32(3))
        return light.reshape(3, *clear.shape), distance.reshape(clear.shape)

    def _through(self, direction: Floats) -> Floats:
        """Along rays that may meet glass."""
        mesh, light = self.laid.mesh, self.light
        free, ends, *_ = follow(mesh, self.eye, direction, 3)
        seen = light.seen(free.direction, (free.bend > 0.4).astype(np.float32))
        strong = np.flatnonzero(free.weight.max(axis=0) > _STRONG)
        for start in range(0, len(strong), CHUNK):
            some = strong[start : start + CHUNK]
            origin, way = free.origin.take(some, axis=1), free.direction.take(some, axis=1)
            met = mesh.sheets.meet(origin, way)
            beyond, _ = self._beyond(origin, way, met, seen.take(some, axis=1))
            put(seen, some, beyond)
        # A muddled ray stands for light from all round. Its own direction would only sparkle.
        all_round = 0.25 * self.laid.surface.mean + 0.3 * light.ambient
        seen = (seen - all_round) * np.clip(1.25 - 1.25 / MUDDLED * free.bend, 0.25, 1) + all_round
        dust = mesh.colour.take(ends.solid, axis=1) * self._lit(ends.point, ends.normal)
        total = np.zeros_like(direction)
        for channel, row in enumerate(total):
            np.add.at(row, free.ray, seen[channel] * free.weight[channel])
            np.add.at(row, ends.ray, dust[channel] * ends.weight[channel])
        return np.minimum(total, 6)

    def _beyond(
        self, origin: Floats, direction: Floats, met: Met, above: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """What rays that meet no more glass see, and how far off. Steep ones may see `above`."""
        x, y, distance = Free(met.triangle, origin, direction, met.u, met.u).on_table()
        lands = (self.laid.top.out(x, y) < 1) & (distance < met.distance) & (direction[2] < 0)
        stopped = (met.triangle >= 0) & ~lands
        light = np.empty(direction.shape, np.float32)
        if len(which := np.flatnonzero(~lands & ~stopped)):
            seen = self.light.behind(direction.take(which, axis=1))
            if above is not None:
                seen = np.where(direction[2, which] > 0.25, above.take(which, axis=1), seen)
            put(light, which, seen)
        if len(which := np.flatnonzero(lands)):
            put(light, which, self._table(x[which], y[which], direction.take(which, axis=1)))
        if len(which := np.flatnonzero(stopped)):
            way, own = direction.take(which, axis=1), met.some(which)
            put(light, which, self._thing(origin[:, which] + way * own.distance, way, own))
        return light, np.minimum(np.where(lands, distance, met.distance), FAR_MM)

    def _table(self, x: Floats, y: Floats, direction: Floats) -> Floats:
        surface, point = self.laid.surface, np.stack([x, y, 0 * x])
        away = point - self.eye
        pixel_mm = np.sqrt(dot(away, away) / (1e-3 - direction[2])) / float(
            self.camera.matrix[0, 0]
        )
        share, nook = float(self.light.lamp.light.mean()), self.nook.at(point, 14)
        lit = share * self.shadow.at(point, 6) + (1 - share) * (0.15 + 0.85 * nook)
        light = surface.colour(x, y, pixel_mm, 3) * self.caustics.at(x, y, 3) * lit
        if not surface.gloss:
            return np.asarray(light)
        mirrored, gives = self.light.sheen(
            direction, _UP, np.array(0.7 * surface.gloss, np.float32)
        )
        return np.asarray(light + mirrored * (gives * nook * nook))

    def _lit(self, point: Floats, normal: Floats) -> Floats:
        toward, _, lamp = self.light.lamp
        facing = np.maximum(dot(normal, toward), 0) / max(float(toward[2, 0]), 0.6)
        lifted = point + 3 * normal
        nook = (0.4 + 0.6 * self.nook.at(lifted, 25)) * np.clip(1 + point[2] / 500, 0.3, 1)
        return np.asarray(
            self.light.seen(normal, 3) * nook + lamp * (facing * self.shadow.at(lifted, 14))
        )

    def _thing(self, point: Floats, direction: Floats, met: Met) -> Floats:
        colour, normal, (gloss, metal, glow) = self.laid.mesh.sheets.surface(met)
        normal *= -np.sign(dot(normal, direction))
        mirrored, gives = self.light.sheen(direction, normal, gloss)
        matt = self._lit(point, normal) * (1 - 0.85 * metal) + glow
        return np.asarray(colour * (matt + 0.8 * metal * mirrored) + mirrored * gives)
