import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import examiner
from examiner.solutions import trained
from examiner.solutions.trained import features, finder, lessons, piles
from support.hard_pictures import (
    CELLS,
    DEPTHS,
    assert_a_mask_a_glass,
    examples,
    goblet,
    picture_of,
    tumbler,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WEIGHTS = Path(trained.__file__).with_name("weights")


@pytest.fixture(scope="module")
def find():
    solution = trained.load()
    return lambda picture: [report.mask for report in solution.find(picture)]


def test_the_shipped_weights_on_arrangements_they_never_saw():
    card = examiner.run(trained.load(), first=9500, count=12, workers=1)
    for family, least_found in (("ordinary", 0.98), ("crowded", 0.92)):
        marks = card.families[family]
        assert marks.counts.found >= least_found * marks.counts.put_out
        assert marks.counts.merged <= 0.02 * marks.counts.put_out
        assert marks.counts.false == 0
        for kind in marks.by_kind.values():
            assert kind.coverage.median >= 0.98
            assert kind.spill.median <= 0.015


def test_the_shipped_weights_are_small_and_say_what_they_learnt_on():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 3_000_000
    record = json.loads((WEIGHTS / "training.json").read_text())
    assert record["options"] == {}
    assert {(s["family"], s["first"], s["count"]) for s in record["arrangements"]} == {
        (family, 0, trained.TRAINING_COUNT) for family in ("ordinary", "crowded", "packed")
    }


def test_running_needs_no_torch():
    code = "import sys, examiner.solutions.trained as t; t.load(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("cell", CELLS)
def test_any_camera(find, cell):
    for picture, ids in examples(cell):
        assert_a_mask_a_glass(find(picture), ids, 0.9)


@pytest.mark.parametrize("depth", DEPTHS)
def test_imperfect_depth(find, depth):
    for picture, ids in examples(depth=depth):
        assert_a_mask_a_glass(find(picture), ids, 0.75 if depth == "noisy" else 0.9)


@pytest.mark.parametrize("kind", ["mixed", "unknown"])
def test_mixed_kinds_and_an_axis_out_of_frame(find, kind):
    picture, ids = picture_of([goblet(480, -280), tumbler(480, -215, 90), goblet(640, -440)], kind)
    assert_a_mask_a_glass(find(picture), ids, 0.95)


def test_nothing_to_see_gives_no_masks(find):
    picture, _ = picture_of([])
    assert find(picture) == []
    assert find(replace(picture, depth_mm=picture.depth_mm * np.nan)) == []
    assert find(picture_of([], shape=(1, 1))[0]) == []


def test_working_in_parts_changes_nothing(find, monkeypatch):
    picture, _ = picture_of([goblet(480, -280), tumbler(480, -215, 90)])
    whole = find(picture)
    monkeypatch.setattr(finder, "_AT_ONCE", 4000)
    assert np.array_equal(find(picture), whole)


def test_points_and_normals_match_a_cylinder_under_a_tilted_camera():
    cylinder = tumbler(480, -260).model_copy(update={"base": 1.0})
    camera = examiner.Cell(**CELLS["tilted and rolled"]).cameras()[0]
    picture, ids = picture_of([cylinder], camera=camera)
    points = features.Surface(picture).points(np.flatnonzero(ids))
    outward = (points.xy_mm - [[480], [-260]]) / 35
    lid = points.z_mm > 119.99
    assert np.hypot(*outward)[~lid] == pytest.approx(1, abs=0.01)
    assert np.median(points.shape[3, lid]) == pytest.approx(1, abs=1e-3)
    assert np.percentile((points.shape[1:3] * outward).sum(axis=0)[~lid], 10) > 0.99


def test_the_plan_keeps_each_cell_s_highest_lowest_and_mean():
    z_mm = np.float32([100, 20, 60, 50])
    points = features.Points(np.zeros((2, 4), np.float32), z_mm, np.tile(z_mm / 100, (6, 1)))
    spots = np.float32([[1.5, 1.5, 1.5, 0.25], [2.5, 2.5, 2.5, 0.5]])
    grid, cells, _ = features.draw_plan(points, spots, (2, 3))
    assert cells.tolist() == [5, 5, 5, 0]
    assert grid[[0, 6, 12], 1, 2] == pytest.approx([1, 0.2, 0.6])
    assert grid[-1].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_varied_examples_keep_each_glass_about_its_axis():
    random = np.random.default_rng(1)
    example = examiner.training(family="ordinary", arrangement=0)[1]
    radii_mm = np.array([glass["width_mm"] / 2 for glass in example.glasses])
    for _ in range(20):
        picture, ids, axes_mm = lessons.vary(example, random)
        seen = (ids > 0) & np.isfinite(picture.depth_mm)
        out_mm = np.hypot(*(picture.points_mm[seen][:, :2].T - axes_mm[:, ids[seen] - 1]))
        assert 0.8 < (out_mm / radii_mm[ids[seen] - 1]).max() < 1.35


def test_piles_of_votes_become_glasses_and_a_stray_vote_does_not():
    random = np.random.default_rng(0)
    axes_mm = np.repeat([[0, 45, 1e6, 300], [0, 0, -1e6, 300]], [900, 120, 50, 1], axis=1)
    votes_mm = (axes_mm + random.normal(0, 2, axes_mm.shape)).astype(np.float32)
    found = list(piles.gather(votes_mm, np.full(1071, 2, np.float32)))
    assert [(v.min(), v.max(), len(v)) for v, _ in found] == [
        (0, 899, 900),
        (900, 1019, 120),
        (1020, 1069, 50),
    ]


def test_missing_or_damaged_weights_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"glass\.onnx.*examine train"):
        trained.load(str(tmp_path))
    shutil.copy(WEIGHTS / "glass.onnx", tmp_path)
    (tmp_path / "votes.onnx").write_bytes((WEIGHTS / "votes.onnx").read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"(?s)votes\.onnx.*examine train"):
        trained.load(str(tmp_path))


def test_weights_in_a_newer_format_are_refused(monkeypatch):
    monkeypatch.setattr(finder, "FORMAT", 0)
    with pytest.raises(ValueError, match="is in format 1; this release reads 0"):
        trained.load()


@pytest.mark.parametrize("options", [{"steps": 0}, {"steps": 1.5}, {"seed": -1}, {"seed": "one"}])
def test_bad_training_options_are_refused(tmp_path, options):
    [(name, value)] = options.items()
    with pytest.raises(ValueError, match=f"{name} is {value!r}; give a whole number"):
        trained.train(examiner.training(count=1), tmp_path, **options)


def test_whole_silhouettes_are_refused(tmp_path):
    with pytest.raises(ValueError, match="visible pixels only"):
        trained.train(examiner.training(count=1, extent="whole"), tmp_path)


def test_training_without_torch_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r'needs torch.*pip install "\.\[train\]"'):
        trained.train(examiner.training(count=1), tmp_path)


@pytest.mark.extras
def test_a_short_training_finds_glasses(tmp_path):
    trained.train(examiner.training(count=40), tmp_path, steps=80)
    card = examiner.run(
        trained.load(str(tmp_path)), family="ordinary", first=9500, count=4, workers=1
    )
    assert card.families["ordinary"].score > 0.7


@pytest.mark.extras
def test_a_broken_off_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from examiner.solutions.trained import fit

    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(fit.torch.cuda, "is_available", lambda: False)  # a GPU's sums vary
    lesson, seen = examiner.training(count=2), []
    trained.train(lesson, tmp_path / "straight", steps=5)

    def break_off(task, done, total):
        seen.append(done)
        if seen == [1, 2, 3]:
            raise InterruptedError

    lesson.progress = break_off
    with pytest.raises(InterruptedError):
        trained.train(lesson, tmp_path / "resumed", steps=5)
    with pytest.raises(ValueError, match="Give the same settings"):
        trained.train(lesson, tmp_path / "resumed", steps=5, seed=1)
    trained.train(lesson, tmp_path / "resumed", steps=5)
    assert seen == [1, 2, 3, 3, 4, 5]
    for name in ("glass.onnx", "votes.onnx"):
        written = (tmp_path / "resumed" / name).read_bytes()
        assert written == (tmp_path / "straight" / name).read_bytes()
        assert b".py" not in written


@pytest.mark.extras
def test_the_exported_voter_agrees_with_torch_on_a_plan_of_another_size(tmp_path):
    import onnxruntime
    import torch

    from examiner.solutions.trained import export, networks

    torch.manual_seed(0)
    made = networks.Networks().eval()
    export.export(made, tmp_path)
    inputs = {
        "grid": 20 * torch.randn(1, features.PLAN_CHANNELS, 28, 20),
        "cells": torch.randint(28 * 20, (1, 50)),
        "pixels": torch.randn(1, 50, features.PIXEL_CHANNELS),
    }
    session = onnxruntime.InferenceSession(tmp_path / "votes.onnx")
    [votes] = session.run(None, {name: value.numpy() for name, value in inputs.items()})
    assert votes == pytest.approx(made.votes(**inputs).detach().numpy(), abs=1e-3)
