import json
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import examiner
from examiner.solutions import trained
from examiner.solutions.trained import labels, piles, plan, planes, running, scenes
from support.hard_pictures import (
    CELLS,
    DEPTHS,
    FAULTS,
    assert_a_mask_a_glass,
    blotches,
    examples,
    goblet,
    picture_of,
    tumbler,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WEIGHTS = Path(trained.__file__).with_name("weights")
PHOTO = WEIGHTS.parents[1] / "photo"
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def find():
    solution = trained.load()
    return lambda picture: [report.mask for report in solution.find(picture)]


def test_the_shipped_weights_on_arrangements_they_never_saw():
    card = examiner.run(trained.load(), first=9500, count=6, workers=1)
    for family, least_found in (("ordinary", 0.98), ("crowded", 0.92)):
        marks = card.families[family]
        assert marks.counts.found >= least_found * marks.counts.put_out
        assert marks.counts.merged <= 0.02 * marks.counts.put_out
        assert marks.counts.false == 0
        for kind in marks.by_kind.values():
            assert kind.coverage.median >= 0.98
            assert kind.spill.median <= 0.015


@pytest.mark.slow
@pytest.mark.parametrize(("condition", "least"), [("noisy", 0.9), ("cluttered", 0.85)])
def test_the_shipped_weights_under_a_condition(condition, least):
    card = examiner.run(trained.load(), condition=condition, first=9500, count=3, workers=1)
    assert card.overall.score >= least


@pytest.mark.slow
@pytest.mark.parametrize(("condition", "least"), [("exact", 0.75), ("noisy", 0.65)])
def test_the_shipped_weights_on_real_glassware(condition, least):
    chosen = {"condition": condition, "family": "service", "first": 9500, "count": 10}
    assert examiner.run(trained.load(), workers=1, locate=False, **chosen).overall.score >= least


@pytest.mark.slow
@pytest.mark.parametrize(("model", "least"), [("exact", 0.98), ("noisy", 0.9)])
def test_cups_are_not_taken_for_open_glasses(model, least):
    cell = examiner.Cell(sensor={"model": model}, clutter={"count": 2, "kinds": ["cup"]})
    chosen = {"cell": cell, "family": "ordinary", "first": 9500, "count": 8}
    assert examiner.run(trained.load(), workers=1, locate=False, **chosen).overall.score >= least


def test_the_shipped_weights_are_small_and_say_what_they_learnt_on():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 8_000_000
    record = json.loads((WEIGHTS / "training.json").read_text())
    assert record["options"] == {}
    assert record["conditions"] == list(trained.TRAINING_CONDITIONS)
    assert {(s["family"], s["first"], s["count"]) for s in record["arrangements"]} == {
        (family, 0, trained.TRAINING_COUNT) for family in trained.TRAINING_FAMILIES
    } | {("service", 0, trained.TRAINING_PHOTOGRAPHS)}
    # Importing this one's function would need torch.
    assert f'"""{record["variations"].pop(1)}"""' in (PHOTO / "learning.py").read_text()
    told = (scenes.vary_cell.__doc__, scenes.vary_for_votes.__doc__)
    assert record["variations"] == [" ".join(words.split()) for words in told]


def test_weights_of_format_1_give_the_masks_that_they_always_gave():
    """The masks were saved by the release that wrote those weights."""
    solution = trained.load(str(SAMPLES / "trained-1"))
    for number, saved in np.load(SAMPLES / "trained-1-masks.npz").items():
        picture = examiner.training(family="crowded", arrangement=int(number))[0].picture
        masks = [report.mask for report in solution.find(picture)]
        assert len(masks) == saved.max()
        # Another processor rounds differently, which may move a pixel or two.
        assert sum((mask != (saved == n)).sum() for n, mask in enumerate(masks, 1)) <= 6


def test_running_needs_no_torch():
    code = "import sys, examiner.solutions.trained as t; t.load(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("cell", CELLS)
def test_any_camera(find, cell):
    for picture, ids in examples(cell):
        assert_a_mask_a_glass(find(picture), ids, 0.9)


@pytest.mark.parametrize("depth", DEPTHS)
def test_imperfect_depth(find, depth):
    for picture, ids in examples(depth=depth):
        assert_a_mask_a_glass(find(picture), ids, 0.75 if depth == "noisy" else 0.9)


@pytest.mark.parametrize("fault", FAULTS)
def test_depth_faults_unlike_the_noisy_sensor_s(find, fault):
    for picture, ids in examples(depth=fault):
        assert_a_mask_a_glass(find(picture), ids, 0.75)


@pytest.mark.slow
@pytest.mark.parametrize("sigma_px", [1, 2, 3, 5, 7, 10])
def test_the_score_holds_under_blotches_of_any_size(sigma_px):
    solution, random = trained.load(), np.random.default_rng(0)

    def find(picture):
        depth_mm = blotches(sigma_px)(picture.depth_mm, random).astype(np.float32)
        return solution.find(replace(picture, depth_mm=depth_mm))

    assert examiner.run(find, first=9500, count=8, workers=1).overall.score > 0.9


@pytest.mark.parametrize("sigma_px", [3, 10])
def test_blotches_on_a_bare_table_are_no_glasses(find, sigma_px):
    (picture, _), random = picture_of([]), np.random.default_rng(0)
    for _ in range(5):
        depth_mm = blotches(sigma_px)(picture.depth_mm, random).astype(np.float32)
        assert find(replace(picture, depth_mm=depth_mm)) == []


@pytest.mark.parametrize("model", ["exact", "noisy"])
def test_other_objects_are_left_out(find, model):
    cell = examiner.Cell(sensor={"model": model}, clutter={"count": 3, "kinds": ["plate", "bowl"]})
    for example in examiner.training(family="ordinary", first=9500, count=2, cell=cell)[1::3]:
        assert_a_mask_a_glass(find(example.picture), example.ids, 0.75)


@pytest.fixture(scope="module")
def clear():
    cell = examiner.Cell(stations=[{"position_mm": [480, -260, 450]}])
    return list(
        examiner.training(condition="clear", family="packed", first=9500, count=4, cell=cell)
    )


def mean_iou(find, pictures):
    """Over the glasses of (picture, ids), each with the mask most like it."""
    ious = []
    for picture, ids in pictures:
        masks = find(picture)
        for truth in (ids == number for number in range(1, ids.max() + 1)):
            ious.append(max((mask & truth).sum() / (mask | truth).sum() for mask in masks))
    return np.mean(ious)


def test_clear_glasses_that_overlap_are_mostly_told_apart(find, clear):
    assert mean_iou(find, [(each.picture, each.ids) for each in clear]) > 0.87


@pytest.mark.parametrize("posed", [True, False])
def test_clear_glass_is_found_from_colour_alone(find, clear, posed):
    def blind(picture):
        camera = picture.camera if posed else examiner.Camera(picture.camera.matrix, np.eye(4))
        return replace(picture, depth_mm=picture.depth_mm * np.nan, camera=camera)

    assert mean_iou(find, [(blind(each.picture), each.ids) for each in clear]) > (
        0.8 if posed else 0.6
    )


def test_a_large_colour_picture_gives_masks_of_its_own_size(find, clear):
    def enlarged(image, how=cv2.INTER_NEAREST_EXACT):
        return cv2.resize(np.ascontiguousarray(image), (1280, 720), interpolation=how)

    def large(picture):
        matrix = [[4, 0, 1.5], [0, 3, 1], [0, 0, 1]] @ picture.camera.matrix
        return replace(
            picture,
            grey=enlarged(picture.grey),
            depth_mm=enlarged(picture.depth_mm),
            colour=enlarged(picture.colour, cv2.INTER_CUBIC),
            camera=examiner.Camera(matrix, picture.camera.pose),
        )

    assert mean_iou(find, [(large(each.picture), enlarged(each.ids)) for each in clear]) > 0.85


def test_opaque_glasses_are_found_once_when_there_is_colour_too(find):
    picture, ids = picture_of([goblet(480, -280), tumbler(480, -195, 90)])
    assert_a_mask_a_glass(find(replace(picture, colour=np.dstack([picture.grey] * 3))), ids, 0.95)


@pytest.mark.parametrize("weights", [WEIGHTS, SAMPLES / "trained-1"], ids=["shipped", "format 1"])
def test_far_and_saturated_readings_cost_no_memory(weights):
    """From below the rims, far readings are above the table and scattered across kilometres."""
    camera = examiner.Cell(**CELLS["below the rims"]).cameras()[0]
    picture, ids = picture_of([tumbler(480, -260)], camera=camera)
    random = np.random.default_rng(0)
    far_mm = np.where(random.random(ids.shape) < 0.5, 3e38, random.uniform(2e3, 65535, ids.shape))
    depth_mm = np.where(np.isnan(picture.depth_mm), far_mm, picture.depth_mm).astype(np.float32)
    solution = trained.load(str(weights))
    tracemalloc.start()
    solution.find(replace(picture, depth_mm=depth_mm))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


def test_resizing_keeps_each_point_where_it_was():
    camera = examiner.Cell(camera={"width": 960, "height": 540}).cameras()[1]
    scaled = planes.to_scale(picture_of([tumbler(520, -300)], shape=(540, 960), camera=camera)[0])
    assert scaled.depth_mm.shape == (180, 320)
    lid = scaled.points_mm[scaled.points_mm[..., 2] > 119.99]
    assert lid[:, :2].mean(axis=0) == pytest.approx([520, -300], abs=0.2)


def test_labels_are_joined_only_where_nothing_parts_them():
    three = np.repeat(np.uint8([[1, 1, 2, 2, 3, 3]]), 20, axis=0)
    parted = np.zeros(three.shape, np.float32)
    parted[:, 3:5] = 1
    assert labels.join(three, parted, 0.5)[0].tolist() == [1, 1, 1, 1, 3, 3]


def test_labels_spread_to_the_nearest_within_reach():
    row = np.uint8([[1, 0, 0, 0, 0, 2, 0, 0, 0, 0]])
    assert labels.spread(row, 2).tolist() == [[1, 1, 1, 2, 2, 2, 2, 2, 0, 0]]


@pytest.mark.parametrize("kind", ["mixed", "unknown"])
def test_mixed_kinds_and_an_axis_out_of_frame(find, kind):
    picture, ids = picture_of([goblet(480, -280), tumbler(480, -215, 90), goblet(640, -440)], kind)
    assert_a_mask_a_glass(find(picture), ids, 0.95)


def test_nothing_to_see_gives_no_masks(find):
    picture, _ = picture_of([])
    assert find(picture) == []
    assert find(replace(picture, grey=picture.grey * 0, depth_mm=picture.depth_mm * np.nan)) == []
    assert find(picture_of([], shape=(1, 1))[0]) == []


def test_weights_that_saw_no_photograph_refuse_a_grey_picture_with_no_depth():
    picture, _ = picture_of([])
    grey = np.eye(*picture.grey.shape, dtype=np.uint8)
    with pytest.raises(examiner.CannotSit, match="need depth"):
        trained.load(str(SAMPLES / "trained-1")).find(examiner.Picture.of(grey, picture.camera))


def test_working_in_parts_changes_nothing(find, monkeypatch):
    picture, _ = picture_of([goblet(480, -280), tumbler(480, -215, 90)])
    whole = find(picture)
    monkeypatch.setattr(running, "AT_ONCE", 4000)
    assert np.array_equal(find(picture), whole)


def test_points_and_normals_match_a_cylinder_under_a_tilted_camera():
    cylinder = tumbler(480, -260).model_copy(update={"base": 1.0})
    camera = examiner.Cell(**CELLS["tilted and rolled"]).cameras()[0]
    picture, ids = picture_of([cylinder], camera=camera)
    points = plan.Surface(picture).points(np.flatnonzero(ids))
    outward = (points.xy_mm - [[480], [-260]]) / 35
    lid = points.z_mm > 119.99
    assert np.hypot(*outward)[~lid] == pytest.approx(1, abs=0.01)
    assert np.median(points.shape[3, lid]) == pytest.approx(1, abs=1e-3)
    assert np.percentile((points.shape[1:3] * outward).sum(axis=0)[~lid], 10) > 0.99


def test_the_plan_keeps_each_cell_s_highest_lowest_and_mean():
    z_mm = np.float32([100, 20, 60, 50])
    points = plan.Points(np.zeros((2, 4), np.float32), z_mm, np.tile(z_mm / 100, (6, 1)))
    spots = np.float32([[1.5, 1.5, 1.5, 0.25], [2.5, 2.5, 2.5, 0.5]])
    grid, cells, _ = plan.draw_plan(points, spots, (2, 3))
    assert cells.tolist() == [5, 5, 5, 0]
    assert grid[[0, 6, 12], 1, 2] == pytest.approx([1, 0.2, 0.6])
    assert grid[-1].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_piles_of_votes_become_glasses_and_a_stray_vote_does_not():
    random = np.random.default_rng(0)
    axes_mm = np.repeat([[0, 45, 1e6, 300], [0, 0, -1e6, 300]], [900, 120, 50, 1], axis=1)
    votes_mm = (axes_mm + random.normal(0, 2, axes_mm.shape)).astype(np.float32)
    found = list(piles.gather(votes_mm, np.full(1071, 2, np.float32)))
    assert [(v.min(), v.max(), len(v)) for v, _ in found] == [
        (0, 899, 900),
        (900, 1019, 120),
        (1020, 1069, 50),
    ]


def test_missing_or_damaged_weights_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"votes\.onnx.*examine train"):
        trained.load(str(tmp_path))
    shutil.copy(WEIGHTS / "votes.onnx", tmp_path)
    (tmp_path / "depth.onnx").write_bytes((WEIGHTS / "depth.onnx").read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"(?s)depth\.onnx.*examine train"):
        trained.load(str(tmp_path))


def test_weights_for_colour_alone_refuse_a_picture_without_it(tmp_path):
    shutil.copy(WEIGHTS / "colour.onnx", tmp_path)
    with pytest.raises(ValueError, match="need colour"):
        trained.load(str(tmp_path)).find(picture_of([])[0])


def test_weights_in_a_newer_format_are_refused(monkeypatch):
    monkeypatch.setattr(running, "FORMAT", 1)
    with pytest.raises(ValueError, match="is in format 2; this release reads up to 1"):
        trained.load()
