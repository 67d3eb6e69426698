"""Training batches. Each depends only on the seed and the step, so a run resumes exactly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner import Camera, Example, Examples, Picture

from .features import (
    CELL_MM,
    PIXEL_CHANNELS,
    PLAN_CHANNELS,
    RELIEF_CHANNELS,
    Floats,
    Indices,
    Points,
    Surface,
    draw_plan,
)

PICTURES = 9
SAMPLES = 768
"""Pixels of a picture that are marked, for each of the two networks."""
WINDOW = 64
"""The side of a training plan, in cells."""


class Batch(NamedTuple):
    """The first axis runs over pictures. A weight is 0 where a picture had nothing to mark."""

    relief: Floats
    is_glass: Floats
    relief_weight: Floats
    grid: Floats
    cells: Indices
    pixels: Floats
    to_axis_mm: Floats
    vote_weight: Floats


def make_batch(examples: Examples, seed: int, step: int) -> Batch:
    random = np.random.default_rng([seed, step])
    each = (PICTURES, SAMPLES)
    batch = Batch(
        relief=np.zeros((*each, RELIEF_CHANNELS), np.float32),
        is_glass=np.zeros(each, np.float32),
        relief_weight=np.zeros(each, np.float32),
        grid=np.zeros((PICTURES, PLAN_CHANNELS, WINDOW, WINDOW), np.float32),
        cells=np.zeros(each, np.intp),
        pixels=np.zeros((*each, PIXEL_CHANNELS), np.float32),
        to_axis_mm=np.zeros((*each, 2), np.float32),
        vote_weight=np.zeros(each, np.float32),
    )
    # An arrangement's pictures are rendered together, so they are taken together.
    stations = len(examples.cell.stations)
    firsts = random.integers(len(examples) // stations, size=PICTURES) * stations
    for slot in range(PICTURES):
        example = examples[int(firsts[slot // stations]) + slot % stations]
        picture, ids, axes_mm = vary(example, random)
        surface = Surface(picture)
        _teach_glass(batch, slot, surface, ids, random)
        _teach_votes(batch, slot, surface, ids, axes_mm, random)
    return batch


def vary(
    example: Example, random: np.random.Generator
) -> tuple[Picture, NDArray[np.uint8], Floats]:
    """The example in a turned, mirrored and resized world, at times through a poorer camera.

    Returns the picture (its depth and camera only), its ids and the (2, glasses) axes.
    """
    angle, scale = random.uniform(0, 2 * np.pi), random.uniform(0.85, 1.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[0] *= random.choice([-1, 1])
    pose = example.picture.camera.pose.copy()
    pose[:2] = turn @ pose[:2]
    pose[:3, 3] *= scale
    axes_mm = np.reshape([(glass["x_mm"], glass["y_mm"]) for glass in example.glasses], (-1, 2))

    stride = random.choice([1, 2, 3], p=[0.7, 0.22, 0.08])
    matrix = example.picture.camera.matrix / [[stride], [stride], [1]]
    depth_mm = example.picture.depth_mm[::stride, ::stride] * np.float32(scale)
    if random.random() < 0.2:
        noise_mm = np.float32(np.exp(random.uniform(np.log(0.02), np.log(1.5))))
        depth_mm += noise_mm * random.standard_normal(depth_mm.shape, np.float32)
    if random.random() < 0.1:
        depth_mm[random.random(depth_mm.shape, np.float32) < random.uniform(0, 0.2)] = np.nan
    picture = replace(example.picture, depth_mm=depth_mm, camera=Camera(matrix, pose))
    return picture, example.ids[::stride, ::stride], (scale * turn @ axes_mm.T).astype(np.float32)


def _teach_glass(
    batch: Batch, slot: int, surface: Surface, ids: NDArray[np.uint8], random: np.random.Generator
) -> None:
    read = np.flatnonzero(surface.read)
    if not len(read):
        return
    # Most pixels are plain table or plain glass. Half of the samples are the lowest glass and
    # the roughest table among many, which is where the two can be mistaken.
    many = random.choice(read, 8 * SAMPLES)
    relief, is_glass = surface.relief(many), ids.take(many) > 0
    ease = np.where(is_glass, relief[:, 0] - 1, -relief[:, 2])
    chosen = np.r_[: SAMPLES // 2, np.argsort(ease, kind="stable")[: SAMPLES // 2]]
    batch.relief[slot], batch.is_glass[slot] = relief[chosen], is_glass[chosen]
    batch.relief_weight[slot] = 1


def _teach_votes(
    batch: Batch,
    slot: int,
    surface: Surface,
    ids: NDArray[np.uint8],
    axes_mm: Floats,
    random: np.random.Generator,
) -> None:
    pixels = np.flatnonzero((ids > 0) & surface.read)
    if not len(pixels):
        return
    points = surface.points(pixels)
    spots = _in_window(points.xy_mm / np.float32(CELL_MM), random)
    inside = np.flatnonzero(((spots >= 0) & (spots < WINDOW)).all(axis=0))
    points = Points(*(part.take(inside, axis=-1) for part in points))
    plan = draw_plan(points, spots.take(inside, axis=1), (WINDOW, WINDOW))
    owners = ids.take(pixels[inside]).astype(np.intp) - 1
    # Slivers of glasses, walls and edges are rare and hard, so they are asked about more often.
    odds = (1 + 2 * points.shape[4:].max(axis=0)) / np.sqrt(np.bincount(owners))[owners]
    chosen = random.choice(len(odds), SAMPLES, p=odds / odds.sum())
    batch.grid[slot], batch.cells[slot] = plan.grid, plan.cells[chosen]
    batch.pixels[slot] = plan.pixels[chosen]
    batch.to_axis_mm[slot] = (axes_mm[:, owners[chosen]] - points.xy_mm[:, chosen]).T
    batch.vote_weight[slot] = 1


def _in_window(spots: Floats, random: np.random.Generator) -> Floats:
    """Shift the spots so that the window holds many of them, and one for certain."""
    anchor = spots[:, random.integers(spots.shape[1])]
    middle = (spots.min(axis=1) + spots.max(axis=1)) / 2
    middle = np.clip(middle, anchor - WINDOW / 3, anchor + WINDOW / 3) + random.uniform(-2, 2, 2)
    shifted: Floats = spots - (middle - WINDOW / 2).astype(np.float32)[:, None]
    return shifted
