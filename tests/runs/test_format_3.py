"""Stored data of format 3 opens whole. Never write these samples again: add new ones.

Their mug was a user's mesh file, which is not among them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import examiner
from support.classroom import table_in
from support.program import ABOVE_TABLE, examine, write
from support.samples import SAMPLES, holds

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "format-3", tmp_path / "samples"))


def stored(path):
    return json.loads(Path(path).read_bytes())


def glasses_of(card):
    return [glass for arrangement in card.arrangements for glass in arrangement.glasses]


@pytest.mark.parametrize("run", ["run-meshes", "run-room"])
def test_a_run_is_shown_drawn_and_marked_again_as_it_was(run):
    written, card = stored(f"{run}/scorecard.json"), examiner.open_run(run)
    assert holds(card.model_dump(mode="json"), written)
    examine("report", run)
    assert glasses_of(card)[0].kind in Path(run, "report.html").read_text(encoding="utf-8")
    again = examiner.rescore(run, workers=1, locate=False)
    assert again.score == pytest.approx(written["score"])
    for now, then in zip(glasses_of(again), glasses_of(card), strict=True):
        assert (now.truth, now.visible_pixels) == (then.truth, then.visible_pixels)


def test_a_runs_cell_still_sets_the_same_exam():
    for run, count in (("run-room", 2), ("contest/marks/private/entrants/ana/1/run", 1)):
        was = examiner.open_run(run)
        secret = "contest/secret.txt" if was.exam.secret else None
        asked = {"cell": was.exam.cell, "condition": was.exam.condition, "secret_file": secret}
        now = examiner.run("floor", **asked, family="service", count=count, locate=False, workers=1)
        assert now.exam.fingerprint == was.exam.fingerprint
        assert [g.truth for g in glasses_of(now)] == [g.truth for g in glasses_of(was)]


@pytest.mark.parametrize("exam", ["exported", "exported-bop"])
def test_an_exports_own_labels_are_perfect(exam):
    card = examiner.grade(f"{exam}/exam.json", exam, locate=False)
    assert card.score == 1 and card.overall.counts.found
    for label in stored(f"{exam}/exam.json")["annotations"]:
        glass = glasses_of(card)[label["glass"] - 1]
        assert holds(glass.truth, label["truth"]) and glass.visible_pixels == (label["area"],)


def test_an_imported_exam_keeps_its_masks():
    card = examiner.run("floor", exam="imported")
    masks = sorted(Path("imported").glob("*/mask_visib/*.png"))
    counted = [(np.count_nonzero(Image.open(file)),) for file in masks]
    assert card.score == 1 and [glass.visible_pixels for glass in glasses_of(card)] == counted


def test_a_contest_goes_on(monkeypatch):
    monkeypatch.chdir("contest")
    shutil.copy("hand-ins/ana.json", "hand-ins/bo.json")
    terms = ("--exam", "exam", "--secret-file", "secret.txt", "--out", "marks", "--no-sandbox")
    was = stored("marks/private/entrants/ana/1/attempt.json")["score"]
    assert "1 marked now, 1 unchanged" in examine("contest", "hand-ins", *terms).stderr
    scores = [float(row["score"]) for row in table_in(Path("marks")).values()]
    assert scores == pytest.approx([was, was]) and 0 < was < 1


def test_a_case_still_fails_in_its_way():
    card = examiner.run(write(Path("mine/m.py"), ABOVE_TABLE), layout="cases", in_process=True)
    assert card.overall.counts.merged > 0
    assert [g.truth for g in glasses_of(card)] == stored("cases/merge.json")["glasses"]


def test_weights_keep_their_record():
    solution = write(Path("mine/m.py"), "def load(weights):\n    return lambda picture: []")
    exam = {
        "cell": examiner.open_run("run-meshes").exam.cell,
        "family": "service",
        "arrangement": 0,
    }
    card = examiner.run(solution, option={"weights": "weights"}, in_process=True, **exam)
    assert holds(stored("weights/training.json"), card.solution.training)
    assert card.solution.training["cell"]["kinds"]["mug"]["mesh"]["size_mm"] == [107.8, 80, 100]
    assert "Warning: the weights were trained on arrangements that are in this exam." in card.notes
