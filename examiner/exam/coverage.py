"""Where in a cell's zone its cameras show a glass whole, cut it off, or miss it."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal, reading
from examiner.exam.rendered import RenderedExam
from examiner.identity import identify
from examiner.picture import Camera
from examiner.scene import Key, Scene
from examiner.scoring.contract import Contract
from examiner.simulation.arm import Arm
from examiner.simulation.cell import Cell
from examiner.simulation.forms import LEVELS, Doubles, outlines
from examiner.simulation.given import Given
from examiner.simulation.glass import Glass, posed
from examiner.simulation.render import render

STATES = ("whole at its nearest station", "whole at a farther one", "cut off in all", "unseen")
WHOLE, FARTHER, CUT_OFF, UNSEEN = range(len(STATES))
STEPS = 40
_AROUND = np.exp(2j * np.pi * np.arange(24) / 24)


class Coverage(NamedTuple):
    """Of one kind, standing alone, at the middle of each square of a grid over the zone."""

    kind: str
    states: NDArray[np.intp]
    """Indices into STATES; x rises along the first axis and y along the second."""

    def shares(self) -> list[float]:
        return [float((self.states == state).mean()) for state in range(len(STATES))]


def coverage_of(cell: Cell, kind: str) -> Coverage:
    """The kind's largest glass is tried for being cut off, in each of its poses and at any turn.

    Its smallest, upright, is tried for being unseen.
    """
    middles = (np.arange(STEPS) + 0.5) / STEPS
    x, y = (least + middles * (most - least) for least, most in (cell.zone.x_mm, cell.zone.y_mm))
    places = (x[:, None] + 1j * y).ravel()
    smallest, largest = (cell.glass(kind, end) for end in (0, 1))
    cameras = cell.cameras()
    with reading(f"kinds {kind} poses"):
        poses = dict.fromkeys(cell.kind(kind).poses or ("upright",))
        glasses = [glass for pose in poses for glass in posed(largest, pose)]
    points = np.vstack([_swept(glass) for glass in glasses])
    whole = np.array([_in_frame(points, places, each, cell)[0].all(axis=1) for each in cameras])
    away = np.abs(places - np.array([[complex(*each.pose[:2, 3])] for each in cameras]))
    at_nearest = whole[away.argmin(axis=0), np.arange(len(places))]
    states = np.select([at_nearest, whole.any(axis=0)], [WHOLE, FARTHER], CUT_OFF)
    states[~_is_seen(smallest, places, cell)] = UNSEEN
    return Coverage(kind, states.reshape(STEPS, STEPS))


def _swept(glass: Glass) -> Doubles:
    """(n, 3): points on the surface that a glass at the origin sweeps out as it is turned."""
    heights = np.linspace(0, glass.height_mm, 9)
    radii = glass.radius_mm(heights)
    if glass.is_mesh:
        heights = glass.top_mm * LEVELS[::10]
        radii = outlines(glass.mesh_mm(), heights).max(axis=1).clip(min=0)
    rings = (radii[:, None] * _AROUND).ravel()
    return np.column_stack([rings.real, rings.imag, heights.repeat(len(_AROUND))])


def _in_frame(
    surface: Doubles, places: NDArray[np.complex128], camera: Camera, cell: Cell
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """For each place, which points of a glass's surface are in the picture, and where."""
    points = surface + np.column_stack([places.real, places.imag, 0 * places.real])[:, None]
    local = (points - camera.pose[:3, 3]) @ camera.pose[:3, :3]
    ahead = local[..., 2] > 1e-6
    pixels = (local @ camera.matrix.T)[..., :2] / np.where(ahead, local[..., 2], 1)[..., None]
    # A mask that reaches the border pixels counts as cut off.
    inside = ((pixels > 0) & (pixels < np.subtract(cell.shape[::-1], 1))).all(axis=-1)
    return ahead & inside, pixels


def _is_seen(glass: Glass, places: NDArray[np.complex128], cell: Cell) -> NDArray[np.bool_]:
    """Whether some station shows enough pixels to mark it. Only doubtful places are drawn."""
    least, cameras = Contract().min_pixels, cell.cameras()
    seen, glimpsed = np.zeros(len(places), bool), []
    for camera in cameras:
        inside, pixels = _in_frame(_swept(glass), places, camera, cell)
        spread = np.ptp(pixels, axis=1).prod(axis=1)
        seen |= inside.all(axis=1) & (spread > 10 * least)
        glimpsed.append(inside.any(axis=1))
    for camera, partly in zip(cameras, glimpsed, strict=True):
        for index in np.flatnonzero(partly & ~seen):
            there = glass.model_copy(
                update={"x_mm": places.real[index], "y_mm": places.imag[index]}
            )
            seen[index] = np.count_nonzero(render([there], camera, cell.shape).ids) >= least
    return seen


def sample_scene(cell: Cell) -> Scene:
    """Assorted glasses; or, where those have no room, one glass in the middle of the zone."""
    key, cell = Key("assorted", 0), cell.model_copy(update={"arm": Arm()})  # with true poses
    exam = RenderedExam(identify(cell, [key]), cell)
    with suppress(Refusal):
        return exam.scene(key)
    middle = {"x_mm": sum(cell.zone.x_mm) / 2, "y_mm": sum(cell.zone.y_mm) / 2}
    alone = cell.glass(cell.kinds_in_use[0], 1).model_copy(update=middle)
    return replace(exam, given={key: Given(glasses=(alone,), others=())}).scene(key)
