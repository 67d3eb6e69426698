"""`examine report`, and what `examine show` draws and tabulates, on each sort of run."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy.spatial import ConvexHull

from examiner.display.paint import COLOURS
from support.bop_scenes import write_scene
from support.program import ABOVE_TABLE, examine, write
from support.samples import SAMPLES

ONE = ("--family", "crowded", "--arrangement", 10002)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sit(*arguments, solution="floor"):
    return examine("run", "--solution", solution, *arguments, "--workers", 1, "--out", "run")


def report(folder):
    assert examine("report", "run").stdout == "run/report.html\n"
    return (folder / "run/report.html").read_text(encoding="utf-8")


def rows():
    return list(csv.DictReader(io.StringIO(examine("show", "run", "--csv").stdout)))


@pytest.mark.parametrize("clause", ["keep=by-place", "keep=nearest-only", "extent=whole"])
def test_run_names_the_command_and_the_page_names_the_contract(tmp_path, clause):
    mine = write(tmp_path / "mine.py", ABOVE_TABLE)
    assert "examine report run" in sit(*ONE, "--set", clause, "--in-process", solution=mine).stderr
    page = report(tmp_path)
    assert f"Contract: {clause}." in page and "Pixels in view:" in page


def test_a_secret_exam_is_drawn_without_its_secret(tmp_path):
    secret = "9f3c1e7ab2d84c06a5e1f0b7d3c9e284"
    sit(*ONE, "--secret-file", write(tmp_path / "secret", secret))
    (tmp_path / "secret").unlink()
    page = report(tmp_path)
    assert "reveals the answers" in page.partition("<h1>")[0]
    assert secret not in page and page.count('alt="Glass') == len(rows()) > 0
    assert "It was due" not in page  # as it would be said of masks laid over other glasses


def test_a_graded_hand_in(tmp_path):
    examine("export", "exam", "--family", "ordinary", "--arrangement", 3, "--labels")
    graded = examine("grade", "exam/ids", "--exam", "exam", "--workers", 1, "--out", "run")
    assert "examine report run" in graded.stderr
    assert "Nothing was lost" in (page := report(tmp_path)) and "reveals the answers" not in page


def test_an_empty_table(tmp_path):
    sit("--layout", write(tmp_path / "empty.json", '{"glasses": []}'))
    page = report(tmp_path)
    assert "There are no glasses on this table." in page and "<b>–</b> score" in page
    assert rows() == []


@pytest.mark.parametrize("posed", [True, False])
def test_a_bop_exam_has_a_plan_and_places_only_if_it_has_poses(tmp_path, posed):
    sit("--exam", write_scene(tmp_path / "set/test/000002", posed=posed))
    page = report(tmp_path)
    assert ("From above" in page) == ("Masks' fault" in page) == posed
    assert {row["place_mm"] != "" for row in rows()} == {posed}


def test_nothing_is_said_of_how_visible_imported_glasses_were(tmp_path):
    labels = np.zeros((60, 80), np.uint8)
    labels[10:30, 10:30], labels[10:30, 50:70] = 1, 2
    for folder, pixels in (("rgb", labels * 90), ("true", labels), ("mine", labels % 2)):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "bar top 7.png")
    examine("import", "exam", "--pictures", "rgb", "--masks", "true")
    examine("grade", "mine", "--exam", "exam", "--workers", 1, "--out", "run")
    assert "1&nbsp;missed" in (page := report(tmp_path)) and "75–100%" not in page
    assert "<b><bdi>bar top 7</bdi></b>" in page and "error mm" not in page.partition("<dl>")[0]
    assert "(bar top 7)" in examine("show", "run").stdout


def test_a_batchs_folder_gets_a_page_that_leads_to_each_report_and_keeps_the_refused(tmp_path):
    write(tmp_path / "broken.py", "1 / 0")
    mine = "--solution", write(tmp_path / "mine.py", ABOVE_TABLE), "--solution", "broken.py"
    examine("run", "--solution=floor", *mine, *ONE, "--in-process", "--out=run", status=1)
    for _ in range(2):
        assert examine("report", "run").stdout == "run/table.html\n"
    [page] = [each.read_text(encoding="utf-8") for each in tmp_path.glob("run/*.html")]
    assert 'href="mine/report.html"' in page and (tmp_path / "run/mine/report.html").is_file()
    assert "broken.py was refused" in page


def test_the_first_screen_says_what_was_examined_and_why_points_were_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a long path would take two lines
    write(tmp_path / "mine.py", ABOVE_TABLE)
    lines = sit("--count", 1, "--in-process", solution="mine.py").output.splitlines()
    assert lines[1] == "Exam: opaque glasses and perfect depth"
    assert lines[4].startswith("Score: ") and lines[6].endswith("Glasses merged into one mask")
    assert [each for each in lines[:12] if each.endswith("examine report run")]


def test_a_lying_mug_is_drawn_with_its_handle_and_counted_by_its_pose(tmp_path):
    mug = {"kind": "beer_mug", "x_mm": 480, "y_mm": -330, "pose": "lying", "turn_deg": 90}
    flute = {"kind": "flute", "x_mm": 480, "y_mm": -150}
    sit("--layout", write(tmp_path / "l.json", json.dumps({"glasses": [mug, flute]})))
    page = report(tmp_path)
    drawn = re.search(r'<path class="found" d="M(.*?)"', page)[1]
    x, y = np.array([point.split() for point in drawn.split("L")], float).T
    hull = ConvexHull(np.column_stack([x, y]))
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 < 0.97 * hull.volume  # it has a waist
    assert "all poses" in page and [row["pose"] for row in rows()] == ["lying", "upright"]


def test_an_unfinished_or_damaged_run_gets_no_report(tmp_path):
    sit(*ONE)
    (tmp_path / "run/reports.jsonl").write_text("")
    assert "damaged" in examine("report", "run", status=2).stderr
    settings = tmp_path / "run/run.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"complete": False}))
    assert "unfinished" in examine("report", "run", status=2).stderr
    assert not list(tmp_path.glob("run/report.*"))


def test_the_published_arrangement_as_rows_and_as_a_picture(tmp_path):
    sit("--arrangement", 10038, "--in-process", solution="rules")
    fourth = rows()[3]  # figures from a separate ray-caster
    assert [fourth[f"visible_pixels_{n}"] for n in (1, 2, 3)] == ["730", "1834", "1573"]
    assert (fourth["station"], fourth["cut_off"], fourth["true_x_mm"]) == ("3", "1", "320.701")
    assert float(fourth["place_mm"]) == pytest.approx(39.25, abs=0.05)
    assert float(fourth["coverage"]) == pytest.approx(0.369, abs=0.001)

    examine("show", "run", "--arrangement", 10038, "--figure", "card.png")
    pixels = np.asarray(Image.open(tmp_path / "card.png").convert("RGB"))
    lost, spilled = ((pixels == ImageColor.getrgb(COLOURS[n])).all(2) for n in ("lost", "spilled"))
    assert lost.sum() > 2000 > spilled.sum()  # the feet are lost; only the key and plan are red


def test_an_older_run_gets_its_causes_from_its_masks_and_keeps_its_figures(tmp_path):
    """Of a stake of 12, a failed picture costs 2, a stray on a bowl 1, and another stray 1."""
    saved = {
        f: f.read_bytes() for f in shutil.copytree(SAMPLES / "run-2", tmp_path / "run").iterdir()
    }
    examine("report", "run")
    top = (tmp_path / "run/report.html").read_text(encoding="utf-8").partition("</header>")[0]
    assert "<b>66.7</b> score" in top and 'href="#arrangements?cause=failed"' in top
    assert re.findall(r"</i></td><td>(.*?)</td>", top) == ["16.7", "8.3", "8.3"]
    assert all(file.read_bytes() == held for file, held in saved.items())
