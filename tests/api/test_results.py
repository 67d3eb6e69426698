"""Scorecards, saved runs and comparisons, from Python."""

import csv
import doctest
import inspect
import io
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest

import examiner
from examiner import Doubt, Refusal
from support.program import examine

SAMPLES = Path(__file__).parents[1] / "samples"


def above(picture):
    return [picture.points_mm[..., 2] > 5, Doubt("<script>$x$")]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api") / "run"
    return examiner.run(above, count=3, out=folder), folder


def test_the_score_is_the_whole_exams(saved):
    card, _ = saved
    earnings = sum(glass.earned for each in card.arrangements for glass in each.glasses)
    assert card.score == pytest.approx(earnings / sum(each.stake for each in card.arrangements))
    assert examiner.Scorecard.model_validate_json(card.model_dump_json()) == card


def test_glasses_are_the_rows_of_show_csv(saved):
    card, folder = saved
    frame = pd.DataFrame(card.glasses())
    shown = pd.read_csv(io.StringIO(examine("show", folder, "--csv").stdout))
    pd.testing.assert_frame_equal(frame.fillna(-1), shown.fillna(-1), check_dtype=False)
    assert len(frame) == card.overall.counts.put_out


def test_printed_it_is_the_terminals_table_and_in_a_notebook_html(saved, monkeypatch):
    card, folder = saved
    monkeypatch.setenv("COLUMNS", "80")
    terminal = [line.rstrip() for line in examine("show", folder).stdout.splitlines()]
    assert str(card).splitlines()[: len(terminal)] == terminal
    assert repr(card) == str(card)
    html = card._repr_html_()
    assert ("<table" in html, "<script>" in html, "&lt;script&gt;" in html) == (True, False, True)


def test_a_saved_run_is_opened_marked_again_and_compared(saved):
    card, folder = saved
    assert examiner.open_run(folder) == card == examiner.rescore(card)
    assert examiner.rescore(folder, set={"min_pixels": 10**6}).score == 0
    floor = examiner.run("floor", count=3)
    for compared in (examiner.compare(folder, floor), examiner.compare([card, floor])):
        assert compared.head_to_head.gaps["score"].value == pytest.approx(1 - card.score)
    named = examiner.compare({"old": card, "new": floor}, by="placed")
    assert [each.run for each in named.rankings[0].standings] == ["new", "old"]
    assert "new against old" in str(named)
    with pytest.raises(Refusal, match="no saved run"):
        examiner.rescore(floor)


def test_an_old_run_keeps_its_figures_and_is_marked_again_to_be_compared(tmp_path):
    old = shutil.copytree(SAMPLES / "run-1", tmp_path / "old")
    before = {file: file.read_bytes() for file in old.iterdir()}
    card = examiner.open_run(old)
    assert (card.format, card.overall, card.arrangements[0].right) == (1, None, None)
    assert "placed" not in str(card)
    new = examiner.rescore(card, out=tmp_path / "new")
    with pytest.warns(UserWarning, match="marked again"):
        assert examiner.compare(card, new).head_to_head.gaps["placed"].value == 0
    printed = examine("compare", old, tmp_path / "new", "--csv")
    assert "marked again" in printed.stderr
    assert len({row["placed"] for row in csv.DictReader(io.StringIO(printed.stdout))} - {""}) >= 1
    assert before == {file: file.read_bytes() for file in old.iterdir()}


def test_a_function_that_raises_warns_with_its_traceback_and_always_raising_is_refused():
    def flaky(picture):
        return [] if picture.station == 1 else 1 / 0

    with pytest.warns(UserWarning, match=r"(?s)2 pictures.*in flaky.*ZeroDivisionError"):
        assert examiner.run(flaky, arrangement=1).failures == 2
    for choice in ({"arrangement": 1}, {"count": 5}):
        with pytest.raises(Refusal, match=r"(?s)failed on every.*ZeroDivisionError"):
            examiner.run(lambda picture: 1 / 0, **choice)


def test_a_function_says_why_it_has_one_worker():
    with pytest.warns(UserWarning, match="one worker and not 2"):
        examiner.run(above, count=1, workers=2)
    with warnings.catch_warnings(action="error"):
        examiner.run(above, count=1)


WRONG = [object(), b"x", {1: 2}, [[1]], 1.5j]


@pytest.mark.parametrize(
    ("function", "given"),
    [
        (examiner.run, {"solution": "floor", "arrangement": 1}),
        (examiner.grade, {"submission": "a", "exam": SAMPLES / "exported-1"}),
        (examiner.rescore, {"run": SAMPLES / "run-1"}),
        (examiner.open_run, {}),
        (examiner.Evaluator, {"arrangement": 1}),
        (examiner.training, {"count": 1}),
        (examiner.Contract, {}),
        (examiner.Cell, {}),
    ],
)
def test_a_wrong_type_is_a_refusal(function, given):
    names = getattr(function, "model_fields", None) or inspect.signature(function).parameters
    for name in names:
        for value in WRONG:
            try:
                function(**given | {name: value})
            except Refusal:
                continue
            except Exception as error:
                pytest.fail(f"{name}={value!r}: {error!r}")
            pytest.fail(f"{name}={value!r} was taken")


def public_things():
    for name in examiner.__all__:
        thing = getattr(examiner, name)
        yield pytest.param(thing, id=name)
        for inner, method in vars(thing).items() if name in ("Evaluator", "Scorecard") else ():
            if inspect.isfunction(method) and not inner.startswith(("_", "model_")):
                yield pytest.param(method, id=f"{name}.{inner}")


@pytest.mark.parametrize("thing", list(public_things()))
def test_each_public_name_gives_its_arguments_and_an_example_that_runs(
    thing, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    if thing is examiner.grade:
        examine("export", "exam", "--labels", "--arrangement=1")
    text = inspect.getdoc(thing)
    if thing is examiner.Evaluator:
        text += "\n\n" + inspect.getdoc(thing.__init__)
    errors = examiner.Refusal, examiner.CannotSit
    if thing not in (*errors, examiner.Examples, examiner.Scorecard, examiner.Finder):
        names = getattr(thing, "model_fields", None) or inspect.signature(thing).parameters
        assert [name for name in names if name != "self" and name not in text] == []
    test = doctest.DocTestParser().get_doctest(text, {"examiner": examiner}, "example", None, 0)
    result = doctest.DocTestRunner().run(test)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_a_scorecard_whose_folder_was_used_again_is_not_marked_with_the_new_masks(tmp_path):
    card = examiner.run(above, arrangement=9000, out=tmp_path / "run")
    shutil.rmtree(tmp_path / "run")
    examiner.run(lambda picture: [], arrangement=9000, out=tmp_path / "run")
    with pytest.raises(Refusal, match="now holds another run"):
        examiner.rescore(card)
