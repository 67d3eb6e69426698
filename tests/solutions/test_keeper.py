import numpy as np
import pytest

import examiner
from examiner import Doubt
from support.borrowing import (
    assert_sees_nothing_on_a_bare_table,
    best_ious,
    example,
    from_above,
    part,
    reports_in,
    shipped,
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

    part("keeper.outlines").outlines_of(from_above(height), prompt)
    assert asked == [150, 100, 80]


def test_two_glasses_measure_wider_than_one_and_show_a_second_lid():
    height = three_blocks()
    ruler = part("keeper.measures").Ruler(from_above(height))
    one, two, table = (ruler.measure(outline(m)) for m in (height > 120, height > 90, height == 0))
    longest_side, second_lid = 5, 11
    # 38 pixel centres remain once the edge is dropped, 300 mm from the lens; the widest kind is 90.
    assert one[longest_side] == pytest.approx(37 * 300 / 277 / 90, abs=1e-3)
    assert two[longest_side] > 1.8 * one[longest_side]
    assert one[second_lid] == 0 < two[second_lid]
    assert table.shape == one.shape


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
    outlines = [outline(mask) for mask in (height > 90, height == 80, height == 80)]
    chances = np.array([[0.1, 0.1, 0.8], [0.6, 0.4, 0], [0.9, 0.1, 0]])
    choose = part("keeper.choosing").choose
    report, doubt = choose(outlines, chances, from_above(height), 0.5)
    assert (report.mask == (height == 80)).all()
    assert (report.confidence, doubt) == (0.9, Doubt("several glasses in one outline"))
    assert choose(outlines, chances, from_above(height), 0.95) == [Doubt("unsure outline"), doubt]


@pytest.mark.extras
def test_the_shipped_keeper_finds_each_glass_once():
    solution, given = part("keeper").load(shipped("keeper")), example()
    answer = solution.find(given.picture)
    assert len(reports_in(answer)) == len(given.labels)
    assert min(best_ious(answer, given.labels)) > 0.9
    assert_sees_nothing_on_a_bare_table(solution)


@pytest.mark.extras
def test_a_short_training_learns_its_own_pictures(tmp_path):
    examples = examiner.training(family="ordinary", count=1)
    part("keeper").train(examples, tmp_path)
    answer = part("keeper").load(str(tmp_path)).find(examples[1].picture)
    assert min(best_ious(answer, examples[1].labels)) > 0.8
