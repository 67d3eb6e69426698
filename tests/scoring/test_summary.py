from dataclasses import replace

from examiner.scorecard import Spread
from examiner.scoring.summary import Entry, Tally, summarise
from support.painted import box, mark, scene

A, B, TABLE = box(10, 30, 10, 30), box(10, 30, 30, 50), box(40, 60, 0, 20)
ONE = scene([0], {1: A})


def family(arrangements):
    tally = Tally()
    for at, marks in reversed(list(enumerate(arrangements))):
        tally.add(Entry.of(marks), at)
    return tally.breakdown()


def test_median_and_worst_are_over_found_glasses():
    masks = [A, box(10, 25, 10, 30), box(10, 20, 10, 30) | box(40, 50, 0, 20), TABLE]
    summary = summarise(mark(ONE, {2: [mask]}) for mask in masks)
    assert summary.coverage == Spread(median=0.75, worst=0.5)
    assert summary.spill == Spread(median=0, worst=0.5)
    assert summary.score == (1 + 0.75) / (4 + 1)


def test_nothing_to_measure_is_null_and_nothing_found_scores_zero():
    nothing_found = summarise([mark(ONE, {})])
    assert (nothing_found.score, nothing_found.place_mm.median) == (0, None)
    assert summarise([mark(scene([], {}, kinds=[]), {})]).score is None


def test_blocks_are_twenty_consecutive_arrangements_and_then_the_rest():
    blocks = family([mark(ONE, {2: [A] * (n < 30)}) for n in range(45)]).blocks
    assert [(block.counts.put_out, block.score) for block in blocks] == [(20, 1), (20, 0.5), (5, 0)]


def test_on_a_mixed_table_each_glass_goes_to_its_kind_and_false_reports_to_none():
    mixed = scene([0, 0], {1: A, 2: B}, kinds=["tapered", "straight"])
    by_kind = family([mark(mixed, {2: [A, TABLE]})]).by_kind
    figures = {kind: (s.counts.found, s.counts.false, s.stake) for kind, s in by_kind.items()}
    assert figures == {"straight": (0, 0, 1), "tapered": (1, 0, 1), "mixed": (0, 1, 1)}


def test_the_share_missed_by_how_much_was_visible():
    half = scene([0], {1: A}, whole={1: A | B})
    bands = family([mark(half, {}), mark(half, {2: [A]}), mark(ONE, {2: [A]})]).by_visibility
    assert [(b.least, b.glasses, b.share_missed) for b in bands] == [
        (0, 0, None),
        (0.25, 0, None),
        (0.5, 2, 0.5),
        (0.75, 1, 0),
    ]


def test_without_silhouettes_nothing_is_said_of_how_much_was_visible():
    marks = mark(replace(ONE, has_silhouettes=False), {})
    assert (marks.glasses[0].whole_pixels, family([marks]).by_visibility) == ((), ())


def test_upright_glasses_alone_have_no_figures_by_pose():
    assert family([mark(ONE, {2: [A]})]).by_pose == {}


def test_a_glass_that_a_hand_held_camera_does_not_show_costs_nothing():
    table = scene([0, 0, 0], {1: A, 2: box(0, 9, 0, 9)})
    scores = [summarise([mark(replace(table, hand_held=h), {2: [A]})]).score for h in (False, True)]
    assert scores == [1 / 3, 1]
