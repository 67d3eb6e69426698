"""Glasses, drinks and opaque objects, as turned lines or skins, and where rays meet them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from examiner.picture import Floats, Mask
from examiner.simulation.forms import outline
from examiner.simulation.glass import FOOT_TOP, Glass
from examiner.simulation.quadrics import Doubles, Indices, Shape
from examiner.simulation.rays import device
from examiner.simulation.tracer.maps import dot, unit
from examiner.simulation.tracer.skins import AIR as AIR
from examiner.simulation.tracer.skins import Colour, Skin, glass_skins
from examiner.simulation.tracer.skins import Medium as Medium

_CREASE = math.cos(math.radians(42))


class Face(NamedTuple):
    """A line of (radius, z) points, turned about the axis, with `inside` on its left."""

    points: Doubles
    inside: Medium
    outside: Medium = AIR
    normals: Doubles | None = None
    """At the points. Without them, corners are smooth unless they are sharp."""

    def end_normals(self) -> Doubles:
        """(segments, 2, 2): the outward normal at each segment's start and end."""
        if self.normals is not None:
            return np.stack([self.normals[:-1], self.normals[1:]], axis=1)
        # Weighted by length, so that a long wall stays straight beside a short curve.
        long = np.diff(self.points, axis=0)[:, ::-1] * (1, -1)
        own = long / np.linalg.norm(long, axis=1, keepdims=True)
        ends = np.stack([own, own], axis=1)
        smooth = np.flatnonzero((own[:-1] * own[1:]).sum(axis=1) > _CREASE)
        both = long[smooth] + long[smooth + 1]
        ends[smooth, 1] = ends[smooth + 1, 0] = both / np.linalg.norm(both, axis=1, keepdims=True)
        return ends


class Solid(NamedTuple):
    x_mm: float
    y_mm: float
    faces: tuple[Face | Skin, ...]
    scatter: float = 0.0
    """The share of light that its surface scatters; 1 is opaque."""
    colour: Colour = (0.85, 0.85, 0.85)
    """Of the scattered light."""
    smudge: float = 0.0
    """The share scattered in the middle of a smudge."""

    @property
    def points(self) -> Doubles:
        return np.vstack([face.points for face in self.faces])

    @property
    def foot_mm(self) -> float:
        """The radius of the ring on which it stands; 0 if it stands on none."""
        face = self.faces[0]
        if isinstance(face, Face):
            return float(face.points[1, 0])
        return max(float(outline(face.corners[face.corners[..., 2] < 0.5]).min()), 0)


def hollow(
    glass: Glass, wall_mm: float, base_mm: float, body: Medium, drink: Medium = AIR, full: float = 0
) -> tuple[Face | Skin, ...]:
    """A glass's faces: the exact solid's outside, the rim, and the hollow, `full` of a drink.

    A mesh has its own wall and base.
    """
    if glass.is_mesh:
        return glass_skins(glass, body, drink, full)
    top = glass.height_mm
    start = top * (glass.stem_top or 0)
    heights = np.linspace(0, top, 5)
    if glass.stem_mm is not None:
        # A bowl widens as the root of its height, so squares space its rings evenly in radius.
        bowl = start + (top - start) * np.linspace(0, 1, 13) ** 2
        heights = np.concatenate([np.linspace(0, FOOT_TOP * top, 7), bowl])
        base_mm = max(base_mm / 2, wall_mm)
    radii = glass.radius_mm(heights)

    floor = start + min(base_mm, 0.4 * (top - start))
    lip = min(wall_mm / 2, 0.1 * (top - floor), 0.2 * radii[-1])
    dish = min(0.12 * radii[-1], 0.3 * (top - floor))
    turn = np.linspace(0, np.pi / 2, 6)
    between = heights[(heights > floor + 1.2 * dish) & (heights < top - 2 * lip)]
    z = np.concatenate([floor + dish * (1 - np.cos(turn)), between, [top - lip]])
    outer = np.interp(z, heights, radii)
    slope = (glass.radius_mm(z + 1e-3) - glass.radius_mm(z)) / 1e-3
    inner = np.maximum(outer - wall_mm * np.hypot(1, slope), 0.3 * outer)
    inner[: len(turn)] *= np.sin(turn) ** 0.6

    # The rim keeps the exact solid's corner, and only its normals round that off.
    middle = (min(radii[-1], outer[-1]) + inner[-1]) / 2
    shoulder = (0.3 * middle + 0.7 * inner[-1], top - 0.3 * lip)
    rim = np.array([(radii[-1], top), (middle, top), shoulder, (inner[-1], top - lip)])
    facing = np.radians([35, 90, 135, 180])
    faces = [
        Face(np.column_stack([[0, *radii], [0, *heights]]), body),
        Face(rim, body, normals=np.column_stack([np.cos(facing), np.sin(facing)])),
    ]
    inside = np.column_stack([inner, z])[::-1]
    if not full:
        return (*faces, Face(inside, body))
    level = floor + full * (z[-1] - floor)
    shore = np.array([np.interp(level, z, inner), level])
    dry, wet = inside[inside[:, 1] > level], inside[inside[:, 1] < level]
    meniscus = min(1.0, 0.1 * shore[0], 0.2 * (level - floor))
    flat = (np.interp(level - meniscus, z, inner) - 2.5 * meniscus, level - meniscus)
    surface = np.array([shore, flat, (0, flat[1])])
    return (
        *faces,
        Face(np.vstack([dry, shore]), body),
        Face(np.vstack([shore, wet]), body, drink),
        Face(surface, drink),
    )


class Hits(NamedTuple):
    rays: Indices
    """Which of the rays hit. All else is for these alone."""
    distance: Floats
    point: Floats
    normal: Floats
    """Of the smooth surface, and `facet` of the triangle. Both face the ray."""
    facet: Floats
    side: Indices
    """The column of the mesh's tables."""


class Mesh:
    """The solids as triangles. Each side of a turned band or a skin's triangle has a column in:

    Attributes:
        ratio: the index that a ray comes from, over the index beyond; and if that is `from_air`.
        absorbs: (3, sides), in the medium that it comes through.
        bend: how fast the surface turns, in radians a mm.
        owner: the solid's number.
    """

    def __init__(self, solids: Sequence[Solid], facets: int = 48) -> None:
        self.solids, self._facets = solids, facets
        self.scatter = np.array([solid.scatter for solid in solids], np.float32)
        self.smudge = np.array([solid.smudge for solid in solids], np.float32)
        self.colour = np.array([solid.colour for solid in solids], np.float32).reshape(-1, 3).T
        self._scene = EmbreeScene(device())
        around = np.exp(2j * np.pi * np.arange(facets + 1) / facets)
        around[-1] = 1
        triangles, bands, sides = [], [np.zeros((0, 6))], [np.zeros((7, 0), np.float32)]
        faces = [(n, solid, face) for n, solid in enumerate(solids) for face in solid.faces]
        for number, solid, face in faces:
            if isinstance(face, Skin):
                continue
            flat = face.points[:, :1] * around + complex(solid.x_mm, solid.y_mm)
            rings = np.stack(np.broadcast_arrays(flat.real, flat.imag, face.points[:, 1:]), -1)
            # A segment makes two bands, in which v runs from its start and from its end.
            low, high = rings[:-1], rings[1:]
            rising = np.stack([low[:, :-1], low[:, 1:], high[:, :-1]], axis=2)
            falling = np.stack([high[:, 1:], high[:, :-1], low[:, 1:]], axis=2)
            triangles.append(np.stack([rising, falling], axis=1).reshape(-1, 3, 3))
            ends = face.end_normals()
            first, change = ends.reshape(-1, 2), (ends[:, ::-1] - ends).reshape(-1, 2)
            axis = np.broadcast_to((solid.x_mm, solid.y_mm), first.shape)
            bands.append(np.hstack([axis, first, change]))
            length = np.hypot(*np.diff(face.points, axis=0).T).repeat(2)
            radius = (face.points[:-1, 0] + face.points[1:, 0]).repeat(2)
            round_axis = np.abs(first[:, 0] + change[:, 0] / 2) / radius
            sides.append(_sides(face, np.hypot(*change.T) / length + round_axis, number))
        self._bands = np.vstack(bands).T.astype(np.float32, order="C")
        normals = [np.zeros((0, 3, 3), np.float32)]
        for number, solid, face in faces:  # skins come after all that is turned
            if isinstance(face, Skin):
                triangles.append(face.corners + np.array([solid.x_mm, solid.y_mm, 0], np.float32))
                sides.append(_sides(face, face.bend(), number))
                normals.append(face.normals)
        self._normals = np.vstack(normals)
        if triangles:
            TriangleMesh(self._scene, np.vstack(triangles, dtype=np.float32))
        table = np.hstack(sides)
        self.ratio, self.from_air, self.absorbs = table[0], table[1] > 0, table[2:5]
        self.bend, self.owner = table[5], table[6].astype(np.intp)
        self._hulls = [_hull(solid) for solid in solids]

    def meet(self, origin: Floats, direction: Floats) -> Hits:
        found = self._scene.run(origin.T, direction.T, output=1)
        rays = np.flatnonzero(found["geomID"] >= 0)
        distance, v, triangle = (found[key].take(rays) for key in ("tfar", "v", "primID"))
        direction = direction.take(rays, axis=1)
        point = origin.take(rays, axis=1) + direction * distance
        facet = unit(np.ascontiguousarray(found["Ng"].take(rays, axis=0).T))
        behind = dot(facet, direction) > 0
        flip = 1 - 2 * behind.astype(np.float32)
        facet *= flip

        bands = self._bands.shape[1]
        band, past = (triangle // self._facets).astype(np.intp), triangle - bands * self._facets
        normal = self._turned_normals(band, point, v) if bands else np.empty_like(point)
        if len(skin := np.flatnonzero(past >= 0)):
            band[skin], u, v = bands + past[skin], found["u"].take(rays[skin]), v[skin]
            mixed = np.einsum("cn,ncx->xn", [1 - u - v, u, v], self._normals.take(past[skin], 0))
            normal[:, skin] = unit(mixed + np.float32(1e-12))
        normal *= flip
        averted = np.flatnonzero(dot(normal, direction) >= 0)
        normal[:, averted] = facet[:, averted]
        return Hits(rays, distance, point, normal, facet, 2 * band + behind)

    def _turned_normals(self, band: Indices, point: Floats, v: Floats) -> Floats:
        x, y, out, up, out_change, up_change = self._bands.take(band, axis=1, mode="clip")
        x, y = point[0] - x, point[1] - y
        out, up = out + v * out_change, up + v * up_change
        scale = 1 / np.sqrt(out * out + up * up)
        out *= scale / np.sqrt(x * x + y * y + np.float32(1e-12))
        return np.stack([x * out, y * out, up * scale])

    def lit(self, point: Floats, normal: Floats, solid: Indices, toward: Floats) -> Floats:
        """The share of a light that points on solids catch. Dust catches it from any side."""
        cosine, scatter = dot(normal, toward), self.scatter.take(solid)
        share = scatter * np.maximum(cosine, 0) + (1 - scatter) / 2
        asked = np.flatnonzero((scatter == 1) & (cosine > 0))
        if len(asked):
            start = point[:, asked] + normal[:, asked] * np.float32(0.5)
            hits = self.meet(start, np.broadcast_to(toward, point.shape)[:, asked])
            share[asked[hits.rays]] *= 0.8 * (1 - self.scatter[self.owner[hits.side]])
        return np.asarray(share)

    def cover(self, projection: Doubles, shape: Shape) -> Mask:
        """The pixels that a solid may touch, under a 3×4 projection. No other needs a ray cast."""
        covered = np.zeros(shape, np.uint8)
        for hull in self._hulls:
            seen = (projection[:, :, None] * hull).sum(axis=1)
            if (seen[2] <= 0).all():
                continue
            if (np.abs(seen[:2]) >= 20_000 * seen[2]).any():  # it reaches round the camera
                return np.ones(shape, bool)
            corners = np.rint(seen[:2] / seen[2]).T.astype(np.int32, order="C")
            cv2.fillConvexPoly(covered, cv2.convexHull(corners), 1)
        return np.asarray(cv2.dilate(covered, np.ones((5, 5), np.uint8))) > 0


def _sides(face: Face | Skin, bend: Doubles | Floats, owner: int) -> Floats:
    """Columns of the mesh's tables: for each bend, the side that faces out and then the other."""
    both = np.empty((7, len(bend), 2), np.float32)
    both[5], both[6] = bend[:, None], owner
    for side, step in enumerate((1, -1)):
        near, far = (face.outside, face.inside)[::step]
        column = near.refraction / far.refraction, near.refraction <= 1, *near.absorbs
        both[:5, :, side] = np.array(column)[:, None]
    return both.reshape(7, -1)


def _hull(solid: Solid) -> Doubles:
    """(4, n): points whose convex hull holds the solid."""
    if isinstance(skin := solid.faces[0], Skin):
        x, y, z = skin.hull.T
        return np.stack([x + solid.x_mm, y + solid.y_mm, z, np.ones(len(z))])
    radius, z = cv2.convexHull(solid.points.astype(np.float32)).reshape(-1, 2).T
    flat = np.outer(radius / math.cos(math.pi / 16), np.exp(1j * np.pi / 8 * np.arange(16))).ravel()
    x, y = flat.real + solid.x_mm, flat.imag + solid.y_mm
    return np.stack([x, y, z.repeat(16), np.ones(flat.size)])
