"""Photographs of a laid table in a room. It needs embreex and OpenCV, so import it only to use it.

The camera, the things on the table and the light all follow from the arrangement's seed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner.picture import Camera, Floats, pixel_rays
from examiner.scene import Observation, View
from examiner.simulation.quadrics import Indices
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
    return [room.view(n - 1) for n in stations], room.names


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
        things += laying.surround(posts, top, self.cameras, self.paint("around"))
        self.names = tuple(thing.name for thing in things)

        surface = self.paint("table").table_top(cell.look)
        poured = [pour(g, cell.look, self.paint(f"glass {n}")) for n, g in enumerate(glasses)]
        poured += [(opaque(o, self.paint(f"other {n}")), []) for n, o in enumerate(others)]
        poured = table.drawn(poured)
        drinks = [sheet for _, sheets in poured for sheet in sheets]
        drop = paint.between(20, 45) if surface.gloss else 250
        tile = (255 * surface.tile[:, :256, :256].T ** (1 / 2.2)).astype(np.uint8)
        skirt = turned([(1, -drop), (1.004, -4), (1, -0.1)], top.ring())
        edge = Sheet(skirt, tile).moved(top.centre)
        sheets = Sheets([*(sheet for thing in things for sheet in thing.sheets), edge, *drinks])
        # Things are numbered after the layout's own other objects. The edge and drinks are none.
        numbers = np.minimum(np.arange(len(things)) + len(table.present[1]) + 1, 255)
        owners = numbers.repeat([len(thing.sheets) for thing in things])
        self.numbers = np.pad(owners, (0, 1 + len(drinks))).astype(np.uint8)[sheets.owner]
        bottles = [Solid(t.place.real, t.place.imag, t.faces, 0.01) for t in things if t.faces]
        self.bottles = Mesh(bottles, 64), numbers[[bool(thing.faces) for thing in things]]
        solids = [*(solid for solid, _ in poured), *bottles]
        self.laid = Laid(Among(solids, sheets), top, surface, np.c_[places.real, places.imag])

    def paint(self, name: str) -> Painter:
        return Painter(self.world.seed, name, self.photo.surroundings)

    def view(self, index: int) -> View:
        """The truth is the renderer's, less what the room's things hide."""
        (glasses, others), near = self.world.present, self.cameras[index]
        camera, shape = Camera(near.matrix, near.pose.copy()), self.world.cell.shape
        camera.pose[:2, 3] += self.middle
        truth = render_all(glasses, [camera], shape, np.inf, others)[0]
        ids = truth.ids.flatten()
        seen = np.zeros_like(ids) if truth.others is None else truth.others.flatten()
        steps = np.ascontiguousarray(pixel_rays(near, shape)).reshape(3, -1)
        length, eye = np.sqrt(dot(steps, steps)), near.pose[:3, 3:].astype(np.float32)
        rays: Floats = np.divide(steps, length)
        met = self.laid.mesh.sheets.meet(eye, rays)
        thing_mm, number, bottle = self._things_met(near, rays, met)

        # The renderer's table has no edge, so it hides only what is within ours.
        solid_mm = np.nan_to_num(truth.depth_mm.ravel() * length, nan=FAR_MM, posinf=FAR_MM)
        is_solid = (ids > 0) | (seen > 0) | (self.laid.top.out(*eye[:2] + rays[:2] * solid_mm) < 1)
        in_front = (number > 0) & ((thing_mm < solid_mm) | ~is_solid)
        glass_mm = np.where(((ids > 0) | (seen > 0)) & ~in_front, solid_mm, np.inf)
        glass_mm[bottle] = np.minimum(glass_mm[bottle], thing_mm[bottle])
        ids[in_front], seen[in_front] = 0, number[in_front]
        by_column = [np.asfortranarray(each.reshape(shape)) for each in (ids, seen)]
        truth = replace(truth, ids=by_column[0], others=by_column[1])
        observe = partial(self._observe, index, rays, met, glass_mm.reshape(shape))
        return View(camera, truth, observe)

    def _things_met(
        self, camera: Camera, rays: Floats, met: Met
    ) -> tuple[Floats, NDArray[np.uint8], Indices]:
        """Each ray's distance to a thing and that thing's number; and which meet a clear one."""
        distance = met.distance.copy()
        number = self.numbers.take(met.triangle) * (met.triangle >= 0)
        (mesh, numbers), eye = self.bottles, camera.pose[:3, 3:].astype(np.float32)
        pixels = np.flatnonzero(mesh.cover(projection(camera), self.world.cell.shape))
        hits = mesh.meet(eye.repeat(len(pixels), axis=1), rays.take(pixels, axis=1))
        first = hits.distance < distance[pixels[hits.rays]]
        bottle = pixels[hits.rays[first]]
        distance[bottle] = hits.distance[first]
        number[bottle] = numbers[mesh.owner[hits.side[first]]]
        return distance, number, bottle

    def _observe(self, index: int, rays: Floats, met: Met, glass_mm: Floats) -> Observation:
        """`glass_mm` is how far off each pixel meets a traced solid, if it does."""
        camera, look, paint = self.cameras[index], self.world.cell.look, self.paint("light")
        flash = paint.happens(self.photo.flash)
        shot = Shot(self.laid, Light(look, camera, self.laid.surface.mean, flash, paint), camera)
        clear = blur(np.isfinite(glass_mm).astype(np.float32), 0.4) > 0.02
        light, distance = shot.take(rays, met, clear)
        farther = np.minimum(distance, glass_mm)
        farther /= float(np.linalg.norm(camera.pose[:3, 3] - (0, 0, 60)))
        if flash:
            light *= 0.12 + 1 / (0.3 + farther * farther)
        # Lamps are near, so the light is uneven.
        pools = cv2.resize(paint.normal(3, 4), clear.shape[::-1], interpolation=cv2.INTER_CUBIC)
        light *= np.exp(paint.between(0.05, 0.4) * pools)
        colour = develop(light, farther, look, self.photo, self.paint(f"film {index}"))
        return Observation(np.full(clear.shape, np.nan, np.float32), colour=colour)
