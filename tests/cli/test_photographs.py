"""Pictures with no depth or pose: who can sit them, and the table beside the drawn conditions."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

import examiner
from support.program import examine, write

BRIGHT = """
    import cv2
    def load(shrink=0):
        def find(picture):
            bright = cv2.erode((picture.grey > 60).view("u1"), None, iterations=shrink)
            return cv2.connectedComponents(bright)[1]
        return find
"""
QUICK = ["--in-process", "--no-locate", "--no-coco"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Seven photographs of a bright square: more than the six after which a failing run stops."""
    folder = tmp_path_factory.mktemp("photographs")
    for n in range(7):
        ids = np.zeros((60, 80), np.uint8)
        ids[10 : 35 + 3 * n, 5 * n : 5 * n + 30] = 1
        for name, pixels in (("rgb", np.dstack([200 * ids] * 3)), ("masks", ids)):
            (folder / name).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(folder / name / f"{n}.png")
    examine("import", folder / "photos", "--pictures", folder / "rgb", "--masks", folder / "masks")
    write(folder / "bright.py", BRIGHT)
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("COLUMNS", "200")


def test_alone_a_solution_that_needs_depth_is_refused_and_leaves_nothing(home):
    said = examine("run", "--solution=rules", "--exam=photos", "--out=no", *QUICK, status=2).stderr
    assert said.startswith("rules cannot sit this exam. It needs depth")
    assert not (home / "no").exists()


def test_a_picture_that_is_declined_among_others_only_fails():
    def find(picture):
        if picture.grey[20, 0]:
            raise examiner.CannotSit("It is cut by the frame.")
        return [picture.grey > 60]

    with pytest.warns(UserWarning, match="failed on 1 picture"):
        assert examiner.run(find, exam="photos").score == pytest.approx(6 / 7)


def test_a_robots_photograph_needs_no_camera():
    picture = examiner.Picture.of(np.array(Image.open("rgb/0.png")))
    assert (picture.has_depth, picture.has_pose) == (False, False)
    assert examiner.load("bright.py").find(picture)[0].mask.sum() == 25 * 30
    with pytest.raises(examiner.Refusal, match="needs depth"):
        examiner.load("rules").find(picture)


@pytest.mark.slow
def test_it_scores_0_in_a_table_with_the_reason_in_every_form(home):
    command = ["run", "--solution=rules", "--solution=bright.py", "--exam=photos", "--count=1"]
    command += ["--condition=exact", "--no-locate", "--workers=1"]
    printed = examine(*command, "--out=t").stdout
    forms = [(home / f"t/table.{ending}").read_text() for ending in ("html", "md", "tex", "csv")]
    for text in (printed, *forms, examine("compare", "t", "--json").stdout):
        assert "It needs depth" in text and "failed on" not in text
    rows = csv.DictReader(io.StringIO(forms[-1].lstrip("\ufeff")))
    rules = {row["column"]: row for row in rows if row["name"] == "rules"}
    alone = examiner.run("rules", condition="exact", count=1, locate=False, in_process=True)
    assert [float(rules[name]["score"]) for name in ("photos", "exact", "mean")] == pytest.approx(
        [0, alone.score, alone.score / 2]
    )
    assert "needs depth" in rules["photos"]["reason"] and not rules["exact"]["reason"]
    assert "Against the pictures, exact puts rules over bright.py." in printed
    assert "exact" in examine(*command, "--resume=t").stdout
    examine("show", "t/photos/rules", "--require=merged==0", status=3)
    by_mistakes = json.loads(examine("compare", "t", "--by=merged", "--json").stdout)["choices"]
    assert [(row["name"], row["rank"]) for row in by_mistakes[:2]] == [
        ("bright.py", 1),
        ("rules", None),
    ]


@pytest.mark.slow
def test_runs_made_apart_make_the_table_with_one_solution_twice(home):
    exams = {"photos": ["--exam=photos"], "exact": ["--condition=exact", "--count=2"]}
    exams["noisy"] = ["--condition=noisy", "--count=1", "--family=packed"]
    for name, exam in exams.items():
        for shrink in (0, 2):
            own = f"--option=shrink={shrink}", f"--out=apart/{name}-{shrink}"
            examine("run", "--solution=bright.py", *own, *exam, *QUICK)
    table = json.loads(examine("compare", "apart", "--json").stdout)
    assert [(c["name"], c["tables"]) for c in table["circumstances"]] == [
        ("photos", 7),
        ("exact", 4),
        ("noisy", 1),
    ]
    for row, shrink in zip(table["likeness"][0]["order"], (0, 2), strict=True):
        assert row == f"bright.py shrink={shrink}"
        [results] = [each["results"] for each in table["choices"] if each["name"] == row]
        for name in exams:
            saved = examiner.open_run(f"apart/{name}-{shrink}")
            assert results[name]["figures"]["score"]["value"] == pytest.approx(saved.score)
    assert "step is" in examine("compare", "apart", "--by=place", status=2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--exam=photos", "--count=2"], "leave out --count"),
        (["--exam=photos", "--exam=photos/"], "given twice"),
        (["--exam=photos", "--exam=../{}/photos"], "one column"),
        (["--exam=photos", "--condition=exact", "--secret-file=bright.py"], "Run each alone"),
    ],
)
def test_what_cannot_be_one_table_is_refused_before_anything_runs(home, options, words):
    given = [each.format(home.name) for each in options]
    assert words in examine("run", "--solution=floor", *given, "--out=never", status=2).stderr
    assert not (home / "never").exists()
