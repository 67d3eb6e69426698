"""What each release wrote still opens whole. Never write these samples again: add new ones."""

import json
import shutil

import numpy as np
import pytest

import examiner
from examiner.answers import encode
from examiner.runs.saved import SavedRun, exam_of
from support.program import examine, write
from support.samples import SAMPLES, holds


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(SAMPLES / "run-1", tmp_path / "run")


def test_a_run_is_shown_drawn_and_ranked(run):
    written = json.loads((run / "scorecard.json").read_bytes())
    card = json.loads(examine("show", run, "--arrangement", 10038, "--json").stdout)
    assert holds(card["arrangements"], written["arrangements"][:1])
    assert "Doubt ×4: glare" in examine("show", run).stdout
    examine("report", run)
    assert "glare" in (run / "report.html").read_text(encoding="utf-8")
    assert "not separate" in examine("compare", run, SAMPLES / "run-1").stdout


def as_it_still_holds(card):
    """run-2 holds sizes for three glasses whose outlines fix none; one height is 13 mm out.

    Its strays are now surplus too, at the same cost. They get no place, so the table whose
    pictures did not fail is now right.
    """
    ordinary, packed = (each["glasses"] for each in card["arrangements"])
    card["arrangements"][0]["right"], card["overall"]["right"] = True, 0.5
    family = card["families"]["ordinary"]
    for summary in (family, *family["by_kind"].values(), *family["blocks"]):
        summary["right"] = 1
    for glass in (ordinary[0], packed[1], packed[2]):
        glass |= dict.fromkeys(("width_mm", "height_mm", "width_error_mm", "height_error_mm"))

    def without_their_spreads(value):
        if isinstance(value, list):
            return list(map(without_their_spreads, value))
        if not isinstance(value, dict):
            return value
        spreads = ("width_error_mm", "height_error_mm") * ("stake" in value)
        changed = (*spreads, "surplus", "strays_in_stake")
        return {k: without_their_spreads(v) for k, v in value.items() if k not in changed}

    return without_their_spreads(card)


@pytest.mark.parametrize("sample", ["run-1", "run-2"])
def test_a_run_is_marked_again_as_it_was(sample, tmp_path):
    run = SAMPLES / sample
    written = json.loads((run / "scorecard.json").read_bytes())
    written = as_it_still_holds(written) if sample == "run-2" else written
    again = examine("rescore", run, "--out", tmp_path / "again", "--json", status=1)
    assert holds(
        json.loads(again.stdout),
        {k: v for k, v in written.items() if k not in ("versions", "format", "notes")},
    )


def test_a_run_of_format_2_opens_whole(tmp_path):
    """Its masks are perfect. Each table has a stray, and the last picture failed."""
    run = shutil.copytree(SAMPLES / "run-2", tmp_path / "run")
    card, written = examiner.open_run(run), json.loads((run / "scorecard.json").read_bytes())
    assert holds(card.model_dump(mode="json"), written)
    counts = card.overall.counts
    assert (counts.put_out, counts.stray, counts.doubts, counts.failures) == (10, 2, 2, 1)
    assert card.score == pytest.approx((10 - 2) / (10 + 2))  # two were due in that picture
    assert (card.exam.condition, card.exam.fingerprint) == ("cluttered", "d107052728131130")
    examine("report", run)
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "glare" in page and "the lens is fogged" in page
    assert (card.format, card.rules) == (2, 2)
    assert "marked again" in examine("compare", run, SAMPLES / "run-2").output


def test_a_run_of_format_2_is_drawn_again_from_its_recipes():
    run = SavedRun(SAMPLES / "run-2")
    exam = exam_of(run)
    for key, labels in zip(run.settings.exam.keys(), run.labels(), strict=True):
        scene = exam.scene(key)
        assert scene.recipe == labels.recipe and scene.others
        drawn = [
            {encode(v.truth.ids == n) for n in np.unique(v.truth.ids)[1:]} for v in scene.views
        ]
        assert drawn == [{label.mask for label in each} for each in labels.pictures]


@pytest.mark.parametrize(
    ("number", "message"),
    [("4", "Upgrade"), ('"1"', "write it as 3"), ("true", "write it as 3"), ("null", "no format")],
)
def test_a_run_of_an_unknown_format_is_refused(run, number, message):
    settings = run / "run.json"
    settings.write_text(settings.read_text().replace('"format": 1', f'"format": {number}'))
    assert message in examine("show", run, status=2).stderr


@pytest.mark.parametrize(("sample", "condition"), [("weights-1", None), ("weights-2", "noisy")])
def test_weights_keep_their_record(tmp_path, sample, condition):
    solution = write(tmp_path / "m.py", "def load(weights):\n    return lambda picture: []")
    weights, exam = SAMPLES / sample, {"arrangement": 0, "condition": condition}
    card = examiner.run(solution, option={"weights": weights}, in_process=True, **exam)
    assert holds(card.solution.training, json.loads((weights / "training.json").read_bytes()))
    assert "Warning: the weights were trained on arrangements that are in this exam." in card.notes


@pytest.mark.parametrize("sample", ["run-1", "run-2"])
def test_an_unfinished_run_of_earlier_rules_is_refused_and_loses_nothing(sample, tmp_path):
    run = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    settings = run / "run.json"
    settings.write_text(settings.read_text().replace('"complete": true', '"complete": false'))
    before = {file: file.read_bytes() for file in run.iterdir()}
    assert "Finish it with that release" in examine("run", "--resume", run, status=2).stderr
    assert {file: file.read_bytes() for file in run.iterdir()} == before


def test_an_earlier_releases_function_called_floor_is_not_the_floor(run):
    for file in (run / "run.json", run / "scorecard.json"):
        file.write_text(file.read_text().replace('"name": "find"', '"name": "floor"'))
    assert examiner.rescore(run).score == pytest.approx(examiner.open_run(run).score)
