"""Runs, exports, contests and weights of a user's mesh need its file no more."""

import json
import shutil
from pathlib import Path

import pytest

import examiner
from support.mugs import mug, mug_cell
from support.program import ABOVE_TABLE, examine, write

SMALL = "[camera]\nwidth = 160\nheight = 120\n[[stations]]\nposition_mm = [480, -260, 650]\n"
EXAM = ["--cell", "cad/cell.toml", "--family", "service", "--count", 2, "--workers", 1]
QUICK = ["--no-locate", "--no-coco"]


@pytest.fixture(autouse=True)
def cad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine/mine.py", ABOVE_TABLE)
    return mug_cell(tmp_path / "cad", SMALL).parent


def moved_away(name):
    """The folder in another place, with the cell file and the mesh gone."""
    shutil.rmtree("cad")
    Path("elsewhere").mkdir()
    return Path(name).rename(Path("elsewhere", name))


def test_a_run_is_marked_again_from_its_own_copy():
    card = examiner.run(
        "floor", cell="cad/cell.toml", family="service", count=2, out="run", locate=False, workers=1
    )
    run = moved_away("run")
    assert examiner.rescore(run, workers=1).arrangements == card.arrangements
    again = examiner.run(
        "floor",
        cell=examiner.open_run(run).exam.cell,
        family="service",
        count=2,
        locate=False,
        workers=1,
    )
    assert again == card
    [file] = run.glob("exam/meshes/*.ply")
    assert file.stem not in (run / "marks.jsonl").read_text()
    assert len(json.dumps(json.loads((run / "scorecard.json").read_text())["exam"])) < 2000
    file.write_bytes(file.read_bytes()[:-1])
    assert "has been changed" in examine("rescore", run, status=2).stderr
    file.unlink()
    assert "is missing" in examine("show", run, status=2).stderr


def test_the_exam_follows_the_shape_and_not_the_file(cad):
    def fingerprint():
        return examiner.run(
            "floor", cell="cad/cell.toml", family="service", count=1, locate=False
        ).exam.fingerprint

    first = fingerprint()
    mug().apply_scale(1.01).export(cad / "mug.stl")
    assert fingerprint() != first
    mug().export(cad / "other.ply")
    write(cad / "cell.toml", (cad / "cell.toml").read_text().replace("mug.stl", "other.ply"))
    assert fingerprint() == first


def test_a_stored_cell_cannot_have_a_file_read(cad):
    examine("export", "out", *EXAM)
    header = json.loads(Path("out/exam.json").read_text())
    header["exam"]["cell"]["kinds"]["mug"]["mesh"] = str(cad / "mug.stl")
    Path("out/exam.json").write_text(json.dumps(header))
    said = examine("run", "--solution", "floor", "--exam", "out", status=2).stderr
    assert "cannot name a mesh's file" in " ".join(said.split())


@pytest.mark.slow
def test_workers_get_it_and_a_run_is_resumed_and_drawn_without_it():
    examine("run", "--solution", "mine/mine.py", *EXAM[:-1], 2, *QUICK, "--out", "run")
    run = moved_away("run")
    whole = (run / "scorecard.json").read_bytes()
    (run / "scorecard.json").unlink()
    (run / "marks.jsonl").write_bytes(b"")
    write(
        run / "run.json",
        (run / "run.json").read_text().replace('"complete": true', '"complete": false'),
    )
    examine("run", "--resume", run, "--workers", 1)
    assert (run / "scorecard.json").read_bytes() == whole
    examine("report", run)
    assert "mug" in (run / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("format", ["coco", "yolo", "bop"])
def test_an_export_is_graded_without_it_and_tells_no_truth(format):
    secret = ["--secret-file", write(Path("secret"), "9f3c1e7ab2d84c06a5e1f0b7d3c9e284")]
    examine("export", "key", *EXAM, *secret, "--labels", "--answer-key")
    examine("export", "out", *EXAM, *secret, "--format", format)
    out = moved_away("out")
    graded = examine("grade", "key/exam.json", "--exam", out, *secret, *QUICK, "--json")
    assert json.loads(graded.stdout)["score"] == 1
    assert [file.parent.name for file in out.rglob("*.ply")] == ["meshes"]
    told = "".join(file.read_text() for file in out.rglob("*.json"))
    assert not [word for word in ('"pose"', "turn_deg", 'seed"', "obj_id") if word in told]


@pytest.mark.slow
def test_a_contest_keeps_it():
    secret = ["--secret-file", write(Path("secret"), "9f3c1e7ab2d84c06a5e1f0b7d3c9e284")]
    examine("export", "key", *EXAM, *secret, "--labels", "--answer-key")
    examine("export", "out", *EXAM, *secret)
    out = moved_away("out")
    write(Path("in/bo.py"), ABOVE_TABLE)
    shutil.copy("key/exam.json", "in/ana.json")
    examine(
        "contest", "in", "--exam", out, *secret, "--out", "marks", "--no-sandbox", "--workers", 1
    )
    shutil.rmtree(out)
    runs = sorted(Path("marks").glob("private/entrants/*/1/*/run.json"))
    assert [file.parent.name for file in runs] == ["run", "practice", "run"]
    for file in runs:
        assert examiner.rescore(file, workers=1).score == examiner.open_run(file).score
    assert examiner.open_run(runs[0]).score == 1


def test_weights_name_it_but_do_not_hold_it(cad):
    learner = "def train(examples, folder): examples[0]\ndef load(weights): return lambda p: []"
    examine("train", "--solution", write(Path("m.py"), learner), *EXAM[:-2], "--out", "weights")
    assert [file.name for file in Path("weights").iterdir()] == ["training.json"]

    def notes():
        asked = {"option": {"weights": "weights"}, "in_process": True, "locate": False}
        return " ".join(
            examiner.run("m.py", cell="cad/cell.toml", family="service", count=1, **asked).notes
        )

    assert "another cell" not in notes()
    mug().apply_scale(1.01).export(cad / "mug.stl")
    assert "another cell" in notes()
