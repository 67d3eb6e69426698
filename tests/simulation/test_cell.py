import json
import re

import numpy as np
import pytest

import examiner
from examiner import Cell, Refusal
from examiner.exam.choose import choose_exam
from examiner.ranking.comparable import _rig_and_surroundings as rig_and_surroundings
from examiner.simulation.cell import as_cell, default_cell_text
from examiner.simulation.given import read_layout
from support.program import write

GLASS = {"kind": "straight", "x_mm": 480, "y_mm": -260, "height_mm": 100, "width_mm": 60, "base": 1}


def test_the_standard_camera():
    camera = Cell().cameras()[0]
    np.testing.assert_allclose(
        camera.matrix, [[277.19, 0, 160], [0, 277.19, 120], [0, 0, 1]], atol=0.005
    )
    assert camera.pose.tolist() == [
        [0, -1, 0, 480],
        [-1, 0, 0, -352.69],
        [0, 0, -1, 450],
        [0, 0, 0, 1],
    ]


def test_a_tilted_station_faces_its_point_and_a_rolled_one_turns_clockwise():
    tilted = {"position_mm": [0, 0, 400], "look_at_mm": [180, 240, 0]}
    cameras = Cell(stations=[tilted, {"position_mm": [0, 0, 400], "roll_deg": 90}]).cameras()
    np.testing.assert_allclose(cameras[0].pose[:3, 2], [0.36, 0.48, -0.8])
    assert cameras[1].pose[:3, 0].tolist() == [-1, 0, 0]  # its right is what was down


def test_a_file_overrides_only_what_it_names(tmp_path):
    cell = as_cell(write(tmp_path / "c.toml", "camera.width = 160\nkinds.tapered.base = 0.5"))
    assert (cell.shape, cell.zone, cell.kinds["tapered"].base) == (
        (240, 160),
        Cell().zone,
        (0.5, 0.5),
    )
    assert cell.sizes("tapered")["width_mm"] == (65, 105)
    assert Cell.model_validate_json(cell.model_dump_json()) == cell


def test_mixed_has_the_widest_ranges():
    sizes = Cell().sizes("mixed")
    assert (sizes["width_mm"], sizes["height_mm"], sizes["stem_mm"]) == (
        (45, 105),
        (65, 230),
        (6, 20),
    )


def test_a_file_saved_on_windows_is_the_same_cell(tmp_path):
    (tmp_path / "c.toml").write_text(default_cell_text(), encoding="utf-8-sig", newline="\r\n")
    assert as_cell(tmp_path / "c.toml") == Cell()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[camra]", "Unknown key 'camra'. Did you mean 'camera'?"),
        ("kinds.mug.base = 1", "kinds mug: height_mm is missing"),
        ("zone.x_mm = [640, 320]", "zone x_mm: got [640.0, 320.0]; write the least first"),
        ("camera.width = 99999", "camera width: got 99999"),
        ("camera.width = true", "width is true"),
        ("camera.fov_rad = nan", "camera fov_rad"),
        ("stations = []", "stations"),
        ("[[stations]]\nposition_mm = [0, 0, -1]", "must be above the table"),
        ("kinds.straight.stem_mm = 5", "a straight glass has no stem"),
        ("kinds.stemmed.stem_mm = [6, 50]", "stem_mm is 50"),
        ("zone = ", "not valid TOML"),
        ("zone = {x_mm = [400, 500], y_mm = [-300, -200]}", "too small for the ordinary family"),
        ("[[stations]]\nposition_mm = [480, -260, 200]", "must keep 50 mm clear"),
    ],
)
def test_a_bad_cell_file_is_refused(tmp_path, text, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        choose_exam(cell=write(tmp_path / "c.toml", text))


@pytest.mark.parametrize("family", ["crowded", "packed"])
def test_a_zone_too_small_for_a_line_is_refused(family):
    with pytest.raises(Refusal, match=f"too small for the {family} family"):
        choose_exam(family=family, cell=Cell(zone={"x_mm": [440, 520]}))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"glasses": [GLASS, GLASS | {"kind": 3}]}, "glasses #2 kind: got 3"),
        ({"glasses": [GLASS | {"kind": "stemmed"}]}, "needs stem_mm and stem_top"),
        ({"glasses": [GLASS | {"height_mm": 0.1}]}, "height_mm: got 0.1"),
        ({"glasses": [GLASS | {"widht_mm": 1}]}, "Did you mean 'width_mm'?"),
        ({"glasses": [GLASS] * 256}, "at most 255"),
        ({}, "glasses: is missing"),
    ],
)
def test_a_bad_layout_is_refused(tmp_path, data, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        read_layout(write(tmp_path / "l.json", json.dumps(data)))


def test_a_camera_must_keep_exactly_fifty_clear_of_a_layout(tmp_path):
    def layout(height_mm):
        return write(
            tmp_path / "l.json", json.dumps({"glasses": [GLASS | {"height_mm": height_mm}]})
        )

    assert choose_exam(layout=layout(400)).identity.keys() == [("layout", 1)]
    with pytest.raises(Refusal, match=r"station 2 is 49\.0 mm from glass 1"):
        choose_exam(layout=layout(401))


def test_layouts_may_be_empty_or_mixed_and_cells_may_have_other_stations(tmp_path):
    two = [GLASS, GLASS | {"kind": "tapered", "x_mm": 400, "base": 0.5}]
    files = [write(tmp_path / f"{len(g)}.json", json.dumps({"glasses": g})) for g in ([], two)]
    cell = Cell(stations=[{"position_mm": [100, -260, 400], "look_at_mm": [480, -260, 0]}])
    empty, mixed = examiner.run("floor", layout=files, cell=cell).arrangements
    assert (empty.kind, empty.counts.put_out, mixed.kind, mixed.counts.found) == (
        "mixed",
        0,
        "mixed",
        2,
    )
    assert [len(glass.visible_pixels) for glass in mixed.glasses] == [1, 1]


@pytest.mark.parametrize("position", [[0, 0, 400], [900, -260, 300], [480, 200, 500]])
def test_an_upright_station_keeps_its_rows_level_and_the_sky_at_the_top(position):
    station = {"position_mm": position, "look_at_mm": [480, -260, 0]}
    upright, plain = Cell(stations=[station | {"upright": True}, station]).cameras()
    np.testing.assert_allclose(upright.pose[:, 2:], plain.pose[:, 2:], atol=1e-9)
    assert upright.pose[2, 0] == 0 and upright.pose[2, 1] < 0


def test_too_many_stations_or_pixels_are_refused_in_a_line(tmp_path):
    def refusal(stations, camera=""):
        text = camera + "[[stations]]\nposition_mm = [480, -260, 450]\n" * stations
        with pytest.raises(Refusal) as caught:
            choose_exam(cell=write(tmp_path / "c.toml", text))
        return str(caught.value)

    assert refusal(65).endswith("c.toml: stations: got a list of 65; it may hold at most 64")
    assert refusal(30, "camera = {width = 4096, height = 3072}\n").startswith(
        "30 stations at 4096 × 3072 make 377,487,360 pixels an arrangement; the exact sensor's "
        "limit is 37,748,736."
    )


def test_a_sensors_build_belongs_to_the_rig_and_its_model_and_severity_to_the_surroundings():
    rig, surroundings = rig_and_surroundings(Cell())
    wider = rig_and_surroundings(Cell(sensor={"baseline_mm": 95}))
    worse = rig_and_surroundings(Cell(sensor={"model": "noisy", "severity": 2}))
    assert wider[0] != rig and wider[1] == surroundings
    assert worse[0] == rig and worse[1] != surroundings
