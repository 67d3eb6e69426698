"""Training the decoder. DINOv2 reads each picture once, and its features are kept on disk."""

import zlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from examiner import Example, Examples

from ..pretrained.fitting import Schedule, Tensors, Training
from . import colour_of
from .decoder import Decoder
from .lessons import loss_of, middles_of, views
from .patches import Patches

_PARTS = ("patches", "ids", "middles")


def fit(examples: Examples, folder: Path, backbone: Patches, epochs: int, seed: int = 0) -> Decoder:
    device, schedule = backbone.model.device, Schedule(epochs, batch=2, rate=2e-3)
    training = Training(examples, folder, "photo", backbone.signature, schedule, seed)

    def read(example: Example) -> Tensors:
        colour, tensors = colour_of(example.picture), {}
        random = np.random.default_rng(zlib.crc32(colour.tobytes()))
        seen = views(colour, example.ids, lambda i: backbone(torch.tensor(i).to(device)), random)
        for number, (patches, ids) in enumerate(seen):
            parts = patches.half(), torch.tensor(ids), torch.tensor(middles_of(ids))
            tensors |= {f"{name} {number}": part for name, part in zip(_PARTS, parts, strict=True)}
        return tensors

    training.cache("Reading the photographs", read)
    torch.manual_seed(seed)
    decoder = Decoder(backbone.channels).to(device)

    def loss(indices: list[int]) -> Tensor:
        losses = [
            loss_of(decoder, *(kept[f"{name} {number}"].to(device).float() for name in _PARTS))
            for kept in map(training.cached, indices)
            for number in range(len(kept) // len(_PARTS))
        ]
        return torch.stack(losses).mean()

    training.descend(dict(decoder.named_parameters()), loss, schedule)
    return decoder.eval()
