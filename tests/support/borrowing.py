"""What the tests of the solutions with a pretrained model share."""

from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

import examiner

SAMPLES = Path(__file__).parents[1] / "samples"


def part(name):
    return import_module(f"examiner.solutions.{name}")


def shipped(name):
    return str(Path(part(name).__file__).with_name("weights"))


@cache
def loaded(name):
    """A solution as it ships, in the precision that every machine has. Tests share it."""
    has_weights = Path(shipped(name)).is_dir()
    options = {"precision": "float32"} if hasattr(part(name), "NEEDS") else {}
    return part(name).load(*[shipped(name)] * has_weights, **options)


@cache
def usual_answer(name):
    return loaded(name).find(example().picture)


def example(family="ordinary", number=9000, extent="visible"):
    """Station 2 of an arrangement that no shipped weights were trained on."""
    return examiner.training(family=family, arrangement=number, extent=extent)[1]


@cache
def photographs():
    """One of a laid table: four glasses, two opaque cups, a bowl and bottles."""
    cell = examiner.Cell(sensor={"model": "photo", "elevation_deg": [20, 30]})
    return examiner.training(condition="room", family="ordinary", arrangement=9000, cell=cell)


@cache
def marks_of_photograph(name):
    """How many of its glasses are outlined with no pose, and how many masks are of no glass."""
    [given] = photographs()
    reports = reports_in(loaded(name).find(examiner.Picture.of(given.picture.colour)))
    outlined = sum(iou > 0.6 for iou in best_ious(reports, given.labels))
    return outlined, sum((given.ids[each.mask] > 0).mean() < 0.5 for each in reports)


def from_above(height_mm):
    """The picture of a relief, from 450 mm above its middle."""
    rows, columns = height_mm.shape
    matrix = np.array([[277.0, 0, columns / 2], [0, 277.0, rows / 2], [0, 0, 1]])
    pose = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 450], [0, 0, 0, 1]])
    depth = (450 - height_mm).astype(np.float32)
    sizes = {"height_mm": (65.0, 170.0), "width_mm": (45.0, 90.0), "base": (0.9, 0.98)}
    grey = np.zeros(depth.shape, np.uint8)
    return examiner.Picture(grey, depth, examiner.Camera(matrix, pose), 1, "straight", sizes)


def view_from_above(height_mm):
    return part("pretrained.view").view_of(from_above(height_mm))


def reports_in(answer):
    return [item for item in answer if isinstance(item, examiner.Report)]


def best_ious(answer, labels):
    """For each label, the IoU of the report that fits it best."""
    masks = [report.mask for report in reports_in(answer)]
    return [max((m & a.mask).sum() / (m | a.mask).sum() for m in masks) for a in labels]


def assert_masks_of_format_1(answer, name):
    """Those that the release of format 1 gave for `example()`, but for a processor's rounding."""
    then = np.array(Image.open(SAMPLES / "masks-1" / f"{name}.png"))
    now = sum(number * report.mask for number, report in enumerate(reports_in(answer), 1))
    assert then.max() == len(reports_in(answer))
    assert (now != then).sum() <= 5
