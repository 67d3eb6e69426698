"""Reports that are mostly no glass never pay, and depth that is wrong or missing is told."""

import random
from dataclasses import replace

import numpy as np
import pytest

import examiner
from examiner import Contract, Report
from examiner.answers import Answer, CodedReport, decode
from examiner.exam.choose import choose_exam
from examiner.scene import Observation, View
from examiner.scorecard import SolutionIdentity
from examiner.scoring.evaluation import Evaluation, mark_scene
from examiner.scoring.mark import Marker
from examiner.scoring.match import in_order_of_content, shared_pixels
from support import painted
from support.painted import box, counted

SHAPE = (60, 80)
SMALL = examiner.Cell(camera={"width": 80, "height": 60})
A, TABLE = box(10, 30, 10, 30), box(40, 60, 0, 20)
BORROWER = TABLE | box(10, 11, 10, 11)
ONE = painted.scene([0], {1: A})


@pytest.mark.parametrize("station", [1, 2, 3])
def test_a_square_of_table_that_borrows_a_pixel_costs_as_a_false_one(station):
    small = box(40, 52, 0, 12) | box(10, 11, 10, 11)
    marks = painted.mark(ONE, {2: [A]} | {station: [small, A] if station == 2 else [small]})
    assert (marks.earnings, marks.stake, marks.counts.stray, marks.counts.false) == (1, 2, 1, 0)
    assert marks.strays_in_stake == (station != 2)  # at the due station it is surplus already


@pytest.mark.parametrize("station", [1, 2, 3])
def test_a_duplicate_costs_at_every_station(station):
    halves = [box(10, 20, 10, 30), box(20, 30, 10, 30)]
    marks = painted.mark(ONE, {1: [A], 2: [A], 3: [A]} | {station: [A, *halves]})
    assert (marks.earnings, marks.stake, marks.counts.surplus) == (1, 3, 2)
    assert marks.counts.split == (station == 2)  # the book counts it at the chosen station alone


def test_a_large_mask_of_mostly_table_costs_but_displaces_no_good_one():
    good, large = box(10, 26, 10, 30), A | box(35, 60, 0, 80)
    marks = painted.mark(ONE, {2: [large, good]})
    assert (marks.earnings, marks.stake, marks.counts.split) == (0.8, 2, 1)
    assert (marks.glasses[0].pixels, marks.glasses[0].spill) == (320, 0)


@pytest.mark.parametrize(("rows", "outlined"), [(5, 0), (10, 0), (11, 1)])
def test_a_speck_is_found_but_only_over_half_is_outlined(rows, outlined):
    counts = painted.mark(ONE, {2: [box(10, 10 + rows, 10, 30)]}).counts
    assert (counts.found, counts.outlined) == (1, outlined)


def test_a_report_that_lies_mostly_in_an_ignored_region_counts_for_nothing():
    views = [replace(v, truth=replace(v.truth, ignored=[TABLE])) for v in ONE.views]
    with_crowd = replace(ONE, views=tuple(views))
    mostly, half = box(40, 60, 9, 29), box(40, 60, 10, 30)
    assert counted(painted.mark(with_crowd, {2: [A, mostly]})) == {"put_out": 1, "found": 1}
    assert painted.mark(with_crowd, {2: [A, half]}).counts.false == 1


def test_a_solution_that_gives_no_mask_is_told_that_lengths_are_mm():
    in_metres = examiner.run(lambda picture: picture.depth_mm < 0.445, arrangement=0)
    assert any("no mask in any picture" in note and " mm" in note for note in in_metres.notes)
    in_mm = examiner.run(lambda picture: picture.depth_mm < 445, arrangement=0)
    assert not any("no mask" in note for note in in_mm.notes)


def test_half_is_not_over_half_and_the_clause_moves_it():
    assert painted.mark(ONE, {1: [A | TABLE]}).counts.stray == 0
    assert painted.mark(ONE, {1: [A | TABLE]}, stray_share=0.49).counts.stray == 1
    assert counted(painted.mark(ONE, {2: [BORROWER]}, stray_share=1)) == {"put_out": 1, "found": 1}


def test_a_stray_earns_nothing_by_asserting_the_glass():
    sly = Report(A | box(40, 50, 0, 11), asserted=A & ~box(10, 11, 10, 11))
    assert painted.mark(ONE, {2: [sly]}, extent="whole", stray_share=1).earnings == 400 / 510
    assert painted.mark(ONE, {2: [sly]}, extent="whole").earnings == 0


def mostly_no_glass(view, chance):
    """Some table, perhaps with pixels of any glasses, perhaps asserting a whole one."""
    ids, mask = view.truth.ids, np.zeros(SHAPE, bool)
    bare, glass = np.flatnonzero(ids == 0), np.flatnonzero(ids == chance.randint(1, 4))
    size = chance.choice([6, 11, 30, 200, 1500])
    borrowed = min(chance.choice([0, 1, size // 2, size - 1]), len(glass))
    mask.flat[chance.sample(bare.tolist(), size) + glass[:borrowed].tolist()] = True
    hidden = view.truth.silhouette(chance.randint(1, 4)) & ~mask & (chance.random() < 0.4)
    return Report(mask | hidden, hidden, chance.choice([None, 0.1, 0.9])), size + borrowed


@pytest.mark.parametrize("seed", range(24))
def test_adding_a_report_that_is_mostly_no_glass_lowers_the_score(seed):
    chance = random.Random(seed)
    contract = Contract(
        min_pixels=10,
        keep=chance.choice(["nearest-reporting", "nearest-only", "by-place"]),
        extent=chance.choice(["visible", "whole"]),
        min_confidence=chance.choice([0, 0.5]),
        min_visible_pixels=chance.choice([0, 0, 300]),
    )
    exam = choose_exam(family=chance.choice(["ordinary", "crowded"]), arrangement=seed, cell=SMALL)
    marker = Marker(exam.scene(exam.identity.keys()[0]), contract, locate=False)
    reports = [
        [Report(np.roll(r.decoded(SHAPE).mask, chance.choice([0, 1, 4]), 0)) for r in each.values()]
        for each in marker.perfect
    ]
    reports = [chance.sample(each, max(len(each) - chance.randint(0, 2), 0)) for each in reports]

    def score(given):
        marks = marker.mark([Answer.of(SHAPE, each) for each in given])
        return marks.earnings / max(marks.stake, 1)

    for _ in range(25):
        station, before = chance.randrange(3), score(reports)
        report, seen = mostly_no_glass(marker.scene.views[station], chance)
        more = [each + [report] * (n == station) for n, each in enumerate(reports)]
        set_aside = seen < 10 or (report.confidence or 1) < contract.min_confidence
        assert score(more) == before if set_aside or not before else score(more) < before
        reports = more if chance.random() < 0.15 else reports


@pytest.mark.parametrize("seed", range(5))
def test_counting_and_ordering_on_the_codes_agree_with_plain_numpy(seed):
    chance = np.random.default_rng(seed)
    masks = [chance.random((7, 9)) < share for share in (0, 0.05, 0.05, 0.3, 0.5, 0.5, 0.9, 1)]
    reports = [CodedReport.of(Report(mask)) for mask in chance.permutation(masks)]
    codes, masks = [r.mask for r in reports], [decode(r.mask, (7, 9)) for r in reports]
    assert shared_pixels(codes, codes, (7, 9)) == [[(a & b).sum() for b in masks] for a in masks]
    by_bits = sorted(reports, key=lambda r: decode(r.mask, (7, 9)).tobytes("F"), reverse=True)
    assert in_order_of_content(reports, (7, 9)) == by_bits


def floor_with_depth(on_glass, **clauses):
    """The floor's figures where the camera reads this on glass."""
    exam, contract = choose_exam(family="ordinary", count=4, first=0), Contract(**clauses)
    evaluation = Evaluation(exam.identity, contract, coco=True)
    for scene in map(exam.scene, exam.identity.keys()):
        views = []
        for view in scene.views:
            exact = view.observed.depth_mm
            seen = Observation(np.where(view.truth.ids > 0, on_glass(exact), exact))
            views.append(View(view.camera, view.truth, lambda seen=seen: seen))
        marker = Marker(replace(scene, views=tuple(views)), contract)
        evaluation.add(mark_scene(marker, marker.floor_answers)[1])
    return evaluation.overview(SolutionIdentity(name="floor"))


@pytest.mark.parametrize("keep", ["nearest-reporting", "nearest-only", "by-place"])
def test_perfect_masks_score_100_where_glass_gives_no_depth(keep):
    card = floor_with_depth(lambda depth: depth * np.nan, keep=keep)
    counts = card.overall.counts
    assert (card.score, counts.found, counts.unplaced) == (1, counts.put_out, counts.put_out)
    assert (card.overall.place_mm.median, card.overall.placed) == (None, 1)
    assert ["no place for" in note and "stations" not in note for note in card.notes] == [True]


@pytest.mark.parametrize("wrong", [lambda d: d * 0 + 450, lambda d: d * 0 + 520, lambda d: d + 120])
def test_depth_that_sees_through_glass_gets_a_note_and_outlines_do_not_need_it(wrong):
    notes = " ".join(floor_with_depth(wrong).notes)
    assert "depth on glass looks wrong" in notes
    assert "rescore RUN --set step=outline" in notes


def test_right_depth_gets_no_note_and_placed_owes_nothing_to_the_step():
    for step in ("rim-mean", "fitted", "outline"):
        card = floor_with_depth(lambda depth: depth, step=step)
        assert (card.notes, card.overall.placed, card.overall.right) == ((), 1, 1)


def test_a_foot_that_is_all_that_shows_is_not_misread():
    glasses = examiner.run("floor", arrangement=10038).arrangements[0].glasses
    assert [glass.misread for glass in glasses] == [False] * 4
