"""Training examples, as a data loader uses them."""

import json
import pickle
import random

import numpy as np
import pytest

import examiner
from examiner import Refusal
from examiner.simulation import sensors
from examiner.simulation import tracer as traced
from support.program import examine, write

SMALL = examiner.Cell(camera={"width": 80, "height": 60})


def same(one, other):
    pairs = [(one.ids, other.ids), (one.picture.grey, other.picture.grey)]
    return (
        all(np.array_equal(*pair) for pair in pairs)
        and np.array_equal(one.picture.depth_mm, other.picture.depth_mm, equal_nan=True)
        and (one.glasses, one.picture.station) == (other.glasses, other.picture.station)
    )


def test_shuffled_access_draws_one_picture_and_gives_what_iterating_does(monkeypatch):
    examples = examiner.training(first=2, count=1, condition=["exact", "cluttered"])
    in_order, drawn, render = list(examples), [], sensors.render_all
    monkeypatch.setattr(sensors, "render_all", lambda g, c, *a: drawn.extend(c) or render(g, c, *a))
    for index in random.Random(0).sample(range(18), 18):
        assert same(examples[index], in_order[index])
    assert len(drawn) == len(examples) == 18


def test_slices_and_pickles_hold_the_same_examples():
    examples = examiner.training(count=2)
    examples.progress = lambda *_: None
    every = list(examples)
    part = pickle.loads(pickle.dumps(examples[2:][::-3]))
    assert len(part) == 6
    assert all(map(same, part, every[2:][::-3]))
    assert same(next(iter(part)), every[-1])
    with pytest.raises(IndexError):
        part[6]


def test_a_traced_arrangement_is_traced_once_and_is_the_exams(monkeypatch):
    choice = {"condition": "clear", "family": "packed", "arrangement": 3, "cell": SMALL}
    sat = [picture for _, picture in examiner.Evaluator(**choice).pictures()]
    calls, trace = [], traced.trace
    monkeypatch.setattr(traced, "trace", lambda *a, **k: calls.append(1) or trace(*a, **k))
    for index in (2, 0, 1, 2):
        picture = examiner.training(**choice)[index].picture
        assert picture.zone_mm == sat[index].zone_mm
        assert np.array_equal(picture.colour, sat[index].colour)
        assert np.array_equal(picture.depth_mm, sat[index].depth_mm, equal_nan=True)
    assert len(calls) == 1


def test_arrangements_are_the_examples_by_table_and_can_be_chosen_by_colour():
    examples = examiner.training(count=1, condition=["noisy", "clear"], cell=SMALL)
    assert [len(examples.arrangements(colour=c)) for c in (None, False, True)] == [5, 3, 2]
    assert all(map(same, examples.arrangements(colour=False)[1], examples[3:6]))
    assert len(examples[3:9].arrangements()) == 2


def test_each_arrangement_is_varied_in_its_own_way_and_always_the_same():
    def lift(cell, random):
        return {"stations": [{"position_mm": [480, -260, random.uniform(500, 600)]}]}

    varied = examiner.training(count=2, cell=SMALL).arrangements(lift)
    heights = [example.picture.camera.pose[2, 3] for [example] in varied]
    assert len(set(heights)) == 6
    assert all(500 < height < 600 for height in heights)
    assert same(varied[4][0], varied[4][0])
    assert varied[4][0].ids.shape == (60, 80)


def test_a_variation_that_cannot_be_set_is_dropped_and_a_held_out_one_refused():
    examples = examiner.training(count=1, cell=SMALL)
    cramped = {"zone": {"x_mm": [480, 481], "y_mm": [-260, -259]}}
    assert same(examples.arrangements(lambda cell, random: cramped)[0][0], examples[0])
    cloth = {"sensor": {"model": "traced"}, "look": {"surface": "patterned"}}
    with pytest.raises(Refusal, match="holds out"):
        examples.arrangements(lambda cell, random: cloth)[0]


def test_the_record_has_a_solutions_families_and_variations(tmp_path):
    source = """
TRAINING_FAMILIES = ("crowded", "assorted")
def brighter(cell, random):
    'Twice the light.'
    return {"look": {"exposure": 2}}
def train(examples, folder):
    examples.arrangements(brighter)
    examples[:3].arrangements(brighter)
"""
    learner = write(tmp_path / "learner.py", source)
    examine("train", "--solution", learner, "--condition=clear", "--out", tmp_path / "weights")
    record = json.loads((tmp_path / "weights" / "training.json").read_text())
    assert [span["family"] for span in record["arrangements"]] == ["assorted"]
    assert record["variations"] == ["Twice the light."]


def test_the_held_out_condition_is_refused(tmp_path):
    with pytest.raises(Refusal, match="held out"):
        examiner.training(condition=["noisy", "bar"], count=1)
    file = write(tmp_path / "m.py", "def train(examples, folder): pass")
    assert "held out" in examine("train", "--solution", file, "--condition=bar", status=2).stderr


@pytest.mark.parametrize("given", ["exam", "layout"])
def test_a_scorecard_warns_if_it_was_fitted_on_its_own_exam(tmp_path, given):
    source = """
        def train(examples, folder):
            (folder / "count").write_text(str(len(examples)))
        def load(weights):
            return lambda picture: []
    """
    file, weights, path = write(tmp_path / "m.py", source), tmp_path / "w", tmp_path / given
    if given == "exam":
        examine("export", path, "--format=bop", "--labels", "--arrangement=1")
    else:
        write(path / "empty.json", '{"glasses": []}')
    examine("train", "--solution", file, f"--{given}", path, "--out", weights)
    assert (weights / "count").read_text() == "3"
    sitting = {"option": {"weights": weights}, "in_process": True}
    assert "this very exam" in examiner.run(file, **sitting, **{given: path}).notes[0]
    assert "this very exam" not in str(examiner.run(file, **sitting, arrangement=2).notes)


def test_an_export_of_test_numbers_is_no_way_round(tmp_path):
    examine("export", tmp_path, "--format=bop", "--labels", "--answer-key", "--arrangement=10038")
    with pytest.raises(Refusal, match="10038 is a test number"):
        examiner.training(exam=tmp_path)
    with pytest.raises(Refusal, match="10038 is a test number"):
        examiner.training(exam=next(tmp_path.glob("*/")))


def test_a_bop_export_of_the_standard_cell_is_no_other_cell(tmp_path):
    examine("export", tmp_path, "--format=bop", "--labels", "--arrangement=9000")
    assert "another cell" not in str(examiner.run("trained", exam=tmp_path).notes)


@pytest.mark.extras
def test_a_data_loader_with_spawned_workers_takes_it():
    from torch.utils.data import DataLoader

    examples = examiner.training(count=1)[:4]
    options = {"num_workers": 2, "multiprocessing_context": "spawn", "collate_fn": list}
    loaded = [example for batch in DataLoader(examples, 2, **options) for example in batch]
    assert len(loaded) == 4
    assert all(map(same, loaded, examples))


def test_no_flipped_bit_of_a_kept_picture_is_believed(monkeypatch, tmp_path):
    monkeypatch.setattr("examiner.exam.example.user_cache_path", lambda name: tmp_path)
    examples = examiner.training(condition="clear", family="ordinary", count=1, cell=SMALL)
    wanted = examples[0]
    [file] = tmp_path.rglob("*.npz")
    sound = file.read_bytes()
    shape, order = sound.index(b"shape") + 9, sound.index(b"descr") + 9
    for at in (6, 8, shape, order, order + 1, 1000, len(sound) - 30):
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 2]) + sound[at + 1 :])
        assert same(examples[0], wanted)


@pytest.mark.parametrize("name", ["family", "arrangement", "condition", "layout"])
def test_an_empty_choice_is_refused(name):
    with pytest.raises(Refusal, match=f"{name} is empty"):
        examiner.training(**{name: []})


def test_severity_is_as_for_an_exam():
    choice = {"family": "ordinary", "arrangement": 1, "severity": 2}
    _, sat = next(iter(examiner.Evaluator(**choice).pictures()))
    given = examiner.training(**choice)[0].picture
    assert np.array_equal(given.depth_mm, sat.depth_mm, equal_nan=True)
