"""Answers that fail in one known way are told so first: in the terminal, and on every page."""

import json
import re
from functools import cache, partial

import pytest

import examiner
from examiner.answers import encode
from examiner.runs.request import Request
from support import failing
from support.program import examine

WORDS = {
    "fat": "Masks too fat",
    "thin": "Masks too thin",
    "footless": "Masks that leave out the foot",
    "merging": "Glasses merged",
    "plates": "Other objects taken for glass",
    "trusting": "Glass left out where its depth is missing or reads the table",
}


@cache
def exam_of(**choice):
    choice = {"family": "ordinary", "first": 10001, "count": 2} | choice
    exam, _ = Request(**choice).choose()
    scenes = {key: exam.scene(key) for key in exam.identity.keys()}
    return choice, [(ref, scenes[ref.key].views[ref.station - 1]) for ref in exam.refs]


def causes(answer, **choice):
    choice, pictures = exam_of(**choice)
    evaluator = examiner.Evaluator(**choice, coco=False, locate="condition" in choice)
    for ref, view in pictures:
        evaluator.add(ref.stem, answer(view))
    card = evaluator.scorecard()
    assert card.score + sum(card.causes.values()) == pytest.approx(1)
    return card.causes


@pytest.mark.parametrize("family", ["ordinary", "crowded"])
@pytest.mark.parametrize(
    ("cause", "way", "strengths"),
    [
        ("fat", failing.fat, (1, 12)),
        ("thin", failing.thin, (1, 12)),
        ("foot", failing.footless, (8, 50)),
        ("merged", failing.merging, (2, 9)),
        ("shifted", failing.shifted, (2,)),
    ],
)
def test_the_true_cause_takes_most_of_the_loss_at_any_strength(family, cause, way, strengths):
    for strength in strengths:
        found = causes(lambda view, strength=strength: way(view, strength), family=family)
        assert found[cause] > 0.5 * sum(found.values())


def test_a_mixture_is_shared_as_each_fault_costs_alone():
    def both(view):
        return [failing.grown(mask, -1) for mask in failing.footless(view)]

    found = causes(both)
    assert found["foot"] == pytest.approx(causes(failing.footless)["foot"], rel=0.2)
    assert found["thin"] == pytest.approx(causes(partial(failing.thin, pixels=1))["thin"], rel=0.4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (partial(failing.trusting, over_mm=5), "depth"),
        (partial(failing.trusting, over_mm=40), "depth"),
        (partial(failing.thin, pixels=4), "thin"),
        (lambda view: failing.glasses(view)[:1], "missed"),
        (lambda view: [], "maybe_depth"),
    ],
)
def test_on_clear_glass_the_depth_is_blamed_only_by_masks_that_follow_it(answer, cause):
    found = causes(answer, condition="clear", count=1)
    assert next(iter(found)) == cause and ("depth" in found) == (cause == "depth")


def first_cause(text):
    said = re.sub(r"<(style|title)>.*?</\1>", "", text, flags=re.DOTALL)
    return min((said.index(words), name) for name, words in WORDS.items() if words in said)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "ways"), [("cluttered", [*WORDS][:5]), ("clear", ["trusting", "thin"])]
)
def test_the_terminal_and_every_page_name_it_first(condition, ways, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    count = 1 if condition == "clear" else 2
    _, pictures = exam_of(condition=condition, count=count)
    choice = "--family=ordinary", "--first=10001", f"--count={count}", f"--condition={condition}"
    examine("export", "exam", *choice, "--workers=1")
    (tmp_path / "class").mkdir()
    for way in ways:
        masks = [
            {"image_id": ref.id, "segmentation": {"size": ref.shape, "counts": encode(mask)}}
            for ref, view in pictures
            for mask in getattr(failing, way)(view)
        ]
        (tmp_path / f"class/{way}.json").write_text(json.dumps(masks))
    marking = "--exam=exam", "--workers=1"
    examine("grade", *(f"class/{way}.json" for way in ways), *marking, "--out=batch")
    examine("contest", "class", *marking, "--out=marks")
    assert examine("report", "batch").stdout == "batch/table.html\n"

    def page(name):
        return (tmp_path / name).read_text(encoding="utf-8")

    for way in ways:
        terminal, report = examine("show", f"batch/{way}").stdout, page(f"batch/{way}/report.html")
        row = page("batch/table.html").partition(f"<h3><bdi>class/{way}.json")[2]
        feedback = page(f"marks/feedback/{way}.html")
        assert [first_cause(each) for each in (terminal, report, row, feedback)] == [way] * 4
        assert WORDS[way] in "".join(terminal.splitlines()[:9])
        assert ("Depth on the glasses" in report.partition("</header>")[0]) == (way == "trusting")
        assert way not in ("fat", "thin") or f"The masks are <b>too {way}</b>" in feedback
