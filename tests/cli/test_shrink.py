"""`examine shrink`, the cases that it writes, and `--require` on counts."""

import json
import shlex
import shutil

import numpy as np
import pytest
import trimesh

import examiner
from examiner.exam.choose import choose_exam
from support.program import examine, write

BLOBS = """
    import cv2
    def find(picture):
        count, blobs = cv2.connectedComponents((picture.points_mm[..., 2] > {}).view("u1"))
        return [blobs == n for n in range(1, count) if (blobs == n).sum() > 100]
"""
SMALL = {"camera": {"width": 160, "height": 120}}
QUICK = {"locate": False, "coco": False}


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    write(tmp_path / "blobs.py", BLOBS.format(8))


def as_one(picture):
    return [picture.points_mm[..., 2] > 8]


def nothing(picture):
    return []


def pictures(**options):
    exam = choose_exam(**options)
    return exam.scene(exam.identity.keys()[0]).pictures()


def same(marks, other):
    """But for the arrangement's name."""
    name = {"family", "number"}
    return marks.model_dump(exclude=name) == other.model_dump(exclude=name)


def test_a_merge_on_a_table_of_six_shrinks_to_two_glasses_that_merge_in_another_folder(
    tmp_path, monkeypatch
):
    card = examiner.run("blobs.py", family="crowded", arrangement=10002, out="run", in_process=True)
    assert (card.overall.counts.put_out, card.overall.counts.merged > 0) == (6, True)
    shrunk = examiner.shrink("run", "cases/merge.json")
    assert (shrunk.cause, len(shrunk.needed), len(shrunk.not_needed)) == ("merged", 2, 4)
    assert shrunk.runs <= 50 and shrunk.command.endswith("--require merged==0")
    case = json.loads((tmp_path / "cases/merge.json").read_text())
    assert case.keys() == {"about", "glasses", "others", "for_testing"}
    assert all(g in [each.truth for each in card.arrangements[0].glasses] for g in case["glasses"])

    shutil.rmtree("run")
    monkeypatch.chdir(shutil.move("cases", "elsewhere"))
    given = ["run", "--solution=../blobs.py", "--layout=.", "--in-process", "--out=again"]
    said = examine(*given, "--require=merged==0", status=3).stderr
    assert "on merge.json, layout 1: merged==0 does not hold" in said
    assert same(examiner.open_run("again").arrangements[0], shrunk.marks)
    for n, glass in enumerate(case["glasses"]):
        alone = write(tmp_path / f"{n}.json", json.dumps({"glasses": [glass]}))
        counts = examiner.run("../blobs.py", layout=alone, in_process=True).overall.counts
        assert (counts.outlined, counts.merged) == (1, 0)


@pytest.mark.slow
def test_it_says_which_faults_and_objects_are_needed():
    def fussy(picture):
        if np.isnan(picture.depth_mm).any() and picture.camera.error_mm:
            raise ValueError("holes, and a doubtful pose")
        return []

    cell = examiner.Cell(**SMALL, arm={"error_deg": 1, "error_mm": 2})
    exam = {"cell": cell, "condition": "cluttered", "arrangement": 0, "set": {"step": "rim-mean"}}
    examiner.run(as_one, **exam, **QUICK, out="run")
    shrunk = examiner.shrink("run", "case.json", solution=fussy, cause="failed")
    faults = [each for each in shrunk.needed if "(" not in each]
    assert (faults, len(shrunk.needed)) == (["arm error_mm", "noisy depth"], 3)  # for a shadow
    assert {"arm error_deg", "sensor tilt_deg"} < set(shrunk.not_needed) and shrunk.runs <= 50
    assert any(each.startswith("object 1") for each in shrunk.not_needed)
    again = examiner.run("floor", layout="case.json", **QUICK)
    assert (again.contract.step, again.exam.cell.arm.error_deg) == ("rim-mean", 0)


@pytest.mark.slow
def test_what_is_left_keeps_its_look_and_can_be_shrunk_and_drawn_again(tmp_path):
    rig = {**SMALL, "stations": [{"position_mm": [480, -260, 450]}]}
    exam = {"cell": examiner.Cell(**rig), "condition": "clear", "arrangement": 0}
    examiner.run(nothing, **exam, **QUICK, out="run")
    examiner.shrink("run", "case.json", solution=nothing)
    case = json.loads((tmp_path / "case.json").read_text())
    assert (len(case["glasses"]), len(case["taken_away"]["glasses"])) == (1, 3)
    assert "for_testing" not in case and len(examiner.training(layout="case.json")) == 1

    card = examiner.run(nothing, layout="case.json", **QUICK, out="again")
    assert examiner.rescore(card).arrangements == card.arrangements
    assert examiner.shrink("again", "twice.json", solution=nothing).not_needed == ()
    assert json.loads((tmp_path / "twice.json").read_text())["taken_away"] == case["taken_away"]

    case["cell"] = rig  # with its faults again
    write(tmp_path / "kept.json", json.dumps(case))
    write(tmp_path / "bare.json", json.dumps(case | {"taken_away": None}))
    whole, kept, bare = (
        pictures(**each)[0].colour.astype(int)
        for each in (exam, {"layout": "kept.json"}, {"layout": "bare.json"})
    )
    assert np.median(abs(kept - whole)) <= 1 < np.median(abs(bare - whole))


@pytest.mark.slow
def test_cases_of_several_cells_and_a_secret_are_one_suite(tmp_path):
    secret = write(tmp_path / "secret.txt", "correct horse battery staple")
    trimesh.creation.cylinder(30, 90, sections=8).export("block.stl")
    own = write(
        tmp_path / "own.toml", "[kinds.block]\nmesh='block.stl'\n[glasses]\nkinds=['block']"
    )
    exams = {
        "mesh": {"cell": own, "set": {"extent": "whole"}},
        "noisy": {"cell": examiner.Cell(**SMALL), "condition": "noisy", "secret_file": secret},
        "plain": {},
        "plain-too": {"family": "packed"},
    }
    shrunk = {}
    for name, exam in exams.items():
        card = examiner.run(as_one, arrangement=1, **exam, **QUICK, out=name)
        shrunk[name] = examiner.shrink(card, f"cases/{name}.json", solution=as_one)
        text = shrunk[name].file.read_text()
        assert ("for_testing" in text) == (name == "noisy")
        assert "horse" not in text and (card.exam.secret or "none")[:8] not in text
        shutil.rmtree(name)
    for file in ("block.stl", "own.toml", "secret.txt"):
        (tmp_path / file).unlink()

    write(tmp_path / "one.py", "def find(picture):\n    return [picture.points_mm[..., 2] > 8]")
    given = ["run", "--layout=cases", "--no-locate", "--in-process", "--require=merged==0"]
    said = examine(*given, "--solution=one.py", "--out=suite", status=3).stderr
    assert all(f"on {name}.json" in said for name in exams)
    runs = [examiner.open_run(f"suite/{name}/one") for name in ("mesh", "noisy", "plain+1")]
    marks = [each for run in runs for each in run.arrangements]
    assert all(same(*pair) for pair in zip(marks, (s.marks for s in shrunk.values()), strict=True))
    assert "suite/noisy/one/report.html" in examine("report", "suite").stdout
    examine(*given, "--solution=floor", "--out=mended")
    with pytest.raises(examiner.Refusal, match=r"mesh\.json and .*noisy\.json differ"):
        examiner.run(as_one, layout="cases")


@pytest.mark.slow
def test_a_case_from_a_test_number_is_not_trained_on_even_when_shrunk_again():
    examiner.run(as_one, arrangement=10000, **QUICK, out="run")
    examiner.shrink("run", "case.json", solution=as_one)
    examiner.run(as_one, layout="case.json", **QUICK, out="again")
    examiner.shrink("again", "twice.json", solution=as_one)
    with pytest.raises(examiner.Refusal, match="nothing may be trained on it"):
        examiner.training(layout="twice.json")
    given = ["export", "out", "--layout=case.json", "--labels"]
    assert "its labels are not given" in examine(*given, status=2).stderr


@pytest.mark.slow
def test_what_cannot_be_shrunk_is_refused_and_nothing_is_written(tmp_path):
    def refusal(run, *options, out="case.json"):
        return examine("shrink", run, "--out", out, *options, status=2).stderr

    examine("export", "exam", "--format=bop", "--labels", "--arrangement=0")
    examine("export", "coco", "--labels", "--arrangement=0")
    examiner.grade("coco/ids", "coco", **QUICK, out="graded")
    examiner.run(as_one, exam="exam", **QUICK, out="imported")
    examiner.run(as_one, arrangement=0, **QUICK, out="function")
    examiner.run(
        write(tmp_path / "low.py", BLOBS.format(0.01)),
        arrangement=0,
        **QUICK,
        in_process=True,
        out="good",
    )
    examiner.run("blobs.py", family="crowded", arrangement=1, **QUICK, in_process=True, out="run")
    assert "graded files" in refusal("graded")
    assert "imported pictures" in refusal("imported")
    assert "was a function" in refusal("function")
    assert "Nothing goes wrong" in refusal("good")
    assert "has no 7. It holds crowded 1" in refusal("run", "--arrangement=7")
    assert "Did you mean 'merged'" in refusal("run", "--cause=merge")
    assert "no longer goes wrong" in refusal("run", "--solution=rules", "--cause=merged")
    assert "a case is a .json file" in refusal("run", out="case")
    assert not list(tmp_path.glob("case*"))
    assert "already exists" in refusal("run", out=write(tmp_path / "mine.json", "mine"))
    assert (tmp_path / "mine.json").read_text() == "mine"


@pytest.mark.slow
def test_the_command_that_it_gives_fails_now_and_passes_once_mended(tmp_path):
    """The case holds no glass, so a solution that is right has no score on it."""
    bottle = {"kind": "bottle", "x_mm": 480, "y_mm": -260, "height_mm": 200, "width_mm": 60}
    write(tmp_path / "table.json", json.dumps({"glasses": [], "others": [bottle]}))
    examiner.run("blobs.py", layout="table.json", time_limit=45, **QUICK, out="run")
    _, *command = shlex.split(examiner.shrink("run", "case.json").command)
    assert "--time-limit=45" in command
    examine(*command, status=3)
    write(tmp_path / "blobs.py", "def find(picture):\n    return []")
    examine(*command)


def test_require_takes_any_count():
    counts = examiner.run(as_one, arrangement=10038, **QUICK, out="run").overall.counts
    held = [f"counts.{name}=={getattr(counts, name)}" for name in ("merged", "found")]
    held += ["put-out==4", "false<1", "merged<=2", "merged<0.5"]
    examine("show", "run", *(f"--require={each}" for each in held))
    for unmet in ("merged==0", "missed==0", "found==1", "invented==0"):
        assert (
            f"{unmet} does not hold" in examine("show", "run", "--require", unmet, status=3).stderr
        )
    assert "counts.found>=4" in examine("show", "run", "--require=found>=4", status=2).stderr
    assert "counts.merged<=1" in examine("show", "run", "--require=merged<=1", status=2).stderr
    assert "is a count" in examine("show", "run", "--require=split<0.5", status=2).stderr
