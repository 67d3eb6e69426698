import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import examiner
from examiner import Refusal
from support.borrowing import (
    SAMPLES,
    assert_masks_of_format_1,
    best_ious,
    example,
    loaded,
    part,
    shipped,
)


def test_whole_silhouettes_need_their_own_training():
    with pytest.raises(Refusal, match=r"train --solution transformer --option extent=whole$"):
        part("transformer").load(extent="whole")


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(Refusal, match="name_asserted is False"):
        part("transformer").load(name_asserted=False)


@pytest.mark.extras
def test_the_shipped_decoder_parts_crowded_glasses():
    solution, given = loaded("transformer"), example("crowded")
    answer = solution.find(given.picture)
    assert len(answer) == len(given.labels)
    assert min(best_ious(answer, given.labels)) > 0.9
    with pytest.raises(Refusal, match="trained for extent=visible"):
        part("transformer").load(shipped("transformer"), extent="whole")


@pytest.mark.extras
def test_the_shipped_decoder_finds_clear_glasses_in_a_large_picture(tmp_path):
    """By itself, as in weights that saw no photographs: otherwise it is given no colour."""
    shutil.copy(Path(shipped("transformer"), "decoder.safetensors"), tmp_path)
    solution = part("transformer").load(str(tmp_path), precision="float32")
    given = examiner.training(family="ordinary", arrangement=9001, condition="clear")[1]
    small = given.picture

    def doubled(pixels):
        return pixels.repeat(2, axis=0).repeat(2, axis=1)

    matrix = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ small.camera.matrix
    planes = {name: doubled(getattr(small, name)) for name in ("grey", "depth_mm", "colour")}
    large = replace(small, camera=replace(small.camera, matrix=matrix), **planes)
    labels = [examiner.Report(doubled(label.mask)) for label in given.labels]
    assert min(best_ious(solution.find(large), labels)) > 0.7


@pytest.mark.extras
def test_weights_of_format_1_give_the_masks_that_they_gave():
    solution = part("transformer").load(str(SAMPLES / "transformer-1"), precision="float32")
    assert_masks_of_format_1(solution.find(example().picture), "transformer")


@pytest.mark.extras
def test_glasses_without_places_are_refused_with_the_reason():
    given = example()
    given = replace(given, glasses=tuple({"kind": "unknown"} for _ in given.glasses))
    with pytest.raises(Refusal, match="has no x_mm, y_mm, height_mm, width_mm"):
        part("transformer.learning").lesson(given, part("pretrained.view").view_of(given.picture))


@pytest.mark.extras
@pytest.mark.parametrize("number", range(9000, 9004))
def test_depth_tells_which_pixels_of_true_silhouettes_are_hidden(number):
    given = example("crowded", number, "whole")
    solids = [(g["x_mm"], g["y_mm"], g["height_mm"], g["width_mm"] / 2) for g in given.glasses]
    silhouettes = np.array([label.mask for label in given.labels])
    truth = np.array([label.asserted for label in given.labels])
    hidden = part("transformer.segmenter").hidden
    named = hidden(silhouettes, np.array(solids), given.picture.points_mm)
    assert truth.sum() > 500
    assert (named & truth).sum() / (named | truth).sum() > 0.9


@pytest.mark.extras
def test_a_short_training_on_whole_silhouettes_learns_and_names_what_it_asserts(tmp_path):
    examples = examiner.training(family="crowded", count=1, extent="whole")
    part("transformer").train(examples, tmp_path, epochs=60)
    given, options = examples[1], {"weights": str(tmp_path), "extent": "whole", "threshold": 0.1}
    solution = part("transformer").load(**options)
    named = solution.find(given.picture)
    unnamed = part("transformer").load(**options, name_asserted=False).find(given.picture)
    assert np.mean(best_ious(named, given.labels)) > 0.6
    assert any(report.asserted.any() for report in named)
    for report, bare in zip(named, unnamed, strict=True):
        assert not (report.asserted & ~report.mask).any()
        assert (report.mask == bare.mask).all()
        assert bare.asserted is None
