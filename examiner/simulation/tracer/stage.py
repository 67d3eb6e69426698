"""One arrangement, furnished and lit, and the light that comes back to an eye."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from examiner.picture import Camera, Floats, Mask, ray_matrix
from examiner.simulation.quadrics import Indices, Shape
from examiner.simulation.tracer.light import Room
from examiner.simulation.tracer.maps import dot, through, unit
from examiner.simulation.tracer.paths import CHUNK, MUDDLED, Free, Scattered, follow
from examiner.simulation.tracer.solids import Mesh
from examiner.simulation.tracer.stereo import Projector, projection
from examiner.simulation.tracer.table import Surface, TableMap

_MORE_RAYS = np.array([[-0.375, 0.125, 0.375, -0.125], [-0.125, -0.375, 0.125, 0.375]], np.float32)
_EDGE = 0.15
"""The step in the root of the brightness between neighbours that calls for more rays."""


class Eye(NamedTuple):
    camera: Camera
    channels: int
    """3 for red, green and blue; 1 for red, which stands for the room's infrared too."""
    dots: Projector | None = None
    """With these, what it sees has one more channel: their light."""

    @property
    def origin(self) -> Floats:
        return self.camera.pose[:3, 3:].astype(np.float32)


class Stage(NamedTuple):
    mesh: Mesh
    room: Room
    table: Surface
    light: TableMap
    edge_mm: float
    """How far the table reaches from the origin. Beyond is the room."""
    falloff: tuple[float, float] = (0, 0)
    """The light's slope along x and y, per mm."""

    def seen(self, eye: Eye, direction: Floats) -> tuple[Floats, Floats]:
        """What is seen along any rays, and how tightly the first surface curves."""
        paths = follow(self.mesh, eye.origin, direction, eye.channels)
        total = np.zeros((eye.channels + (eye.dots is not None), direction.shape[1]), np.float32)
        for ends, light in (
            (paths.free, self.beyond(eye, paths.free)),
            (paths.scattered, self._on_solids(eye, paths.scattered)),
        ):
            for channel, row in enumerate(total):
                np.add.at(row, ends.ray, light[channel] * ends.weight[channel % eye.channels])
        return total, paths.bend

    def beyond(self, eye: Eye, rays: Free) -> Floats:
        """What is seen along rays that meet no more solids."""
        x, y, distance = rays.on_table()
        lands = (x * x + y * y < self.edge_mm**2) & (rays.direction[2] < 0)
        x, y, distance = x * lands, y * lands, distance * lands
        away, pixel_rad = rays.origin - eye.origin, 1 / float(eye.camera.matrix[0, 0])
        first_mm = np.sqrt(dot(away, away)) * pixel_rad
        spread = rays.bend * first_mm
        fanned = np.clip(spread / 4 - 0.015, 0, 0.1)
        steep = np.abs(rays.direction[2])
        pixel_mm = (first_mm + distance * (pixel_rad + fanned)) / np.sqrt(steep + 1e-3)
        colour = self.table.colour(x, y, pixel_mm * lands, eye.channels)
        slope = self.falloff[0] * x + self.falloff[1] * y
        # The table fades into the room, so that its far edge has no steps.
        solid = lands * np.minimum(3 - 3 * (x * x + y * y) / self.edge_mm**2, 1)
        lit = solid * (1 + 0.5 * slope / (1 + np.abs(slope)))
        light = self.light.at(x, y, eye.channels) * colour * lit
        # The table's sheen is a faint, blurred reflection of the room.
        grazing = np.square(np.square(1 - steep))
        sheen = self.table.gloss * (0.025 + 0.4 * grazing)
        matt = np.float32(0.1 if self.table.gloss > 0.7 else 0.3)
        room = self.room.seen(rays.direction, spread + lands * matt, eye.channels)
        light += room * (1 + solid * (sheen - 1))
        # A muddled ray stands for light from all round. Its own direction would only sparkle.
        sure = np.clip(1.25 - 1.25 / MUDDLED * rays.bend, 0.1, 1)
        all_round = 0.35 * self.table.mean[: eye.channels] + 0.12 * room
        light = (light - all_round) * sure + all_round
        if eye.dots is None:
            return np.asarray(light)
        dots = eye.dots.on_table(x, y) * solid * sure
        return np.vstack([light, dots * _in_infrared(colour[0])])

    def _on_solids(self, eye: Eye, ends: Scattered) -> Floats:
        up, channels = ends.normal[2], eye.channels
        light = self.room.ambient[:channels] * (0.5 + 0.5 * up)
        light += self.table.mean[:channels] * (0.4 - 0.4 * up)
        for lamp in self.room.lamps:
            facing = self.mesh.lit(ends.point, ends.normal, ends.solid, lamp.toward)
            light += lamp.light[:channels] / lamp.toward[2] * facing
        colour = self.mesh.colour[:channels].take(ends.solid, axis=1)
        if eye.dots is None:
            return np.asarray(light * colour)
        return np.vstack([light * colour, eye.dots.on_solids(ends) * _in_infrared(colour[0])])


def _in_infrared(red: Floats) -> Floats:
    """Most dyes let the near infrared by, so a dark surface is less dark there."""
    return 0.15 + 0.7 * red


def photograph(stage: Stage, eye: Eye, shape: Shape) -> tuple[Floats, Mask]:
    """The light along one ray a pixel, and the pixels at which one ray is too few."""
    camera, channels, dots = eye
    covered = stage.mesh.cover(projection(camera), shape)
    light: Floats = np.empty((channels + (dots is not None), covered.size), np.float32)
    tight = np.zeros(shape, np.uint8)
    for pixels, x, y in chunks(~covered, 2 * CHUNK):
        direction, zeros = unit(through(ray_matrix(camera), x, y)), np.zeros_like(x)
        put(light, pixels, stage.beyond(eye, Free(pixels, eye.origin, direction, zeros, zeros)))
    for pixels, x, y in chunks(covered, CHUNK):
        seen, bend = stage.seen(eye, unit(through(ray_matrix(camera), x, y)))
        put(light, pixels, seen)
        tight.ravel()[pixels] = bend > 0.3
    light = light.reshape(-1, *shape)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    level = np.sqrt(light[:channels].mean(axis=0) / (stage.table.mean.mean() + 0.03))
    edges = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, cross) > _EDGE
    return light, covered & (edges | (cv2.dilate(tight, cross) > 0))


def smooth_edges(stage: Stage, camera: Camera, light: Floats, rough: Mask) -> None:
    """Give the rough pixels four more rays each."""
    eye, flat = Eye(camera, 3), light.reshape(3, -1)
    # One ray that finds a lamp would outshine all the rest, and the pixel would sparkle.
    ceiling = 6 * math.sqrt(stage.table.mean.mean() + 0.03)
    for pixels, x, y in chunks(rough, CHUNK // 4):
        x, y = (np.stack([x, y])[:, :, None] + _MORE_RAYS[:, None]).reshape(2, -1)
        seen = np.minimum(stage.seen(eye, unit(through(ray_matrix(camera), x, y)))[0], ceiling)
        more = seen[:, ::4] + seen[:, 1::4] + seen[:, 2::4] + seen[:, 3::4]
        put(flat, pixels, (np.minimum(flat.take(pixels, axis=1), ceiling) + more) / 5)


def chunks(mask: Mask, size: int) -> Iterator[tuple[Indices, Floats, Floats]]:
    """The mask's pixels in even batches of at most `size`, with their columns and rows."""
    pixels = np.flatnonzero(mask)
    for some in np.array_split(pixels, -(-len(pixels) // size)) if len(pixels) else ():
        row = some // mask.shape[1]
        yield some, (some - row * mask.shape[1]).astype(np.float32), row.astype(np.float32)


def put(planes: Floats, pixels: Indices, values: Floats) -> None:
    for plane, row in zip(planes, values, strict=True):
        plane[pixels] = row
