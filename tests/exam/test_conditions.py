import hashlib
import json
import pickle
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from examiner import Cell, Refusal
from examiner.exam.choose import choose_exam
from examiner.exam.conditions import CONDITIONS, cell_under, refuse_held_out
from examiner.exam.rendered import RenderedExam
from examiner.identity import ExamIdentity, fingerprint
from examiner.scene import Key
from examiner.simulation.given import from_recipe
from examiner.simulation.sensors.traced import Look
from support.program import examine, write

KEY = Key("ordinary", 7)


def depths(exam, key=KEY, stations=(1, 2, 3)):
    scene = exam.scene(key)
    return {station: scene.picture(station).depth_mm.tobytes() for station in stations}


def test_a_condition_keeps_its_clutter_and_pictures_for_ever():
    """These values are a promise to users. If one changes, mend the code, not the value."""
    exam = choose_exam(
        family=["ordinary", "packed", "assorted"], first=0, count=20, condition="cluttered"
    )
    tables = [[o.entry() for o in exam.others(k, exam.layout(k))] for k in exam.identity.keys()]
    pictures = b"".join(depths(exam).values())
    assert (exam.seed(KEY), fingerprint(tables), hashlib.sha256(pictures).hexdigest()[:16]) == (
        166184368191366,
        "34db77e0e1278c25",
        "6cb78d6451cc229a",
    )
    assert [choose_exam(condition=c).identity.fingerprint for c in CONDITIONS[:3]] == [
        "8ce4baa186b6eea1",
        "cd38e49c582bf67f",
        "c51ff44c2f7fd268",
    ]


TRACED = {
    "clear": {
        "fingerprints": ("99f8132423a7e5b7", "75194d3e2ab088c5"),
        "quarters": [[156, 126, 108], [151, 115, 89], [144, 113, 93], [144, 111, 88]],
        "glass": [157, 131, 117],
        "contrast": [9.8, 9.8, 11.0],
        "unread": (0.31, 0.017),
    },
    "bar": {
        "fingerprints": ("869e55323d016f79", "474cfca1e4550cf4"),
        "quarters": [[162, 192, 192], [163, 194, 192], [145, 175, 179], [154, 180, 192]],
        "glass": [160, 176, 191],
        "contrast": [46.4, 34.0, 53.9],
        "unread": (0.43, 0.062),
    },
}


@pytest.mark.parametrize(("condition", "pinned"), TRACED.items(), ids=list(TRACED))
def test_a_traced_condition_keeps_its_clutter_and_pictures_for_ever(condition, pinned):
    """A promise too. Rays round differently on each processor, so pictures are held by means."""
    exam = choose_exam(
        family=["ordinary", "packed", "assorted"], first=0, count=5, condition=condition
    )
    tables = [[o.entry() for o in exam.others(k, exam.layout(k))] for k in exam.identity.keys()]
    whole = choose_exam(condition=condition).identity.fingerprint
    assert (whole, fingerprint(tables)) == pinned["fingerprints"]

    small = Cell(camera={"width": 160, "height": 120})
    [view] = choose_exam(arrangement=7, condition=condition, cell=small).scene(KEY, only=2).views
    colour, depth_mm, glass = view.observed.colour, view.observed.depth_mm, view.truth.ids > 0
    quarters = colour.reshape(2, 60, 2, 80, 3).mean(axis=(1, 3)).reshape(4, 3)
    assert quarters == pytest.approx(np.array(pinned["quarters"]), abs=1.5)
    assert colour[glass].mean(axis=0) == pytest.approx(pinned["glass"], abs=2)
    assert colour[~glass].std(axis=0) == pytest.approx(pinned["contrast"], rel=0.05)
    assert np.isnan(depth_mm[glass]).mean() == pytest.approx(pinned["unread"][0], abs=0.04)
    assert np.isnan(depth_mm[~glass]).mean() == pytest.approx(pinned["unread"][1], abs=0.01)
    # OpenCV 4.10 and 5.1 put the table 0.7 mm apart here. 1 mm is 1/30 of a pixel of disparity.
    assert np.nanmedian(depth_mm[~glass]) == pytest.approx(449.3, abs=1)


def test_what_is_not_used_leaves_no_trace_and_what_is_used_is_written_whole():
    plain = choose_exam(arrangement=7).identity.model_dump()
    assert list(plain["cell"]) == ["zone", "camera", "stations", "kinds"]
    assert (
        choose_exam(arrangement=7, condition="exact").identity.fingerprint == plain["fingerprint"]
    )
    clear = cell_under("clear").model_dump(exclude_defaults=True)
    assert clear["look"] == Look().model_dump() and clear["sensor"]["baseline_mm"] == 50


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_printed_cell_is_the_condition(tmp_path, condition):
    text = examine("cell", "--condition", condition).stdout
    assert cell_under(None, write(tmp_path / "c.toml", text)) == cell_under(condition)
    assert list(tomllib.loads(text)["look"]) == list(Look.model_fields)
    identity = choose_exam(condition=condition).identity
    assert identity.condition == condition
    families = ["service"] if condition in ("room", "dining") else ["ordinary", "packed"]
    assert [span.family for span in identity.arrangements] == families
    assert ExamIdentity.model_validate_json(identity.model_dump_json()) == identity


def test_the_plain_printed_cell_undoes_no_condition(tmp_path):
    file = write(tmp_path / "c.toml", examine("cell").stdout)
    assert cell_under("bar", file) == cell_under("bar", Cell()) == cell_under("bar")


def test_a_users_cell_lies_over_the_condition_and_the_notes_say_so(tmp_path):
    text = "camera.width = 160\nsensor.severity = 2\nclutter.count = 0\nlook.drinks = 1"
    file, cell = write(tmp_path / "c.toml", text), Cell(**tomllib.loads(text))
    exam = choose_exam(arrangement=7, condition="cluttered", cell=file)
    assert exam.cell == cell_under("cluttered", cell)
    assert exam.cell == cell_under("cluttered", pickle.loads(pickle.dumps(cell)))
    assert (exam.cell.shape, exam.cell.sensor.model) == ((240, 160), "noisy")
    assert exam.notes == (
        "The condition cluttered is changed: sensor severity is 2.0, clutter count is [0, 0].",
        "These values of the cell have no effect here: look drinks.",
    )
    assert choose_exam(condition="cluttered").notes == ()


def test_pictures_owe_nothing_to_order_and_differ_by_station_arrangement_and_secret(tmp_path):
    empty = write(tmp_path / "l.json", '{"glasses": []}')
    same_place = Cell(stations=[{"position_mm": [480, -260, 450]}] * 3)
    other = write(tmp_path / "m.json", '{"glasses": [], "seed": 5}')
    choice = {"layout": [empty, other], "cell": same_place, "condition": "noisy"}
    exam, secret = (
        choose_exam(**choice, secret_file=file) for file in (None, write(tmp_path / "s", "sesame"))
    )
    first, second = exam.identity.keys()
    pictures = [depths(exam, first), depths(exam, second), depths(secret, first)]
    assert len({picture for each in pictures for picture in each.values()}) == 9
    assert depths(pickle.loads(pickle.dumps(exam)), first, (3, 2, 1)) == pictures[0]


def test_a_scene_is_drawn_again_from_its_recipe_without_the_secret(tmp_path):
    secret = write(tmp_path / "secret", "open sesame")
    exam = choose_exam(arrangement=7, condition="cluttered", secret_file=secret)
    scene = exam.scene(KEY)
    entries, recipe = json.loads(json.dumps([[g.entry for g in scene.glasses], scene.recipe]))
    again = RenderedExam(exam.identity, exam.cell, {KEY: from_recipe(entries, recipe, "a run")})
    assert depths(again) == depths(exam) and again.scene(KEY).others == scene.others != ()
    lost = RenderedExam(exam.identity, exam.cell, {KEY: from_recipe(entries, None, "a run")})
    with pytest.raises(Refusal, match="cannot be drawn without its seed"):
        lost.scene(KEY)
    assert choose_exam(arrangement=7).scene(KEY).recipe is None


def test_the_truth_is_the_same_under_every_sensor_and_a_scene_is_traced_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "examiner.simulation.tracer.trace", lambda table: calls.append(table.seed) or "abc"
    )
    exact, noisy, clear = (
        choose_exam(arrangement=7, condition=c).scene(KEY) for c in ("exact", "noisy", "clear")
    )
    for views in zip(exact.views, noisy.views, clear.views, strict=True):
        assert all(np.array_equal(view.truth.ids, views[0].truth.ids) for view in views)
    assert calls == []
    assert [view.observed for view in clear.views] == ["a", "b", "c"]
    assert calls == [clear.recipe["seed"]]


def test_an_untold_kind_is_unknown_to_the_solution_alone():
    scene = choose_exam(arrangement=7, cell=Cell(glasses={"tell_kind": False})).scene(KEY)
    picture = scene.picture(1)
    assert (picture.kind, picture.sizes["height_mm"]) == ("unknown", (65, 230))
    assert {glass.kind for glass in scene.glasses} == {"short_stemmed"}


def test_bar_is_held_out_and_so_is_a_copy_of_its_patterns(tmp_path):
    with pytest.raises(Refusal, match="The condition bar is held out"):
        refuse_held_out(choose_exam(condition="bar"))
    copy = write(tmp_path / "c.toml", examine("cell", "--condition", "bar").stdout)
    for choice in ({"cell": copy}, {"condition": "clear", "cell": Cell(look={"coasters": 0.1})}):
        with pytest.raises(Refusal, match="any cell with what it holds out"):
            refuse_held_out(choose_exam(arrangement=7, **choice).identity)
    for condition in set(CONDITIONS) - {"bar", "dining"}:
        refuse_held_out(choose_exam(condition=condition))


@pytest.mark.parametrize(
    ("choice", "text", "message"),
    [
        ({"condition": "noisey"}, "", "Unknown condition 'noisey'. Did you mean 'noisy'?"),
        ({"condition": ["noisy"]}, "", "condition is ['noisy'] (list); give a text"),
        ({"condition": "clear", "family": "crowded"}, "", "Choose --family packed"),
        ({"family": "crowded"}, "sensor.model = 'traced'", "cannot be clear glass"),
        ({}, "sensor.model = 'lidar'", "Unknown model 'lidar'. Choose from: exact, noisy, ph"),
        ({}, "sensor.severity = -1", "severity: got -1.0; keep between 0 and 10"),
        ({}, "sensor.baseline_mm = 0.05", "sensor baseline_mm: got 0.05"),
        ({}, "sensor.nearest_mm = 0", "sensor nearest_mm: got 0"),
        ({}, "sensor.noise_px = nan", "sensor noise_px: got nan"),
        ({}, "sensor.baseline = 50", "Did you mean 'baseline_mm'?"),
        ({}, "sensor = 'noisy'", "sensor: got 'noisy'. Give a table"),
        ({}, "clutter.count = [4, 1]", "clutter count: got [4, 1]; write the least first"),
        ({}, "clutter.count = [true, 4]", "count holds true"),
        ({}, "clutter.kinds = ['fork']", "clutter kinds #1: got 'fork'"),
        ({}, "glasses.tell_kind = 'no'", "glasses tell_kind: got 'no'"),
        ({"condition": "clear"}, "camera = {width = 2000, height = 1500}", "limit is 6,220,800"),
    ],
)
def test_a_bad_condition_or_value_is_refused(tmp_path, choice, text, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        choose_exam(**choice, cell=write(tmp_path / "c.toml", text))


@pytest.mark.parametrize(("page", "kind"), [("conditions.md", "straight"), ("exam.md", "pint")])
def test_the_manuals_cell_files_set_an_exam(tmp_path, page, kind):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    file = write(tmp_path / "mine.toml", re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    exam = choose_exam(arrangement=10000, condition="cluttered", cell=file)
    assert exam.scene(Key("ordinary", 10000)).kind == kind
