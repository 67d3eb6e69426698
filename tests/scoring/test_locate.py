"""From masks to places without the truth: `locate`, and the marks that rest on it."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import examiner
from examiner import Camera, Picture, Refusal, Report
from support.program import ABOVE_TABLE, write


def table(number, family="ordinary", **more):
    """Its pictures, each one's true masks, and the true glasses."""
    examples = list(examiner.training(arrangement=number, family=family, **more))
    glasses = {(g["x_mm"], g["y_mm"]): g for each in examples for g in each.glasses}
    masks = [[label.mask for label in each.labels] for each in examples]
    return [each.picture for each in examples], masks, list(glasses.values())


def placed(glasses):
    return [glass for glass in glasses if glass.x_mm is not None]


def error_mm(glass, true):
    return min(math.dist((glass.x_mm, glass.y_mm), (g["x_mm"], g["y_mm"])) for g in true)


def without_depth(pictures):
    return [Picture.of(picture.grey, picture.camera) for picture in pictures]


def marked(answers, number=0, **options):
    exam = examiner.Evaluator(family="ordinary", arrangement=number, **options)
    for (name, _), answer in zip(exam.pictures(), answers, strict=True):
        exam.add(name, answer)
    return exam.scorecard().arrangements[0]


@pytest.mark.parametrize("depth", ["exact", "noisy", "none"])
@pytest.mark.parametrize("number", range(4))
def test_shuffled_perfect_masks_give_each_glass_once(number, depth):
    pictures, masks, true = table(number, "packed", condition=depth.replace("none", "exact"))
    chance = np.random.default_rng(number)
    shuffled = [list(chance.permutation(each)) for each in masks]
    glasses = examiner.locate(without_depth(pictures) if depth == "none" else pictures, shuffled)
    assert len(placed(glasses)) == len(true)
    assert max(error_mm(glass, true) for glass in placed(glasses)) < 1
    every = [(at, n) for at, each in enumerate(masks) for n in range(len(each))]
    assert sorted(report for glass in glasses for report in glass.reports) == every


def test_its_reports_are_of_one_glass_whose_sizes_it_gives():
    examples = list(examiner.training(arrangement=1, family="ordinary"))
    for glass in placed(
        examiner.locate([e.picture for e in examples], [e.labels for e in examples])
    ):
        true, *others = (examples[at].glasses[n] for at, n in glass.reports)
        assert others == [true] * len(others)
        sizes = glass.height_mm, glass.width_mm
        assert sizes == pytest.approx((true["height_mm"], true["width_mm"]), abs=2)


def test_the_order_of_masks_changes_no_place():
    pictures, masks, _ = table(2, condition="noisy")
    one, other = (examiner.locate(pictures, [each[::way] for each in masks]) for way in (1, -1))
    assert [replace(g, reports=()) for g in one] == [replace(g, reports=()) for g in other]


def test_depth_that_sees_through_the_glass_is_not_used():
    pictures, masks, true = table(0)
    through = [replace(p, depth_mm=np.full_like(p.depth_mm, 450)) for p in pictures]
    assert [error_mm(g, true) < 1 for g in placed(examiner.locate(through, masks))] == [True] * 4


@pytest.mark.parametrize("scale", [0.9, 0.99, 1.03])
def test_depth_that_is_long_or_short_moves_no_place(scale):
    pictures, masks, true = table(0)
    scaled = [Picture.of(p.grey, p.camera, p.depth_mm * scale) for p in pictures]
    assert [error_mm(g, true) < 1 for g in placed(examiner.locate(scaled, masks))] == [True] * 4


@pytest.mark.parametrize("strip", [list, without_depth])
def test_more_frames_from_one_pose_make_no_place_surer(strip):
    [_, above, _], [_, masks, _], _ = table(0)
    still = strip([replace(above, camera=replace(above.camera, error_deg=1, error_mm=2))])
    once, often = (examiner.locate(still * count, [masks] * count) for count in (1, 8))
    assert [replace(g, reports=()) for g in once] == [replace(g, reports=()) for g in often]


@pytest.mark.parametrize("more", [lambda masks: masks[0] | True, lambda masks: ~np.any(masks, 0)])
def test_a_mask_of_the_whole_frame_or_of_the_background_loses_no_glass(more):
    pictures, masks, true = table(0)
    glasses = examiner.locate(without_depth(pictures), [[*each, more(each)] for each in masks])
    assert [error_mm(g, true) < 1 for g in placed(glasses)] == [True] * 4


def test_of_many_masks_that_fit_no_glass_only_the_largest_are_tried():
    pictures, masks, _ = table(0)
    strips = np.zeros((40, 240, 320), bool)
    for n, strip in enumerate(strips):
        strip[5:8, 5 * n : 5 * n + 40] = True
    glasses = examiner.locate(pictures, [masks[0], [*masks[1], *strips], masks[2]])
    assert len(placed(glasses)) == 4
    assert sum("not tried" in (glass.reason or "") for glass in glasses) == 40 - 12


def test_a_mask_that_fits_no_glass_has_no_place_and_a_reason():
    pictures, masks, true = table(0)
    strip, speck = np.zeros((2, 240, 320), bool)
    strip[3:7, 100:220], speck[:3, :3] = True, True
    masks[1] += [strip, speck, Report(masks[1][0], confidence=0.1)]
    glasses = examiner.locate(pictures, masks, min_confidence=0.5)
    reasons = [g.reason for g in glasses if g.reports[0] >= (1, 4) and g.reports[0][0] == 1]
    assert len(placed(glasses)) == len(true)
    assert reasons == [
        "its outline fixes no round glass",
        "it has under 100 pixels",
        "its confidence is under 0.5",
    ]


def off_by(camera, chance):
    turn, move = (each / np.linalg.norm(each) for each in chance.normal(size=(2, 3)))
    pose = camera.pose.copy()
    pose[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix() @ pose[:3, :3]
    pose[:3, 3] += 2 * move
    return Camera(camera.matrix, pose, error_deg=1, error_mm=2)


@pytest.mark.parametrize("strip", [list, without_depth])
def test_the_doubt_takes_in_the_arms_error(strip):
    chance, ratios = np.random.default_rng(0), []
    for number in range(10):
        pictures, masks, true = table(number)
        told = strip(replace(p, camera=off_by(p.camera, chance)) for p in pictures)
        ratios += [error_mm(g, true) / g.place_sd_mm for g in placed(examiner.locate(told, masks))]
    # For a round Gaussian, the median is 1.18 and the 95th percentile 2.45.
    assert 0.7 < np.median(ratios) < 1.7
    assert np.mean(np.less(ratios, 2.45)) > 0.85


def test_the_exam_marks_the_very_places_that_a_robot_gets():
    pictures, *_ = table(3, condition="noisy")
    answers = examiner.load("rules").survey(pictures)
    marks = marked(answers, 3, condition="noisy")
    in_exam = sorted((g.located_x_mm, g.located_y_mm) for g in marks.glasses)
    assert in_exam == [(g.x_mm, g.y_mm) for g in placed(examiner.locate(pictures, answers))]


def test_a_missing_glass_is_not_placed_and_an_invented_place_spoils_right(tmp_path):
    _, masks, true = table(0)
    assert (marked(masks).right, marked([[]] * 3).right) == (True, False)
    fewer = write(tmp_path / "fewer.json", json.dumps({"glasses": true[1:]}))
    exam = examiner.Evaluator(layout=fewer)
    for (name, _), answer in zip(exam.pictures(), masks, strict=True):
        exam.add(name, answer)
    [marks] = exam.scorecard().arrangements
    assert ([g.placed for g in marks.glasses], marks.right) == ([True] * 3, False)
    assert marks.invented_mm == (pytest.approx((true[0]["x_mm"], true[0]["y_mm"]), abs=1),)


@pytest.mark.parametrize("step", ["rim-mean", "outline"])
def test_by_place_keeps_one_report_of_each_located_glass(step):
    _, masks, _ = table(0)
    twice = [each * 2 for each in masks]
    assert marked(twice).counts.split == 4
    counts = marked(twice, set={"keep": "by-place", "step": step}).counts
    assert (counts.found, counts.split) == (4, 0)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pose: np.eye(4), "0 mm above the table"),
        (lambda pose: pose * [1, 1, 1, 1e-3], "in mm"),
        (lambda pose: pose * [1, -1, -1, 1], "OpenGL"),
        (lambda pose: pose * [1, -1, 1, 1], "mirrored"),
        (lambda pose: pose[:3], "4 × 4"),
    ],
)
def test_a_pose_that_cannot_be_right_is_refused(spoil, cause):
    [picture, *_], masks, _ = table(0)
    wrong = replace(picture, camera=Camera(picture.camera.matrix, spoil(picture.camera.pose)))
    with pytest.raises(Refusal, match=f"Picture 1: .*{cause}"):
        examiner.locate([wrong], masks[:1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"error_deg": -1}, "0 or more"),
        ({"error_mm": math.nan}, "0 or more"),
        ({"matrix": [[277, 0, 0], [0, 277, 0], [160, 120, 1]]}, "fx, 0, cx"),
        ({"pose": np.full((4, 4), math.nan)}, "finite"),
    ],
)
def test_a_lens_or_an_error_that_cannot_be_right_is_refused(change, cause):
    [picture, *_], masks, _ = table(0)
    with pytest.raises(Refusal, match=cause):
        examiner.locate([replace(picture, camera=replace(picture.camera, **change))], masks[:1])


def test_other_bad_input_is_refused():
    pictures, masks, _ = table(0)
    for call, cause in (
        (lambda: examiner.locate(pictures, masks[:2]), "2 answers for 3 pictures"),
        (lambda: examiner.locate(pictures[0], masks[0]), "a list of examiner.Picture"),
        (lambda: examiner.locate(pictures[:1], [np.ones((9, 9), bool)]), "has shape"),
        (lambda: Picture.of(pictures[0].grey, None, pictures[0].depth_mm / 1000), "metres"),
        (lambda: examiner.unseen(pictures, masks), "a list of examiner.LocatedGlass"),
        (lambda: examiner.unseen(pictures, [], ((0, 1), (2,))), "zone_mm"),
        (lambda: examiner.load("floor"), "floor"),
        (lambda: examiner.load(lambda picture: 1 / 0).survey(pictures), "ZeroDivisionError"),
    ):
        with pytest.raises(Refusal, match=cause):
            call()


def test_a_file_that_has_only_find_surveys(tmp_path):
    pictures, *_ = table(0)
    answers = examiner.load(write(tmp_path / "mine.py", ABOVE_TABLE)).survey(pictures)
    for picture, [report] in zip(pictures, answers, strict=True):
        assert (report.mask == (picture.points_mm[..., 2] > 5)).all()


def is_unseen(unseen, x_mm, y_mm):
    return unseen.mask.flat[np.hypot(unseen.x_mm - x_mm, unseen.y_mm - y_mm).argmin()]


def test_the_unseen_is_what_lies_out_of_frame_or_in_a_glasss_shadow():
    """From 450 mm over (480, -260), the middle of a 65 mm glass is in frame to x = 480 ± 181."""
    [_, above, _], *_ = table(0)
    blind = [Picture.of(above.grey, above.camera)]
    zone_mm = (200, 760), (-400, -120)
    bare = examiner.unseen(blind, [], zone_mm)
    assert [is_unseen(bare, x, -260) for x in (285, 315, 645, 675)] == [True, False, False, True]
    tall = examiner.LocatedGlass(540, -260, 0.1, height_mm=225, width_mm=60)
    shaded = examiner.unseen(blind, [tall], zone_mm)
    # No room beside it; its rim's far edge throws that middle's shadow to 480 + 90 × 417 / 225.
    assert [is_unseen(shaded, x, -260) for x in (560, 620, 657, 400)] == [False, True, False, False]


def test_a_missed_glass_stays_on_the_map_and_more_looks_only_shrink_it():
    pictures, masks, true = table(0)
    located = placed(examiner.locate(pictures, masks))
    maps = [examiner.unseen(pictures[:count], located).mask for count in (1, 2, 3)]
    assert (
        (maps[0] >= maps[1]).all() and (maps[1] >= maps[2]).all() and maps[0].sum() > maps[2].sum()
    )
    missed, *others = located
    assert is_unseen(examiner.unseen(pictures, others), missed.x_mm, missed.y_mm)
    assert not any(
        is_unseen(examiner.unseen(pictures, located), g["x_mm"], g["y_mm"]) for g in true
    )
    with pytest.raises(Refusal, match="zone_mm"):
        examiner.unseen(without_depth(pictures), located)


def test_a_standing_glass_that_is_mostly_hidden_is_not_taken_to_lie():
    [table] = examiner.run("floor", family="crowded", arrangement=10002).arrangements
    assert all(glass.placed and glass.located_pose != "lying" for glass in table.glasses)
