"""Captures with poses: `examine import --poses` and `examine locate`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import examiner
from examiner.exam.exported import open_exam
from support.bop_scenes import DISCS, draw, floor
from support.captures import as_posed_files
from support.hand_ins import picture, runs, write
from support.program import examine

TABLES = {"hall": DISCS, "kitchen": [(-20.0, -70.0, 120.0, 38.0), (30.0, 60.0, 90.0, 35.0)]}
EYES = {"1": -50, "2": 10, "3": 70}
CAMERA = {"fx": 150, "fy": 150, "cx": 65, "cy": 45}
FILES = ("--pictures", "rgb", "--camera", "camera.json", "--poses", "poses.json")
DEPTH = ("--depth", "depth")
BY_GREY = "def find(picture):\n    print('looking')\n    return picture.grey // 100\n"


def pose_at(x_mm):
    return np.array([[1, 0, 0, x_mm], [0, -1, 0, 0], [0, 0, -1, 600], [0, 0, 0, 1.0]])


def write_poses(change=lambda pose: pose):
    poses = {stem: change(pose_at(x_mm)).tolist() for stem, x_mm in EYES.items()}
    write(Path("poses.json"), dict.fromkeys(TABLES, poses))


@pytest.fixture(autouse=True)
def captures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table, discs in TABLES.items():
        for stem, x_mm in EYES.items():
            depth, _, (first, second) = draw(x_mm, discs)
            ids = (first + 2 * second).astype(np.uint8)
            for kind, pixels in (("rgb", ids * 100), ("depth", depth.astype("u2")), ("masks", ids)):
                write(tmp_path / f"{kind}/{table}/{stem}.png", picture(pixels))
    places = {name: [{"x_mm": x, "y_mm": y} for x, y, *_ in TABLES[name]] for name in TABLES}
    write(tmp_path / "places.json", places)
    write(tmp_path / "camera.json", CAMERA)
    write(tmp_path / "mine.py", BY_GREY.encode())
    write_poses()


def run_import(*more, status=0):
    return examine("import", "exam", *FILES, "--masks", "masks", *more, status=status).stderr


def locate(*more, status=0):
    return examine("locate", *FILES, "--solution", "mine.py", *more, status=status)


def poses_of(exam):
    scenes = map(exam.scene, exam.identity.each_key())
    return np.array([view.camera.pose for scene in scenes for view in scene.views])


def test_sub_folders_are_tables_whose_glasses_have_their_true_places():
    run_import(*DEPTH, "--places", "places.json")
    card = examiner.grade("masks", "exam", workers=1, out="run")
    assert [len(each.glasses) for each in card.arrangements] == [2, 2]
    assert card.overall.score == 1
    assert card.overall.place_mm.worst < 2


def test_without_places_each_picture_is_marked_alone_and_each_table_counts_once():
    run_import(*DEPTH)
    card = floor("exam")
    assert (card.overall.score, card.overall.counts.put_out) == (1, 12)
    assert card.overall.place_mm.median is None
    assert len(set(map(card.exam.table_of, card.exam.each_key()))) == 2


@pytest.mark.parametrize("form", ["coco", "folders", "numbered", "json"])
def test_labels_in_other_forms_name_their_table_too(form):
    images, records = [], []
    for n, file in enumerate(sorted(Path("masks").glob("*/*"))):
        name, ids = f"{file.parent.name}/{file.stem}", np.array(Image.open(file))
        images.append({"id": n, "file_name": f"rgb/{name}.png"})
        own = [{"segmentation": runs(ids == number)} for number in (1, 2)]
        records += [record | {"image_id": n} for record in own]
        write(Path(f"json/{name}.json"), own)
        for number in (1, 2):
            mask = picture((ids == number) * np.uint8(255))
            write(Path(f"folders/{name}/{number}.png"), mask)
            write(Path(f"numbered/{name}_{number}.png"), mask)
    write(Path("coco/labels.json"), {"images": images, "annotations": records})
    assert "6 pictures with 12 glass labels" in run_import("--masks", form)
    assert examiner.grade(form, "exam", workers=1).overall.score == 1
    assert examiner.grade("masks", "exam", workers=1).overall.score == 1


def test_a_folder_without_sub_folders_is_one_table():
    write(
        Path("poses.json"), {f"{stem}.png": pose_at(x).ravel().tolist() for stem, x in EYES.items()}
    )
    write(Path("places.json"), json.loads(Path("places.json").read_text())["hall"])
    run_import("--pictures", "rgb/hall", "--masks", "masks/hall", "--places", "places.json")
    assert floor("exam").overall.counts.put_out == 2


def test_tums_rows_need_their_unit():
    rows = [f"{int(stem) + 0.004} {x_mm / 1000} 0 0.6 1 0 0 0" for stem, x_mm in EYES.items()]
    write(Path("poses.json"), "\r\n".join(["# timestamp tx ty tz qx qy qz qw", *rows]))
    assert "--pose-unit" in run_import(status=2)
    assert "in metres" in run_import("--pose-unit", "mm", status=2)
    run_import("--pose-unit", "m")
    due = [pose_at(x_mm) for x_mm in EYES.values()] * 2
    assert poses_of(open_exam(exam="exam")) == pytest.approx(np.array(due))


@pytest.mark.parametrize("more", [(), DEPTH], ids=["without depth", "with depth"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (np.linalg.inv, "be inverted"),
        (lambda pose: np.vstack([pose[:3] / [1, 1, 1, 1000], pose[3]]), "be in metres"),
        (lambda pose: np.vstack([pose[:3] / [1, 1, 1, 10], pose[3]]), "be in cm"),
        (lambda pose: pose * [1, -1, -1, 1], "be in OpenGL's axes"),
        (lambda pose: pose * [1, -1, 1, 1], "rotation"),
        (np.transpose, "by rows"),
    ],
    ids=["inverted", "metres", "cm", "OpenGL", "mirrored", "by columns"],
)
def test_wrong_poses_are_refused_with_their_cause(change, said, more):
    write_poses(change)
    assert said in run_import(*more, status=2)
    assert not Path("exam").exists()
    assert said in locate(*more, status=2).stderr


def test_a_picture_of_another_table_is_refused():
    for kind in ("rgb", "masks"):
        shutil.copy(f"{kind}/kitchen/2.png", f"{kind}/hall/2.png")
    assert "hall/2.png are not where the other pictures show them" in run_import(status=2)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("poses.json", {"1": pose_at(0).tolist()}, "no pose for hall/2"),
        ("poses.json", {"1": [[1, 0], [0]]}, "1 must be a matrix"),
        ("poses.json", "1 0 0 600 0.5 0 0 0", "qx qy qz qw"),
        ("places.json", {"hall": []}, '"kitchen"'),
        ("places.json", {name: [{"x_mm": 0.4, "y_mm": 0}] for name in TABLES}, "none of the"),
        ("camera.json", CAMERA | {"poses": {"1": pose_at(0).tolist()}}, "--poses"),
    ],
)
def test_bad_files_are_refused(name, content, said):
    write(Path(name), content)
    assert said in run_import("--places", "places.json", status=2)


def test_a_camera_for_each_table_or_picture():
    write(Path("cameras/hall.json"), CAMERA | {"cx": 64.5})
    assert "0 files for kitchen/1" in run_import("--camera", "cameras", status=2)
    for stem in EYES:
        write(Path(f"cameras/kitchen/{stem}.yaml"), CAMERA | {"cx": 65 + int(stem) / 10})
    run_import("--camera", "cameras")
    exam = open_exam(exam="exam")
    centres = [exam.scene(key).views[0].camera.matrix[0, 2] for key in exam.identity.each_key()]
    assert centres == [64.5] * 3 + [65.1, 65.2, 65.3]


def test_locate_prints_and_draws_each_tables_glasses():
    tables = json.loads(locate(*DEPTH, "--json", "--figure", "above.png").stdout)["tables"]
    assert [each["table"] for each in tables] == list(TABLES)
    for table, discs in zip(tables, TABLES.values(), strict=True):
        found = [(glass["x_mm"], glass["y_mm"]) for glass in table["glasses"]]
        assert np.array(found) == pytest.approx(np.array(discs)[:, :2], abs=2)
    assert Image.open("above.png").width > 1000
    assert "kitchen: 2 glasses in 3 pictures" in locate(*DEPTH).stdout
    unsure = json.loads(locate(*DEPTH, "--json", "--error-mm", 3).stdout)["tables"]
    assert unsure[0]["glasses"][0]["place_sd_mm"] > 2 * tables[0]["glasses"][0]["place_sd_mm"]


def test_locate_does_not_call_a_table_empty_for_want_of_depth():
    assert "--depth-scale" in locate(*DEPTH, "--depth-scale", 1000, status=2).stderr
    assert "there is no depth" in locate("--solution", "trained", status=2).stderr
    assert "needs depth" in locate("--solution", "rules", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("condition", ["exact", "clear"])
def test_an_export_taken_apart_gives_the_runs_places(tmp_path, condition):
    chosen = {"family": "ordinary", "arrangement": 0, "condition": condition}
    examine("export", "export", "--labels", *(f"--{k}={v}" for k, v in chosen.items()))
    best, run = (examiner.run(name, workers=1, **chosen) for name in ("floor", "trained"))
    files = as_posed_files(tmp_path / "export", tmp_path / "plain", best.arrangements)
    said = examine("locate", *files, "--solution", "trained", "--kind", "straight", "--json")
    found = [g for g in json.loads(said.stdout)["tables"][0]["glasses"] if g["reason"] is None]
    due = sorted((glass.located_x_mm, glass.located_y_mm) for glass in run.arrangements[0].glasses)
    assert np.hypot(*np.subtract([(g["x_mm"], g["y_mm"]) for g in found], due).T).max() < 0.5
    examine("import", "exam", *files, "--masks", "plain/masks", "--places", "plain/places.json")
    assert floor("exam").overall.placed == best.overall.placed == 1
