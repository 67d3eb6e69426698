"""A glass's shape as triangles, and what follows from it: its sizes, how it lies, how it nests."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal

Doubles = NDArray[np.float64]
Triangles = tuple[Doubles, NDArray[np.int32]]
"""(n, 3) vertices in mm, and (m, 3) indices, anticlockwise from outside."""

_ANGLES = np.arange(64) * np.pi / 32
AROUND = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
"""Directions on the table. An outline is how far something reaches along each of them."""
_OPPOSITE = np.roll(np.arange(len(_ANGLES)), len(_ANGLES) // 2)
LEVELS = np.linspace(0, 1, 101).clip(1e-4, 1 - 1e-4)
"""Where a form is measured, as shares of its height."""
_MOST_TIPS = 2000
_LEVEL_MM = 0.5
"""A rim that is no more uneven than this is level."""


class Radii(NamedTuple):
    """At each of `LEVELS`."""

    body: Doubles
    """Of the outside, without any handle."""
    widest: Doubles
    hollow: Doubles
    """0 below the hollow's floor."""


@dataclass(frozen=True, eq=False)
class Form:
    """A closed solid that stands on z = 0, with its body round the z axis."""

    vertices: Doubles
    faces: NDArray[np.int32]
    width_mm: float
    """The rim's."""
    above_rim_mm: float = 0
    """How far a handle, or the high side of a slanted rim, rises above its height."""

    @classmethod
    def of(cls, vertices: Doubles, faces: NDArray[np.int32]) -> "Form":
        """From a mesh that stands anywhere. Its axis goes through its roundest cross-section."""
        low, high = vertices[:, 2].min(), vertices[:, 2].max()
        reach = outlines((vertices, faces), low + (high - low) * LEVELS)
        centres = 2 * reach @ AROUND.T / len(_ANGLES)
        radii = reach - centres @ AROUND
        broad = np.flatnonzero(radii.mean(axis=1) > radii.mean(axis=1).max() / 4)
        centre = centres[broad[(radii[broad].std(axis=1) / radii[broad].mean(axis=1)).argmin()]]
        solid = vertices - (*centre, low), faces
        rim_mm = _rim_mm(solid, high - low)
        lip = outlines(solid, rim_mm * LEVELS[-2:])  # it may be rounded
        width_mm = round(2 * float(np.quantile(lip, 0.25, axis=1).max()), 3)
        return cls(*solid, width_mm, float(high - low - rim_mm))

    @cached_property
    def height_mm(self) -> float:
        """The rim's."""
        return round(float(self.vertices[:, 2].max()) - self.above_rim_mm, 3)

    @cached_property
    def floor_mm(self) -> float:
        """The height of the hollow's floor, on the axis. With no hollow, it is the top."""
        corners = self.vertices[self.faces]
        flat = corners[..., 0] + 1j * corners[..., 1] - (1e-3 + 2e-3j)  # off every edge
        shares = (np.roll(flat, -1, axis=1).conj() * np.roll(flat, 1, axis=1)).imag
        over = (shares > 0).all(axis=1)
        heights = (shares[over] * corners[over, :, 2]).sum(axis=1) / shares[over].sum(axis=1)
        return float(heights.max(initial=0))

    @cached_property
    def radii(self) -> Radii:
        lines = cuts((self.vertices, self.faces), self.height_mm * LEVELS)
        firsts = np.cumsum([0, *(each.shape[1] for each in lines[:-1])])
        start, end = np.concatenate(lines, axis=1) @ (1, 1j)
        along = -(start * (end - start).conj()).real / (np.abs(end - start) ** 2 + 1e-18)
        hollow = np.minimum.reduceat(np.abs(start + along.clip(0, 1) * (end - start)), firsts)
        widest = np.maximum.reduceat(np.maximum(np.abs(start), np.abs(end)), firsts)
        # Even two handles leave the outline as it was in a quarter of the directions.
        body = np.quantile([outline(each) for each in lines], 0.25, axis=1).clip(min=0.1)
        return Radii(body, widest, hollow * (self.height_mm * LEVELS > self.floor_mm))

    @cached_property
    def centre_of_mass(self) -> Doubles:
        corners = self.vertices[self.faces]
        volumes = np.linalg.det(corners)
        return np.asarray(volumes @ corners.sum(axis=1) / (4 * volumes.sum()))

    @cached_property
    def proportions(self) -> dict[str, float]:
        """The `base`, and any stem, of the standard shape that is most like it."""
        body = self.radii.body
        sizes = {"base": 2 * body[:3].max() / self.width_mm}
        if (top := stem_top(body)) is not None:
            sizes |= {"stem_mm": 2 * body[3:-3].min(), "stem_top": top}
        return {name: round(float(size), 3) for name, size in sizes.items()}

    @property
    def is_tumbler(self) -> bool:
        """Whether it has a hollow with a round rim, and neither stem nor handle.

        Only such a glass sinks equally far into another at any turn.
        """
        body, widest, hollow = (each[1:-1] for each in self.radii)  # a scan's ends are uneven
        has_handle = (widest > 1.45 * body + 1).any()  # a square's corner is 1.41 of its side
        is_round = hollow[-1] and widest[-1] < 1.015 * body[-1]
        return bool(is_round and not has_handle and "stem_mm" not in self.proportions)


def _rim_mm(solid: Triangles, top_mm: float) -> float:
    """The height up to which the wall goes all the way round the z axis."""

    def has_gap(z_mm: float) -> bool:
        ends = cuts(solid, np.array([z_mm]))[0] @ (1, 1j)
        # Each direction in turn becomes +x. The 0.01 keeps it off the mesh's corners.
        start, end = ends[:, None] * np.exp(-1j * (_ANGLES[:, None] + 0.01))
        crosses = (start.imag * end.imag <= 0) & (start.real + end.real > 0)
        return not crosses.any(axis=1).all()

    heights = top_mm * np.linspace(0.5, LEVELS[-1], 2001)
    if not (closed := bisect_left(heights.tolist(), True, key=has_gap)):
        raise Refusal("Its mesh has no wall that goes all the way round. Stand it with z up.")
    return top_mm if heights[closed - 1] > top_mm - _LEVEL_MM else float(heights[closed - 1])


def stem_top(radii: Doubles) -> float | None:
    """Of radii at `LEVELS`: where a stem ends, or None if there is none."""
    least = radii[3:-3].min()
    if least > radii[:3].max() / 2 or least > radii[-3:].max() / 2:
        return None
    return float(LEVELS[np.flatnonzero(radii[:-3] <= 1.5 * least)[-1]])


def cuts(solid: Triangles, heights: Doubles) -> list[Doubles]:
    """For each height, (2, n, 2): the ends of the lines in which a level plane cuts the solid."""
    vertices, faces = solid
    rising = np.take_along_axis(faces, vertices[faces, 2].argsort(axis=1), axis=1)
    corners, lines = vertices[rising.T], []
    lowest, highest = corners[0, :, 2].copy(), corners[2, :, 2].copy()
    for z in heights:
        low, middle, high = corners[:, (lowest < z) & (z <= highest)]
        under = middle[:, 2:] < z
        start = np.array([low, np.where(under, middle, low)])
        run = np.array([high, np.where(under, high, middle)]) - start
        lines.append(start[..., :2] + run[..., :2] * (z - start[..., 2:]) / run[..., 2:])
    return lines


def outline(points: NDArray[np.floating]) -> Doubles:
    """How far any points reach along each of `AROUND`."""
    return np.asarray((AROUND.T @ points[..., :2].reshape(-1, 2).T).max(axis=1, initial=-1e9))


def outlines(solid: Triangles, heights: Doubles) -> Doubles:
    """That of the solid's cross-section at each height."""
    return np.array([outline(cut) for cut in cuts(solid, heights)])


def polygon(reach: Doubles) -> Doubles:
    """(n, 2): the corners of an outline."""
    after = np.roll(reach, -1)
    sideways = (after - reach * np.cos(_ANGLES[1])) / np.sin(_ANGLES[1])
    return np.asarray((reach * AROUND + sideways * AROUND[::-1] * [[-1], [1]]).T)


def air_mm(one: Doubles, other: Doubles) -> float:
    """The gap between two outlines, or a little less. It is negative if they overlap."""
    return float(-(one + other[_OPPOSITE]).min())


@lru_cache(maxsize=256)
def lying(form: Form, across: float, up: float) -> Doubles:
    """4×4: lays the form, once stretched by these factors, at rest with its mouth towards +x.

    The origin is under the middle of the body's footprint.
    """
    points = form.vertices * (across, across, up)
    x, y, _ = points[np.hypot(*points.T[:2]).argmax()]
    # It is put down with any handle out to one side, a little low, and rolls until that touches.
    down = np.array([y + 0.03 * x, 0.03 * y - x, 0])
    sky = -_settled(points - form.centre_of_mass * (across, across, up), down)
    slope, level = sky[2], max(np.hypot(*sky[:2]), 1e-9)
    ahead = ((0, 0, 1) - slope * sky) / level
    along, spread = form.height_mm * up * LEVELS * level, form.radii.body * across * abs(slope)
    matrix = np.eye(4)
    matrix[:3, :3] = ahead, np.cross(sky, ahead), sky
    matrix[0, 3] = -((along - spread).min() + (along + spread).max()) / 2
    matrix[2, 3] = -(points @ sky).min()
    return matrix


def _settled(points: Doubles, down: Doubles) -> Doubles:
    """Which way is down once a solid, given about its centre of mass, has stopped tipping.

    The table is the plane p·t = 1, so the centre sinks as t grows. The solid tips about the points
    that touch until another does, and lifts one off whenever its weight falls beyond the rest.
    """
    touching = [int((points @ down).argmax())]
    table = down / (points[touching[0]] @ down)
    for _ in range(_MOST_TIPS):
        loads = np.linalg.lstsq(points[touching].T, table)[0]
        tip = table - loads @ points[touching]
        if np.linalg.norm(tip) > 1e-9 * np.linalg.norm(table):
            closing = points @ tip
            nearing = np.flatnonzero(closing > 1e-7 * np.abs(closing).max())
            steps = (1 - points[nearing] @ table) / closing[nearing]
            table = table + steps.min() * tip
            touching.append(int(nearing[steps.argmin()]))
        elif loads.min() < 0:
            del touching[loads.argmin()]
        else:
            break
    return np.asarray(table / np.linalg.norm(table))
