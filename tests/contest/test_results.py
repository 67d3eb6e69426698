import html
import json
import shutil
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import examiner
from examiner.contest.results import ranked
from examiner.identity import identify
from examiner.ranking.comparable import Entrant
from examiner.scene import Key
from examiner.scorecard import SolutionIdentity
from support.painted import box, mark, scene
from support.program import examine, write


def test_a_rank_is_shared_only_with_a_best_that_luck_could_explain():
    # Each misses one table more than the last: no neighbours are separated, but the ends are.
    mask = box(10, 30, 10, 30)
    found, missed = (mark(scene([-20], {1: mask}), at) for at in ({2: [mask]}, {}))
    exam = identify(None, [Key("painted", number) for number in range(30)])

    def entrant(misses):
        marks = [
            (missed if n < misses else found).model_copy(update={"number": n}) for n in range(30)
        ]
        return Entrant(SolutionIdentity(name=""), exam, examiner.Contract(), lambda: marks)

    ranks = [
        (name, rank) for name, rank, _ in ranked({str(n): entrant(n) for n in range(6, -1, -1)})
    ]
    assert [name for name, _ in ranks] == list("0123456")
    first_apart = next(place for place, (_, rank) in enumerate(ranks, 1) if rank > 1)
    # Three misses of 30 are all left out of 4.2% of resamples, and four of 1.4%, against 2.5%.
    assert first_apart == 5 and [rank for _, rank in ranks] == [1, 1, 1, 1, 5, 5, 5]


def test_ap_is_pycocotools_over_all_families(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examine("export", "exam", "--first", 0, "--count", 1, "--labels", "--workers", 1)
    key = COCO("exam/exam.json")
    random = np.random.default_rng(0)
    results = [
        {"image_id": min(a["image_id"], 5), "category_id": 1, "score": random.random()}
        | {"segmentation": a["segmentation"]}
        for a in key.dataset["annotations"]
    ]
    write(tmp_path / "in/ana.json", json.dumps(results))
    examine("contest", "in", "--exam", "exam", "--out", "marks", "--workers", 1)
    theirs = COCOeval(key, key.loadRes(results), "segm")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    header, row = (
        line.split(",") for line in (tmp_path / "marks/table.csv").read_text().splitlines()
    )
    assert 0.3 < theirs.stats[0] < 0.9
    assert abs(float(row[header.index("ap")]) - theirs.stats[0]) < 1e-9


def test_a_contest_of_format_1_goes_on(tmp_path, monkeypatch):
    samples = Path(__file__).parents[1] / "samples"
    monkeypatch.chdir(tmp_path)
    shutil.copytree(samples / "contest-1", "marks")
    write(tmp_path / "in/ana.ipynb", "{}")
    exam = ("--exam", samples / "exported-1", "--out", "marks")
    assert "0 marked now, 1 unchanged" in examine("contest", "in", *exam, status=1).stderr
    assert "A notebook is not run" in (tmp_path / "marks/table.csv").read_text(encoding="utf-8")


def test_pages_say_when_the_condition_is_in_a_cell_of_the_exams_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "soft.toml", "[sensor]\nnoise_px = 0\n")
    examine("export", "exam", "--arrangement=0", "--condition=noisy", "--cell=soft.toml")
    write(tmp_path / "in/ana.json", "[]")
    examine("contest", "in", "--exam", "exam", "--out", "marks", "--workers", 1)
    for page in ("leaderboard.html", "feedback/ana.html"):
        text = html.unescape((tmp_path / "marks" / page).read_text(encoding="utf-8"))
        assert "Condition: noisy, in a cell of the exam's own." in text
