from dataclasses import replace

import numpy as np
import pytest

import examiner
from examiner import Doubt
from support.borrowing import (
    assert_masks_of_format_1,
    best_ious,
    example,
    from_above,
    marks_of_photograph,
    part,
    photographs,
    reports_in,
    usual_answer,
    view_from_above,
)


def three_blocks():
    """Two that touch, at different heights, and one apart."""
    height = np.zeros((60, 120))
    height[10:50, 10:50], height[15:45, 50:80], height[20:40, 90:110] = 150, 100, 80
    return height


def outline(mask):
    return part("keeper.outlines").Outline(np.where(mask, 8, -8).astype(np.float32), mask, 0.9)


def test_each_surface_is_prompted_once_even_if_an_outline_swallows_it():
    height, asked = three_blocks(), []

    def prompt(column, row):
        asked.append(height[row, column])
        return np.where(height > 0, 8.0, -8.0)[None], [0.9]

    part("keeper.outlines").outlines_of(
        part("keeper.outlines").promising(view_from_above(height)), prompt
    )
    assert asked == [150, 100, 80]


def test_two_glasses_measure_wider_than_one_and_show_a_second_lid():
    height = three_blocks()
    ruler = part("keeper.measures").Ruler(view_from_above(height))
    one, two, table = (ruler.measure(outline(m)) for m in (height > 120, height > 90, height == 0))
    longest_side, second_lid = 5, 11
    # 38 pixel centres remain once the edge is dropped, 300 mm from the lens; the widest kind is 90.
    assert one[longest_side] == pytest.approx(37 * 300 / 277 / 90, abs=1e-3)
    assert two[longest_side] > 1.8 * one[longest_side]
    assert one[second_lid] == 0 < two[second_lid]
    assert table.shape == one.shape


def test_a_rim_in_the_colour_picture_is_prompted_and_measured_though_nothing_stands():
    out = np.hypot(*(np.indices((240, 320)) - [[[100]], [[200]]]))
    colour = np.dstack([np.where(abs(out - 30) < 1.5, 200, 120)] * 3).astype(np.uint8)
    view = part("pretrained.view").view_of(replace(from_above(0 * out), colour=colour))
    asked = []

    def prompt(column, row):
        asked.append(out[row, column])
        return np.where(out < 33, 8.0, -8.0)[None], [0.9]

    part("keeper.outlines").outlines_of(part("keeper.outlines").promising(view), prompt)
    assert asked[0] < 3
    ruler, longest_side = part("keeper.measures").Ruler(view), 5
    # 60 pixels across, at the kind's middle height of 117.5 mm; the widest kind is 90.
    glass, table = (ruler.measure(outline(mask)) for mask in (out < 31.5, out > 33))
    assert glass[longest_side] == pytest.approx(60 * (450 - 117.5) / 277 / 90, rel=0.03)
    assert table[longest_side] == 0


@pytest.mark.extras
def test_the_right_call_on_an_outline():
    ids, verdict = np.repeat(np.uint8([0, 1, 2]), 10), part("keeper.learning").verdict
    at = np.arange(30)
    assert verdict((at >= 10) & (at < 18), ids) == pytest.approx([0.8, 0.2, 0])
    assert verdict((at >= 10) & (at < 14), ids) == [0, 1, 0]
    assert verdict(at < 10, ids) == [0, 1, 0]
    assert verdict(at >= 10, ids) == [0, 0, 1]


@pytest.mark.extras
def test_what_it_cannot_call_is_a_doubt():
    height = three_blocks()
    masks = [height > 90, height == 80, height == 80]
    chances = np.array([[0.1, 0.1, 0.8], [0.6, 0.4, 0], [0.9, 0.1, 0]])
    choose, several = part("keeper.choosing").choose, Doubt("several glasses in one outline")
    assert choose(masks, chances, 0.5) == ([2], [several])
    assert choose(masks, chances, 0.95) == ([], [Doubt("unsure outline"), several])


@pytest.mark.extras
def test_the_shipped_keeper_finds_each_glass_once():
    answer, given = usual_answer("keeper"), example()
    assert len(reports_in(answer)) == len(given.labels)
    assert min(best_ious(answer, given.labels)) > 0.9
    assert_masks_of_format_1(answer, "keeper")


@pytest.mark.extras
def test_a_short_training_learns_its_own_pictures(tmp_path):
    examples = examiner.training(family="ordinary", count=1)
    part("keeper").train(examples, tmp_path)
    keeper = part("keeper").load(str(tmp_path))
    answer = keeper.find(examples[1].picture)
    assert min(best_ious(answer, examples[1].labels)) > 0.8
    with pytest.raises(examiner.CannotSit, match="need depth"):
        keeper.find(photographs()[0].picture)


@pytest.mark.extras
def test_the_shipped_keeper_outlines_the_glasses_in_a_photograph():
    outlined, false = marks_of_photograph("keeper")
    assert outlined >= 3
    assert false <= 1


@pytest.mark.extras
def test_a_training_on_one_photograph_learns_it_and_cannot_read_depth(tmp_path, monkeypatch):
    [given] = photographs()
    monkeypatch.setattr(part("photo.learning"), "_LEAST_STEPS", 100)
    monkeypatch.setattr(part("photo.lessons"), "WHOLE_PATCHES", (600, 601))
    monkeypatch.setattr(part("photo.reader"), "_PATCHES", 600)
    part("keeper").train(photographs(), tmp_path)
    keeper = part("keeper").load(str(tmp_path))
    assert np.median(best_ious(keeper.find(given.picture), given.labels)) > 0.6
    with pytest.raises(examiner.CannotSit, match="need colour"):
        keeper.find(example().picture)
