"""Training the decoder. Every query is taught the glass that its seed lies on."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from examiner import Example, Examples

from ..pretrained import saved
from ..pretrained.fitting import Schedule, Tensors, Training
from ..pretrained.hub import hardware
from ..pretrained.view import standing
from .cloud import COLUMNS, Backbone, points_of, spread_seeds
from .network import Decoder

KEPT_POINTS, POINTS, QUERIES = 4096, 512, 12


def fit(examples: Examples, path: Path, name: str, epochs: int, precision: str) -> None:
    machine = hardware(precision)
    backbone = Backbone(name, machine)
    schedule = Schedule(epochs, batch=4, rate=2e-3)
    training = Training(examples, path.parent, backbone.signature, machine.dtype, schedule)
    training.cache(
        "Reading the pictures",
        lambda example: {"patches": backbone.patches(example.picture), **lesson(example)},
    )
    torch.manual_seed(0)
    decoder = Decoder(backbone.channels).to(machine.device)
    parameters = dict(decoder.named_parameters())

    def loss(indices: list[int]) -> Tensor:
        items = [_some_points(training.cached(index)) for index in indices]
        batch = {key: pad_sequence([item[key] for item in items], True) for key in items[0]}
        return _loss(decoder, {key: value.to(machine.device) for key, value in batch.items()})

    training.descend(parameters, loss, schedule)
    halved = {key: value.half() for key, value in parameters.items()}
    saved.write(path, halved, backbone=name, signature=backbone.signature, extent=examples.extent)


def lesson(example: Example) -> Tensors:
    """A sample of the standing points, and their labels. Glass 0 is the table."""
    stands = standing(example.picture)
    masks = np.array([np.zeros_like(stands), *(label.mask for label in example.labels)])
    solids = [(g["x_mm"], g["y_mm"], g["height_mm"], g["width_mm"] / 2) for g in example.glasses]
    points, owner, inside = torch.zeros(1, COLUMNS), np.zeros(1, np.uint8), masks[:1, 0, :1]
    if stands.any():
        points = points_of(example.picture, stands)
        owner, inside = example.ids[stands], masks[:, stands]
    kept = np.random.default_rng(0).choice(len(points), KEPT_POINTS, len(points) < KEPT_POINTS)
    return {
        "points": points[kept],
        "owner": torch.tensor(owner[kept], dtype=torch.long),
        "inside": torch.tensor(inside[:, kept]),
        "solids": torch.tensor([(0, 0, 0, 0), *solids], dtype=torch.float32),
    }


def _some_points(item: Tensors) -> Tensors:
    some = torch.randperm(KEPT_POINTS)[:POINTS]
    points, owner, inside = item["points"][some], item["owner"][some], item["inside"][:, some]
    return {**item, "points": points, "owner": owner, "inside": inside}


def _loss(decoder: Decoder, batch: Tensors) -> Tensor:
    points = batch["points"]
    tokens = decoder.tokens(batch["patches"], points)
    seeds = spread_seeds(points, QUERIES)
    glass = batch["owner"].gather(1, seeds)
    inside = batch["inside"].take_along_dim(glass[..., None], dim=1).float()
    solid = batch["solids"].take_along_dim(glass[..., None], dim=1)
    steps = decoder(points, tokens, seeds)
    last = steps[-1][0]
    logits = decoder.masks(last, points, tokens)[1]
    iou = _iou((logits > 0).float(), inside)
    loss = 2 * _mask_loss(logits, inside) + functional.binary_cross_entropy_with_logits(
        decoder.quality(last.state)[..., 0], iou, reduction="none"
    )
    for queries, attended in steps:
        # The logarithm keeps glasses that are barely seen from drowning out the last millimetre.
        off = ((queries.solid - solid).abs() / 3).log1p().mean(dim=-1)
        loss = loss + 0.5 * (_mask_loss(attended, inside) + off)
    return (loss * (glass > 0)).mean()


def _iou(mask: Tensor, inside: Tensor) -> Tensor:
    both = (mask * inside).sum(dim=-1)
    return both / ((mask + inside).sum(dim=-1) - both + 1e-6)


def _mask_loss(logits: Tensor, inside: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, inside, reduction="none")
    return 4 * entropy.mean(dim=-1) + 1 - _iou(logits.sigmoid(), inside)
