"""Training the decoder. DINOv2 reads each picture once, and its features are kept on disk."""

import zlib
from functools import partial
from pathlib import Path

import numpy as np
import torch

from examiner import Example, Examples

from ..optimiser import Optimiser
from ..pretrained import saved
from ..pretrained.fitting import Tensors, Training
from . import colour_of
from .decoder import Decoder
from .lessons import loss_of, middles_of, views
from .patches import Patches

PICTURES_A_STEP, CHECKPOINT_STEPS = 3, 100
_PARTS = ("patches", "ids", "middles")


def fit(examples: Examples, folder: Path, backbone: Patches, epochs: int, seed: int = 0) -> Decoder:
    """It goes on from the checkpoint if there is one, and takes the very same steps."""
    training = Training(examples, folder, "photo", backbone.signature, epochs, seed)
    training.cache("Reading the photographs", partial(lesson, backbone))
    torch.manual_seed(seed)
    decoder = Decoder(backbone.channels).to(device := backbone.model.device)
    optimiser = Optimiser(decoder)
    state, done = dict(decoder.named_parameters()) | optimiser.state, 0
    if (checkpoint := training.folder / "state.safetensors").exists():
        tensors, notes = saved.read(checkpoint)
        saved.restore(state, tensors, checkpoint)
        done = int(notes["steps"])
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(epochs)])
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


def lesson(backbone: Patches, example: Example) -> Tensors:
    colour, device, tensors = colour_of(example.picture), backbone.model.device, {}
    random = np.random.default_rng(zlib.crc32(colour.tobytes()))
    seen = views(colour, example.ids, lambda i: backbone(torch.tensor(i, device=device)), random)
    for number, (patches, ids) in enumerate(seen):
        parts = patches.half(), torch.tensor(ids), torch.tensor(middles_of(ids))
        tensors |= {f"{name} {number}": part for name, part in zip(_PARTS, parts, strict=True)}
    return tensors
