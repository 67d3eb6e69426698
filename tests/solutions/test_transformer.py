import numpy as np
import pytest

import examiner
from examiner import Refusal
from support.borrowing import (
    assert_sees_nothing_on_a_bare_table,
    best_ious,
    example,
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
    solution, given = part("transformer").load(shipped("transformer")), example("crowded")
    answer = solution.find(given.picture)
    assert len(answer) == len(given.labels)
    assert min(best_ious(answer, given.labels)) > 0.9
    assert_sees_nothing_on_a_bare_table(solution)
    with pytest.raises(Refusal, match="trained for extent=visible"):
        part("transformer").load(shipped("transformer"), extent="whole")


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
    assert_sees_nothing_on_a_bare_table(solution)
