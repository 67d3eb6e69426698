"""Photographs of a laid table in a room. It needs embreex and OpenCV, so import it only to use it.

The camera, the things on the table and the light all follow from the arrangement's seed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from examiner.picture import Camera, Floats, Mask, pixel_rays
from examiner.scene import Observation, View
from examiner.simulation.render import render_all
from examiner.simulation.room import laying
from examiner.simulation.room.drinks import pour
from examiner.simulation.room.film import develop
from examiner.simulation.room.light import Light
from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import Met, Sheet, Sheets, turned
from examiner.simulation.room.shot import FAR_MM, Among, Laid, Shot
from examiner.simulation.sensors import Tabletop
from examiner.simulation.sensors.photo import Photo
from examiner.simulation.tracer import centred
from examiner.simulation.tracer.maps import blur, dot
from examiner.simulation.tracer.materials import opaque
from examiner.simulation.tracer.solids import Mesh, Solid
from examiner.simulation.tracer.stereo import projection


def photograph(
    table: Tabletop, photo: Photo, stations: Sequence[int]
) -> tuple[list[View], tuple[str, ...]]:
    """Each station's view, and the names of the things that were added."""
    room = _Room(table, photo)
    return [room.view(n - 1) for n in stations], tuple(t.name for t in room.things)


class _Room:
    def __init__(self, table: Tabletop, photo: Photo) -> None:
        self.world, self.photo = table, photo
        (cell, glasses, others, self.cameras, *_), self.middle = centred(table)
        posts = laying.Posts.around([*glasses, *others])
        if photo.hand_held:
            hands = (self.paint(f"camera {n}") for n in range(len(self.cameras)))
            self.cameras = [laying.hand_held(cell, photo, posts, each) for each in hands]
        paint = self.paint("things")
        top = laying.table_for(posts, self.cameras[0], paint)
        things = laying.lay(posts, top, self.cameras, cell, paint.whole(*photo.things), paint)
        places = np.concatenate([[0], posts.place, [thing.place for thing in things]])
        self.things = things = things + laying.surround(top, self.cameras, self.paint("around"))

        surface = self.paint("table").table_top(cell.look)
        poured = [pour(g, cell.look, self.paint(f"glass {n}")) for n, g in enumerate(glasses)]
        poured += [(opaque(o, self.paint(f"other {n}")), []) for n, o in enumerate(others)]
        poured = table.drawn(poured)
        drinks = [sheet for _, sheets in poured for sheet in sheets]
        drop = paint.between(20, 45) if surface.gloss else 250
        tile = (255 * surface.tile[:, :256, :256].T ** (1 / 2.2)).astype(np.uint8)
        edge = Sheet(turned([(1, -drop), (1.004, -4), (1, -0.1)], top.ring()), tile).moved(
            top.centre
        )
        sheets = Sheets([*(sheet for thing in things for sheet in thing.sheets), edge, *drinks])
        # Things are numbered after the layout's own other objects. The edge and drinks are none.
        numbers = np.minimum(np.arange(len(things)) + len(table.present[1]) + 1, 255)
        owners = numbers.repeat([len(thing.sheets) for thing in things])
        self.numbers = np.pad(owners, (0, 1 + len(drinks))).astype(np.uint8)[sheets.owner]
        bottles = [Solid(t.place.real, t.place.imag, t.faces, 0.01) for t in things if t.faces]
        self.bottles = Mesh(bottles, 64), numbers[[bool(thing.faces) for thing in things]]
        solids = [*(solid for solid, _ in poured), *bottles]
        self.laid = Laid(
            Among(solids, sheets), top, surface, np.column_stack([places.real, places.imag])
        )

    def paint(self, name: str) -> Painter:
        return Painter(self.world.seed, name, self.photo.surroundings)

    def view(self, index: int) -> View:
        cell, (glasses, others), near = self.world.cell, self.world.present, self.cameras[index]
        camera, shape = Camera(near.matrix, near.pose.copy()), cell.shape
        camera.pose[:2, 3] += self.middle
        truth = render_all(glasses, [camera], shape, np.inf, others)[0]
        rays = np.ascontiguousarray(pixel_rays(near, shape)).reshape(3, -1)
        length, eye = np.sqrt(dot(rays, rays)), near.pose[:3, 3:].astype(np.float32)
        rays = rays / length
        met = self.laid.mesh.sheets.meet(eye, rays)
        distance, number = (
            met.distance.copy(),
            self.numbers.take(met.triangle) * (met.triangle >= 0),
        )

        mesh, numbers = self.bottles
        pixels = np.flatnonzero(mesh.cover(projection(near), shape))
        hits = mesh.meet(eye.repeat(len(pixels), axis=1), rays.take(pixels, axis=1))
        first = hits.distance < distance[pixels[hits.rays]]
        bottle = pixels[hits.rays[first]]
        distance[bottle], number[bottle] = (
            hits.distance[first],
            numbers[mesh.owner[hits.side[first]]],
        )

        # The renderer's table has no edge, so it hides only what is within ours.
        ids, seen = (
            truth.ids.flatten(),
            0 * number if truth.others is None else truth.others.flatten(),
        )
        solid_mm = np.nan_to_num(truth.depth_mm.ravel() * length, nan=FAR_MM, posinf=FAR_MM)
        x, y = eye[:2] + rays[:2] * solid_mm
        is_solid = (ids > 0) | (seen > 0) | (self.laid.top.out(x, y) < 1)
        in_front = (number > 0) & ((distance < solid_mm) | ~is_solid)
        ids[in_front] = seen[in_front] = 0
        clear = (ids > 0) | (seen > 0)
        glass_mm = np.where(clear, solid_mm, np.inf)
        glass_mm[bottle] = np.minimum(glass_mm[bottle], distance[bottle])
        seen[in_front] = number[in_front]
        by_column = (np.asfortranarray(each.reshape(shape)) for each in (ids, seen))
        truth = replace(truth, ids=next(by_column), others=next(by_column))
        return View(camera, truth, partial(self.observe, index, rays, met, glass_mm.reshape(shape)))

    def observe(self, index: int, rays: Floats, met: Met, glass_mm: Floats) -> Observation:
        """`glass_mm` is how far off each pixel meets a traced solid, if it does."""
        camera, look, paint = self.cameras[index], self.world.cell.look, self.paint("light")
        flash = paint.happens(self.photo.flash)
        shot = Shot(self.laid, Light(look, camera, self.laid.surface.mean, flash, paint), camera)
        clear: Mask = blur(np.isfinite(glass_mm).astype(np.float32), 0.4) > 0.02
        light, distance = shot.take(rays, met, clear)
        farther = np.minimum(distance, glass_mm) / float(
            np.linalg.norm(camera.pose[:3, 3] - (0, 0, 60))
        )
        if flash:
            light *= 0.12 + 1 / (0.3 + farther * farther)
        # Lamps are near, so the light is uneven.
        pools = cv2.resize(paint.normal(3, 4), clear.shape[::-1], interpolation=cv2.INTER_CUBIC)
        light *= np.exp(paint.between(0.05, 0.4) * pools)
        colour = develop(light, farther, look, self.photo, self.paint(f"film {index}"))
        return Observation(np.full(clear.shape, np.nan, np.float32), colour=colour)
