import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import examiner
from examiner.solutions import rules
from support.hard_pictures import (
    CELLS,
    DEPTHS,
    assert_a_mask_a_glass,
    examples,
    goblet,
    picture_of,
    tumbler,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def check(picture, ids, least_iou=0.99):
    raised = picture.points_mm[..., 2] > 5
    assert_a_mask_a_glass(rules.load().find(picture), ids * raised, least_iou)


def test_the_published_arrangement_agrees_with_a_separate_ray_caster():
    [marks] = examiner.run("rules", arrangement=10038, workers=1, in_process=True).arrangements
    counts = marks.counts.model_dump(exclude_defaults=True)
    assert counts == {"put_out": 4, "outlined": 3, "found": 4, "invented": 0}
    exact = [
        (2, 0.08, 99.2, 8165),
        (2, 13.34, 82.5, 3606),
        (3, 0.01, 98.5, 5631),
        (3, 39.25, 36.9, 581),
    ]
    for glass, (station, place_mm, coverage, pixels) in zip(marks.glasses, exact, strict=True):
        assert (glass.station, glass.spill) == (station, 0)
        assert glass.place_mm == pytest.approx(place_mm, abs=0.3)
        assert 100 * glass.coverage == pytest.approx(coverage, abs=1)
        assert glass.pixels == pytest.approx(pixels, rel=0.01, abs=15)


def test_crowded_glasses_are_found_and_not_merged():
    card = examiner.run(rules.load(), family="crowded", first=9500, count=20, workers=1)
    crowded = card.families["crowded"]
    assert crowded.counts.found >= 0.98 * crowded.counts.put_out
    assert (crowded.counts.merged, crowded.counts.split, crowded.counts.false) == (0, 0, 0)
    assert crowded.spill.median == 0
    assert crowded.by_kind["straight"].coverage.median >= 0.99
    assert crowded.by_kind["tapered"].coverage.median >= 0.99


@pytest.mark.parametrize("cell", CELLS)
def test_any_camera(cell):
    for picture, ids in examples(cell):
        check(picture, ids)


@pytest.mark.parametrize("depth", DEPTHS)
def test_imperfect_depth(depth):
    for picture, ids in examples(depth=depth):
        with np.errstate(invalid="ignore"):  # an infinite depth times a ray's zero
            picture.points_mm  # noqa: B018
        check(picture, ids)


@pytest.mark.parametrize(
    "glasses",
    [
        pytest.param([tumbler(480, -435 + 70 * n) for n in range(6)], id="touching, of one height"),
        pytest.param([goblet(480, -280), tumbler(480, -215, 90)], id="under a bowl"),
        pytest.param([tumbler(480, -260), goblet(640, -440)], id="lid out of frame"),
        pytest.param(
            [tumbler(400, -380, 45), tumbler(520, -200, 60, 200), tumbler(380, -200, 100, 15)],
            id="not of the kinds' sizes",
        ),
    ],
)
@pytest.mark.parametrize("kind", ["mixed", "unknown"])
def test_layouts_by_hand(glasses, kind):
    check(*picture_of(glasses, kind))


def test_a_lid_cut_in_two_is_one_glass():
    picture, ids = picture_of([tumbler(480, -260, 100, 90)])
    depth_mm = picture.depth_mm.copy()
    depth_mm[:, 135:185] = np.nan
    check(replace(picture, depth_mm=depth_mm), ids)


@pytest.mark.parametrize("above_mm", [0.5, 5, 60])
def test_the_masks_share_out_the_raised_pixels_but_for_specks(above_mm):
    for picture, ids in examples(family="crowded"):
        masks = rules.load(above_mm=above_mm).find(picture)
        raised = picture.points_mm[..., 2] > above_mm
        specks = np.flatnonzero(np.bincount(ids[raised]) < 100)
        assert np.array_equal(np.sum(masks, axis=0), raised & ~np.isin(ids, specks))


@pytest.mark.slow
@pytest.mark.parametrize(("condition", "least"), [("noisy", 0.8), ("cluttered", 0.7)])
def test_it_survives_a_stereo_camera_and_leaves_out_its_specks(condition, least):
    card = examiner.run(rules.load(), condition=condition, first=9500, count=4, workers=1)
    assert card.score >= least
    assert [family.counts.too_small for family in card.families.values()] == [0, 0]


@pytest.mark.parametrize("condition", ["exact", "noisy"])
@pytest.mark.parametrize(
    ("kind", "height_mm", "width_mm"), [("plate", 15, 150), ("bowl", 70, 120), ("bottle", 200, 75)]
)
def test_what_is_no_glass_is_left_out(condition, kind, height_mm, width_mm, tmp_path):
    glass = tumbler(480, -200, 90)
    other = {"kind": kind, "x_mm": 480, "y_mm": -325, "height_mm": height_mm, "width_mm": width_mm}
    layout = tmp_path / "table.json"
    layout.write_text(json.dumps({"glasses": [glass.entry()], "others": [other]}))
    for example in examiner.training(layout=layout, condition=condition):
        assert_a_mask_a_glass(rules.load().find(example.picture), example.ids, 0.8)


def test_a_coaster_is_too_low_for_a_glass():
    picture, ids = picture_of([tumbler(480, -200), tumbler(480, -320, 15)])
    check(picture, ids * (ids == 1))


def test_a_far_point_costs_no_memory():
    """From below the rims, a far reading is high above the table, and not beneath it."""
    picture, _ = next(examples("below the rims"))
    peaks = []
    for far_mm in (np.nan, 65_535, 1e9):
        depth_mm = picture.depth_mm.copy()
        depth_mm[5::40, 5::40] = far_mm
        tracemalloc.start()
        rules.load().find(replace(picture, depth_mm=depth_mm))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert max(peaks[1:]) < 1.2 * peaks[0]


def test_the_same_picture_gives_the_same_masks():
    picture, _ = next(examples(family="crowded"))
    assert np.array_equal(rules.load().find(picture), rules.load().find(picture))


def test_nothing_to_see_gives_no_masks():
    picture, _ = picture_of([])
    assert rules.load().find(picture) == []
    with pytest.raises(examiner.CannotSit, match="needs depth"):
        rules.load().find(replace(picture, depth_mm=picture.depth_mm * np.nan))


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (3, 3)])
def test_a_tiny_picture_of_one_lid(shape):
    picture, _ = picture_of([], shape=shape)
    [mask] = rules.load().find(replace(picture, depth_mm=picture.depth_mm - 100))
    assert mask.all()


@pytest.mark.parametrize("value", [0, -1, "5mm", True, None, float("nan"), float("inf")])
def test_a_bad_height_is_refused(value):
    with pytest.raises(ValueError, match=f"above_mm is {value!r}; give a number"):
        rules.load(above_mm=value)


def test_weights_are_refused():
    with pytest.raises(ValueError, match="has none"):
        rules.load("folder")


def test_it_imports_nothing_slow():
    code = "import sys, examiner.solutions.rules; print({'scipy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
