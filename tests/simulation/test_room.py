import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

import examiner
from examiner import Cell, Refusal
from examiner.exam.choose import choose_exam
from examiner.scene import Key
from support.program import examine, write

SMALL = {"width": 160, "height": 120}
PINT = {"kind": "straight", "height_mm": 120, "width_mm": 70, "base": 0.9}


def scene(number, condition="room", family="ordinary", camera=SMALL, **changes):
    cell = Cell(camera=camera, **changes)
    exam = choose_exam(condition=condition, family=family, arrangement=number, cell=cell)
    return exam.scene(Key(family, number))


def test_a_photograph_has_colour_no_depth_and_the_same_glasses_and_repeats():
    first, again, dining = scene(3), scene(3), scene(3, "dining")
    picture = first.picture(1)
    assert picture.colour.shape == (120, 160, 3)
    assert picture.has_pose
    assert not picture.has_depth
    assert np.array_equal(picture.colour, again.picture(1).colour)
    assert not np.array_equal(picture.camera.pose, dining.views[0].camera.pose)
    assert first.glasses == dining.glasses == scene(3, "exact").glasses


def test_an_arrangement_keeps_its_camera_and_things_for_ever():
    """Saved runs draw their cards again from the seed. If this fails, mend the code."""
    table = scene(3)
    assert table.views[0].camera.pose[:3, 3] == pytest.approx([592.626, 74.392, 152.688], abs=1e-3)
    assert " ".join(table.others) == (
        "plate screen cutlery plate jar candle mug paper person furniture person"
    )


@pytest.mark.slow
def test_dining_has_things_that_room_never_has_and_fewer_that_are_like_glasses():
    room, dining = (
        Counter(name for number in range(12) for name in scene(number, condition).others)
        for condition in ("room", "dining")
    )
    assert set(dining) - set(room) >= {"pot", "mill", "lamp", "basket", "packet"}
    assert 0 < 2 * (dining["mug"] + dining["jar"]) < room["mug"] + room["jar"]


def test_the_told_camera_puts_each_glass_where_its_mask_is():
    checked = 0
    for number in range(4):
        table = scene(number, sensor={"model": "photo", "things": 0})
        camera, truth = table.views[0].camera, table.views[0].truth
        for index, glass in enumerate(table.glasses, 1):
            middle = (glass.x_mm, glass.y_mm, 0.8 * glass.entry["height_mm"], 1)
            x, y, z = camera.matrix @ (np.linalg.inv(camera.pose) @ middle)[:3]
            if 0 <= (column := round(x / z)) < 160 and 0 <= (row := round(y / z)) < 120:
                assert truth.silhouette(index)[row, column]
                checked += 1
    assert checked > 10


@pytest.mark.slow
def test_a_glass_changes_the_picture_where_the_truth_shows_it_and_not_where_it_is_hidden():
    """Opaque white glass beside spotless glass, so the difference is the glass and its shadow."""
    table = {"family": "ordinary", "camera": {"width": 240, "height": 180}}
    sensor = {"model": "photo", "jpeg": 100, "flash": 0, "elevation_deg": 15, "things": 30}
    look = {"drinks": 0, "smudged": 0, "noise": 0}
    hidden = 0
    for number in (5, 8):
        clear, white = (
            scene(number, **table, sensor=sensor, look=look | {"scatter": share})
            for share in (0, 1)
        )
        truth = clear.views[0].truth
        one, other = (np.log(each.picture(1).grey + 8.0) for each in (clear, white))
        change = np.abs(other - one - np.median(other - one))  # the exposure is automatic
        whole = np.any([truth.silhouette(n + 1) for n in range(len(clear.glasses))], axis=0)
        shown, behind = (
            cv2.erode(np.uint8(mask), np.ones((5, 5))) > 0
            for mask in (truth.ids > 0, whole & (truth.ids == 0))
        )
        assert np.median(change[shown]) > 0.15
        assert (truth.others[behind] > 0).all()
        assert not behind.any() or np.median(change[behind]) < np.median(change[shown]) / 2
        hidden += behind.sum()
    assert hidden > 500


@pytest.mark.slow
def test_the_size_of_the_picture_moves_neither_camera_nor_things():
    small, large = scene(5), scene(5, camera={"width": 320, "height": 240})
    assert np.allclose(small.views[0].camera.pose, large.views[0].camera.pose)
    assert small.others == large.others
    agree = small.views[0].truth.others == large.views[0].truth.others[::2, ::2]
    assert agree.mean() > 0.999


def test_a_fixed_rig_keeps_its_stations():
    stations = [{"position_mm": [100, -260, 400], "look_at_mm": [480, -260, 0]}]
    table = scene(0, stations=stations, sensor={"model": "photo", "hand_held": False})
    assert np.allclose(table.views[0].camera.pose, Cell(stations=stations).cameras()[0].pose)


def test_a_fixed_rig_misses_the_glasses_that_it_does_not_show():
    stations = [{"position_mm": [100, -260, 400], "look_at_mm": [-300, -260, 0]}]
    cell = Cell(camera=SMALL, stations=stations, sensor={"model": "photo", "hand_held": False})
    card = examiner.run("floor", condition="room", family="ordinary", count=1, cell=cell)
    assert card.overall.counts.missed == card.overall.counts.put_out > 0


def test_the_notes_say_that_a_hand_held_camera_leaves_the_stations_idle():
    assert not choose_exam(condition="dining", count=1).notes
    cell = Cell(stations=[{"position_mm": [400, -200, 500]}])
    assert "only their number" in choose_exam(condition="dining", count=1, cell=cell).notes[0]


def test_a_preset_keeps_its_size_in_a_file_as_in_python(tmp_path):
    file = write(tmp_path / "c.toml", '[camera]\npreset = "d435"')
    for cell in (file, Cell(camera={"preset": "d435"})):
        exam = choose_exam(condition="room", count=1, cell=cell)
        assert (exam.cell.shape, exam.cell.camera.depth, exam.notes) == ((480, 848), False, ())


@pytest.mark.slow
@pytest.mark.parametrize("glasses", [[], [PINT | {"x_mm": 90_000, "y_mm": 0}]])
def test_a_layout_by_hand_may_be_empty_or_far_away_and_have_other_objects(tmp_path, glasses):
    bowl = {"kind": "bowl", "x_mm": 90_000, "y_mm": 130, "height_mm": 50, "width_mm": 120}
    layout = {"glasses": glasses, "others": [bowl] * len(glasses), "seed": 1}
    file = write(tmp_path / "1.json", json.dumps(layout))
    exam = choose_exam(condition="room", layout=file, cell=Cell(camera=SMALL))
    table = exam.scene(Key("layout", 1))
    assert table.picture(1).colour.std() > 5
    assert table.views[0].truth.ids.max() == len(glasses)


def test_dining_is_held_out_under_any_name_and_shares_no_panorama(tmp_path):
    copy = write(tmp_path / "c.toml", examine("cell", "--condition", "dining").stdout)
    borrowed = Cell(sensor={"model": "photo", "surroundings": "dining", "things": 3})
    for choice in (
        {"condition": "dining"},
        {"cell": copy},
        {"condition": "room", "cell": borrowed},
    ):
        with pytest.raises(Refusal, match="The condition dining is held out"):
            examiner.training(count=1, **choice)
    files = list(Path(examiner.__file__).parent.glob("simulation/room/panoramas/*/*.jpg"))
    assert len({file.read_bytes() for file in files}) == len(files) == 13
    assert sum(file.stat().st_size for file in files) < 5e6


def test_a_room_with_depth_is_refused():
    with pytest.raises(Refusal, match=r"gives no depth. Set \[camera\] depth = false"):
        scene(0, camera={"depth": True})


def test_training_tells_photographs_from_the_rest():
    examples = examiner.training(count=1, condition=["exact", "room"], cell=Cell(camera=SMALL))
    photographs, rest = (examples.only(photographs=each) for each in (True, False))
    assert (len(photographs), len(rest), len(photographs.arrangements())) == (1, 9, 1)
    traced, cached = photographs[0].picture, photographs[0].picture
    assert np.array_equal(traced.colour, cached.colour)
    assert cached.depth_mm.shape == (120, 160)
    assert rest[0].picture.has_depth
    assert not cached.has_depth


@pytest.mark.slow
def test_the_floor_finds_every_glass_that_is_shown():
    card = examiner.run("floor", condition="dining", count=5, cell=Cell(camera=SMALL))
    assert card.overall.counts.found > 10
    assert card.overall.counts.missed == 0
