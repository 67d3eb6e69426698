import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import examiner
from examiner import Refusal
from support.borrowing import example, from_above, part, shipped, view_from_above

FOUR = ("borrowed", "finetuned", "keeper", "transformer")


def test_importing_the_four_loads_no_model_library():
    imports = "; ".join(f"import examiner.solutions.{name}" for name in FOUR)
    code = f"{imports}; import sys; print('torch' in sys.modules, 'transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"


@pytest.mark.extras
def test_loading_the_four_imports_nothing_that_the_sandbox_hides():
    code = "import sys; from examiner.solutions import borrowed, finetuned, keeper, transformer\n"
    code += "borrowed.load()\n" + "".join(f"{n}.load({shipped(n)!r})\n" for n in FOUR[1:])
    modules = subprocess.check_output([sys.executable, "-c", code + "print(*sys.modules)"]).split()
    assert b"examiner.solutions.keeper.choosing" in modules
    assert not {b"examiner.arrangements", b"examiner.simulation.render"} & set(modules)


@pytest.mark.parametrize("name", FOUR)
@pytest.mark.parametrize(
    "option, value",
    [("threshold", 50), ("threshold", "high"), ("threshold", True), ("precision", "int8")],
)
def test_a_bad_option_is_refused_by_name(name, option, value):
    with pytest.raises(Refusal, match=f"Option {option} is {value!r}"):
        part(name).load(**{option: value})


@pytest.mark.parametrize("name", FOUR[1:])
def test_without_weights_the_training_command_is_given(name, tmp_path):
    for weights in (None, str(tmp_path)):
        with pytest.raises(Refusal, match=f"examine train --solution {name}$"):
            part(name).load(weights)


@pytest.mark.parametrize("name", FOUR[1:])
def test_the_shipped_weights_are_small_and_of_the_default_training(name):
    folder = Path(shipped(name))
    record = json.loads((folder / "training.json").read_text())
    assert sum(file.stat().st_size for file in folder.iterdir()) < 5_000_000
    assert record["options"] == {}
    spans = {(span["first"], span["count"]) for span in record["arrangements"]}
    assert spans == {(0, part(name).TRAINING_COUNT), (0, part(name).TRAINING_PHOTOGRAPHS)}
    assert tuple(record.get("conditions", ())) == getattr(part(name), "TRAINING_CONDITIONS", ())


@pytest.mark.parametrize("name", ["finetuned", "keeper"])
def test_whole_silhouettes_are_refused_by_those_that_cannot_learn_them(name, tmp_path):
    with pytest.raises(Refusal, match="extent is 'whole'"):
        part(name).train(examiner.training(count=1, extent="whole"), tmp_path)


def test_feet_stand_and_the_table_is_black():
    stemmed = example(number=9002)
    lit = part("pretrained.view").view_of(stemmed.picture).image().any(axis=2)
    assert not lit[stemmed.ids == 0].any()
    feet = (stemmed.ids > 0) & (stemmed.picture.points_mm[..., 2] < 5)
    assert feet.sum() > 1000
    assert lit[feet].mean() > 0.9


def test_a_noisy_table_does_not_stand():
    height = np.random.default_rng(0).normal(0, 1, (100, 100))
    height[20:40, 20:40] += 50
    stands = view_from_above(height).stands
    assert stands[22:38, 22:38].all()
    assert stands.sum() == stands[20:40, 20:40].sum()


def test_the_colour_picture_is_shown_and_no_pixel_is_dropped_for_lying_on_the_table():
    colour = np.random.default_rng(0).integers(0, 256, (40, 70, 3), np.uint8)
    view = part("pretrained.view").view_of(replace(from_above(np.zeros((40, 70))), colour=colour))
    assert np.allclose(view.image() * 255, colour, atol=1e-3)
    logits = np.full((1, 40, 70), -8, np.float32)
    logits[0, 8:32, 8:29] = 8
    assert np.array_equal(part("pretrained.trim").trimmed(logits, view), logits > 0)


def test_outlines_are_trimmed_to_the_steps_in_depth():
    height = np.zeros((40, 70))
    height[10:30, 10:30], height[10:30, 30:50], height[10:30, 60:66] = 150, 100, 5
    logits = np.full((2, 40, 70), -8, np.float32)
    logits[0, 8:32, 8:29] = 8  # spills on the table, and stops a pixel short
    logits[1, 11:29, 29:49] = 8  # takes that pixel from its neighbour, and is thin elsewhere
    logits[1, :, 58:] = -0.5  # half a mind to take something far off
    tall, short = part("pretrained.trim").trimmed(logits, view_from_above(height))
    assert not (short & (height != 100)).any()
    assert not (tall & (height != 150)).any()
    assert tall[10:30, 29].all()
    assert short[12:28, 49].all()


class Stopped(Exception):
    pass


def descend(folder, stop_at=None, rate=0.1):
    """Fit a number to the pictures' glass counts. Returns it, and the work that was done."""
    import torch

    fitting, work = part("pretrained.fitting"), []
    examples = examiner.training(family="ordinary", count=2)

    def progress(task, done, total):
        if (task, done) == stop_at:
            raise Stopped

    def read(example):
        work.append("read")
        return {"count": torch.tensor(float(len(example.labels)))}

    def loss(indices):
        work.append("step")
        counts = torch.stack([training.cached(index)["count"] for index in indices])
        return (guess - counts + torch.randn(1)).square().mean()

    examples.progress = progress
    guess = torch.zeros(1, requires_grad=True)
    training = fitting.Training(examples, folder, "guess", rate)
    training.cache("Reading", read)
    optimiser = fitting.AdamW({"guess": guess}, rate)
    training.descend(optimiser, loss, fitting.Schedule(epochs=4, batch=2))
    return guess.item(), (work.count("read"), work.count("step"))


@pytest.mark.extras
@pytest.mark.parametrize("stop_at, left", [(("Reading", 4), (2, 12)), (("Training", 5), (0, 7))])
def test_a_resumed_training_does_the_rest_and_ends_the_same(tmp_path, stop_at, left):
    unbroken, work = descend(tmp_path / "unbroken")
    assert work == (6, 12)
    assert unbroken > 0.3
    with pytest.raises(Stopped):
        descend(tmp_path / "broken", stop_at)
    assert descend(tmp_path / "broken") == (unbroken, left)


@pytest.mark.extras
def test_a_checkpoint_of_other_settings_is_not_resumed(tmp_path):
    descend(tmp_path)
    assert descend(tmp_path, rate=0.2)[1] == (6, 12)


@pytest.mark.extras
def test_damaged_and_newer_weights_are_refused(tmp_path):
    saved, path = part("pretrained.saved"), tmp_path / "weights.safetensors"
    saved.write(path, {}, format=3)
    with pytest.raises(Refusal, match="has format 3"):
        saved.read(path)
    path.write_bytes(path.read_bytes()[:12])
    with pytest.raises(Refusal, match="is damaged"):
        saved.read(path)


@pytest.mark.extras
def test_a_model_that_lacks_weights_or_is_another_model_is_refused(tmp_path):
    from safetensors.torch import load_file, save_file
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    Dinov2Model(config).save_pretrained(tmp_path)
    with pytest.raises(Refusal, match="trained on another model, 'facebook/dinov2-small'"):
        part("transformer").load(shipped("transformer"), backbone=str(tmp_path))
    with pytest.raises(Refusal, match="model_type is 'dinov2'"):
        part("borrowed").load(detector=str(tmp_path))
    tensors = load_file(tmp_path / "model.safetensors")
    del tensors["layernorm.weight"]
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(Refusal, match=r"lacks 1 of the weights .* layernorm\.weight"):
        part("transformer").load(shipped("transformer"), backbone=str(tmp_path))


@pytest.mark.extras
def test_a_models_revision_is_its_commit_or_else_its_content(tmp_path, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    def revision(name):
        return part("pretrained.hub").fetch("backbone", name, Dinov2Model).model_revisions[name]

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    cached, commit = tmp_path / "models--lab--small", "4f2a" * 10
    first, second = cached / "snapshots" / commit, tmp_path / "second"
    for folder in (first, second):
        Dinov2Model(config).save_pretrained(folder)
    copy = shutil.copytree(first, tmp_path / "copy")
    assert revision(str(first)) == revision(str(copy)) != revision(str(second))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert revision("lab/small") == commit
