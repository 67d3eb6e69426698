"""The voting network's batches. Each depends only on the seed and the step."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from examiner import Camera, Example, Examples

from ..table import find_table
from .faults import spoil_depth
from .plan import (
    CELL_MM,
    CLEAN_MM,
    PIXEL_CHANNELS,
    PLAN_CHANNELS,
    Floats,
    Indices,
    Points,
    Surface,
    draw_plan,
    raised,
)
from .scenes import vary_for_votes
from .stream import Stream, meeting

PICTURES = 12
SAMPLES = 512
"""Pixels of a picture that are marked."""
WINDOW = 48
"""The side of a training plan, in cells."""


class Lesson(NamedTuple):
    points: Points
    to_axis_mm: Floats
    """(2, points)."""
    is_glass: Floats
    odds: Floats
    """How often each point is asked about."""
    worth: float
    """How often the picture is."""


class Batch(NamedTuple):
    """The first axis runs over pictures. A weight is 0 where a picture had nothing to mark."""

    grid: Floats
    cells: Indices
    pixels: Floats
    to_axis_mm: Floats
    is_glass: Floats
    weight: Floats


class PlanLessons:
    def __init__(self, examples: Examples, seed: int) -> None:
        self._seed = seed
        self._stream = Stream(examples, vary_for_votes, seed, prepare)

    def batch(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, step])
        each = (PICTURES, SAMPLES)
        batch = Batch(
            grid=np.zeros((PICTURES, PLAN_CHANNELS, WINDOW, WINDOW), np.float32),
            cells=np.zeros(each, np.intp),
            pixels=np.zeros((*each, PIXEL_CHANNELS), np.float32),
            to_axis_mm=np.zeros((*each, 2), np.float32),
            is_glass=np.zeros(each, np.float32),
            weight=np.zeros(each, np.float32),
        )
        for slot in range(PICTURES):
            if some := list(filter(None, (self._stream.draw(step, random) for _ in range(6)))):
                [best] = pick(np.array([each.worth for each in some], np.float32), 1, random)
                _teach(batch, slot, some[best], random)
        return batch


def prepare(example: Example, random: Generator) -> Lesson | None:
    """The points that the network would be given, at times through a coarser or poorer camera."""
    stride = random.choice([1, 2, 3], p=[0.85, 0.12, 0.03])
    camera, ids = example.picture.camera, example.ids[::stride, ::stride]
    depth_mm = example.picture.depth_mm[::stride, ::stride]
    table = find_table(
        replace(
            example.picture,
            depth_mm=spoil_depth(depth_mm, random) if random.random() < 0.12 else depth_mm,
            camera=Camera(camera.matrix / [[stride], [stride], [1]], camera.pose),
        )
    )
    given = raised(table)
    if table.noise_mm >= CLEAN_MM:  # the depth U-Net adds what it takes for glass
        given |= (ids > 0) & np.isfinite(table.height_mm)
    if not len(pixels := np.flatnonzero(given)):
        return None
    points, owners = Surface(table.picture).points(pixels), ids.take(pixels)
    axes_mm = np.zeros((2, len(example.glasses) + 1), np.float32)
    for number, glass in enumerate(example.glasses, 1):
        if glass.get("x_mm") is not None:
            axes_mm[:, number] = glass["x_mm"], glass["y_mm"]
        elif (own := owners == number).any():  # labels without places: the middle of its top
            axes_mm[:, number] = points.xy_mm[
                :, own & (points.z_mm > points.z_mm[own].max() - 8)
            ].mean(1)
    # Slivers of glasses, walls, edges and where glasses meet are rare and hard.
    odds = (1 + 2 * points.shape[4:].max(axis=0)) / np.sqrt(np.bincount(owners) + 100)[owners]
    meets = meeting(ids, 5).take(pixels)
    odds *= 1 + 2 * meets
    to_axis_mm = axes_mm[:, owners] - points.xy_mm
    is_glass = np.float32(1) * (owners > 0)
    # Most tables are easy. Glasses that overlap, intersect or lie are not, nor are other objects.
    worth = 0.2 + min(meets.sum() / 300, 1) * (1 + 3 * _intersect(example))
    worth += (is_glass.mean() < 0.9) + any(g.get("pose") == "lying" for g in example.glasses)
    return Lesson(points, to_axis_mm, is_glass, odds.astype(np.float32), worth)


def _intersect(example: Example) -> bool:
    """Those of a stack do not count: they share an axis, so no vote can part them."""
    placed = [g for g in example.glasses if g.get("x_mm") is not None and g.get("width_mm")]
    placed = [g for g in placed if not g.get("lift_mm")]
    return any(
        2 * math.hypot(a["x_mm"] - b["x_mm"], a["y_mm"] - b["y_mm"]) < a["width_mm"] + b["width_mm"]
        for a, b in combinations(placed, 2)
    )


def _teach(batch: Batch, slot: int, lesson: Lesson, random: Generator) -> None:
    """Fill the slot with a window on the lesson, in a turned, mirrored and resized world."""
    angle, scale = random.uniform(0, 2 * np.pi), np.float32(random.uniform(0.88, 1.14))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], np.float32)
    turn[0] *= random.choice([-1, 1])
    spots = (turn * scale / np.float32(CELL_MM)) @ lesson.points.xy_mm
    spots = _in_window(spots, pick(lesson.odds, 1, random)[0], random)
    inside = np.flatnonzero(((spots >= 0) & (spots < WINDOW)).all(axis=0))
    xy_mm, z_mm, shape = (part.take(inside, axis=-1) for part in lesson.points)
    shape[0] *= scale
    shape[1:3] = turn @ shape[1:3]
    plan = draw_plan(
        Points(xy_mm, z_mm * scale, shape), spots.take(inside, axis=1), (WINDOW, WINDOW)
    )
    chosen = pick(lesson.odds[inside], SAMPLES, random)
    batch.grid[slot], batch.cells[slot] = plan.grid, plan.cells[chosen]
    batch.pixels[slot] = plan.pixels[chosen]
    batch.to_axis_mm[slot] = (scale * turn @ lesson.to_axis_mm[:, inside[chosen]]).T
    batch.is_glass[slot] = lesson.is_glass[inside[chosen]]
    batch.weight[slot] = 1


def pick(odds: Floats, count: int, random: Generator) -> Indices:
    running = np.cumsum(odds, dtype=np.float64)
    return np.asarray(np.searchsorted(running, random.random(count) * running[-1]))


def _in_window(spots: Floats, anchor: int, random: Generator) -> Floats:
    """Shift the spots so that the window holds many of them, and the anchor for certain."""
    middle = (spots.min(axis=1) + spots.max(axis=1)) / 2
    middle = np.clip(middle, spots[:, anchor] - WINDOW / 4, spots[:, anchor] + WINDOW / 4)
    shifted: Floats = (
        spots - (middle + random.uniform(-2, 2, 2) - WINDOW / 2).astype(np.float32)[:, None]
    )
    return shifted
