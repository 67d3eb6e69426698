import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

import examiner
from examiner.exam.choose import choose_exam
from examiner.exam.exported import open_exam
from examiner.plugins.weights import weights_notes
from support.program import examine, write
from support.samples import SAMPLES

LEARNER = """
    import os
    from pathlib import Path
    from examiner import Doubt

    def train(examples, folder, note="none"):
        (folder / "checkpoint").mkdir(exist_ok=True)
        with open(folder / "checkpoint/tries", "a") as tries:
            tries.write("x")
        assert "FAIL" not in os.environ
        hidden = any(label.asserted is not None for e in examples for label in e.labels)
        tries = (folder / "checkpoint/tries").read_text()
        (folder / "learnt").write_text(f"{len(examples)} {hidden} {note} {tries}")

    def load(weights, extent="visible"):
        return lambda picture: Doubt((Path(weights) / "learnt").read_text())
"""


@pytest.fixture(autouse=True)
def learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.py", LEARNER)


def train(*more, status=0):
    return examine("train", "--solution", "mine.py", "--count", 1, *more, status=status)


def learnt(card):
    return list(card.arrangements[0].doubt_reasons)


def test_run_finds_what_train_left_and_records_it():
    train("--option", "note=hello")
    card = examiner.run("mine.py", arrangement=10000)
    assert learnt(card) == ["9 False hello x"]
    assert card.solution.weights_hash
    assert card.solution.training["arrangements"][2] == {"family": "packed", "first": 0, "count": 1}
    assert not any("Warning" in note for note in card.notes)


@pytest.mark.parametrize("flag", [("--extent", "whole"), ("--option", "extent=whole")])
def test_the_extent_reaches_the_labels_and_the_record(flag):
    train(*flag)
    card = examiner.run("mine.py", option={"extent": "whole"}, arrangement=10000)
    assert (learnt(card), card.solution.training["extent"]) == (["9 True none x"], "whole")


def test_weights_from_another_cell_or_from_this_very_exam_get_a_warning():
    train("--out", "weights")
    mine = {"option": {"weights": "weights"}, "arrangement": 0}
    assert "arrangements that are in this exam" in examiner.run("mine.py", **mine).notes[0]
    write(Path("file.py"), "def load(weights): return lambda picture: []")
    by_file = examiner.run("file.py", option={"weights": "weights/learnt"}, arrangement=0)
    assert "arrangements that are in this exam" in by_file.notes[0]
    other = examiner.Cell(camera={"fov_rad": 1})
    assert "another cell" in examiner.run("mine.py", cell=other, **mine).notes[0]


def test_drawn_training_is_noted_on_imported_pictures_but_is_no_warning():
    train("--out", "weights")
    exam = open_exam(exam=SAMPLES / "imported-2")
    [note] = weights_notes(Path("weights"), exam)
    assert (note.about, "drawn pictures" in note) == ("weights", True)


def test_a_room_is_not_another_cell_for_having_its_own_camera():
    write(Path("idle.py"), "def train(examples, folder): pass\ndef load(weights): return print")
    examine("train", "--solution=idle.py", "--count=1", "--condition=exact", "--condition=room")
    weights = Path("idle-weights")

    def notes(condition, number, **cell):
        exam = choose_exam(condition=condition, arrangement=number, cell=examiner.Cell(**cell))
        return " ".join(weights_notes(weights, exam))

    assert not notes("room", 10000)
    assert "arrangements that are in this exam" in notes("room", 0)
    assert notes("dining", 10000) == "The weights were not trained under the condition dining."
    assert "another cell" in notes("room", 10000, zone={"x_mm": [300, 640]})


def test_it_resumes_only_the_same_training_and_never_overwrites(tmp_path, monkeypatch):
    with monkeypatch.context() as failing:
        failing.setenv("FAIL", "1")
        assert "AssertionError" in train("--out", "w", status=2).stderr
    assert "other settings" in train("--out", "w", "--option", "note=b", status=2).stderr
    train("--out", "w")
    assert sorted(path.name for path in (tmp_path / "w").iterdir()) == ["learnt", "training.json"]
    assert (tmp_path / "w/learnt").read_text().endswith("xx")
    assert json.loads((tmp_path / "w/training.json").read_text())["format"] == 2
    assert "never overwritten" in train("--out", "w", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--solution rules", "defines no train"),
        ("--solution floor", "nothing to train"),
        ("--solution mine.py --first 9999 --count 2", "10000 is a test number"),
        ("--solution mine.py --option nte=1", "Did you mean 'note'?"),
        ("--solution mine.py --extent all", "Unknown extent"),
    ],
)
def test_refusals(arguments, message):
    assert message in examine("train", *arguments.split(), status=2).stderr


def test_a_name_means_what_it_ships_and_the_printed_command_uses_the_new_weights(
    tmp_path, monkeypatch
):
    write(tmp_path / "lib/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1")
    write(tmp_path / "lib/theirs-1.dist-info/entry_points.txt", "[examiner.solutions]\nlids = lids")
    write(tmp_path / "lib/lids/__init__.py", LEARNER)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    command = ("train", "--solution=lids", "--count=1")
    examine(*command, "--option=note=shipped", "--out=lib/lids/weights")
    told = examine(*command, "--option=note=new").stderr
    assert learnt(examiner.run("lids", arrangement=1)) == ["9 False shipped x"]
    words = shlex.split(told.partition("To use them: examine")[2])
    assert "9 False new x" in examine(*words, "--arrangement=1", "--json").stdout


@pytest.mark.parametrize("source", ["folder", "numbers"])
def test_weights_know_their_pictures_under_other_names_labels_and_company(tmp_path, source):
    examine("export", "all", "--labels", "--family=ordinary", "--count=2", "--workers=1")

    def imported(name, stems):
        for new, old in stems.items():
            for part in ("grey", "ids"):
                (tmp_path / f"{name}-{part}").mkdir(exist_ok=True)
                shutil.copy(f"all/{part}/ordinary-{old}.png", f"{name}-{part}/{new}.png")
        examine("import", name, "--pictures", f"{name}-grey", "--masks", f"{name}-ids")
        return name

    if source == "folder":
        examine("train", "--solution=mine.py", "--exam", imported("a", {"a": "0-1", "b": "0-2"}))
    else:
        train()
    mixed = examiner.run("mine.py", exam=imported("b", {"x": "1-1", "y": "0-2"}), in_process=True)
    assert "trained on these very pictures (1 " in str(mixed.notes)
    other = examiner.run("mine.py", exam=imported("c", {"a": "1-1", "b": "1-2"}), in_process=True)
    assert "very" not in str(other.notes)
    drawn = examiner.run("mine.py", arrangement=0, in_process=True)
    assert [note.about for note in drawn.notes if "weights were" in note] == ["warning"]
    assert "other pictures" not in str(drawn.notes)


def test_a_record_past_the_limit_is_refused_unread(tmp_path):
    os.truncate(write(tmp_path / "w/training.json", ""), 3 * 10**9)
    with pytest.raises(examiner.Refusal, match=r"training\.json is past the limit of 16 MiB"):
        examiner.run("mine.py", option={"weights": "w"})
