"""`locate` on real glassware in any pose, against the layouts that the masks were drawn from."""

import json
import math

import numpy as np
import pytest
from scipy import ndimage

import examiner
from examiner.exam.choose import choose_exam
from support.program import write

OWN = {"bell": {"profile_mm": [[24, 0], [22, 30], [26, 70], [33, 100], [44, 125]]}}
AT = {"x_mm": 520, "y_mm": -170}
STEMMED = {"height_mm": 180, "width_mm": 70, "base": 0.8, "stem_mm": 8, "stem_top": 0.4}


@pytest.fixture
def exam(tmp_path):
    def options(*glasses):
        layout = json.dumps({"glasses": [AT | glass for glass in glasses]})
        return {"layout": write(tmp_path / "layout.json", layout), "cell": examiner.Cell(kinds=OWN)}

    return options


def drawn(options):
    """A table's pictures, each one's true masks, and the true glasses."""
    exam = choose_exam(**options)
    scene = exam.scene(exam.identity.keys()[0])
    ids = [view.truth.ids for view in scene.views]
    masks = [[each == n for n in np.unique(each)[1:]] for each in ids]
    return scene.pictures(), masks, [glass.entry for glass in scene.glasses]


def untold(pictures):
    """With no kind and no depth, as of clear glass on a robot."""
    return [examiner.Picture.of(picture.grey, picture.camera) for picture in pictures]


def error_mm(glass):
    return math.dist((glass.x_mm, glass.y_mm), AT.values())


@pytest.mark.parametrize(
    ("kind", "pose", "told"),
    [
        ("bell", "upright", "upright"),
        ("bell", "inverted", "inverted"),
        ("bell", "lying", "lying"),
        ("martini", "upright", "upright"),
        ("goblet", "inverted", "inverted"),
        ("white_wine", "lying", "lying"),
        ("faceted_tumbler", "inverted", "inverted"),
        ("beer_mug", "upright", None),
        ("beer_mug", "inverted", None),
        ("tea_glass", "inverted", None),
    ],
)
def test_outlines_alone_give_the_place_and_the_pose_or_none(exam, kind, pose, told):
    pictures, masks, [true] = drawn(exam({"kind": kind, "pose": pose, "turn_deg": 70}))
    [glass] = examiner.locate(untold(pictures), masks)
    assert (glass.pose, error_mm(glass) < (2 if pose == "lying" else 1)) == (told, True)
    assert glass.width_mm in (None, pytest.approx(true["width_mm"], abs=4))
    assert glass.height_mm in (None, pytest.approx(true["height_mm"], abs=4))


def test_depth_that_reads_into_a_mug_tells_that_it_is_upright(exam):
    pictures, masks, _ = drawn(exam({"kind": "beer_mug"}))
    assert [glass.pose for glass in examiner.locate(pictures, masks)] == ["upright"]


def test_depth_that_sees_through_an_inverted_glass_does_not_make_it_upright(exam):
    pictures, masks, _ = drawn(exam({"kind": "highball", "pose": "inverted"}))
    for picture, [mask] in zip(pictures, masks, strict=True):
        is_top = picture.points_mm[..., 2] > 140
        picture.depth_mm[mask] = 450
        picture.depth_mm[ndimage.binary_erosion(is_top, iterations=15)] = 400
    assert [glass.pose for glass in examiner.locate(pictures, masks)] in ([None], ["inverted"])


def test_an_inverted_glasss_width_is_its_rims_though_the_depth_shows_a_clean_base(exam):
    tapered = {"kind": "tapered", "height_mm": 110, "width_mm": 90, "base": 0.55}
    [glass] = examiner.locate(*drawn(exam(tapered | {"pose": "inverted"}))[:2])
    assert (glass.pose, glass.width_mm) == ("inverted", pytest.approx(90, abs=1))


def test_a_belly_is_not_taken_for_the_rim(exam):
    [glass] = examiner.locate(*drawn(exam({"kind": "snifter"}))[:2])
    assert (error_mm(glass) < 1, glass.width_mm, glass.height_mm) == (True, None, None)


def test_a_glass_that_lies_with_an_end_out_of_view_has_a_pose_but_no_place(exam):
    pictures, masks, _ = drawn(exam({"kind": "highball", "pose": "lying", "x_mm": 620}))
    [glass] = examiner.locate(pictures, masks)
    assert (glass.x_mm, glass.pose, len(glass.reports)) == (None, "lying", 3)
    assert "both of its ends" in glass.reason


@pytest.mark.parametrize("count", [2, 3])
def test_each_glass_of_a_stack_is_located(exam, count):
    stack = [{"kind": "shaker_pint", "pose": "stacked", "x_mm": 570}] * count
    card = examiner.run("floor", **exam(*stack))
    marks = [(g.placed, g.located_pose) for g in card.arrangements[0].glasses]
    assert (marks, card.overall.right) == ([(True, "stacked")] * count, 1)


@pytest.mark.parametrize("strip", [list, untold])
@pytest.mark.parametrize("cut", ["bowl from stem", "left from right"])
@pytest.mark.slow
def test_the_pieces_of_one_glass_are_no_stack(exam, strip, cut):
    pictures, masks, _ = drawn(exam({"kind": "stemmed", "x_mm": 580, **STEMMED}))
    pieces = []
    for picture, [mask] in zip(pictures, masks, strict=True):
        across = picture.points_mm[..., 2] - 72
        if cut == "left from right":
            across = np.indices(mask.shape)[1] - np.nonzero(mask)[1].mean()
        pieces.append([mask & (across > 0), mask & (across <= 0)])
    [glass] = [g for g in examiner.locate(strip(pictures), pieces) if g.x_mm is not None]
    assert glass.pose in ("upright", None)


@pytest.mark.parametrize("views", [1, 3])
@pytest.mark.slow
def test_blobs_of_noise_are_no_glass_of_any_shape(exam, views):
    pictures = untold(drawn(exam({"kind": "shot"}))[0][:views])
    fields = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(3, 240, 320)), (0, 6, 6))
    masks = [[field > level * field.std() for level in (0, 1.5)] for field in fields[:views]]
    assert {glass.x_mm for glass in examiner.locate(pictures, masks)} == {None}


@pytest.mark.slow
def test_the_scorecard_by_pose(exam):
    poses = {"upright": -350, "inverted": -250, "lying": -150}
    options = exam(*({"kind": "bell", "pose": p, "x_mm": 500, "y_mm": y} for p, y in poses.items()))
    pictures, masks, _ = drawn(options)
    marking = examiner.Evaluator(**options)
    for (name, _), picture, own in zip(marking.pictures(), pictures, masks, strict=True):
        marking.add(name, [own[0], own[2], picture.points_mm[..., 0] < 350])
    card = marking.scorecard()
    by_pose = card.families["layout"].by_pose
    figures = {pose: (s.score, s.placed, s.pose_right) for pose, s in by_pose.items()}
    assert figures == {"upright": (1, 1, 1), "inverted": (0, 0, None), "lying": (1, 1, 1)}
    assert (card.overall.counts.false, card.overall.pose_told) == (3, 1)
    rows = [(row["pose"], row["located_pose"]) for row in card.glasses()]
    assert rows == [("upright", "upright"), ("inverted", None), ("lying", "lying")]
