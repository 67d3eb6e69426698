"""A BOP export of real glassware: its models and poses, by other programs' reading of them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.distance import pdist

import examiner
from support.mugs import mug_cell
from support.program import examine, write

EXAMPLE = Path(__file__).parents[2] / "examples/mujoco_renderer.py"
MUGS = [
    {"kind": "mug", "x_mm": 400, "y_mm": -350, "turn_deg": 40},
    {"kind": "mug", "x_mm": 560, "y_mm": -340, "turn_deg": -100, "pose": "inverted"},
    {"kind": "mug", "x_mm": 420, "y_mm": -170, "turn_deg": 200, "pose": "lying"},
]
STACK = [{"kind": "shaker_pint", "x_mm": 560, "y_mm": -170, "pose": "stacked"}] * 2


def exported(folder, glasses):
    layout = write(folder / "layout.json", json.dumps({"glasses": glasses}))
    exam = ["--cell", mug_cell(folder), "--layout", layout]
    examine("export", folder / "out", *exam, "--format", "bop", "--labels", "--workers", 1)
    [scene] = (folder / "out").glob("0*")
    return scene, *(json.loads((scene / f"scene_{n}.json").read_text()) for n in ("camera", "gt"))


def rigid(turn, shift):
    return np.vstack([np.column_stack([np.reshape(turn, (3, 3)), shift]), [0, 0, 0, 1]])


def in_world(scene, camera, entry):
    model = trimesh.load(scene.parent / f"models/obj_{entry['obj_id']:06d}.ply", process=False)
    to_world = np.linalg.inv(rigid(camera["cam_R_w2c"], camera["cam_t_w2c"]))
    return model.apply_transform(to_world @ rigid(entry["cam_R_m2c"], entry["cam_t_m2c"]))


def test_each_model_stands_as_its_glass_does_and_is_read_back(tmp_path):
    scene, cameras, objects = exported(tmp_path, MUGS + STACK)
    assert [entry["obj_id"] for entry in objects["2"]] == [1, 1, 1, 2, 2]
    meshes = [in_world(scene, cameras["2"], entry) for entry in objects["2"]]
    assert [mesh.bounds[0, 2] for mesh in meshes[:4]] == pytest.approx([0] * 4, abs=0.05)
    assert meshes[4].bounds[0, 2] > 5
    for mesh, glass, heavy_mm in zip(meshes, MUGS, [(0, 45), (55, 100)], strict=False):
        x, y = (mesh.vertices[:, :2] - (glass["x_mm"], glass["y_mm"])).T
        handle = np.hypot(x, y) > 45
        assert np.degrees(np.arctan2(y[handle].mean(), x[handle].mean())) == pytest.approx(
            glass["turn_deg"], abs=0.5
        )
        assert heavy_mm[0] < mesh.center_mass[2] < heavy_mm[1]  # its thick base
    info = json.loads((scene.parent / "models/models_info.json").read_text())["1"]
    assert info["diameter"] == pytest.approx(pdist(meshes[0].vertices).max(), abs=0.01)
    assert (info["min_z"], info["size_z"]) == (-50, 100)

    read = examiner.run("floor", exam=scene.parent, locate=False)
    drawn = examiner.run(
        "floor", cell=tmp_path / "cell.toml", layout=tmp_path / "layout.json", locate=False
    )
    assert read.score == drawn.score == 1
    for ours, theirs in zip(*(card.arrangements[0].glasses for card in (drawn, read)), strict=True):
        assert ours.truth.items() <= theirs.truth.items()
        assert ours.visible_pixels == theirs.visible_pixels


@pytest.mark.extras
def test_mujoco_draws_the_same_mugs(tmp_path):
    scene, cameras, objects = exported(tmp_path, MUGS)
    for n, entry in enumerate(objects["1"], 1):
        in_world(scene, cameras["1"], entry).export(tmp_path / f"{n}.obj")
    frames = [
        {
            "camera_pose": np.linalg.inv(rigid(each["cam_R_w2c"], each["cam_t_w2c"])).tolist(),
            "shift_mm": [0, 0, 0],
            "depth": "depth.npy",
            "ids": f"{station}.png",
        }
        for station, each in cameras.items()
    ]
    probe = {"objects": [{"id": n, "mesh": f"{n}.obj"} for n in (1, 2, 3)], "frames": frames}
    lens = {
        "width": 320,
        "height": 240,
        "camera_matrix": np.reshape(cameras["1"]["cam_K"], (3, 3)).tolist(),
    }
    write(tmp_path / "probes.json", json.dumps(lens | {"probes": [probe]}))
    subprocess.run([sys.executable, EXAMPLE, tmp_path], check=True)
    for station, n in np.ndindex(3, 3):
        theirs = np.asarray(Image.open(tmp_path / f"{station + 1}.png")) == n + 1
        ours = np.asarray(Image.open(scene / f"mask_visib/{station + 1:06d}_{n:06d}.png")) > 0
        assert (ours & theirs).sum() >= 0.99 * (ours | theirs).sum() > 0
