"""What holds for every registered solution."""

from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points

import numpy as np
import pytest

import examiner
from examiner.plugins.catalogue import GROUP, Declarations, find_module
from support.borrowing import best_ious, example, from_above, loaded, reports_in, usual_answer
from support.program import examine, write

REGISTERED = [
    pytest.param(point.name, marks=[pytest.mark.extras] if needs else [])
    for point in entry_points(group=GROUP)
    for needs in [Declarations(find_module(point.module)).texts("NEEDS")]
]
SHAPES = {"exact": (97, 75), "noisy": (117, 161), "cluttered": (250, 400), "clear": (90, 120)}
"""The open conditions, each at another size of picture."""


def test_all_six_are_registered_and_listed():
    six = {"rules", "trained", "borrowed", "finetuned", "keeper", "transformer"}
    assert six <= {each.values[0] for each in REGISTERED}
    assert six <= set(examine("solutions").stdout.split())


@pytest.mark.parametrize("name", REGISTERED)
def test_it_sits_an_exam_within_the_default_limits_and_invents_no_glass(name, tmp_path):
    cell = write(tmp_path / "cell.toml", "[[stations]]\nposition_mm = [480, -260, 450]")
    empty = write(tmp_path / "empty.json", '{"glasses": []}')
    card = examiner.run(name, arrangement=9000, layout=empty, cell=cell, workers=1)
    assert card.failures == 0
    assert card.families["layout"].counts.false == 0
    assert card.solution.source_hash


@cache
def picture_under(condition):
    height, width = SHAPES[condition]
    stations = [{"position_mm": [480, -260, 450]}]
    cell = examiner.Cell(camera={"width": width, "height": height}, stations=stations)
    [given] = examiner.training(family="packed", arrangement=9000, condition=condition, cell=cell)
    return given.picture


def checked_answer(name, picture):
    """Its answer, once that is known to be well formed and to have left the picture alone."""
    arrays = [picture.grey, picture.depth_mm, picture.points_mm, picture.camera.pose]
    arrays += [picture.camera.matrix] + [picture.colour] * (picture.colour is not None)
    before = [array.tobytes() for array in arrays]
    reports = as_reports(loaded(name).find(picture))
    assert [array.tobytes() for array in arrays] == before
    for report in reports:
        assert (report.mask.dtype, report.mask.shape) == (bool, picture.depth_mm.shape)
        assert report.mask.any()
        assert report.confidence is None or 0 <= report.confidence <= 1
    assert np.max(sum(report.mask.astype(int) for report in reports)) <= 1
    return reports


def as_reports(answer):
    assert all(isinstance(item, np.ndarray | examiner.Report | examiner.Doubt) for item in answer)
    return reports_in([examiner.Report(a) if isinstance(a, np.ndarray) else a for a in answer])


@pytest.mark.parametrize("condition", SHAPES)
@pytest.mark.parametrize("name", REGISTERED)
def test_it_answers_under_every_open_condition_at_any_size(name, condition):
    reports = checked_answer(name, picture_under(condition))
    is_blind = name == "borrowed" or (name, condition) == ("rules", "clear")
    assert reports or is_blind


@pytest.mark.extras
def test_borrowed_outlines_clear_glasses_that_it_sees_from_the_side():
    """From above it finds next to nothing, and so meets the other tests too easily."""
    station = {"position_mm": [480, -900, 300], "look_at_mm": [480, -260, 60], "upright": True}
    cell = examiner.Cell(camera={"fov_rad": 0.7}, stations=[station])
    [given] = examiner.training(family="ordinary", arrangement=9002, condition="clear", cell=cell)
    reports = checked_answer("borrowed", given.picture)
    assert sum(iou > 0.7 for iou in best_ious(reports, given.labels)) >= 2


@pytest.mark.parametrize("name", REGISTERED)
def test_depth_a_little_short_and_saturated_far_points_change_little(name):
    picture = example().picture
    depth_mm = picture.depth_mm - np.float32(0.3)
    depth_mm[7::60, 7::60] = 65_535
    reports = checked_answer(name, replace(picture, depth_mm=depth_mm))
    usual = as_reports(usual_answer(name))
    assert len(reports) == len(usual)
    assert min(best_ious(reports, usual), default=1) > 0.95


@pytest.mark.parametrize("name", REGISTERED)
def test_a_tiny_picture_with_no_reading_holds_no_glass(name):
    picture = from_above(np.full((1, 3), np.nan))
    if name == "rules":
        with pytest.raises(examiner.CannotSit, match="needs depth"):
            checked_answer(name, picture)
    else:
        assert checked_answer(name, picture) == []


@pytest.mark.parametrize("name", REGISTERED)
def test_it_refuses_to_take_depth_for_height(name):
    picture = example().picture
    with pytest.raises(examiner.Refusal, match="no camera pose"):
        loaded(name).find(replace(picture, camera=replace(picture.camera, pose=np.eye(4))))
