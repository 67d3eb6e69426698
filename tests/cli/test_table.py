"""One table over conditions, cameras and severities; and the gates for CI."""

import csv
import io
import json
import re
import shutil
from statistics import median

import cv2
import pytest

import examiner
from examiner.exam.conditions import cell_under
from examiner.exam.coverage import CUT_OFF, UNSEEN, WHOLE, coverage_of
from examiner.scoring.mark import Marker
from support.program import examine, write

pytestmark = pytest.mark.slow

BLOBS = """
    import cv2
    def find(picture):
        count, blobs = cv2.connectedComponents((picture.points_mm[..., 2] > {}).view("u1"))
        return [blobs == n for n in range(1, count) if (blobs == n).sum() > 30]
"""
SMALL = "[camera]\nwidth = 120\nheight = 90\n"
QUICK = ["--first=9000", "--count=2", "--in-process", "--set=step=rim-mean", "--set=min_pixels=20"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    write(folder / "small.toml", SMALL)
    for name, above_mm in (("low", 0.1), ("a&b_<i>", 12)):
        write(folder / f"{name}.py", BLOBS.format(above_mm))
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("COLUMNS", "80")


COMMAND = ["run", "--solution=low.py", "--solution=a&b_<i>.py", "--cell=small.toml", *QUICK]
COMMAND += ["--condition=noisy", "--condition=exact"]


@pytest.fixture(scope="module")
def table(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        drawn = []  # for the marking; the reports draw theirs again
        patch.setattr(
            "examiner.runs.task.Marker", lambda *given: drawn.append(given) or Marker(*given)
        )
        printed = examine(*COMMAND, "--out=t", "--csv").stdout
    return rows(printed), drawn


def test_each_pair_is_a_run_and_the_table_holds_their_figures(table):
    listed, drawn = table
    assert len(drawn) == 2 * 4  # once for each condition, however many solutions
    assert [(r["name"], r["rank"], r["worst"]) for r in listed if r["column"] == "mean"] == [
        ("a&b_<i>.py", "1", "noisy"),
        ("low.py", "2", "noisy"),
        ("floor", "", ""),
    ]
    for exact, noisy, mean in zip(listed[0::3], listed[1::3], listed[2::3], strict=True):
        assert (exact["column"], noisy["column"]) == ("exact", "noisy")
        assert float(mean["score"]) == pytest.approx(
            (float(exact["score"]) + float(noisy["score"])) / 2
        )
    for row in (row for row in listed if row["run"]):
        clauses = {"step": "rim-mean", "min_pixels": 20}
        choice = {"first": 9000, "count": 2, "cell": "small.toml", "condition": row["condition"]}
        alone = examiner.run(row["name"], **choice, set=clauses, in_process=True)
        assert examiner.open_run(row["run"]) == alone
        assert [float(row[n]) for n in ("score", "placed")] == pytest.approx(
            [alone.score, alone.overall.placed]
        )
        assert float(row["score_low"]) <= alone.score + 1e-9 <= float(row["score_high"]) + 2e-9
        assert 0 < float(row["median_s"]) <= float(row["p95_s"])


def test_compare_draws_the_same_table_in_every_form(table, home):
    for flag, name in (("markdown", "md"), ("latex", "tex"), ("html", "html")):
        printed = examine("compare", "t", f"--{flag}").stdout.replace('href="t/', 'href="')
        assert printed == (home / f"t/table.{name}").read_text()
    assert (
        rows(examine("compare", *home.glob("t/*"), "--csv").stdout)[0]["score"]
        == table[0][0]["score"]
    )
    assert r"a\&b\_\textless{}i\textgreater{}.py" in (home / "t/table.tex").read_text()
    page = (home / "t/table.html").read_text()
    assert ("<i>" in page, page.count("data:image/svg")) == (False, 3)
    assert max(map(len, examine("compare", "t").stdout.splitlines())) <= 80
    assert examiner.compare("t", by="placed").by == "placed"
    assert sorted(path.name for path in home.glob("t/exact/*")) == ["a-b_-i", "low"]


def test_a_batchs_folder_and_its_contents_both_rank_it(home):
    examine("run", "--solution=low.py", "--solution=floor", *QUICK, "--out=batch")
    for given in (["batch"], sorted(home.glob("batch/*"))):
        assert [r["run"] for r in rows(examine("compare", *given, "--csv").stdout)][:2] == [
            "floor",
            "low.py",
        ]
    assert "not a saved run" in examine("compare", "batch", "low.py", status=2).stderr


def test_a_table_is_resumed_and_an_edited_one_is_kept(table, home):
    shutil.copytree(home / "t", home / "again")
    shutil.rmtree(home / "again/exact")
    write(home / "again/table.tex", "my caption")
    write(home / "again/table-earlier-1.tex", "my first caption")
    assert [r["score"] for r in rows(examine(*COMMAND, "--resume=again", "--csv").stdout)] == [
        r["score"] for r in table[0]
    ]
    kept = [(home / f"again/table-earlier-{n}.tex").read_text() for n in (1, 2)]
    assert kept == ["my first caption", "my caption"]
    assert "tabular" in (home / "again/table.tex").read_text()


def test_runs_that_share_no_row_are_not_a_table_and_the_gate_takes_one_exam(table):
    assert (
        "cannot be compared" in examine("compare", "t/exact/low", "t/noisy/a-b_-i", status=2).stderr
    )
    gate = examine("compare", "t/exact/low", "t/noisy/low", "--fail-if-worse", status=2)
    assert "the condition is exact in exact/low and noisy in noisy/low" in gate.stderr


def test_severities_fall_off_from_the_exact_score(table):
    given = ["--solution=low.py", "--cell=small.toml", *QUICK, "--severity=1,0", "--csv", "--out=s"]
    none, usual, *_ = rows(examine("run", *given).stdout)
    exact, noisy = (row for row in table[0] if row["name"] == "low.py" and row["run"])
    assert (none["column"], none["score"], usual["score"]) == (
        "noisy ×0",
        exact["score"],
        noisy["score"],
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--severity=1,x", "such as 0,0.5"),
        ("--severity=1,99", "between 0 and 10"),
        ("--severity=1 --condition=exact", "Add --condition noisy"),
        ("--condition=all --condition=bar", "given twice"),
        ("--condition=noisy --condition=clear --family=crowded", "crowded"),
        ("--condition=noisy --condition=nosy", "Did you mean 'noisy'"),
    ],
)
def test_a_bad_table_is_refused_before_any_work(given, message, tmp_path):
    result = examine("run", "--solution=floor", *given.split(), "--out", tmp_path / "t", status=2)
    assert message in result.stderr
    assert not (tmp_path / "t").exists()


def test_cameras_are_ranked_by_placed_and_it_says_why(home):
    write(home / "one.toml", SMALL + "[[stations]]\nposition_mm = [480, -500, 450]")
    cells = ["--cell=one.toml", "--cell=small.toml"]
    made = examine("run", "--solution=low.py", *cells, *QUICK, "--out=rigs").stdout
    compared = json.loads(examine("compare", "rigs", "--json").stdout)
    assert compared["by"] == "placed"
    assert "one, small" in (home / "rigs/table.md").read_text(encoding="utf-8")
    assert [s["run"] for s in compared["rankings"][0]["standings"]] == [
        "low.py, small",
        "low.py, one",
    ]
    assert "counts a false report once in each picture" in " ".join(made.split())
    assert all(name in made for name in ("1 low.py, small", "floor, one"))


def test_the_map_of_a_cells_coverage_by_hand(tmp_path):
    # The frame's half-width is half its depth: 200 mm at the rim, so an axis may be 180 mm out.
    sizes = {"height_mm": 100, "width_mm": 40, "base": 1}
    file = write(
        tmp_path / "c.toml",
        "[zone]\nx_mm = [0, 400]\ny_mm = [-1, 1]\n[camera]\nwidth = 400\nheight = 400\nfx = 400\n"
        "[[stations]]\nposition_mm = [0, 0, 500]\n[glasses]\nkinds = ['can']\n[kinds.can]\n"
        + "\n".join(f"{name} = {value}" for name, value in sizes.items()),
    )
    states = coverage_of(cell_under(None, file), "can").states
    # At the table the frame ends 250 mm out, and the foot shows until the axis is at 270.
    assert states[:, 0].tolist() == [WHOLE] * 18 + [CUT_OFF] * 8 + [UNSEEN] * 14
    shown = examine("cell", file, "--figure", tmp_path / "rig.png").stdout
    assert shown.split()[-5:] == ["can", "45", "0", "20", "35"]
    assert (tmp_path / "rig.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("require", "status"),
    [
        (["score>=1", "failures=0", " place-excess <= 0", "found>0.99"], 0),
        (["score>=1", "place<0.001"], 3),
        (["failures>0"], 3),
        (["score>=95"], 2),
        (["score"], 2),
        (["scroe>=0.5"], 2),
        (["score>=0,95"], 2),
    ],
)
def test_a_requirement_sets_the_exit_status(require, status, tmp_path):
    flags = [f"--require={each}" for each in require]
    run = ["run", "--solution=floor", "--arrangement=10038", "--out", tmp_path / "run"]
    assert ("does not hold" in examine(*run, *flags, status=status).stderr) == (status == 3)
    assert (tmp_path / "run").exists() == (status != 2)
    if status != 2:
        examine("show", tmp_path / "run", *flags, status=status)
        examine("show", tmp_path / "run", "--arrangement=10038", *flags, status=status)


def test_grade_holds_every_hand_in_to_it_and_a_missing_figure_meets_nothing(tmp_path):
    examine("export", tmp_path / "exam", "--labels", "--arrangement=1")
    grade = ["grade", tmp_path / "exam/ids", "--exam", tmp_path / "exam"]
    empty = write(tmp_path / "empty.json", "[]")
    examine(*grade, "--require=iou>=1", "--out", tmp_path / "a")
    result = examine(*grade, empty, "--require=iou>=0", "--out", tmp_path / "b", status=3)
    assert "empty.json: iou>=0 does not hold: the run has no such figure" in result.stderr


def test_new_failures_fail_the_gate_though_the_score_is_the_same(tmp_path):
    examiner.run(lambda p: [], count=2, out=tmp_path / "base")
    examiner.run(lambda p: [] if p.station > 1 else 1 / 0, count=2, out=tmp_path / "new")
    gate = ["--fail-if-worse", "--by=found"]
    said = examine("compare", tmp_path / "base", tmp_path / "new", *gate, status=3).stderr
    assert "fails on 4 pictures against 0" in said
    assert "The gate is on the score" in said
    examine("compare", tmp_path / "new", tmp_path / "base", *gate)


def test_cells_that_differ_in_glassware_too_are_columns(home):
    write(home / "wide.toml", "[camera]\nwidth = 160\nheight = 90\n[glasses]\nkinds = ['tapered']")
    cells = ["--cell=wide.toml", "--cell=small.toml"]
    listed = rows(examine("run", "--solution=low.py", *cells, *QUICK, "--out=w", "--csv").stdout)
    assert [(row["name"], row["rank"], row["column"]) for row in listed[:3]] == [
        ("low.py", "1", column) for column in ("wide", "small", "mean")
    ]


def test_a_table_by_place_takes_the_glasses_that_all_found_and_scorecards_have_a_floor(tmp_path):
    def blobs(picture):
        count, labels = cv2.connectedComponents((picture.points_mm[..., 2] > 12).view("u1"))
        return [labels == n for n in range(1, count) if (labels == n).sum() > 30]

    def run(find, condition, **more):
        choice = {"first": 9000, "count": 2, "family": "ordinary", "cell": "small.toml"}
        clauses = {"step": "rim-mean", "min_pixels": 20}
        return examiner.run(find, **choice, condition=condition, set=clauses, **more)

    finds = {"all": blobs, "few": lambda picture: blobs(picture)[:1], "none": lambda picture: []}
    exact = {name: run(find, "exact") for name, find in finds.items()}
    noisy = run(blobs, "noisy", out=tmp_path / "noisy")
    made = examiner.compare(*exact.values(), noisy, by="place")
    common = [
        mine["place_mm"]
        for mine, other in zip(exact["all"].glasses(), exact["few"].glasses(), strict=True)
        if mine["status"] == other["status"] == "found"
    ]
    best, floor = made.choices[0], made.choices[-1]
    assert best.results["exact"].figures["place_mm"].value == pytest.approx(median(common))
    assert median(common) != pytest.approx(exact["all"].overall.place_mm.median)
    assert floor.is_floor
    assert floor.results["noisy"].figures["score"].value == noisy.overall_floor.score
    assert floor.results["exact"].figures["score"].value == exact["all"].overall_floor.score
    shutil.rmtree(tmp_path / "noisy")
    assert list(examiner.compare(exact["all"], noisy).choices[-1].results) == ["exact"]


def test_runs_of_one_solution_are_called_by_their_folders_in_every_form(table, tmp_path):
    for name in ("before", "after"):
        shutil.copytree("t/exact/low", tmp_path / name)
    latex = examine("compare", tmp_path / "before", tmp_path / "after", "--latex").stdout
    assert re.findall(r"1 (\w+) +&", latex) == ["before", "after"]


def test_intervals_do_not_depend_on_whether_a_run_without_kinds_comes_first(home):
    write(home / "untold.toml", SMALL + "[glasses]\ntell_kind = false\n")
    exam = ["--solution=a&b_<i>.py", "--family=ordinary", *QUICK, "--count=20", "--workers=1"]
    examine("run", *exam, "--cell=small.toml", "--condition=exact", "--out=told")
    examine("run", *exam, "--cell=untold.toml", "--condition=noisy", "--out=untold")
    one, other = (
        rows(examine("compare", *order, "--csv").stdout)
        for order in (("told", "untold"), ("untold", "told"))
    )
    assert {row["column"] for row in one} == {"exact", "noisy (changed)", "mean"}
    assert one == other


def test_a_changed_condition_is_not_passed_off_as_the_standard_one(home, table):
    write(home / "soft.toml", SMALL + "[sensor]\nnoise_px = 0\n")
    both = "--condition=exact", "--condition=noisy"
    examine("run", "--solution=low.py", "--cell=soft.toml", *both, *QUICK, "--out=soft")
    for form in ("csv", "md", "tex", "html"):
        text = (home / f"soft/table.{form}").read_text(encoding="utf-8")
        assert "noisy (changed)" in text and "exact (changed)" not in text
        assert form == "csv" or "is not the standard noisy: sensor noise" in text
    assert "changed" not in (home / "t/table.md").read_text(encoding="utf-8")


def test_weights_that_saw_the_exam_are_warned_of_beside_their_rank():
    def card(name, condition):
        return examiner.run(name, arrangement=100, condition=condition, in_process=True)

    trained, floor, noisy = (
        card("trained", "exact"),
        card("floor", "exact"),
        card("trained", "noisy"),
    )
    said = "Warning for trained: the weights were trained on arrangements that are in this exam."
    assert examiner.compare(trained, floor).notes == (said,)
    assert examiner.compare(trained, noisy).notes == (said,)
    assert "condition noisy" in " ".join(str(noisy).split())


@pytest.mark.parametrize("cells", [("small", "wide-base"), ("wide-base", "small")])
def test_rigs_that_differ_in_their_sensor_are_rows_of_an_unchanged_condition(cells, home, tmp_path):
    write(home / "wide-base.toml", SMALL + "[sensor]\nbaseline_mm = 95\n")
    given = [f"--cell={name}.toml" for name in cells] + ["--condition=noisy", *QUICK]
    examine("run", "--solution=low.py", *given, "--out", tmp_path / "rigs")
    compared = json.loads(examine("compare", tmp_path / "rigs", "--json").stdout)
    ranks = {each["run"]: each["rank"] for each in compared["rankings"][0]["standings"]}
    assert compared["by"] == "placed" and ranks.keys() == {"low.py, small", "low.py, wide-base"}
    assert all(ranks.values())
    assert "changed" not in (tmp_path / "rigs/table.md").read_text(encoding="utf-8")
