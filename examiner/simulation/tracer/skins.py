"""Surfaces of triangles for the tracer: their smooth normals, and the drink in a meshed glass."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from examiner.picture import Floats, Mask
from examiner.simulation.forms import Doubles, Form, outline, polygon
from examiner.simulation.glass import Glass
from examiner.simulation.rays import distances

Colour = tuple[float, ...]
_CREASE = math.cos(math.radians(30))


class Medium(NamedTuple):
    refraction: float
    absorbs: Colour = (0, 0, 0)
    """Of red, green and blue, per mm."""


AIR = Medium(1.0)


class Skin(NamedTuple):
    """Triangles about a solid's place, anticlockwise from outside. Arrays are (m, corner, 3)."""

    corners: Floats
    normals: Floats
    hull: Doubles
    """(n, 3): points whose convex hull holds the whole solid."""
    inside: Medium
    outside: Medium = AIR

    @property
    def points(self) -> Doubles:
        """(radius, z) of the hull's points."""
        return np.column_stack([np.hypot(*self.hull.T[:2]), self.hull[:, 2]])

    def bend(self) -> Floats:
        """How fast the surface turns in each triangle, in radians a mm."""
        turn, run = (each - np.roll(each, 1, axis=1) for each in (self.normals, self.corners))
        rate = np.einsum("mcx,mcx->cm", turn, turn) / (np.einsum("mcx,mcx->cm", run, run) + 0.01)
        return np.asarray(np.sqrt(np.maximum(np.maximum(rate[0], rate[1]), rate[2])))


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...x,...x", vectors, vectors) + 1e-30)
    return np.asarray(vectors / lengths[..., None])


@lru_cache(maxsize=32)
def _smooth_normals(form: Form) -> Floats:
    """A corner shares its normal with those that it reaches round its vertex without a crease."""
    corners, faces = form.vertices.astype(np.float32)[form.faces], form.faces.astype(np.int64)
    edges = np.roll(corners, -1, axis=1) - corners
    facing, ways = _unit(np.cross(edges[:, 0], edges[:, 1])).repeat(3, axis=0), _unit(edges)
    # A corner stands for the edge that leaves it. Its twin is that edge in the next triangle.
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    names, twins = start << 32 | end, end << 32 | start
    order = names.argsort()
    twin = order.take(names.searchsorted(twins, sorter=order), mode="clip")
    own = np.flatnonzero((names[twin] == twins) & ((facing * facing[twin]).sum(axis=1) > _CREASE))
    beside, group = np.arange(len(names)), np.arange(len(names))
    beside[own] = twin[own] - twin[own] % 3 + (twin[own] + 1) % 3
    # Doubling the stride, each learns the least corner, and the last, on its way round.
    for _ in range(int(np.bincount(start).max()).bit_length()):
        group, beside = np.minimum(group, group[beside]), beside[beside]
    group = group[beside]
    # Weighted by length too, so that a long wall stays straight beside a short curve.
    angles = np.arccos(np.clip(-(ways * np.roll(ways, 1, axis=1)).sum(axis=2), -1, 1))
    weights = facing * (angles * np.linalg.norm(edges, axis=2).max(axis=1)[:, None]).reshape(-1, 1)
    sums = np.column_stack([np.bincount(group, each) for each in weights.T])
    return _unit(sums[group].astype(np.float32)).reshape(-1, 3, 3)


@lru_cache(maxsize=32)
def _lining(form: Form) -> Mask:
    """The faces of the hollow: those that can be seen from the axis, inside it."""
    middles = form.vertices[form.faces].mean(axis=1)
    eyes = np.zeros_like(middles)
    eyes[:, 2] = np.maximum(middles[:, 2], form.floor_mm) + 5
    return distances(form, eyes, middles - eyes) > 0.999


def glass_skins(glass: Glass, body: Medium, drink: Medium, full: float) -> tuple[Skin, ...]:
    """A meshed glass in its pose. If it is upright, its hollow is `full` of the drink."""
    form, vertices = glass.form, glass.mesh_mm()[0] - (glass.x_mm, glass.y_mm, 0)
    corners = vertices.astype(np.float32).take(form.faces, axis=0)
    back = np.linalg.inv(glass.to_world()[:3, :3] * glass.stretch).astype(np.float32)
    normals = _unit(_smooth_normals(form).reshape(-1, 3) @ back).reshape(-1, 3, 3)
    plan = polygon(outline(vertices))
    hull = np.vstack([np.insert(plan, 2, z, axis=1) for z in (glass.lift_mm, glass.top_mm)])
    if not full or glass.pose != "upright" or form.floor_mm > 0.95 * form.height_mm:
        return (Skin(corners, normals, hull, body),)
    level = (form.floor_mm + full * (form.height_mm - form.floor_mm)) * glass.stretch[2]
    both, lining = np.concatenate([corners, normals], axis=2), _lining(form)
    wet, dry, shore = _cut(both[lining], np.float32(level))
    top = np.concatenate([shore[..., :3], np.full((len(shore), 1, 3), (0, 0, level), "f")], axis=1)
    dry = np.vstack([both[~lining], dry])
    return (
        Skin(dry[..., :3], dry[..., 3:], hull, body),
        Skin(wet[..., :3], wet[..., 3:], hull, body, drink),
        Skin(top, np.full_like(top, (0, 0, 1)), hull, drink),
    )


def _cut(triangles: Floats, level: np.float32) -> tuple[Floats, Floats, Floats]:
    """The parts below a level, those above, and the lines between, as a lid would run."""
    under = triangles[..., 2] < level
    count = under.sum(axis=1)
    crossing = np.flatnonzero(count % 3)
    dips = (count == 1)[crossing]
    lone = (under[crossing] == dips[:, None]).argmax(axis=1)
    a, b, c = (triangles[crossing, (lone + step) % 3] for step in range(3))
    ab, ac = (a + (to - a) * (level - a[:, 2:3]) / (to - a)[:, 2:3] for to in (b, c))
    parts = np.vstack([np.stack(each, axis=1) for each in ((a, ab, ac), (ab, b, c), (ab, c, ac))])
    sunk = np.concatenate([dips, ~dips, ~dips])
    lines = np.where(dips[:, None, None], np.stack([ab, ac], axis=1), np.stack([ac, ab], axis=1))
    below, above = triangles[count == 3], triangles[count == 0]
    return np.vstack([below, parts[sunk]]), np.vstack([above, parts[~sunk]]), lines
