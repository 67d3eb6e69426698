"""How `trained` learns: its lessons, its refusals and its checkpoints."""

import sys

import numpy as np
import pytest

import examiner
from examiner.solutions import trained
from examiner.solutions.trained import picture_lessons, plan, plan_lessons, planes, scenes, stream
from support.hard_pictures import CELLS, picture_of, tumbler

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_varied_cells_are_many_and_none_has_a_held_out_look():
    cell, random = examiner.Cell(sensor={"model": "traced"}), np.random.default_rng(0)
    tilts = []
    for _ in range(40):
        varied = examiner.Cell(**scenes.vary_cell(cell, random))
        look = varied.look
        assert look.surface != "patterned"
        assert not any((look.smudged, look.drinks, look.coasters, look.stains[1]))
        tilts += [np.degrees(np.arccos(-camera.pose[2, 2])) for camera in varied.cameras()]
    assert min(tilts) == 0
    assert max(tilts) > 65


def test_in_a_turned_and_resized_plan_a_glass_s_pixels_still_point_at_one_axis():
    layout = examiner.training(family="ordinary", arrangement=0)
    batch = plan_lessons.PlanLessons(layout, 0).batch(0)
    for cells, pixels, to_axis_mm, is_glass in zip(*batch[1:5], strict=True):
        spots = np.stack(np.divmod(cells, plan_lessons.WINDOW), 1) + pixels[:, 6:8] + 0.5
        axes_mm = (spots * plan.CELL_MM + to_axis_mm)[is_glass > 0]
        apart_mm = np.linalg.norm(axes_mm[:, None] - axes_mm, axis=2)
        assert ((apart_mm < 0.01) | (apart_mm > 45)).all()
        assert np.mean(apart_mm < 0.01) > 0.15


def test_a_crop_s_camera_still_sees_the_glass_where_the_crop_has_it():
    camera = examiner.Cell(**CELLS["tilted and rolled"]).cameras()[0]
    picture, ids = picture_of([tumbler(480, -260)], camera=camera)
    lesson = picture_lessons.Lesson(None, picture.points_mm[..., 2], 0, camera, ids)
    random, checked = np.random.default_rng(0), 0
    for _ in range(30):
        crop = picture_lessons.crop(lesson, random)
        lid = crop.height_mm > 119.99
        if lid.any() and lid.sum() == lid[1:-1, 1:-1].sum():
            x, y, z = crop.camera.matrix @ (np.linalg.inv(camera.pose) @ [480, -260, 120, 1])[:3]
            assert np.argwhere(lid).mean(axis=0) == pytest.approx([y / z, x / z], abs=1.2)
            checked += 1
    assert checked > 10


def test_glasses_meet_each_other_and_not_the_table():
    ids = np.uint8([[0, 0, 1, 1, 1, 2, 2, 2, 0]])
    assert np.flatnonzero(stream.meeting(ids, 3)).tolist() == [4, 5]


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
    trained.train(examiner.training(count=40), tmp_path, steps=200)
    card = examiner.run(
        trained.load(str(tmp_path)), family="ordinary", first=9500, count=4, workers=1
    )
    assert card.families["ordinary"].score > 0.7


@pytest.mark.extras
def test_a_broken_off_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from examiner.solutions.trained import fit

    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(fit.torch.cuda, "is_available", lambda: False)  # a GPU's sums vary
    lesson, seen = examiner.training(count=1, condition=["noisy", "clear"], family="packed"), []
    trained.train(lesson, tmp_path / "straight", steps=14)

    def break_off(task, done, total):
        if not task.startswith("Training"):
            return
        seen.append(done)
        if seen == [1, 2, 3, 4, 5, 6, 7, 1, 2, 1, 2, 3]:
            raise InterruptedError

    lesson.progress = break_off
    with pytest.raises(InterruptedError):
        trained.train(lesson, tmp_path / "resumed", steps=14)
    with pytest.raises(ValueError, match="Give the same settings"):
        trained.train(lesson, tmp_path / "resumed", steps=14, seed=1)
    trained.train(lesson, tmp_path / "resumed", steps=14)
    assert seen == [1, 2, 3, 4, 5, 6, 7, 1, 2, 1, 2, 3, 3, 4]
    for name in ("votes.onnx", "depth.onnx", "colour.onnx"):
        written = (tmp_path / "resumed" / name).read_bytes()
        assert written == (tmp_path / "straight" / name).read_bytes()
        assert b".py" not in written


@pytest.mark.extras
def test_the_exported_voter_agrees_with_torch_on_a_plan_of_another_size(tmp_path):
    import onnxruntime
    import torch

    from examiner.solutions.trained import export, networks

    torch.manual_seed(0)
    made = networks.Voter().eval()
    export.export(made, tmp_path / "votes.onnx")
    inputs = {
        "grid": 20 * torch.randn(1, plan.PLAN_CHANNELS, 28, 20),
        "cells": torch.randint(28 * 20, (1, 50)),
        "pixels": torch.randn(1, 50, plan.PIXEL_CHANNELS),
    }
    session = onnxruntime.InferenceSession(tmp_path / "votes.onnx")
    [votes] = session.run(None, {name: value.numpy() for name, value in inputs.items()})
    assert votes == pytest.approx(made(**inputs).detach().numpy(), abs=1e-3)


@pytest.mark.extras
def test_the_exported_u_net_agrees_with_torch_on_a_picture_of_another_size(tmp_path):
    import torch

    from examiner.solutions.trained import export, networks, running

    torch.manual_seed(0)
    made = networks.UNet((12, 12, 12, 12, 12), (1, 1, 1, 1)).eval()
    torch.nn.init.normal_(made.head.weight)
    export.export(made, tmp_path / "colour.onnx")
    given = torch.randn(1, planes.PLANES, 96, 160)
    answers = running.Network(tmp_path / "colour.onnx").read(given[0].permute(1, 2, 0).numpy())
    for answer, own in zip(answers, made(given), strict=True):
        np.testing.assert_allclose(answer, own[0].detach().numpy(), rtol=1e-3, atol=1e-3)

    export.export(made, half := tmp_path / "half.onnx", in_16_bits=True)
    assert half.stat().st_size < 0.7 * (tmp_path / "colour.onnx").stat().st_size
    rounded = running.Network(half).read(given[0].permute(1, 2, 0).numpy())
    for answer, exact in zip(rounded, answers, strict=True):
        assert np.abs(answer - exact).max() < 0.005 * np.abs(exact).max()
