"""The manual's examples run as they are printed, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

import examiner
from support.program import examine, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_learner_trains_and_runs_with_its_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "learner.py", blocks("solutions.md", "python")[1])
    for command in blocks("solutions.md", "sh")[1].splitlines():
        typed(command)
    card = json.loads(next(tmp_path.glob("runs/*/scorecard.json")).read_bytes())
    assert card["solution"]["training"]["arrangements"][0]["count"] == 10
    assert card["families"]["ordinary"]["counts"]["found"] > 0


def test_the_python_example():
    names = {}
    exec(blocks("scorecards.md", "python")[0], names)
    assert names["card"].contract.min_pixels == 50
    assert names["card"].families["crowded"].counts.merged > 0


def test_the_layout_example(tmp_path):
    card = examiner.run("floor", layout=write(tmp_path / "l.json", blocks("exam.md", "json")[0]))
    assert (card.arrangements[0].kind, card.arrangements[0].counts.found) == ("mixed", 2)


def test_every_clause_and_public_name_is_documented():
    for page, names in (
        ("marking.md", examiner.Contract.model_fields),
        ("scorecards.md", examiner.__all__),
    ):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
