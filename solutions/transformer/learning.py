"""Training the decoder. Every query is taught the glass that its seed lies on."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from examiner import Example, Examples, Refusal

from ..pretrained.fitting import AdamW, Schedule, Tensors, Training
from ..pretrained.view import View, view_of
from .cloud import ANYWAY, COLUMNS, Backbone, points_of, spread_seeds
from .network import Decoder

KEPT_POINTS, DRAWN_POINTS, POINTS, QUERIES = 4096, 2048, 384, 10
COLOUR_REPEATS = 2
"""Clear glass is the hardest to learn and the dearest to draw, so an epoch shows it twice."""
SOLID = ("x_mm", "y_mm", "height_mm", "width_mm")
FORMAT = 2


def fit(examples: Examples, folder: Path, backbone: Backbone, epochs: int) -> Decoder:
    machine, schedule = backbone.hardware, Schedule(epochs, batch=4)
    settings = backbone.signature, machine.dtype, schedule, FORMAT
    training = Training(examples, folder, "decoder", *settings)

    def read(example: Example) -> Tensors:
        view = view_of(example.picture)
        return {**lesson(example, view), "patches": backbone.patches(view)}

    training.cache("Reading the pictures", read)
    repeats = [int(training.cached(index)["repeats"]) for index in range(len(examples))]
    torch.manual_seed(0)
    decoder = Decoder(backbone.channels).to(machine.device)
    parameters = dict(decoder.named_parameters())

    def loss(indices: list[int]) -> Tensor:
        items = [_some_points(training.cached(index)) for index in indices]
        batch = {key: pad_sequence([item[key] for item in items], True) for key in items[0]}
        return _loss(decoder, {key: value.to(machine.device) for key, value in batch.items()})

    training.descend(AdamW(parameters, 2e-3), loss, schedule, repeats)
    return decoder


def lesson(example: Example, view: View) -> Tensors:
    """A sample of the points that may be glass, and their labels. Glass 0 is all that is none."""
    if lacking := [key for key in SOLID if any(g.get(key) is None for g in example.glasses)]:
        raise Refusal(
            "transformer learns each glass's place and size, and a glass in these pictures has no "
            f"{', '.join(lacking)}. Give pictures that have them, or train finetuned or keeper, "
            "which need only masks."
        )
    possible = view.possible
    masks = np.array([np.zeros_like(possible), *(label.mask for label in example.labels)])
    solids = [(g["x_mm"], g["y_mm"], g["height_mm"], g["width_mm"] / 2) for g in example.glasses]
    points, owner, inside = torch.zeros(1, COLUMNS), np.zeros(1, np.uint8), masks[:1, 0, :1]
    if possible.any():
        points = points_of(view, possible)
        owner, inside = example.ids[possible], masks[:, possible]
    kept = np.random.default_rng(0).choice(len(points), KEPT_POINTS, len(points) < KEPT_POINTS)
    return {
        "points": points[kept],
        "owner": torch.tensor(owner[kept], dtype=torch.long),
        "inside": torch.tensor(inside[:, kept]),
        "solids": torch.tensor([(0, 0, 0, 0), *solids], dtype=torch.float32),
        "repeats": torch.tensor([1 if example.picture.colour is None else COLOUR_REPEATS]),
    }


def _some_points(item: Tensors) -> Tensors:
    some = torch.randperm(KEPT_POINTS)[:DRAWN_POINTS]
    points, owner, inside = item["points"][some], item["owner"][some], item["inside"][:, some]
    return {**item, "points": points, "owner": owner, "inside": inside}


def _loss(decoder: Decoder, batch: Tensors) -> Tensor:
    tokens = decoder.tokens(batch["patches"], batch["points"])
    is_glass = decoder.glass(tokens)[..., 0]
    spotting = functional.binary_cross_entropy_with_logits(is_glass, (batch["owner"] > 0).float())
    chances = is_glass.detach().sigmoid()
    some = torch.multinomial(chances + ANYWAY, POINTS)
    points, tokens = (
        every.take_along_dim(some[..., None], 1) for every in (batch["points"], tokens)
    )
    seeds = spread_seeds(points, QUERIES, chances.gather(1, some))
    glass = batch["owner"].gather(1, some.gather(1, seeds))
    inside = batch["inside"].take_along_dim(some[:, None], dim=2)
    inside = inside.take_along_dim(glass[..., None], dim=1).float()
    solid = batch["solids"].take_along_dim(glass[..., None], dim=1)
    steps = decoder(points, tokens, seeds)
    last = steps[-1][0]
    logits = decoder.masks(last, points, tokens)[1]
    iou = _iou((logits > 0).float(), inside)
    # A query that starts on no glass has an IoU of 0, and that is all that it is taught.
    quality = decoder.quality(last.state)[..., 0]
    judging = functional.binary_cross_entropy_with_logits(quality, iou)
    loss = 2 * _mask_loss(logits, inside)
    for queries, attended in steps:
        # The logarithm keeps glasses that are barely seen from drowning out the last millimetre.
        off = ((queries.solid - solid).abs() / 3).log1p().mean(dim=-1)
        loss = loss + 0.5 * (_mask_loss(attended, inside) + off)
    return (loss * (glass > 0)).mean() + 2 * judging + 2 * spotting


def _iou(mask: Tensor, inside: Tensor) -> Tensor:
    both = (mask * inside).sum(dim=-1)
    return both / ((mask + inside).sum(dim=-1) - both + 1e-6)


def _mask_loss(logits: Tensor, inside: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, inside, reduction="none")
    return 4 * entropy.mean(dim=-1) + 1 - _iou(logits.sigmoid(), inside)
