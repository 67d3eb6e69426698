"""Reading photographs: the two looks, the shipped decoder, and its training."""

from functools import partial

import cv2
import numpy as np
import pytest

import examiner
from examiner.solutions.photo.looking import guesses_in, reports_of
from support.borrowing import best_ious, example, loaded, part, reports_in

READERS = ["trained", pytest.param("transformer", marks=pytest.mark.extras)]


def find_glasses(image, look, patches, close_looks):
    return reports_of(guesses_in(image, look, patches, close_looks), image.shape[:2])


def red_blobs(image):
    """A look that answers twice for each red blob, and is as sure as the blob is green."""
    small = cv2.resize(image, None, fx=2 / 7, fy=2 / 7, interpolation=cv2.INTER_AREA)
    count, blobs = cv2.connectedComponents(np.uint8(small[..., 0] > 127))
    masks = [blobs == number for number in range(1, count)] * 2
    odds = [np.where(mask, small[..., 0], np.minimum(small[..., 0], 127)) for mask in masks]
    sure = [small[mask][:, 1].max() / 255 for mask in masks]
    return np.float32([*odds, 0 * blobs]) / 16 - 8, np.float32([*sure, 1])


def painted(shape, *discs):
    image, masks = np.zeros((*shape, 3), np.uint8), []
    y, x = np.indices(shape) / min(shape)
    for row, column, radius, sure in discs:
        masks.append(np.hypot(y - row, x - column) < radius)
        image[masks[-1]] = 255, 255 * sure, 0
    return image, [examiner.Report(mask) for mask in masks]


@pytest.mark.parametrize("shape", [(300, 400), (1500, 1100), (200, 1900)])
def test_each_sure_thing_is_reported_once_at_the_picture_s_own_size(shape):
    discs = (0.3, 0.3, 0.2, 0.9), (0.0, 0.8, 0.15, 0.7), (0.8, 0.7, 0.1, 0.4)
    image, labels = painted(shape, *discs)
    reports = find_glasses(image, red_blobs, 400, 3)
    assert [report.confidence for report in reports] == pytest.approx([0.9, 0.7], abs=0.06)
    assert min(best_ious(reports, labels[:2])) > 0.93


def test_a_close_look_sharpens_a_small_mask():
    image, labels = painted((480, 640), (0.51, 0.52, 0.03, 0.9))
    far, near = (best_ious(find_glasses(image, red_blobs, 100, n), labels)[0] for n in (0, 1))
    assert far < 0.88 < 0.94 < near


def test_what_a_close_look_does_not_find_again_is_dropped():
    image, _ = painted((480, 640), (0.5, 0.5, 0.1, 0.7))
    answers = iter([red_blobs, lambda image: red_blobs(0 * image)])
    assert find_glasses(image, lambda image: next(answers)(image), 400, 1) == []


@pytest.fixture(scope="module")
def photograph():
    return examiner.training(condition="room", arrangement=9001)[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
def test_the_shipped_weights_find_glasses_in_a_photograph_and_use_no_pose(name, photograph):
    posed = reports_in(loaded(name).find(photograph.picture))
    assert np.median(best_ious(posed, photograph.labels)) > 0.7
    bare = loaded(name).find(examiner.Picture.of(photograph.picture.colour))
    assert all((a.mask == b.mask).all() for a, b in zip(posed, bare, strict=True))


@pytest.mark.slow
def test_a_black_and_white_photograph_is_read_too(photograph):
    reports = loaded("trained").find(examiner.Picture.of(photograph.picture.grey))
    assert np.median(best_ious(reports, photograph.labels)) > 0.6


@pytest.fixture
def one_photograph(monkeypatch):
    monkeypatch.setattr(part("photo.lessons"), "WHOLE_PATCHES", (200, 201))
    cell = examiner.Cell(camera={"width": 240, "height": 180})
    return examiner.training(condition="room", arrangement=9001, cell=cell)


@pytest.mark.extras
def test_a_short_training_learns_its_photograph(tmp_path, monkeypatch, one_photograph):
    monkeypatch.setattr(part("photo.reader"), "_PATCHES", 200)
    part("transformer").train(one_photograph, tmp_path, epochs=300)
    solution = part("transformer").load(str(tmp_path), precision="float32")
    [given] = one_photograph
    assert max(best_ious(solution.find(given.picture), given.labels)) > 0.7
    with pytest.raises(examiner.CannotSit, match="need colour"):
        solution.find(example().picture)


@pytest.mark.extras
def test_a_broken_off_training_resumes_to_the_same_network(tmp_path, one_photograph):
    train, seen = partial(part("trained").train, one_photograph, steps=155), []
    train(tmp_path / "straight")

    def break_off(task, done, total):
        if task.startswith("Training"):
            seen.append(done)
            if seen == [1, 2, 3]:
                raise InterruptedError

    one_photograph.progress = break_off
    with pytest.raises(InterruptedError):
        train(tmp_path / "resumed")
    train(tmp_path / "resumed")
    assert seen == [1, 2, 3, 4, 5, 6]
    written = (tmp_path / "resumed" / "photo.onnx").read_bytes()
    assert written == (tmp_path / "straight" / "photo.onnx").read_bytes()
    assert b".py" not in written
    with pytest.raises(examiner.CannotSit, match="need colour"):
        part("trained").load(str(tmp_path / "resumed")).find(example().picture)


@pytest.mark.extras
def test_the_backbone_in_8_bits_agrees_with_torch_at_another_size(tmp_path, photograph):
    import torch

    backbone, image = part("trained.backbone").Backbone(), photograph.picture.colour[:210, :322]
    part("trained.export").export_photo(backbone, tmp_path / "photo.onnx")
    [made] = part("trained.running").Network(tmp_path / "photo.onnx").run(image=image.copy())
    assert made.shape == (2, 15, 23, backbone.channels)
    for ours, own in zip(made, backbone(torch.tensor(image)), strict=True):
        assert np.corrcoef(ours.ravel(), own.ravel())[0, 1] > 0.98
