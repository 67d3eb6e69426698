"""Real glassware under each condition, and a hand-held camera, through exports and saved runs."""

import json

import numpy as np
import pytest

import examiner
from support.program import examine, write

pytestmark = pytest.mark.slow
SMALL = "[camera]\nwidth = 160\nheight = 120\n[[stations]]\nposition_mm = [480, -260, 600]\n"
TOLD = """
    import hashlib
    from examiner import Doubt

    def find(picture):
        pixels = picture.grey if picture.colour is None else picture.colour
        digest = hashlib.sha256(pixels).hexdigest()[:8]
        return Doubt(f"{digest} {picture.camera.pose[:3, 3].round(2)}")
"""


@pytest.fixture
def exam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    secret = write(tmp_path / "secret", "9f3c1e7ab2d84c06a5e1f0b7d3c9e284")
    cell = write(tmp_path / "cell.toml", SMALL)
    return {"cell": cell, "family": "service", "count": 2, "secret_file": secret}


def export(folder, exam, *more):
    flags = [
        word for name, value in exam.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    examine("export", folder, *flags, "--workers", 1, *more)


def run(solution, **options):
    return examiner.run(solution, workers=1, locate=False, coco=False, **options)


def seen(card):
    return [[(g.status, g.visible_pixels) for g in each.glasses] for each in card.arrangements]


@pytest.mark.parametrize("condition", ["exact", "noisy", "cluttered", "clear", "room"])
def test_labels_score_as_the_floor_does(exam, condition):
    exam |= {"condition": condition, "count": 2 if condition == "room" else 1}
    drawn = run("floor", **exam, out="run")
    export("key", exam, "--labels", "--answer-key", "--format", "bop")
    read = run("floor", exam="key")
    assert seen(read) == seen(drawn) and read.score == drawn.score > 0.9
    assert examiner.grade("key/exam.json", "key", locate=False).score == drawn.score
    assert examiner.rescore("run", workers=1).arrangements == drawn.arrangements


@pytest.mark.parametrize(
    ("condition", "format"),
    [("room", "yolo"), ("dining", "coco"), ("dining", "bop"), ("bar", "coco")],
)
def test_an_export_gives_each_picture_and_its_own_camera(exam, condition, format, tmp_path):
    exam |= {"condition": condition}
    solution = {
        "solution": write(tmp_path / "mine/told.py", TOLD),
        "in_process": True,
        "sandbox": False,
    }
    drawn = run(**solution, **exam)
    export("out", exam, "--format", format)
    read = run(**solution, exam="out", secret_file="secret", out="run")
    assert read.arrangements == drawn.arrangements
    assert examiner.rescore("run", workers=1).arrangements == drawn.arrangements
    images = json.loads((tmp_path / "out/exam.json").read_bytes())["images"]
    places = [str(np.array(image["camera_pose"])[:3, 3].round(2)) for image in images]
    assert places == [next(iter(each.doubt_reasons))[9:] for each in drawn.arrangements]
    assert (places[0] == places[1]) == (condition == "bar")


def test_a_hand_held_camera_has_no_coverage(exam):
    assert "hand-held" in examine("cell", exam["cell"], "--condition", "room", status=2).stderr
