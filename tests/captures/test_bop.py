import json
import pickle
import random
import shutil

import numpy as np
import pytest

import examiner
from examiner.captures.bop.exam import read_bop_exam
from examiner.errors import Refusal
from examiner.scene import Key
from examiner.simulation.cell import Cell
from support.bop_scenes import DISCS, SCALE, change_depth, draw, edit, floor, refusal, write_scene
from support.damage import damaged_bytes, damaged_value
from support.hand_ins import folder_of, listed_runs, picture, write

KEY = Key("bop", 2)


@pytest.fixture
def scene(tmp_path):
    return write_scene(tmp_path / "set/test/000002")


def test_glasses_are_told_apart_by_place_whatever_their_index_or_obj_id(scene):
    (arrangement,) = floor(scene).arrangements
    assert (arrangement.family, arrangement.number, arrangement.kind) == ("bop", 2, "unknown")
    for number, (glass, (x, y, _, radius)) in enumerate(
        zip(arrangement.glasses, DISCS, strict=True)
    ):
        assert (glass.truth["x_mm"], glass.truth["y_mm"], glass.station) == (x, y, number + 1)
        assert glass.visible_pixels == tuple(draw(at, DISCS)[2][number].sum() for at in (-50, 50))
        assert glass.place_mm < 0.5
        assert glass.width_mm == pytest.approx(2 * radius * 0.95**0.5, abs=1.5)
        assert glass.width_error_mm is None


def test_a_scene_its_split_and_its_data_set_are_one_exam(scene):
    identities = [read_bop_exam(folder).identity for folder in (scene, *scene.parents[:2])]
    assert identities[0] == identities[1] == identities[2]
    write_scene(scene.parents[1] / "train/000001")
    assert "several splits" in refusal(scene.parents[1])


def test_a_solution_sees_holes_colour_as_grey_and_the_widest_sizes(scene):
    change_depth(scene, lambda depth: depth * (np.arange(130) % 4 > 0))
    for name in ("000000", "000003"):
        write(scene / f"rgb/{name}.png", picture(np.full((90, 130, 3), 77, np.uint8)))
    seen = pickle.loads(pickle.dumps(read_bop_exam(scene))).scene(KEY).picture(2)
    assert np.isnan(seen.depth_mm[:, ::4]).all()
    assert set(np.unique(seen.points_mm[:, 1::4, 2]).round(2)) == {0, 100, 150}
    assert (seen.grey == 77).all()
    assert seen.sizes == Cell().sizes("unknown")
    assert floor(scene).families["bop"].counts.found == 2


def test_the_folder_may_say_what_bop_cannot(scene):
    facts = {"kind": "Tapered", "objects": {"5": {"width_mm": 72}}}
    write(scene / "scene_exam.json", facts)
    read = read_bop_exam(scene).scene(KEY)
    assert (read.kind, read.sizes) == ("tapered", Cell().sizes("tapered"))
    assert [(glass.kind, glass.width_mm) for glass in read.glasses] == [("tapered", 72)] * 2
    write(scene / "scene_exam.json", facts | {"format": 4})
    assert "Upgrade" in refusal(scene)
    write(scene / "scene_exam.json", {"sizes": {"width": [60, 80]}})
    assert "'width_mm'" in refusal(scene)


def test_without_poses_each_picture_is_marked_by_itself(tmp_path):
    scene, heights = write_scene(tmp_path / "000002", posed=False), set()

    def find(seen):
        heights.update(seen.points_mm[..., 2].ravel().tolist())
        return [seen.depth_mm == 500]

    card = examiner.run(find, exam=scene, workers=1)
    assert heights == {450, 500, 600}
    assert [each.number for each in card.arrangements] == [2_000_000, 2_000_003]
    family = card.families["bop"]
    assert (family.counts.put_out, family.counts.found, family.counts.missed) == (4, 2, 2)
    assert (family.coverage.worst, family.spill.worst, family.place_mm.median) == (1, 0, None)
    assert "no camera poses" in card.notes[0]


def test_bop_results_and_label_images_are_hand_ins(scene, tmp_path):
    write_scene(scene.with_name("000007"), {1: (0, DISCS)})
    mask = draw(50, DISCS)[2][1]
    result = {"image_id": 3, "category_id": 5, "score": 0.5, "segmentation": listed_runs(mask)}
    for hand_in in (
        write(tmp_path / "a.json", [result | {"scene_id": 2, "time": -1}]),
        folder_of(tmp_path / "b", {"000002/000003.png": picture(mask)}),
        folder_of(tmp_path / "c", {"000002-000003.png": picture(mask)}),
    ):
        card = examiner.grade(hand_in, scene.parent, workers=1)
        assert [[g.iou for g in a.glasses] for a in card.arrangements] == [[None, 1], [None, None]]
    with pytest.raises(Refusal, match="no picture of this exam"):
        examiner.grade(write(tmp_path / "d.json", [result]), scene.parent, workers=1)
    assert examiner.grade(tmp_path / "d.json", scene, workers=1).families["bop"].counts.found == 1


def test_a_masks_index_is_never_taken_for_an_image_id(tmp_path):
    scene = write_scene(tmp_path / "000000")
    with pytest.raises(Refusal, match="not read as its masks"):
        examiner.grade(scene / "mask_visib", scene, workers=1)


def test_hidden_parts_are_known_only_from_the_whole_masks(tmp_path):
    discs = [(0, 0, 100, 50), (30, 0, 150, 30)]
    scene, (_, whole, visible) = write_scene(tmp_path / "s", {0: (0, discs)}), draw(0, discs)
    glass = floor(scene).arrangements[0].glasses[0]
    assert (glass.whole_pixels, glass.visible_pixels) == ((whole[0].sum(),), (visible[0].sum(),))
    (scene / "mask").rename(scene / "swap")
    (scene / "mask_visib").rename(scene / "mask")
    (scene / "swap").rename(scene / "mask_visib")
    assert "only the visible parts" in refusal(scene)
    shutil.rmtree(scene / "mask_visib")
    (scene / "mask").rename(scene / "mask_visib")
    assert "no mask/" in floor(scene).notes[0]
    with pytest.raises(Refusal, match="mask"):
        floor(scene, set={"extent": "whole"})


TILTED = {"cam_R_w2c": [1, 0, 0, 0, -0.96, 0.28, 0, -0.28, -0.96]}


@pytest.mark.parametrize(
    "fault",
    [
        lambda entry: entry | {"depth_scale": SCALE / 1000},
        lambda entry: entry | {"depth_scale": 1},
        lambda entry: entry | {"cam_t_w2c": [value / 1000 for value in entry["cam_t_w2c"]]},
        lambda entry: entry | {"cam_t_w2c": np.add(entry["cam_t_w2c"], (0, 0, 20)).tolist()},
        lambda entry: entry | {"cam_R_w2c": np.eye(3).ravel().tolist()},
        lambda entry: entry | TILTED,
    ],
    ids=["metres", "scale", "pose in metres", "origin", "z down", "turned"],
)
def test_a_table_off_zero_is_refused_with_the_likely_causes(scene, fault):
    edit(scene / "scene_camera.json", fault)
    message = refusal(scene)
    assert "000002, image 0: The table does not land on z = 0" in message
    assert all(cause in message for cause in ("depth_scale", "camera to world", "along the ray"))


def test_range_in_place_of_depth_is_refused(scene):
    row, column = np.mgrid[:90, :130]
    change_depth(scene, lambda depth: depth * np.hypot(150, np.hypot(row - 45, column - 65)) / 150)
    assert "does not land on z = 0" in refusal(scene)


def test_noise_and_a_floor_beyond_a_small_table_are_no_fault(scene):
    noise = np.random.default_rng(1).normal(0, 3 / SCALE, (90, 130))
    beyond = np.ones((90, 130), bool)
    beyond[15:80, 25:105] = False
    change_depth(scene, lambda depth: depth + noise + beyond * 700 / SCALE)
    assert beyond.mean() > 0.5
    assert read_bop_exam(scene).posed


def test_masks_numbered_in_another_order_than_their_list_are_refused(scene):
    edit(scene / "scene_gt.json", lambda listed: listed[::-1])
    message = refusal(scene)
    assert "image 0: mask_visib/000000_000000.png lies " in message
    assert "not its obj_id" in message


def test_a_place_given_in_the_worlds_frame_is_refused(tmp_path):
    scene = write_scene(tmp_path, {0: (-130, DISCS[:1])})
    edit(scene / "scene_gt.json", lambda _: [{"obj_id": 5, "cam_t_m2c": [-80, 20, 50]}])
    assert "cam_t_m2c is in the camera's frame" in refusal(scene)


def test_a_camera_that_sees_through_the_glasses_is_no_fault(scene):
    change_depth(scene, lambda depth: np.full_like(depth, depth.max()))
    assert floor(scene).families["bop"].counts.found == 2


def test_an_image_may_leave_out_a_glass_that_is_out_of_view(tmp_path):
    scene = write_scene(tmp_path / "000002", {0: (280, DISCS[1:]), 1: (0, DISCS)})
    glasses = floor(scene).arrangements[0].glasses
    assert [(g.truth["x_mm"], g.visible_pixels[0] > 0) for g in glasses] == [
        (60, True),
        (-80, False),
    ]


@pytest.mark.parametrize("place", [{}, {"cam_t_m2c": [0, 0, 0]}])
def test_poses_need_no_true_places(scene, place):
    edit(scene / "scene_gt.json", lambda _: [{"obj_id": 5} | place] * 2)
    card = floor(scene)
    assert (card.overall.score, card.overall.counts.put_out) == (1, 4)
    assert card.overall.place_mm.median is None
    places = sorted(glass.x_mm for glass in card.arrangements[0].glasses)
    assert places == pytest.approx([-80, 60], abs=1)


def without(*keys, where=lambda entry: True):
    return lambda entry: {k: v for k, v in entry.items() if k not in keys or not where(entry)}


@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("camera", without("depth_scale"), "image 0: depth_scale: is missing"),
        ("camera", without("cam_t_w2c"), "both cam_R_w2c and cam_t_w2c"),
        (
            "camera",
            without("cam_R_w2c", "cam_t_w2c", where=lambda entry: entry["cam_t_w2c"][0] < 0),
            "image 3 of scene 2 has no cam_R_w2c",
        ),
        ("camera", lambda e: e | {"cam_K": [150, 0, 0, 0, 150, 0, 65, 45, 1]}, "by rows"),
        ("camera", lambda e: e | {"cam_R_w2c": [1, 0, 0, 0, 1, 0, 0, 0, -1]}, "mirrors"),
        ("gt", lambda listed: listed[:1], "000000_000001.png has no entry"),
        ("gt", lambda listed: listed * 2, "000000_000002.png is missing"),
        ("gt", lambda listed: listed * 128, "at most 255"),
        ("gt", lambda listed: [listed[0], {"obj_id": 5}], "cam_t_m2c is None"),
        ("gt", lambda listed: [{"obj_id": 5, "cam_t_m2c": [0, 0.1, 0.5]}] * 2, "in mm"),
    ],
)
def test_bad_records_are_refused(scene, name, fault, said):
    edit(scene / f"scene_{name}.json", fault)
    assert said in refusal(scene)


@pytest.mark.parametrize(
    ("name", "pixels", "said"),
    [
        ("mask/000003_000001.png", np.zeros((90, 130), bool), "outside the whole silhouette"),
        ("mask_visib/000003_000001.png", np.zeros((130, 90), bool), "transposed"),
        ("depth/000003.png", np.ones((90, 130), np.uint8), "16 bits"),
        ("gray/000000.png", np.ones((90, 130), np.uint8), "no 000003.png"),
    ],
)
def test_bad_pictures_are_refused(scene, name, pixels, said):
    write(scene / name, picture(pixels))
    assert said in refusal(scene)


def test_a_folder_without_labels_is_refused(scene):
    shutil.rmtree(scene / "mask_visib")
    assert "has no labels" in refusal(scene)


def test_a_copy_is_the_same_exam_and_a_changed_one_is_refused(scene, tmp_path):
    write(scene / "scene_gt_info.json", "{}")
    exam, copy = read_bop_exam(scene), tmp_path / "copy"
    exam.copy_to(copy)
    assert not list(copy.rglob("*info*"))
    write(path := copy / "000002/scene_gt.json", json.dumps(json.loads(path.read_text()), indent=2))
    assert read_bop_exam(copy, expect=exam.identity).refs == exam.refs
    change_depth(copy / "000002", lambda depth: depth + 1)
    with pytest.raises(Refusal, match="have changed"):
        read_bop_exam(copy, expect=exam.identity)


@pytest.mark.parametrize(
    "name", ["scene_camera.json", "scene_gt.json", "depth/000000.png", "mask/000003_000000.png"]
)
def test_a_damaged_folder_is_read_or_refused(scene, name):
    chance, data, refused = random.Random(name), (scene / name).read_bytes(), 0
    for attempt in range(60):
        by_value = name.endswith(".json") and attempt % 3
        damaged = (
            damaged_value(json.loads(data), chance) if by_value else damaged_bytes(data, chance)
        )
        write(scene / name, damaged)
        try:
            exam = read_bop_exam(scene)
            assert sum(len(exam.scene(key).pictures()) for key in exam.identity.keys()) == 2
        except Refusal:
            refused += 1
    assert refused > 30
