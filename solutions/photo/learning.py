"""Training the decoder. A frozen backbone reads each picture once, and its features are kept."""

import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from examiner import Cell, Example, Examples

from ..optimiser import Optimiser
from ..pretrained import saved
from ..pretrained.fitting import Schedule, Tensors, Training
from . import FILE, colour_of
from .decoder import Decoder
from .lessons import loss_of, middles_of, views

PICTURES_A_STEP = 3
_LEAST_STEPS = 600
ONE_IN = 5
"""For so many photographs, one picture as a robot would take it joins them."""
_PARTS = ("patches", "ids", "middles")


def usual_epochs(examples: Examples) -> int:
    """Six, or more if a few pictures would not give the decoder the steps that it needs."""
    return max(6, math.ceil(_LEAST_STEPS * PICTURES_A_STEP / len(examples)))


def as_a_robot(cell: Cell, random: np.random.Generator) -> dict[str, Any]:
    """A fifth of the photographs are taken again from steeply above, on a table with few things."""
    steep = {"elevation_deg": (50, 90), "field_mm": (450, 1000), "things": (0, 5)}
    return {"sensor": steep} if cell.sensor.model == "photo" else {}


def some_of(
    examples: Examples, vary: Callable[[Cell, np.random.Generator], dict[str, Any]], count: int
) -> list[Callable[[], Example]]:
    """One picture each of the first so many arrangements in colour, in their varied cells."""
    arrangements = examples.arrangements(vary, colour=True)

    def draw(number: int) -> Example:
        return (pictures := arrangements[number])[number % len(pictures)]

    return [partial(draw, number) for number in range(min(count, len(arrangements)))]


def fit(
    examples: Examples,
    folder: Path,
    backbone: Any,
    epochs: int,
    seed: int = 0,
    more: Sequence[Callable[[], Example]] = (),
) -> Decoder:
    """`backbone` is like `Patches`."""
    if examples.cell and (count := len(examples) // ONE_IN):
        more = [*some_of(examples, as_a_robot, count), *more]
    schedule = Schedule(epochs, PICTURES_A_STEP, seed)
    training = Training(examples, folder, "photo", backbone.signature, schedule, more=more)
    training.cache("Reading the photographs", partial(lesson, backbone))
    torch.manual_seed(seed)
    decoder = Decoder(backbone.channels).to(device := next(backbone.parameters()).device)

    def loss(indices: list[int]) -> torch.Tensor:
        losses = [
            loss_of(decoder, *(kept[f"{name} {number}"].to(device).float() for name in _PARTS))
            for kept in map(training.cached, indices)
            for number in range(len(kept) // len(_PARTS))
        ]
        return torch.stack(losses).mean()

    training.descend(Optimiser(decoder), loss, schedule)
    return decoder.eval()


def fit_reader(examples: Examples, folder: Path, backbone: Any, epochs: int | None = None) -> None:
    """Write the file that a `Reader` on that backbone opens."""
    decoder = fit(examples, folder, backbone, epochs or usual_epochs(examples))
    halved = {key: value.half() for key, value in decoder.named_parameters()}
    saved.write(folder / FILE, halved, backbone=backbone.name, signature=backbone.signature)


def lesson(backbone: Any, example: Example) -> Tensors:
    colour, device = colour_of(example.picture), next(backbone.parameters()).device
    random = np.random.default_rng(zlib.crc32(colour.tobytes()))
    seen = views(colour, example.ids, lambda i: backbone(torch.tensor(i, device=device)), random)
    tensors: Tensors = {}
    for number, (patches, ids) in enumerate(seen):
        parts = patches.half(), torch.tensor(ids), torch.tensor(middles_of(ids))
        tensors |= {f"{name} {number}": part for name, part in zip(_PARTS, parts, strict=True)}
    return tensors
