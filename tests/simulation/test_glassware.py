"""Built-in kinds, users' meshes and profiles, and poses."""

import json
import math
import re
import subprocess
import sys
from itertools import combinations

import cv2
import numpy as np
import pytest
import trimesh

import examiner
from examiner import Cell, Refusal
from examiner.exam.choose import choose_exam
from examiner.exam.coverage import WHOLE, coverage_of
from examiner.identity import fingerprint
from examiner.scene import Key
from examiner.simulation.given import Given
from examiner.simulation.glassware import BUILT_IN
from examiner.simulation.render import render
from examiner.simulation.tracer.solids import Medium, Mesh, Solid, hollow
from support.mugs import turned
from support.program import examine, write

AT = {"x_mm": 480, "y_mm": -260}
CONE = {"kind": "tapered", **AT, "height_mm": 120, "width_mm": 90, "base": 0.5}
STEM = CONE | {"kind": "stemmed", "base": 0.8, "stem_mm": 9, "stem_top": 0.4}
MUG = {"kind": "beer_mug", **AT}
SIDE = {"stations": [{"position_mm": [480, -760, 75], "look_at_mm": [480, -260, 75]}]}


def placed(*entries, **cell):
    return Given(glasses=entries).placed(Cell(**cell))


def scene(folder, *entries, **cell):
    file = write(folder / "l.json", json.dumps({"glasses": entries}))
    return choose_exam(layout=file, cell=Cell(**cell)).scene(Key("layout", 1))


def pixel(view, *point):
    x, y, z = view.camera.matrix @ (np.linalg.inv(view.camera.pose) @ [*point, 1])[:3]
    return round(y / z), round(x / z)


@pytest.mark.parametrize("entry", [CONE, STEM])
@pytest.mark.parametrize("cell", [{}, SIDE])
def test_a_standard_glass_given_as_a_mesh_has_the_same_id_image(tmp_path, entry, cell):
    trimesh.Trimesh(*placed(entry)[0].mesh_mm()).export(file := tmp_path / "glass.stl")
    meshed = scene(tmp_path, {"kind": "mine", **AT}, kinds={"mine": {"mesh": file}}, **cell)
    for one, other in zip(meshed.views, scene(tmp_path, entry, **cell).views, strict=True):
        assert (one.truth.ids & other.truth.ids).sum() > 0.99 * (
            one.truth.ids | other.truth.ids
        ).sum()


def test_the_opening_is_part_of_a_mug_and_the_hole_in_its_handle_is_not(tmp_path):
    above, side = scene(tmp_path, MUG).views[1], scene(tmp_path, MUG, **SIDE).views[0]
    assert above.truth.ids[120, 160] == 1
    assert above.observed.depth_mm[120, 160] == pytest.approx(450 - 16)  # the hollow's floor
    assert [side.truth.ids[pixel(side, 480 + out, -260, 78)] for out in (30, 58, 80)] == [1, 0, 1]


@pytest.mark.slow
def test_meshes_and_standard_glasses_hide_each_other_and_keep_their_whole_silhouettes(tmp_path):
    entries = [MUG, STEM | {"x_mm": 500, "y_mm": -400}, MUG | {"x_mm": 400, "y_mm": -540}]
    truth = scene(tmp_path, *entries, **SIDE).views[0].truth
    alone = [scene(tmp_path, each, **SIDE).views[0].truth.ids > 0 for each in entries]
    assert np.array_equal(truth.ids, np.select(alone[::-1], [3, 2, 1]))
    assert all(np.array_equal(truth.silhouette(n), own) for n, own in enumerate(alone, 1))
    assert list(truth.whole_pixels) == [own.sum() for own in alone]


def test_a_meshs_place_and_width_leave_its_handle_out(tmp_path):
    mug = placed(MUG | {"turn_deg": 70})[0]
    trimesh.Trimesh(*mug.mesh_mm()).export(file := tmp_path / "mug.ply")
    mine = placed({"kind": "mine", **AT}, kinds={"mine": {"mesh": file}})[0]
    assert (mine.width_mm, mine.height_mm) == pytest.approx((81, 150), abs=0.2)
    for end in (np.min, np.max):
        assert end(mine.mesh_mm()[0], 0) == pytest.approx(end(mug.mesh_mm()[0], 0), abs=0.1)


@pytest.mark.parametrize("sides", [[1], [1, -1]])
def test_handles_that_rise_above_the_rim_are_no_part_of_its_sizes(tmp_path, sides):
    mug = turned()  # 100 high and 80 wide
    for side in sides:
        handle = trimesh.creation.box([8, 10, 50])
        mug += handle.apply_translation([side * 42, 0, 95])
    mug.export(file := tmp_path / "mug.stl")
    entry, kinds = {"kind": "mine", **AT}, {"mine": {"mesh": file}}
    [glass] = placed(entry, kinds=kinds)
    assert (glass.height_mm, glass.width_mm, glass.top_mm) == pytest.approx((100, 80, 120), abs=0.4)
    assert placed(entry | {"pose": "lying"}, kinds=kinds)[0].mesh_mm()[0][:, 2].min() < 1e-6
    with pytest.raises(Refusal, match="cannot be inverted: its rim is not level, or something"):
        placed(entry | {"pose": "inverted"}, kinds=kinds)


def test_a_rough_round_tumbler_is_stacked_and_a_square_one_which_would_float_is_not(tmp_path):
    def stack(mesh):
        mesh.export(file := tmp_path / "glass.stl")
        entry = {"kind": "mine", **AT, "pose": "stacked"}
        return placed(entry, entry, kinds={"mine": {"mesh": file}})

    rough = turned(sides=48)
    rough.vertices[:, 2] += np.random.default_rng(0).uniform(-0.1, 0.1, len(rough.vertices))
    assert stack(rough)[1].lift_mm == pytest.approx(66.7, abs=1.5)  # its radius is 36 at 33.3 up
    with pytest.raises(Refusal, match="cannot be stacked: only a hollow glass with a round"):
        stack(turned(sides=4))


def test_a_profile_is_followed_and_one_size_scales_the_other():
    profile = [[32, 0], [4, 8], [4, 70], [41, 120], [30, 190]]
    kinds = {"tulip": {"profile_mm": profile}}
    half = placed({"kind": "tulip", **AT, "height_mm": 95}, kinds=kinds)[0]
    assert half.radius_mm([20, 47.5, 77.5]) == pytest.approx([2, 11.25, 17.75], abs=0.05)
    sizes = Cell(kinds=kinds).sizes("tulip")
    assert (sizes["width_mm"], round(sizes["stem_mm"][0])) == ((60, 60), 8)


def test_a_lying_cone_tilts_by_its_taper_and_is_placed_at_the_middle_of_its_footprint():
    glass = placed(CONE | {"pose": "lying", "turn_deg": 90})[0]
    taper = math.atan2(22.5, 120)
    assert glass.to_world()[:3, 2] == pytest.approx([0, math.cos(taper), math.sin(taper)], abs=1e-3)
    points = glass.mesh_mm()[0][:, :2]
    assert (points.min(axis=0) + points.max(axis=0)) / 2 == pytest.approx([480, -260], abs=0.1)


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_built_in_glass_is_closed_and_rests_with_its_weight_over_what_touches(kind):
    for pose in ("upright", "inverted", "lying"):
        glass = placed({"kind": kind, **AT, "pose": pose, "turn_deg": 25})[0]
        solid = trimesh.Trimesh(*glass.mesh_mm(), process=False)
        assert solid.bounds[:, 2] == pytest.approx([0, glass.top_mm], abs=1e-3)
        touching = solid.vertices[solid.vertices[:, 2] < 1e-6, :2].astype(np.float32)
        assert cv2.pointPolygonTest(cv2.convexHull(touching), solid.center_mass[:2], True) > -1e-3
    assert solid.is_volume


def test_stacked_cones_sink_until_their_walls_touch():
    cone = CONE | {"base": 0.75}
    stack = placed(cone, *[cone | {"pose": "stacked"}] * 2)
    step = 2 / math.sin(math.atan2(11.25, 120))  # for a wall of 2 mm
    assert np.diff([glass.lift_mm for glass in stack]) == pytest.approx([step, step], abs=0.5)
    assert {glass.pose for glass in stack} == {"stacked"}
    assert placed(stack[2].entry())[0].entry() == cone


@pytest.mark.slow
@pytest.mark.parametrize("family", ["service", "ordinary", "crowded", "packed", "assorted"])
def test_no_family_lets_posed_glasses_overlap(family):
    poses = {"beer_mug": ["upright", "lying"], "tapered": ["inverted", "lying", "stacked"]}
    kinds = {name: {"poses": each} for name, each in poses.items()}
    cell = Cell(kinds=kinds, glasses={"kinds": list(poses)})
    exam = choose_exam(family=family, first=0, count=4, cell=cell)
    for layout in map(exam.layout, exam.identity.keys()):
        assert all(glass.pose in poses[glass.kind] for glass in layout)
        lowest = [g.mesh_mm()[0][:, :2].astype(np.float32) for g in layout if not g.lift_mm]
        for one, other in combinations(map(cv2.convexHull, lowest), 2):
            assert cv2.intersectConvexConvex(one, other)[0] == 0


@pytest.mark.slow
def test_a_number_of_service_keeps_its_layout_for_ever():
    exam = choose_exam(family="service", count=30)
    layouts = [[glass.entry() for glass in exam.layout(key)] for key in exam.identity.keys()]
    assert {len(each) for each in layouts} == {2, 3, 4, 5, 6}
    assert len({glass.get("pose") for each in layouts for glass in each}) == 4
    assert fingerprint(layouts) == "7ef41b686d480636"


@pytest.mark.parametrize(("pose", "met"), [("upright", [83, 16, 0]), ("inverted", [150, 134])])
def test_only_an_upright_mesh_holds_a_drink(pose, met):
    faces = hollow(placed(MUG | {"pose": pose})[0], 2, 8, Medium(1.5), Medium(1.34), 0.5)
    mesh, down = Mesh([Solid(0, 0, faces)]), np.array([[0], [0], [-1]], np.float32)
    origin, heights, index = np.array([[0.1], [0.2], [300]], np.float32), [], 1
    while len((hits := mesh.meet(origin, down)).rays):
        heights.append(hits.point[2, 0])
        index /= mesh.ratio[hits.side[0]]
        origin = hits.point + down / 100
    assert heights == pytest.approx(met, abs=0.01)
    assert index == pytest.approx(1)  # every medium that it entered, it left


def test_a_round_mesh_is_smooth_but_keeps_its_corners():
    faces = hollow(placed(CONE | {"pose": "inverted"})[0], 2, 8, Medium(1.5))
    turn = np.linspace(0, 2 * np.pi, 500)
    out = np.stack([np.cos(turn), np.sin(turn), 0 * turn])
    origin = 100 * out + np.outer([0, 0, 1], np.linspace(0.5, 119.5, 500))
    hits = Mesh([Solid(0, 0, faces)]).meet(origin.astype(np.float32), -out.astype(np.float32))
    expected = (120 * out + [[0], [0], [22.5]]) / math.hypot(120, 22.5)
    assert np.abs(hits.normal - expected).max() < 0.02  # flat facets would be 0.044 off


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([MUG, MUG | {"x_mm": 590}], "glass 1 and glass 2 intersect"),  # the handle
        ([CONE | {"pose": "lying"}, CONE | {"x_mm": 560}], "glass 1 and glass 2 intersect"),
        ([MUG | {"pose": "stacked"}] * 2, "glass 1: a beer_mug glass cannot be stacked"),
        ([STEM, CONE | {"pose": "stacked"}], "a stemmed glass cannot be stacked"),
        ([CONE | {"height_mm": 10, "pose": "lying"}], "it would not stay on its side"),
        ([MUG | {"lift_mm": 5}], "it is upright, so it rests on the table"),
        ([CONE | MUG], "a beer_mug glass has a shape of its own"),
        ([MUG | {"kind": "beer mug"}], "Did you mean"),
        ([MUG | {"pose": "tilted"}], "pose: got 'tilted'"),
    ],
)
def test_an_impossible_pose_is_refused(tmp_path, entries, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        scene(tmp_path, *entries)


def test_glasses_may_overlap_from_above_where_they_do_not_touch(tmp_path):
    assert len(scene(tmp_path, CONE, CONE | {"x_mm": 550, "pose": "inverted"}).glasses) == 2


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ({"poses": ["lying"]}, "kinds mine: give its shape"),
        ({"profile_mm": [[30, 0], [40, 90]], "base": 1}, "base and profile_mm each give a shape"),
        ({"profile_mm": [[0, 30], [90, 40]]}, "give [radius, height] up the outside"),
        ({"profile_mm": [[0.03, 0], [0.04, 0.09]]}, "in mm, radii are from"),
        ({"profile_mm": [[3, 0], [4, 12]]}, "in mm, radii are from"),
        ({"profile_mm": [[30, 0], [40, 90]], "stem_mm": 5}, "stem_mm and stem_top go with base"),
    ],
)
def test_a_kind_with_no_one_shape_is_refused(kind, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        Cell(kinds={"mine": kind})


@pytest.mark.slow
@pytest.mark.parametrize("pose", ["upright", "lying"])
def test_a_cells_coverage_takes_in_the_handle_and_the_pose(pose):
    kinds = {"beer_mug": {"height_mm": 150, "poses": [pose]}}
    line = {"x_mm": [480, 480], "y_mm": [-260, -130]}
    cell = Cell(kinds=kinds, zone=line, stations=[{"position_mm": [480, -260, 450]}])
    whole = (coverage_of(cell, "beer_mug").states[0] == WHOLE).sum()
    [camera], edges = cell.cameras(), []
    for step in (whole - 2, whole + 2):
        entry = MUG | {"y_mm": -260 + 130 / 40 * (step + 0.5), "pose": pose}
        turns = [placed(entry | {"turn_deg": turn}) for turn in range(0, 360, 30)]
        edges.append(any(render(each, camera, cell.shape).ids[:, 0].any() for each in turns))
    assert edges == [False, True]


def test_a_wrong_pose_is_the_only_fault_named():
    with pytest.raises(Refusal, match=r"got 'tilted'\. .* or 'stacked'$"):
        Cell(kinds={"rocks": {"poses": ["tilted"]}})


@pytest.mark.slow
def test_service_clears_the_standard_stations_however_many_tables_there_are():
    wider = Cell(camera={"width": 448, "height": 336})
    assert choose_exam(family="service", count=20_000, cell=wider).identity.count == 20_000


@pytest.mark.slow
def test_without_embree_the_export_that_is_advised_is_one_that_helps(tmp_path, monkeypatch):
    file = write(tmp_path / "l.json", json.dumps({"glasses": [MUG]}))
    how = "--format bop --labels --answer-key"
    examine("export", tmp_path / "exam", "--layout", file, *how.split())
    monkeypatch.setitem(sys.modules, "embreex", None)
    for asked in ({"layout": file}, {"layout": file, "condition": "clear"}, {"condition": "room"}):
        with pytest.raises(Refusal, match=how):
            choose_exam(**asked)
    with pytest.raises(Refusal, match="held-out condition's labels are never exported"):
        choose_exam(condition="dining")
    assert examiner.run("floor", exam=tmp_path / "exam", workers=1, locate=False).score == 1


def test_a_glass_that_lies_in_a_layout_is_not_placed_as_if_it_stood(tmp_path):
    file = write(tmp_path / "l.json", json.dumps({"glasses": [CONE | {"pose": "lying"}]}))
    card = examiner.run("floor", layout=file, locate=False, out=tmp_path / "run")
    assert card.overall.place_mm.worst < 2  # by its highest points, it is 40 mm out
    assert examiner.rescore(card, contract=examiner.Contract()).contract.step == "outline"


@pytest.mark.slow
def test_the_floor_is_perfect_on_service():
    card = examiner.run("floor", family="service", count=5, workers=1)
    assert card.score > 0.99


@pytest.mark.slow
def test_the_standard_exam_needs_no_mesh_library():
    code = (
        "import examiner, sys; examiner.run('floor', count=1, workers=1); "
        "print({'trimesh', 'embreex'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
