"""What must hold for any answers at all, and for the floor on the standard exam."""

import random

import numpy as np
import pytest

import examiner
from examiner import Contract, Report
from examiner.answers import Answer, decode
from examiner.exam.choose import choose_exam
from examiner.scene import Key
from examiner.scoring.mark import Marker

EXAM = choose_exam(family="crowded", first=0)
SHAPE = (240, 320)
CONTRACTS = [
    Contract(),
    Contract(keep="by-place"),
    Contract(keep="nearest-only", min_confidence=0.3),
    Contract(extent="whole", min_visible_fraction=0.7),
]


def marked(marker, answers):
    return marker.mark([Answer.of(SHAPE, reports) for reports in answers])


def rough_answers(marker, chance):
    """The floor's masks, some dropped, moved, joined, halved, repeated or partly asserted."""
    answers = []
    for perfect in marker.perfect:
        masks, reports = [decode(report.mask, SHAPE) for report in perfect.values()], []
        for mask in masks:
            for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
                rough = np.roll(mask, chance.choice([0, 0, 3, -3, 90]), chance.choice([0, 1]))
                rough = rough | chance.choice(masks) if chance.random() < 0.2 else rough
                asserted = rough & chance.choice(masks) if chance.random() < 0.2 else None
                reports.append(Report(rough, asserted, chance.choice([None, 0.2, 0.9])))
        answers.append(reports)
    return answers


@pytest.fixture(params=range(16))
def case(request):
    chance = random.Random(request.param)
    marker = Marker(EXAM.scene(Key("crowded", request.param)), CONTRACTS[request.param // 4])
    return marker, rough_answers(marker, chance), chance


def without_places(case):
    """The score owes nothing to `locate`, which takes most of the time."""
    marker, *rest = case
    return Marker(marker.scene, marker.contract, locate=False), *rest


def test_the_order_of_reports_never_matters(case):
    marker, answers, chance = case
    shuffled = [chance.sample(reports, len(reports)) for reports in answers]
    assert marked(marker, shuffled) == marked(marker, answers)


def test_every_glass_is_found_missed_or_ignored(case):
    marker, answers, _ = without_places(case)
    counts = marked(marker, answers).counts
    assert counts.found + counts.missed + counts.ignored == counts.put_out
    assert counts.put_out == len(marker.scene.glasses)


def test_a_floor_mask_covers_all_and_spills_nothing(case):
    found = [glass for glass in case[0].floor.glasses if glass.status == "found"]
    assert {(g.coverage, g.spill, g.iou, g.place_excess_mm) for g in found} == {(1, 0, 1, 0)}


def test_withholding_a_glasss_only_true_report_at_a_station_never_raises_the_score(case):
    marker, answers, _ = without_places(case)
    full, tried = marked(marker, answers), 0
    for station, reports in enumerate(answers):
        ids = marker.scene.views[station].truth.ids
        seen = [r.mask if r.asserted is None else r.mask & ~r.asserted for r in reports]
        owned = [np.bincount(ids[mask], minlength=9)[1:] for mask in seen]
        owners = [each.argmax() + 1 if each.any() else 0 for each in owned]
        for index, owner in enumerate(owners):
            is_stray = 2 * owned[index].sum() < seen[index].sum()
            if owner and owners.count(owner) == 1 and not is_stray:
                fewer = [*answers]
                fewer[station] = reports[:index] + reports[index + 1 :]
                marks, tried = marked(marker, fewer), tried + 1
                assert marks.earnings / marks.stake <= full.earnings / full.stake
    assert tried


def test_an_added_duplicate_stray_or_false_report_never_raises_the_score(case):
    marker, answers, chance = without_places(case)
    before = marked(marker, answers)
    for _ in range(12):
        station = chance.choice([n for n, reports in enumerate(answers) if reports])
        ids, given = marker.scene.views[station].truth.ids, chance.choice(answers[station])
        table = (ids == 0) & (np.arange(SHAPE[1]) < chance.randint(120, 320))
        seen = given.mask if given.asserted is None else given.mask & ~given.asserted
        owner = np.bincount(ids[seen], minlength=2)[1:].argmax() + 1
        extras = [given, Report(table), Report(table | (ids == owner))]
        is_marked = (given.confidence or 1) >= marker.contract.min_confidence
        if is_marked and 2 * np.count_nonzero(ids[seen]) >= seen.sum():
            extras.append(Report(seen & (ids == owner)))  # the best part of it, again
        more = [*answers]
        more[station] = [*answers[station], chance.choice(extras)]
        after = marked(marker, more)
        assert after.earnings * before.stake <= before.earnings * after.stake


def tiles(picture):
    rows, columns = np.indices(picture.grey.shape)
    return rows // 40 * 8 + columns // 40 + 1


@pytest.mark.parametrize("blind", [tiles, lambda picture: np.ones(picture.grey.shape, bool)])
def test_blind_answers_find_glasses_and_score_nothing(blind):
    for family in examiner.run(blind, count=8, coco=False, locate=False).families.values():
        assert family.counts.found > 0
        assert family.score < 0.01


@pytest.mark.slow
def test_the_floor_on_the_standard_exam():
    families = examiner.run("floor", workers=1).families
    assert 4 <= families["ordinary"].place_mm.median <= 9
    assert families["crowded"].place_mm.median < 1.5
    for family in families.values():
        assert (len(family.by_kind), len(family.blocks), family.coco.ap) == (4, 5, 1)
        assert {(k.coverage.worst, k.spill.worst) for k in family.by_kind.values()} == {(1, 0)}
        assert family.by_kind == family.floor.by_kind
