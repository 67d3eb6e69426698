"""Training the decoder. A frozen backbone reads each picture once, and its features are kept."""

import math
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from examiner import Example, Examples

from ..optimiser import Optimiser
from ..pretrained import saved
from ..pretrained.fitting import Tensors, Training
from . import colour_of
from .decoder import Decoder
from .lessons import loss_of, middles_of, views

PICTURES_A_STEP, CHECKPOINT_STEPS = 3, 100
_LEAST_STEPS = 600
_PARTS = ("patches", "ids", "middles")


def usual_epochs(examples: Examples) -> int:
    """Six, or more if a few pictures would not give the decoder the steps that it needs."""
    return max(6, math.ceil(_LEAST_STEPS * PICTURES_A_STEP / len(examples)))


def fit(
    examples: Examples,
    folder: Path,
    backbone: Any,
    epochs: int,
    seed: int = 0,
    more: Iterable[Example] = (),
) -> Decoder:
    """`backbone` is like `Patches`. A resumed training takes the very same steps."""
    training = Training(examples, folder, "photo", backbone.signature, epochs, seed)
    training.cache("Reading the photographs", partial(lesson, backbone))
    count = len(examples)
    for example in more:
        saved.write(training.folder / f"{count}.safetensors", lesson(backbone, example))
        count += 1
    torch.manual_seed(seed)
    decoder = Decoder(backbone.channels).to(device := next(backbone.parameters()).device)
    optimiser = Optimiser(decoder)
    state, done = dict(decoder.named_parameters()) | optimiser.state, 0
    if (checkpoint := training.folder / "state.safetensors").exists():
        tensors, notes = saved.read(checkpoint)
        saved.restore(state, tensors, checkpoint)
        done = int(notes["steps"])
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(count) for _ in range(epochs)])
    batches = np.array_split(order, steps := -(-len(order) // PICTURES_A_STEP))
    for step in range(done, steps):
        torch.manual_seed(step)
        losses = [
            loss_of(decoder, *(kept[f"{name} {number}"].to(device).float() for name in _PARTS))
            for kept in map(training.cached, batches[step].tolist())
            for number in range(len(kept) // len(_PARTS))
        ]
        torch.stack(losses).mean().backward()
        optimiser.step(step, min((step + 1) / (0.04 * steps), 1 - step / steps))
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            saved.write(checkpoint, state, steps=step + 1)
        examples.progress("Training on the photographs", step + 1, steps)
    return decoder.eval()


def lesson(backbone: Any, example: Example) -> Tensors:
    colour, device = colour_of(example.picture), next(backbone.parameters()).device
    random = np.random.default_rng(zlib.crc32(colour.tobytes()))
    seen = views(colour, example.ids, lambda i: backbone(torch.tensor(i, device=device)), random)
    tensors: Tensors = {}
    for number, (patches, ids) in enumerate(seen):
        parts = patches.half(), torch.tensor(ids), torch.tensor(middles_of(ids))
        tensors |= {f"{name} {number}": part for name, part in zip(_PARTS, parts, strict=True)}
    return tensors
