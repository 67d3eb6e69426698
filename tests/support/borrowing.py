"""What the tests of the solutions with a pretrained model share."""

from importlib import import_module
from pathlib import Path

import numpy as np

import examiner


def part(name):
    return import_module(f"examiner.solutions.{name}")


def shipped(name):
    return str(Path(part(name).__file__).with_name("weights"))


def example(family="ordinary", number=9000, extent="visible"):
    """Station 2 of an arrangement that no shipped weights were trained on."""
    return examiner.training(family=family, arrangement=number, extent=extent)[1]


def from_above(height_mm):
    """The picture of a relief, from 450 mm above its middle."""
    rows, columns = height_mm.shape
    matrix = np.array([[277.0, 0, columns / 2], [0, 277.0, rows / 2], [0, 0, 1]])
    pose = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 450], [0, 0, 0, 1]])
    depth = (450 - height_mm).astype(np.float32)
    sizes = {"height_mm": (65.0, 170.0), "width_mm": (45.0, 90.0)}
    grey = np.zeros(depth.shape, np.uint8)
    return examiner.Picture(grey, depth, examiner.Camera(matrix, pose), 1, "straight", sizes)


def reports_in(answer):
    return [item for item in answer if isinstance(item, examiner.Report)]


def best_ious(answer, labels):
    """For each label, the IoU of the report that fits it best."""
    masks = [report.mask for report in reports_in(answer)]
    return [max((m & a.mask).sum() / (m | a.mask).sum() for m in masks) for a in labels]


def assert_sees_nothing_on_a_bare_table(solution):
    for height in (0.0, np.nan):
        assert reports_in(solution.find(from_above(np.full((60, 100), height)))) == []
