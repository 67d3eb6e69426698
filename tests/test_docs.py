"""The manual's examples run as they are printed, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import examiner
from examiner import scorecard
from examiner.answers import Answer
from examiner.scene import Key, Observation, Scene, TrueGlass, Truth, View
from examiner.scoring.mark import Marker
from support.program import examine, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def typed(command):
    return examine(*shlex.split(command, comments=True)[1:])


def test_the_short_solution_finds_the_four_glasses_of_10038(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = blocks("solutions.md", "python")[0]
    assert len(source.splitlines()) <= 10
    write(tmp_path / "mine.py", source)
    shown = typed(blocks("solutions.md", "sh")[0].splitlines()[0]).stdout
    assert "put out 4, found 4, missed 0, merged 0" in shown


@pytest.mark.slow
def test_the_learner_trains_and_runs_with_its_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "learner.py", blocks("solutions.md", "python")[1])
    for command in blocks("solutions.md", "sh")[1].splitlines():
        typed(command)
    card = json.loads(next(tmp_path.glob("runs/*/scorecard.json")).read_bytes())
    assert card["solution"]["training"]["arrangements"][0]["count"] == 10
    assert card["families"]["ordinary"]["counts"]["found"] > 0


def python_example(word):
    [source] = [each for each in blocks("python.md", "python") if word in each]
    return source


def run_here(source):
    exec(source, names := {})
    return names


def run_as_script(source, folder):
    """Spawned processes import the script again, which forked ones would let pass untried."""
    spawn = "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)\n"
    command = [sys.executable, write(folder / "script.py", spawn + source)]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_first_python_example():
    card = run_here(python_example("def find"))["card"]
    assert card.contract.min_pixels == 50
    assert card.families["crowded"].counts.merged > 0


def test_the_training_loop_learns():
    names = run_here(python_example("for epoch"))
    first, _, last = names["cards"]
    assert first.score < last.score > 0.9
    model, above_mm = names["model"], names["above_mm"]
    run = examiner.run(lambda p: model(p, above_mm), family="ordinary", first=9000, count=2)
    assert last.arrangements == run.arrangements


def test_the_shares_of_two_processes_add_up_to_a_run(tmp_path):
    run = examiner.run(lambda picture: picture.points_mm[..., 2] > 5, first=9000, count=2)
    assert float(run_as_script(python_example("exam.merge"), tmp_path)) == run.score > 0


@pytest.mark.extras
def test_the_data_loader_example(tmp_path):
    printed = run_as_script(python_example("DataLoader"), tmp_path)
    assert printed.splitlines() == ["(8, 240, 320) torch.bool"] * 3


def test_the_example_of_looking_at_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_here(python_example("pandas"))
    rules = names["rules"]
    assert len(names["glasses"]) == rules.overall.counts.put_out
    assert names["fitted"].overall.place_mm.median < rules.overall.place_mm.median
    assert names["gap"].value == pytest.approx(1 - rules.score)


@pytest.mark.parametrize(
    ("keep", "reported", "station", "earned", "fallback"),
    [
        ("nearest-reporting", [3], 3, 0, True),
        ("nearest-reporting", [2, 3], 2, 1, True),
        ("nearest-only", [3], None, 0, None),
    ],
)
def test_the_worked_example_of_three_stations(keep, reported, station, earned, fallback):
    glass = (TrueGlass("straight", 0, 0, 60, {}),)
    views, answers = [], []
    for number, (away_mm, pixels) in enumerate([(20, 60), (110, 900), (205, 1500)], 1):
        mask, pose = np.arange(2500).reshape(50, 50) < pixels, np.diag([1.0, -1, -1, 1])
        pose[:3, 3] = 0, away_mm, 450
        truth = Truth(mask.astype(np.uint8), lambda _, mask=mask: mask)
        observe = partial(Observation, np.full(mask.shape, 350, np.float32))
        views.append(View(examiner.Camera(np.diag([300.0, 300, 1]), pose), truth, observe))
        answers.append(Answer.of(mask.shape, [examiner.Report(mask)] * (number in reported)))
    scene = Scene(Key("layout", 0), "straight", {}, glass, tuple(views))
    [marks] = Marker(scene, examiner.Contract(keep=keep), locate=False).mark(answers).glasses
    assert marks.due_station == 2
    assert (marks.station, marks.earned, marks.fallback) == (station, earned, fallback)


def test_the_robots_example_and_its_live_loop_place_the_same_glasses(capsys):
    glasses = run_here(blocks("robot.md", "python")[0])["glasses"]
    capsys.readouterr()
    runpy.run_path(str(ROOT / "examples/live_loop.py"), run_name="__main__")
    live = re.findall(r"glass at \((\S+), (\S+)\)", capsys.readouterr().out)
    assert len(glasses) == 4
    assert np.array(live, float) == pytest.approx(
        np.array([(g.x_mm, g.y_mm) for g in glasses]), abs=3
    )


def test_the_layout_example(tmp_path):
    card = examiner.run("floor", layout=write(tmp_path / "l.json", blocks("exam.md", "json")[0]))
    assert (card.arrangements[0].kind, card.arrangements[0].counts.found) == ("mixed", 3)


def test_every_clause_and_public_name_is_documented():
    for page, names in (
        ("marking.md", examiner.Contract.model_fields),
        ("python.md", examiner.__all__),
    ):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_field_of_the_scorecard_is_documented():
    words = set(re.findall(r"\w+", blocks("scorecards.md", "text")[0]))
    records = [examiner.Scorecard, scorecard.FamilyMarks, scorecard.ArrangementMarks]
    records += [scorecard.GlassMarks, scorecard.Counts, scorecard.SolutionIdentity]
    assert {name for record in records for name in record.model_fields} - words == set()


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in manual] == []


def test_the_architecture_page_names_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = [path for path in re.findall(r"`(\w+/[\w/]+\.\w+)`", text) if "NAME" not in path]
    homes = ROOT, ROOT / "examiner"
    assert paths and [p for p in paths if not any((home / p).exists() for home in homes)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
