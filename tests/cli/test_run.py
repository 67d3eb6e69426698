"""`run`, `show`, `cell` and `solutions`, as a user meets them."""

import csv
import inspect
import io
import json
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
import pytest

import examiner
from examiner.api.batch import folder_names
from support.program import ABOVE_TABLE, examine, write


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_help_imports_nothing_heavy():
    check = "import sys, examiner.cli.app; assert not {'numpy', 'cv2', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    assert all(name in examine("--help").stdout for name in ("run", "rescore", "check-renderer"))


def test_the_scorecard_fits_80_columns_and_show_prints_it_again(tmp_path):
    families = [f"--family={name}" for name in ("ordinary", "crowded", "packed")]
    result = examine("run", "--solution", "floor", *families, "--count", 4, "--workers", 1)
    (run,) = (tmp_path / "runs").iterdir()
    assert ["score", "%", *["100.0"] * 6] in rows(result.stdout)
    assert any(row[:2] == ["short_stemmed", "100.0"] for row in rows(result.stdout))
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert f"examine report runs/{run.name}" in result.stderr
    assert examine("show", run).stdout == result.stdout


def test_json_is_the_saved_scorecard_and_what_python_returns(tmp_path):
    printed = examine("run", "--solution", "floor", "--count", 2, "--json", "--out", "run").stdout
    assert printed == (tmp_path / "run/scorecard.json").read_text()
    assert json.loads(printed) == examiner.run("floor", count=2).model_dump(mode="json")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_one_arrangement_prints_its_own_card():
    alone = examine("run", "--solution", "floor", "--arrangement", 10038).stdout
    assert ["3", "3", "0.01", "0.01", "100.0", "0.0", "5719"] in rows(alone)
    examine("run", "--solution", "floor", "--first", 10037, "--count", 2, "--out", "run")
    shown = examine("show", "run", "--arrangement", 10038)
    assert (shown.stdout, "--family crowded" in shown.stderr) == (alone, True)
    one = json.loads(examine("show", "run", "--arrangement", 10038, "--json").stdout)
    assert one["families"]["ordinary"]["counts"]["found"] == 4
    assert "no arrangement 5" in examine("show", "run", "--arrangement", 5, status=2).stderr


@pytest.mark.slow
def test_the_marks_do_not_depend_on_the_workers(tmp_path):
    solution = write(tmp_path / "mine.py", ABOVE_TABLE)
    one, three = (examiner.run(solution, count=6, workers=n) for n in (1, 3))
    assert one == three


def test_a_failure_is_status_1_and_its_text_stays_text(tmp_path):
    source = "def find(p):\n if p.station == 1: raise OSError('[bold]\\x1b[2J :smile:')"
    result = examine(
        "run", "--solution", write(tmp_path / "m.py", source), "--arrangement", 1, status=1
    )
    assert "OSError: [bold]\\x1b[2J :smile:" in result.stdout
    assert "\x1b" not in result.output


def test_doubts_are_counted_and_low_confidence_gets_a_hint(tmp_path):
    source = """
        from examiner import Doubt, Report
        def find(p):
            z = p.points_mm[..., 2]
            return [Doubt("glare"), Report(z < 0.001, None, 0.01), z > 5, Report(z > 6, None, 0.01)]
    """
    result = examine("run", "--solution", write(tmp_path / "m.py", source), "--count", 1)
    assert "Doubt ×6: glare" in result.stdout
    assert "--set min_confidence=" in result.stderr


@pytest.mark.parametrize(("threshold", "noted"), [(False, True), (True, False)])
def test_a_soft_mask_of_integers_gets_a_note(threshold, noted):
    def find(picture):
        soft = cv2.GaussianBlur((picture.points_mm[..., 2] > 5) * np.uint8(255), (0, 0), 1)
        return soft > 127 if threshold else soft

    notes = examiner.run(find, arrangement=10038, workers=1).notes
    assert any("threshold them" in note for note in notes) == noted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--solution trianed", "Did you mean 'trained'?"),
        ("--solution json", "Unknown solution 'json'"),
        ("--solution no.py", "no solution file no.py"),
        ("--count 1", "Say what to run"),
        ("--solution floor --family dense", "Unknown family 'dense'"),
        ("--solution floor --set min_pixel=5", "Did you mean 'min_pixels'?"),
        ("--solution floor --set keep=best", "got 'best'"),
        ("--solution floor --set min_pixels=0", "got 0"),
        ("--solution floor --contract no.toml", "Cannot read no.toml"),
        ("--solution floor --json --csv", "Choose one"),
        ("--solution floor --exam . --count 3", "leave out --count"),
        ("--solution floor --solution floor", "given twice"),
        ("--solution floor --solution rules --family dense", "Unknown family"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, arguments, message):
    result = examine("run", *arguments.split(), status=2)
    assert (result.stdout, message in result.stderr) == ("", True)
    assert not list(tmp_path.iterdir())


def test_an_existing_run_is_never_overwritten(tmp_path):
    examine("run", "--solution", "floor", "--arrangement", 1, "--out", "run")
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    again = examine("run", "--solution", "floor", "--arrangement", 2, "--out", "run", status=2)
    assert "already exists" in again.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


def test_a_contract_file_and_set_are_copied_into_the_scorecard(tmp_path):
    (tmp_path / "c.toml").write_text('keep = "by-place"\r\nmin_pixels = 7', encoding="utf-8-sig")
    card = examiner.run("floor", arrangement=1, contract="c.toml", set=["min_pixels=50"])
    assert card.contract == examiner.Contract(keep="by-place", min_pixels=50)


def test_the_printed_cell_is_the_standard_one(tmp_path):
    cell = write(tmp_path / "cell.toml", examine("cell").stdout)
    assert examiner.run("floor", arrangement=1, cell=cell) == examiner.run("floor", arrangement=1)


def test_a_batch_has_a_run_and_a_row_each_and_names_stay_text(tmp_path):
    names = ["=1+1/mine.py", "[red]/mine.py", "broken.py"]
    for name, source in zip(names, (ABOVE_TABLE, ABOVE_TABLE, "1 / 0"), strict=True):
        write(tmp_path / name, source)
    solutions = [f"--solution={name}" for name in names]
    result = examine("run", *solutions, "--arrangement", 10038, "--out", "out", status=1)
    assert ["[red]/mine.py", "0.0", "0.0", "25.0"] in [row[:4] for row in rows(result.stdout)]
    assert "ZeroDivisionError" in result.stdout
    table = list(csv.DictReader(io.StringIO((tmp_path / "out/table.csv").read_text("utf-8-sig"))))
    assert [(row["name"], row["status"], row["found"]) for row in table] == [
        ("'=1+1/mine.py", "marked", "1"),
        ("[red]/mine.py", "marked", "1"),
        ("broken.py", "refused", ""),
    ]
    assert sorted(p.parent.name for p in tmp_path.glob("out/*/run.json")) == [
        "1-1-mine",
        "red-mine",
    ]


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["a.json", "b.zip", "c/"], ["a", "b", "c"]),
        (["ann/x/masks.json", "bo/x/masks.json"], ["ann-x-masks", "bo-x-masks"]),
        (["a.json", "a.zip"], ["a.json", "a.zip"]),
        (["m.py:one", "m.py:two"], ["m-one", "m-two"]),
        (["Ann.py", "ann.py"], ["Ann", "ann-2"]),
    ],
)
def test_folders_are_named_by_enough_of_their_paths(given, names):
    assert folder_names(given) == names


def test_masks_that_seem_meant_for_other_pictures_get_a_note():
    def astray(picture):
        return [np.roll(picture.points_mm[..., 2] > 5, 120, axis=0)]

    note = examiner.run(astray, count=2).notes[0]
    assert "made for this very exam" in note
    assert note not in examiner.run("floor", count=2).notes


def test_a_short_last_block_is_left_out_of_the_range():
    for count, ranged in ((39, False), (40, True)):
        asked = "--solution=floor", "--family=crowded", "--no-locate", "--workers=1"
        shown = examine("run", *asked, "--count", count).stdout
        assert ("over blocks" in shown) == ranged


def test_a_cell_that_does_not_suit_its_glasses_gets_a_note():
    (note,) = examiner.run("floor", arrangement=1, cell=examiner.Cell(camera={"far_mm": 3})).notes
    assert "lengths are millimetres" in note
    narrow = examiner.Cell(zone={"x_mm": (350, 700)})
    (note,) = examiner.run("floor", arrangement=10038, cell=narrow).notes
    assert "10038 is the published layout" in note
    assert "10038" not in str(examiner.run("floor", arrangement=10037, cell=narrow).notes)


@pytest.mark.parametrize("name", ["arrangement", "family", "layout"])
@pytest.mark.parametrize(
    "empty", [list, tuple, lambda: range(0), lambda: np.arange(0), lambda: iter([])]
)
def test_an_empty_choice_is_refused_and_never_taken_for_the_whole_exam(name, empty):
    for function in (partial(examiner.run, "floor"), examiner.Evaluator, examiner.training):
        with pytest.raises(examiner.Refusal, match=f"{name} is empty"):
            function(**{name: empty()})


def test_severity_chooses_one_exam_in_python_and_in_the_command():
    printed = examine("run", "--solution=floor", "--arrangement=1", "--severity=2", "--json").stdout
    card = examiner.run("floor", arrangement=1, severity=2)
    assert json.loads(printed) == card.model_dump(mode="json")
    assert (card.exam.condition, card.exam.cell.sensor.severity) == ("noisy", 2)
    assert examiner.Evaluator(arrangement=1, severity=2).scorecard().exam == card.exam
    assert examiner.training(count=1, severity=2).cell == card.exam.cell


@pytest.mark.parametrize("severity", ["2", "1,2"])
def test_a_clash_with_exam_names_only_what_was_given(severity):
    said = examine("run", "--solution=floor", "--exam=.", "--severity", severity, status=2).stderr
    assert "leave out --severity." in said


def test_a_cell_with_a_sensor_gets_the_step_of_a_condition_and_its_table_one_step(tmp_path):
    noisy = write(tmp_path / "noisy.toml", examine("cell", "--condition=noisy").stdout)
    plain = write(tmp_path / "plain.toml", "")
    steps = [examiner.run("floor", arrangement=1, cell=c).contract.step for c in (noisy, plain)]
    assert steps == ["outline", "rim-mean"]
    cells = ["--cell", plain, "--cell", noisy]
    cards = json.loads(
        examine("run", "--solution=floor", "--arrangement=1", *cells, "--json").stdout
    )
    assert [card["contract"]["step"] for card in cards] == ["outline"] * 2


def test_help_tells_of_every_option_in_python_and_in_the_command():
    usage, text = examine("run", "--help").stdout, inspect.getdoc(examiner.run)
    for name in inspect.signature(examiner.run).parameters:
        assert f"\n    {name}: " in text
        assert "--" + name.replace("_", "-") in usage
    with pytest.raises(TypeError, match="'familly'"):
        examiner.run("floor", familly="ordinary")


def test_no_locate_leaves_out_only_what_locate_gives_however_it_is_marked(tmp_path):
    examine("run", "--solution=floor", "--arrangement=1", "--no-locate", "--out=run")
    card, full = examiner.open_run("run"), examiner.run("floor", arrangement=1)
    assert (card.overall.placed, card.overall.right, full.overall.placed) == (None, None, 1)
    assert (card.score, card.overall.place_mm) == (full.score, full.overall.place_mm)
    assert (examiner.rescore(card), examiner.rescore(card, locate=True)) == (card, full)
    with pytest.raises(examiner.Refusal, match="--locate changed"):
        examiner.run(resume="run", locate=True)
    examine("export", "exam", "--labels", "--arrangement=1")
    assert examiner.grade("exam/ids", "exam", locate=False).overall.placed is None
    off, on = (examiner.Evaluator(arrangement=1, locate=each) for each in (False, True))
    for name, _ in off.pictures():
        off.add(name, [])
    assert (off.scorecard().overall.placed, on.merge(off).scorecard().overall.placed) == (None, 0)
