"""The training loop and its checkpoints. The networks are trained in turn."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from examiner import Examples, Refusal

from ..optimiser import Optimiser
from . import FORMAT, STEPS
from .export import export, export_photo
from .losses import colour_loss, depth_loss, plan_loss
from .networks import UNet, Voter
from .picture_lessons import ColourLessons, DepthLessons
from .plan_lessons import PlanLessons
from .scenes import vary_cell

CHECKPOINT_STEPS = 200


class Course(NamedTuple):
    """How one network is trained."""

    name: str
    network: Callable[[], nn.Module]
    lessons: Callable[[Examples, int], Any]
    loss: Callable[[nn.Module, dict[str, Tensor]], Tensor]
    steps: int
    """Its part of the usual `STEPS`."""
    in_colour: bool = False


COURSES = (
    Course("votes", Voter, PlanLessons, plan_loss, 8000),
    Course(
        "depth", lambda: UNet((12, 16, 24, 40, 48), (0, 1, 1, 1)), DepthLessons, depth_loss, 3000
    ),
    Course(
        "colour",
        lambda: UNet((16, 32, 48, 72, 96), (1, 1, 2, 2)),
        ColourLessons,
        colour_loss,
        4500,
        True,
    ),
)


def fit_all(examples: Examples, folder: Path, seed: int, steps: int) -> None:
    """Train and write each network that has pictures to learn from."""
    photographs, examples = examples.only(photographs=True), examples.only(photographs=False)
    if len(photographs):  # first, as its backbone may fail to download
        fit_photo(photographs, examples, folder, seed, steps)
    for course in COURSES:
        given = examples
        # The colour network learns service only where there is nothing else to learn.
        if course.in_colour and len(examples.without("service").arrangements(colour=True)):
            given = examples.without("service")
        if len(given.arrangements(vary_cell, colour=course.in_colour)):
            checkpoint = folder / "checkpoint" / f"{course.name}.safetensors"
            network = fit(course, given, checkpoint, seed, max(course.steps * steps // STEPS, 1))
            export(network, folder / f"{course.name}.onnx", in_16_bits=course.in_colour)


def fit_photo(photographs: Examples, rest: Examples, folder: Path, seed: int, steps: int) -> None:
    """Some of the other colour pictures join the photographs, for the cell's own view."""
    from ..photo import learning
    from .backbone import Backbone

    backbone = Backbone().to("cuda" if torch.cuda.is_available() else "cpu")
    epochs = max(learning.usual_epochs(photographs) * steps // STEPS, 1)
    more = learning.some_of(rest, vary_cell, len(photographs) // learning.ONE_IN)
    decoder = learning.fit(photographs, folder, backbone, epochs, seed, more)
    export_photo(nn.Sequential(backbone, decoder).cpu().eval(), folder / "photo.onnx")


def fit(course: Course, examples: Examples, checkpoint: Path, seed: int, steps: int) -> nn.Module:
    """Train from random weights, or go on from the checkpoint if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    network = course.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    recipe = _recipe(course, examples, seed, steps)
    done = _resume(checkpoint, recipe, network, optimiser) if checkpoint.exists() else 0
    lessons = course.lessons(examples, seed) if done < steps else None
    for step in range(done, steps):
        assert lessons
        # A batch is only a few scenes, so the last steps normalise as the finished network will.
        network.train(step < 0.9 * steps)
        parts = lessons.batch(step)._asdict().items()
        course.loss(
            network, {name: torch.from_numpy(part).to(device) for name, part in parts}
        ).backward()
        # A short warm-up, a plateau, then a straight line down to nothing.
        optimiser.step(step, min((step + 1) / (0.02 * steps), 1, (steps - step) / (0.7 * steps)))
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            _save(checkpoint, recipe, step + 1, network, optimiser)
        examples.progress(f"Training the {course.name} network", step + 1, steps)
    finished: nn.Module = network.cpu().eval()
    return finished


def _recipe(course: Course, examples: Examples, seed: int, steps: int) -> str:
    """What a checkpoint must share with the run that resumes it."""
    arrangements = examples.arrangements(vary_cell, colour=course.in_colour)
    ends = [arrangements[end][0].glasses for end in (0, -1)]
    material = hashlib.sha256(repr((examples.cell, ends)).encode()).hexdigest()[:12]
    count = len(arrangements)
    return json.dumps(
        {"format": FORMAT, "seed": seed, "steps": steps, "arrangements": count, "set": material}
    )


def _save(path: Path, recipe: str, done: int, network: nn.Module, optimiser: Optimiser) -> None:
    tensors = {**network.state_dict(), **optimiser.state}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    notes = {"recipe": recipe, "done": str(done)}
    save_file({name: value.contiguous() for name, value in tensors.items()}, partial, notes)
    partial.replace(path)


def _resume(path: Path, recipe: str, network: nn.Module, optimiser: Optimiser) -> int:
    with safe_open(path, "pt") as file:
        notes = file.metadata()
    if notes["recipe"] != recipe:
        raise Refusal(
            f"The checkpoint {path} belongs to the run {notes['recipe']}, and this one is "
            f"{recipe}. Give the same settings to resume it, or delete it to start afresh."
        )
    tensors = load_file(path)
    for name, value in optimiser.state.items():
        value.copy_(tensors.pop(name))
    network.load_state_dict(tensors)
    return int(notes["done"])
