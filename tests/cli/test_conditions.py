"""Every condition, from the command to the saved run."""

import json
import sys

import pytest

import examiner
from support.hand_ins import marks
from support.program import examine, write

pytestmark = pytest.mark.slow

SMALL = examiner.Cell(camera={"width": 120, "height": 90})
LOOKER = """
    from examiner import Doubt
    def find(picture):
        colour = None if picture.colour is None else int(picture.colour.sum())
        return [picture.points_mm[..., 2] > 8, Doubt(f"{colour} {picture.grey.sum()}")]
"""


@pytest.mark.parametrize("condition", ["exact", "noisy", "cluttered", "clear", "bar"])
def test_the_floor_is_perfect_in_every_condition(condition):
    card = examiner.run("floor", condition=condition, first=9000, count=2, workers=1)
    overall = card.overall
    assert (list(card.families), card.contract.step) == (["ordinary", "packed"], "outline")
    assert (overall.coverage.worst, overall.spill.worst, card.score) == (1, 0, 1)
    assert overall.place_mm.median < 0.3
    assert overall.height_error_mm.median < 1


def test_exact_gives_the_marks_of_no_condition():
    choice = {"family": "crowded", "count": 2, "set": {"step": "rim-mean"}}
    assert marks(examiner.run("floor", condition="exact", **choice)) == marks(
        examiner.run("floor", **choice)
    )


def test_real_glassware_is_placed_by_its_outline():
    card = examiner.run("floor", family="service", count=2, workers=1)
    assert card.contract.step == "outline"
    assert card.overall.place_mm.median < 1


def test_a_contract_keeps_the_conditions_step_unless_it_names_its_own(tmp_path):
    steps = [
        examiner.run("floor", condition="noisy", arrangement=1, contract=given).contract.step
        for given in (
            examiner.Contract(min_pixels=50),
            write(tmp_path / "c.toml", "min_pixels = 50"),
            examiner.Contract(step="rim-mean"),
        )
    ]
    assert steps == ["outline", "outline", "rim-mean"]


@pytest.mark.parametrize("condition", ["cluttered", "clear"])
def test_marks_owe_nothing_to_workers_order_or_resuming_and_need_no_secret(condition, tmp_path):
    file, secret = write(tmp_path / "s/m.py", LOOKER), tmp_path / "secret.txt"
    choice = {"condition": condition, "cell": SMALL, "secret_file": write(secret, "a secret")}
    choice |= {"set": {"step": "rim-mean", "min_pixels": 20}}
    run = tmp_path / "run"
    card = examiner.run(file, arrangement=[1, 2], workers=2, out=run, **choice)
    turned = examiner.run(file, arrangement=[2, 1], in_process=True, sandbox=False, **choice)
    assert card.arrangements == turned.arrangements[::-1]
    assert ("None" in str(card.arrangements[0].doubt_reasons)) == (condition != "clear")

    settings = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(settings | {"complete": False}))
    (run / "marks.jsonl").write_bytes((run / "marks.jsonl").read_bytes()[:-20])
    assert examiner.run(resume=run) == card
    secret.unlink()
    assert marks(examiner.rescore(run)) == marks(card)


def test_an_export_is_marked_by_outlines_where_nothing_can_be_traced(tmp_path, monkeypatch):
    cell = write(tmp_path / "c.toml", "[camera]\nwidth = 120\nheight = 90\n")
    choice = ("--condition", "clear", "--cell", cell, "--arrangement", 1)
    examine("export", tmp_path / "coco", *choice)
    examine("export", tmp_path / "bop", *choice, "--format", "bop", "--labels")
    monkeypatch.setitem(sys.modules, "embreex", None)
    for name in ("coco", "bop"):
        card = examiner.run("floor", exam=tmp_path / name, workers=1)
        assert (card.score, card.contract.step) == (1, "outline")
    said = examine("cell", "--condition", "clear", "--figure", tmp_path / "f.png", status=2)
    assert (said.stdout, "embreex" in said.stderr) == ("", True)


def test_a_report_of_a_bottle_is_named(tmp_path):
    bottle = {"kind": "bottle", "x_mm": 480, "y_mm": -260, "height_mm": 200, "width_mm": 70}
    layout = write(tmp_path / "l.json", json.dumps({"glasses": [], "others": [bottle]}))
    file = write(tmp_path / "m.py", LOOKER)
    shown = examine("run", "--solution", file, "--layout", layout, "--out", tmp_path / "run")
    assert "Taken for a glass ×3: bottle" in shown.stdout


@pytest.mark.extras
def test_colour_passes_the_sandbox(tmp_path):
    choice = {"condition": "clear", "cell": SMALL, "arrangement": 1}
    file = write(tmp_path / "m.py", LOOKER)
    walled = examiner.run(file, sandbox=True, **choice)
    assert marks(walled) == marks(examiner.run(file, in_process=True, **choice))


def test_a_cell_from_python_under_a_condition_is_resumed(tmp_path):
    choice = {"cell": examiner.Cell(sensor={"severity": 2}), "condition": "noisy", "arrangement": 1}
    card = examiner.run("floor", **choice, out=tmp_path)
    assert examiner.run(resume=tmp_path) == card
    assert {"opencv", "embreex"} & card.versions.keys() == {"opencv"}
