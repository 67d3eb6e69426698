import json

import pytest

import examiner
from examiner import Report, Scorecard
from examiner.runs.sweep import ALTERNATIVES
from examiner.solutions import rules
from support.bop_scenes import write_scene
from support.program import examine, write


def bands(confidence):
    def find(picture):
        level = (picture.points_mm[..., 2] + 55) // 60
        return [Report(level == n, None, confidence) for n in range(1, 5)]

    return find


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", ["keep=by-place", "extent=whole", "min_confidence=0.5", "step=fitted"]
)
def test_rescoring_equals_running_under_that_contract_and_needs_no_secret(tmp_path, change):
    exam = {"count": 2, "secret_file": write(tmp_path / "secret", "open sesame")}
    examiner.run(bands(0.4), **exam, set="min_pixels=50", out="run")
    direct = examiner.run(bands(0.4), **exam, set=["min_pixels=50", change])
    (tmp_path / "secret").unlink()
    again = examine("rescore", "run", "--set", change, "--json").stdout
    assert Scorecard.model_validate_json(again) == direct


def test_reports_that_were_set_aside_come_back():
    strict = examiner.run(bands(0.4), count=1, set="min_confidence=0.5", out="run")
    assert strict.families["crowded"].score == 0
    again = examine("rescore", "run", "--set", "min_confidence=0", "--json").stdout
    assert Scorecard.model_validate_json(again) == examiner.run(bands(0.4), count=1)


def test_a_sweep_tries_every_clause_and_says_which_changes_the_ranking():
    assert ALTERNATIVES.keys() == examiner.Contract.model_fields.keys()
    solutions = {
        "shy": lambda picture: [Report(mask, None, 0.4) for mask in rules.load().find(picture)],
        "bold": lambda picture: [Report(rules.load().find(picture)[0], None, 0.9)],
    }
    shy, bold = (
        examiner.run(find, family="crowded", count=2, out=name).families["crowded"]
        for name, find in solutions.items()
    )
    assert shy.score > bold.score > 0
    variants = json.loads(examine("rescore", "shy", "bold", "--sweep", "--json").stdout)["variants"]
    assert variants[0]["figures"]["shy"]["score"] == shy.score
    assert [v["clause"] for v in variants if v["ranking"] != ["shy", "bold"]] == ["min_confidence"]
    (confident,) = (variant for variant in variants if variant["clause"] == "min_confidence")
    assert (confident["figures"]["shy"]["found"], "score" in confident["reordered"]) == (0, True)


@pytest.mark.slow
def test_a_sweep_in_the_terminal_and_as_csv(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    examiner.run(bands(0.4), arrangement=10038, out="run")
    lines = [line.split() for line in examine("rescore", "run", "--sweep").stdout.splitlines()]
    stands = next(line for line in lines if line[:3] == ["as", "it", "stands"])
    assert next(line for line in lines if line[:1] == ["min_confidence=0.5"])[2] == f"-{stands[4]}"
    assert len(examine("rescore", "run", "--sweep", "--csv").stdout.splitlines()) == 1 + 2 * 21


@pytest.mark.slow
def test_a_sweep_gives_each_family_the_figures_of_its_scorecard():
    examiner.run(bands(0.4), count=1, out="run")
    variants = json.loads(examine("rescore", "run", "--sweep", "--json").stdout)["variants"]
    (whole,) = (
        variant["families"]["find"] for variant in variants if variant["clause"] == "extent"
    )
    for name, family in examiner.run(bands(0.4), count=1, set="extent=whole").families.items():
        assert (whole[name]["iou"], whole[name]["worst_iou"]) == (
            family.iou.median,
            family.iou.worst,
        )


def test_a_sweep_names_what_the_exam_cannot_take(tmp_path):
    examiner.run("floor", exam=write_scene(tmp_path / "scene", posed=False), out="run")
    assert "Not tried: keep=by-place needs places" in examine("rescore", "run", "--sweep").stdout


def test_a_function_called_floor_is_marked_again_by_its_own_answers():
    scope = {}
    exec("def floor(picture): return []", scope)  # with no file, as at a prompt
    card = examiner.run(scope["floor"], arrangement=1, out="run")
    again = examiner.rescore(card, out="again")
    assert (card.score, again.score, examiner.rescore(again).score) == (0, 0, 0)
