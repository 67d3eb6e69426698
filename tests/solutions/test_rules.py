import subprocess
import sys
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
    assert marks.counts.model_dump(exclude_defaults=True) == {"put_out": 4, "found": 4}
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
            [tumbler(400, -380, 15), tumbler(520, -200, 60, 200), tumbler(380, -200, 100, 15)],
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
def test_the_masks_share_out_exactly_the_raised_pixels(above_mm):
    for picture, _ in examples(family="crowded"):
        masks = rules.load(above_mm=above_mm).find(picture)
        assert np.array_equal(np.sum(masks, axis=0), picture.points_mm[..., 2] > above_mm)


def test_the_same_picture_gives_the_same_masks():
    picture, _ = next(examples(family="crowded"))
    assert np.array_equal(rules.load().find(picture), rules.load().find(picture))


def test_nothing_to_see_gives_no_masks():
    picture, _ = picture_of([])
    assert rules.load().find(picture) == []
    assert rules.load().find(replace(picture, depth_mm=picture.depth_mm * np.nan)) == []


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
