"""The renderer: one ray through each pixel's centre, and the nearest surface wins.

Upright glasses of the standard shape are drawn from their formula, and meshes by Embree.
A tie goes to a glass over the table, and then to the lower number. Pictures are stored by column,
the order of run-length codes, so masks never need transposing.
"""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal
from examiner.picture import Camera, Floats, Mask
from examiner.scene import Truth
from examiner.simulation import quadrics
from examiner.simulation.glass import Glass
from examiner.simulation.others import Other
from examiner.simulation.quadrics import SEAM_MM, Indices, Parts, Patches, Rays, Shape
from examiner.simulation.spans import Spans, boxes_of, count_on, spans_of

_MOST_COLUMNS = 100_000
"""Of all glasses in all pictures that are drawn together, which bounds the memory."""
_NONE = np.zeros(0, np.intp)
_NO_GLASS = 255
"""While glasses are counted from 0. Adding 1 wraps it round to 0."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Rendering(Truth):
    """What is really in front of one camera."""

    camera: Camera
    depth_mm: Floats


def render(
    glasses: Sequence[Glass], camera: Camera, shape: Shape, far_mm: float = 3000
) -> Rendering:
    """Draw the glasses on the table. The camera must be above the table and outside them."""
    return render_all(glasses, [camera], shape, far_mm)[0]


def render_all(
    glasses: Sequence[Glass],
    cameras: Sequence[Camera],
    shape: Shape,
    far_mm: float = 3000,
    others: Sequence[Other] = (),
) -> tuple[Rendering, ...]:
    """The same pictures as from `render`, sooner, since NumPy's cost is largely by the call."""
    if len(cameras) > 1 and len(glasses) * len(cameras) * shape[1] > _MOST_COLUMNS:
        return tuple(render_all(glasses, [each], shape, far_mm, others)[0] for each in cameras)
    renderings, plain = [], [glass for glass in glasses if not glass.is_mesh]
    with np.errstate(all="ignore"):
        bundles = [quadrics.rays_of(camera, shape) for camera in cameras]
        frames = _Frames(plain, bundles, shape)
        whole_pixels = frames.whole_pixels(any(glass.stem_mm for glass in plain))
        meshes = {n: _alone(glass, bundles) for n, glass in enumerate(glasses, 1) if glass.is_mesh}
        things = [_alone(other, bundles) for other in others]
        for index, (rays, depth, ids) in enumerate(zip(bundles, *frames.painted(), strict=True)):
            silhouette: Callable[[int], Mask] = partial(frames.silhouette, index)
            whole = whole_pixels[index]
            if meshes:
                layers = {number: each[index] for number, each in meshes.items()}
                silhouette, whole = _put_meshes(layers, depth, ids, silhouette, whole)
            seen = np.zeros_like(ids) if others else None
            for number, each in enumerate(things, 1):
                each[index].put(depth, (ids, 0), (seen, number))
            if rays.deepest > far_mm:
                depth[depth > far_mm] = np.nan
            truth = ids.T, silhouette, None if seen is None else seen.T, whole
            renderings.append(Rendering(*truth, camera=cameras[index], depth_mm=depth.T))
    return tuple(renderings)


class Sides(NamedTuple):
    """Every meeting of a ray and a part, but for the lids."""

    view: Indices
    pixel: Indices
    depth: Floats


_NO_SIDES = Sides(_NONE, _NONE, np.zeros(0, np.float32))


class _Frames:
    """The cameras' pictures, end to end and each by column. A pixel is its index in that.

    A view is one glass as one camera sees it; they are in the order of glasses, then of cameras.
    """

    def __init__(self, glasses: Sequence[Glass], cameras: Sequence[Rays], shape: Shape) -> None:
        self.cameras, self.shape = cameras, shape
        # `drops` has, for each view, the lid's height less the camera's.
        self.lids, self.drops, self.sides = Spans(*[_NONE] * 4), np.zeros(0), _NO_SIDES
        if not glasses:
            return
        parts = quadrics.parts_of(glasses)
        patches, boxes = quadrics.patches_of(parts, cameras), boxes_of(parts.cones, cameras, shape)
        self.lids, rest, lidded = spans_of(parts, patches, boxes, shape)
        self.drops = patches.drops[1].reshape(-1, len(cameras))[parts.tops].ravel()
        met = [_sides(each, parts, patches, cameras, ends=not lidded) for each in rest.pieces()]
        if len(met) > 1:
            self.sides = Sides(*map(np.concatenate, zip(*met, strict=True)))
        elif met:
            self.sides = met[0]

    def painted(self) -> tuple[Floats, NDArray[np.uint8]]:
        """Depth and ids, as (camera, column, row)."""
        depth, glass = self._lids_on_the_table()
        view, pixel, own = self.sides
        behind = depth.take(pixel)
        np.minimum.at(depth, pixel, own)
        nearest = (own == depth.take(pixel)).nonzero()[0]
        glass[pixel[own < behind]] = _NO_GLASS
        whose = (view.take(nearest) // len(self.cameras)).astype(np.uint8)
        np.minimum.at(glass, pixel.take(nearest), whose)
        glass += 1
        size = -1, self.shape[1], self.shape[0]
        return depth.reshape(size), glass.reshape(size)

    def whole_pixels(self, parts_overlap: bool) -> list[list[int]]:
        """For each camera, how many pixels each glass would own alone."""
        view, count = self.sides.view, len(self.drops)
        if parts_overlap:
            size = len(self.cameras) * self.shape[0] * self.shape[1]
            both = (view * size + self.sides.pixel).astype(np.min_scalar_type(count * size))
            both.sort()
            view = np.append(both[:1], both[1:][both[1:] != both[:-1]]) // size
        pixels = np.bincount(view.astype(np.intp, copy=False), minlength=count)
        np.add.at(pixels, self.lids.owner, self.lids.length)
        return list(pixels.reshape(-1, len(self.cameras)).T.tolist())

    def silhouette(self, camera: int, number: int) -> Mask:
        view, (rows, columns) = (number - 1) * len(self.cameras) + camera, self.shape
        whole, own = np.zeros(rows * columns, bool), self.lids.owner == view
        _, column, row, length = (each[own] for each in self.lids)
        whole[count_on(column * rows + row, length)] = True
        whole[self.sides.pixel[self.sides.view == view] - camera * rows * columns] = True
        return whole.reshape(columns, rows).T

    def _lids_on_the_table(self) -> tuple[Floats, NDArray[np.uint8]]:
        """The lids' edges cut the pictures into stretches, in each of which the highest wins."""
        count, (rows, columns), lids = len(self.cameras), self.shape, self.lids
        size = rows * columns
        starts = lids.owner % count * size + lids.column * rows + lids.row
        edges = np.concatenate([starts, starts + lids.length, np.arange(count + 1) * size])
        order = edges.argsort()
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        edges = edges[order]
        first, last = places[: 2 * len(starts)].reshape(2, -1)
        # After the views, from the nearest lid on, comes each camera's table.
        ranked = np.argsort(-self.drops.astype(np.float32), kind="stable")
        winner = edges[:-1] // size + len(ranked)
        covers = ranked.argsort()[lids.owner].repeat(last - first)
        np.minimum.at(winner, count_on(first, last - first), covers)
        lengths = edges[1:] - edges[:-1]
        glass = np.append(ranked // count, [_NO_GLASS] * count).astype(np.uint8)
        drops = np.append(self.drops[ranked], [-each.origin[2] for each in self.cameras])
        whose = glass.take(winner, mode="clip").repeat(lengths)
        if all(each.climb is None for each in self.cameras):
            return (-drops).astype(np.float32).take(winner, mode="clip").repeat(lengths), whose
        depth = np.concatenate([each.table.ravel() for each in self.cameras])
        for index, each in enumerate(self.cameras):
            own = ((winner < len(ranked)) & (edges[:-1] // size == index)).nonzero()[0]
            pixels = count_on(edges[own] - index * size, lengths[own])
            climb = -1 if each.climb is None else each.climb.take(pixels)
            depth[index * size :][pixels] = drops[winner[own]].repeat(lengths[own]) / climb
        return depth, whose


def _sides(
    spans: Spans, parts: Parts, patches: Patches, cameras: Sequence[Rays], *, ends: bool
) -> Sides:
    count, (columns, rows) = len(cameras), cameras[0].table.shape
    counts = np.zeros(len(patches.c), np.intp)
    np.add.at(counts, spans.owner, spans.length)
    column, row = spans.column.repeat(spans.length), count_on(spans.row, spans.length)
    depth = quadrics.enter(parts, patches, counts, (column, row), ends=ends)
    part, camera = np.divmod(np.arange(len(counts)), count)
    column *= rows
    column += row
    column += (camera * (columns * rows)).repeat(counts)
    view = (parts.glass[part] * count + camera).repeat(counts)
    if len(hit := (depth > 0).nonzero()[0]) == len(depth):
        return Sides(view, column, depth)
    return Sides(view.take(hit), column.take(hit), depth.take(hit))


class _Layer(NamedTuple):
    """One solid's depth, were it alone, in the columns and rows that could show it."""

    box: tuple[slice, ...]
    depth: Floats

    def put(self, depth: Floats, *labels: tuple[Any, int]) -> None:
        """Draw it where it is nearer, and there set each picture of labels to its number."""
        nearer = self.depth < depth[self.box]
        np.copyto(depth[self.box], self.depth, where=nearer)
        for plane, number in labels:
            np.copyto(plane[self.box], number, where=nearer)


def _alone(solid: Glass | Other, cameras: Sequence[Rays]) -> list[_Layer]:
    """What each camera would see of a meshed glass, or of an object that is no glass."""
    cone = np.array([(solid.x_mm, solid.y_mm, 0, solid.top_mm, *[solid.reach_mm] * 2)])
    columns, rows = cameras[0].table.shape
    starts, stops, _ = boxes_of(cone, cameras, (rows, columns))
    boxes = [tuple(map(slice, *ends)) for ends in zip(starts.T, stops.T, strict=True)]
    views = [(box, c.origin, c.planes[:, *box]) for box, c in zip(boxes, cameras, strict=True)]
    if isinstance(solid, Other):
        return [_Layer(box, _meet(solid, origin, rays)) for box, origin, rays in views]
    require_embree()
    from examiner.simulation.rays import distances

    # The rays go to the form, so that one scene serves its every size, pose and place.
    back = np.linalg.inv(solid.to_world() * (*solid.stretch, 1))[:3]
    return [
        _Layer(box, distances(solid.form, back @ (*origin, 1), rays.T @ back[:, :3].T).T)
        for box, origin, rays in views
    ]


def _put_meshes(
    layers: dict[int, _Layer],
    depth: Floats,
    ids: NDArray[np.uint8],
    plain_silhouette: Callable[[int], Mask],
    plain_pixels: list[int],
) -> tuple[Callable[[int], Mask], list[int]]:
    """Add glasses, by number, to a picture of the rest. Returns all silhouettes and their sizes."""
    plain = [n for n in range(len(layers) + len(plain_pixels) + 1) if n not in layers]
    ids[:] = np.array(plain, np.uint8)[ids]
    pixels = dict(zip(plain[1:], plain_pixels, strict=True))
    masks = {number: np.isfinite(layer.depth) for number, layer in layers.items()}
    boxes = {number: layer.box for number, layer in layers.items()}
    for number, layer in layers.items():
        layer.put(depth, (ids, number))
        pixels[number] = int(masks[number].sum())

    def silhouette(number: int) -> Mask:
        if number not in masks:
            return plain_silhouette(plain.index(number))
        whole = np.zeros(ids.shape, bool)
        whole[boxes[number]] = masks[number]
        return whole.T

    return silhouette, [pixels[number] for number in sorted(pixels)]


def require_embree(what: str = "Meshes are drawn", for_truth: bool = True) -> None:
    """`what` begins the refusal. Only a labelled BOP export holds its truth as well as pictures."""
    if find_spec("embreex") is None:
        how = ", with --format bop --labels --answer-key," if for_truth else ""
        but = " A held-out condition's labels are never exported, so it needs embreex." * for_truth
        raise Refusal(
            f"{what} with embreex, which is not installed here "
            f"({platform.system()} on {platform.machine()}). It is built for x86-64 Linux and "
            "Windows and for macOS 13 or later, and not for Arm Linux or Arm Windows. Where it "
            "is built, run: pip install embreex. Elsewhere, export the exam on such a machine"
            f"{how} and give the folder to --exam.{but}"
        )


def _meet(other: Other, origin: tuple[float, float, float], rays: Floats) -> Floats:
    """The depth at which each ray first enters it. Each line of its profile is a cone or a ring."""
    x, y, z = origin[0] - other.x_mm, origin[1] - other.y_mm, origin[2]
    run_x, run_y, climb = rays.astype(np.float64)
    # At depth t, the square of a ray's distance from the axis is run·t² + 2·away·t + start.
    run, away, start = run_x * run_x + run_y * run_y, x * run_x + y * run_y, x * x + y * y
    nearest = np.full(run.shape, np.nan)
    for (radius, low), (next_radius, high) in pairwise(other.profile_mm()[1:].tolist()):
        if low == high:
            depth = (low - z) / climb
            along = np.sqrt(np.abs((run * depth + 2 * away) * depth + start))
            least, most = sorted((radius, next_radius))
        else:
            slope = (next_radius - radius) / (high - low)
            level, widening = radius + slope * (z - low), slope * climb
            a, b, c = run - widening * widening, away - level * widening, start - level * level
            # Both roots without cancellation. An outer wall is met going in, an inner going out.
            q = -b - np.copysign(np.sqrt(b * b - a * c), b)
            depth = np.where(np.signbit(b) == (high > low), c / q, q / a)
            along = z + depth * climb
            least, most = sorted((low, high))
        met = (depth > 0) & (along >= least - SEAM_MM) & (along <= most + SEAM_MM)
        np.fmin(nearest, depth, out=nearest, where=met)
    return nearest.astype(np.float32)
