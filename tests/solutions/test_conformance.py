"""What holds for every registered solution."""

from importlib.metadata import entry_points

import pytest

import examiner
from examiner.plugins.catalogue import GROUP, listing_of
from support.bop_scenes import write_scene
from support.program import examine, write

REGISTERED = [
    pytest.param(point.name, marks=[pytest.mark.extras] if listing_of(point).needs else [])
    for point in entry_points(group=GROUP)
]


def test_all_six_are_registered_and_listed():
    six = {"rules", "trained", "borrowed", "finetuned", "keeper", "transformer"}
    assert six <= {each.values[0] for each in REGISTERED}
    assert six <= set(examine("solutions").stdout.split())


@pytest.mark.parametrize("name", REGISTERED)
def test_it_sits_an_exam_within_the_default_limits_and_invents_no_glass(name, tmp_path):
    cell = write(tmp_path / "cell.toml", "[[stations]]\nposition_mm = [480, -260, 450]")
    empty = write(tmp_path / "empty.json", '{"glasses": []}')
    card = examiner.run(name, arrangement=9000, layout=empty, cell=cell, workers=1)
    assert card.failures == 0
    assert card.families["layout"].counts.false == 0
    assert card.solution.source_hash


@pytest.mark.parametrize("name", REGISTERED)
def test_it_refuses_to_take_depth_for_height(name, tmp_path):
    write_scene(tmp_path, posed=False)
    card = examiner.run(name, exam=tmp_path, in_process=True)
    reasons = [failure.reason for marks in card.arrangements for failure in marks.failures]
    assert len(reasons) == len(card.arrangements)
    assert all("no camera pose" in reason for reason in reasons)
