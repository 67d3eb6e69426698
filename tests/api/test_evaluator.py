"""Marking arrays in memory gives what `run` gives."""

import pickle
import random
import warnings

import numpy as np
import pytest

import examiner
from examiner import Doubt, Evaluator, Refusal, Report
from examiner.exam.rendered import RenderedExam
from support.hand_ins import marks
from support.program import examine

CHOICE = {"first": 9000, "count": 3, "set": {"min_pixels": 50}}


def find(picture):
    """Bands of height: some right and some not, and all equally sure, so that AP's ties matter."""
    level = np.ceil(np.maximum(picture.points_mm[..., 2] - 1, 0) / 120)
    return [*(Report(level == n, None, 0.5) for n in (1, 2)), level > 0, Doubt("glare")]


def filled(exam, *share):
    for name, picture in exam.pictures(*share):
        exam.add(name, find(picture))
    return exam


@pytest.fixture(scope="module")
def expected():
    card = examiner.run(find, **CHOICE)
    assert all(0 < family.coco.ap < 1 for family in card.families.values())
    return card


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_and_in_two_merged_halves_it_gives_runs_scorecard(expected, seed):
    exam = Evaluator(**CHOICE, name="find")
    pictures = random.Random(seed).sample(list(exam.pictures()), len(exam))
    halves = [pickle.loads(pickle.dumps(exam)) for _ in range(2)]
    for index, (name, picture) in enumerate(pictures):
        halves[index % 2].add(name, find(picture))
    one, other = (pickle.loads(pickle.dumps(half)) for half in halves)
    card = one.merge(other).scorecard()
    assert card.model_dump(exclude={"solution"}) == expected.model_dump(exclude={"solution"})


@pytest.mark.slow
def test_shares_hold_each_picture_once(expected):
    exam = Evaluator(**CHOICE)
    for share in range(4):
        exam.merge(filled(Evaluator(**CHOICE), share, 4))
    assert marks(exam.scorecard()) == marks(expected)


@pytest.mark.slow
def test_a_share_that_was_marked_without_coco_still_counts_in_ap(expected):
    exam = filled(Evaluator(**CHOICE), *np.array([0, 2]))
    exam.merge(filled(Evaluator(**CHOICE, coco=False), 1, 2))
    assert exam.scorecard().families == expected.families


@pytest.mark.slow
def test_the_next_epoch_draws_nothing_and_no_file_is_written(expected, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    exam = filled(Evaluator(**CHOICE))
    exam.reset()
    monkeypatch.setattr(RenderedExam, "scene", None)
    assert marks(filled(exam).scorecard()) == marks(expected)
    assert list(tmp_path.iterdir()) == []
    assert len(pickle.dumps(exam)) < 200_000


@pytest.mark.slow
def test_past_its_bound_it_keeps_the_first_scenes_and_draws_the_rest(expected, monkeypatch):
    exam, drawn, scene = filled(Evaluator(**CHOICE, cache_mb=3)), [], RenderedExam.scene
    exam.reset()
    monkeypatch.setattr(RenderedExam, "scene", lambda e, key: drawn.append(key) or scene(e, key))
    assert marks(filled(exam).scorecard()) == marks(expected)
    assert drawn == expected.exam.keys()[2:]  # three pictures of 6 bytes a pixel are 1.4 MB


@pytest.mark.slow
def test_spoiling_a_picture_or_an_answer_afterwards_changes_nothing(expected):
    exam = Evaluator(**CHOICE)
    for _ in range(2):
        exam.reset()
        for name, picture in exam.pictures():
            exam.add(name, answer := find(picture))
            picture.depth_mm[:] = picture.grey[:] = answer[2][:] = 0
    assert marks(exam.scorecard()) == marks(expected)


def test_a_second_or_bad_answer_is_refused_and_nothing_is_lost():
    exam, other = Evaluator(arrangement=10038), Evaluator(arrangement=10038)
    with pytest.raises(Refusal, match=r"ordinary-10038-1: .*transposed"):
        exam.add("ordinary-10038-1", np.zeros((320, 240), bool))
    exam.add("ordinary-10038-1", [])
    with pytest.raises(Refusal, match="answered twice"):
        exam.add("ordinary-10038-1", [])
    with pytest.raises(Refusal, match="no picture of this exam"):
        exam.add("ordinary-10038-4", [])
    with pytest.raises(Refusal, match="answered twice"):
        other.merge(exam).merge(exam)
    with pytest.raises(Refusal, match="different exams"):
        exam.merge(Evaluator(arrangement=1))
    with pytest.raises(Refusal, match="different contracts"):
        exam.merge(Evaluator(arrangement=10038, set={"keep": "by-place"}))


def test_unanswered_pictures_count_as_empty_with_a_warning_at_the_callers_line():
    exam = filled(Evaluator(**CHOICE, locate=False), 0, 2)
    with pytest.warns(UserWarning, match="No answer for 9 of the exam's 18 pictures") as caught:
        card = exam.scorecard()
    assert caught[0].filename == __file__
    assert [bool(each.counts.found) for each in card.arrangements] == [True, False] * 3
    with warnings.catch_warnings(action="error"):
        filled(exam, 1, 2).scorecard()


def test_its_names_are_the_stems_of_an_export(tmp_path):
    examine("export", tmp_path, "--arrangement=7", "--labels")
    exam = Evaluator(exam=tmp_path)
    assert {name for name, _ in exam.pictures()} == {p.stem for p in tmp_path.glob("ids/*")}
