"""What each network is marked on. `given` holds a batch's parts, by name."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


def plan_loss(network: nn.Module, given: dict[str, Tensor]) -> Tensor:
    grid = given["grid"].contiguous(memory_format=torch.channels_last)
    votes = network(grid, given["cells"], given["pixels"])
    is_glass, weight = given["is_glass"], given["weight"]
    missed = _miss(votes[..., :2] - given["to_axis_mm"], votes[..., 2]) * is_glass * weight
    return missed.mean() + binary_cross_entropy_with_logits(votes[..., 3], is_glass, weight) / 2


def depth_loss(network: nn.Module, given: dict[str, Tensor]) -> Tensor:
    odds, _ = network(given["planes"].permute(0, 3, 1, 2))
    return _mistaken(odds, given)


def colour_loss(network: nn.Module, given: dict[str, Tensor]) -> Tensor:
    odds, votes = network(given["planes"].permute(0, 3, 1, 2))
    meets = binary_cross_entropy_with_logits(votes[:, 3], given["meets"])
    crop, row, column = voters = given["vote_weight"].nonzero(as_tuple=True)
    votes, owner, weight = (
        votes.permute(0, 2, 3, 1)[voters],
        given["owner"][voters],
        given["vote_weight"][voters],
    )
    landed = votes[:, :2] + 2 * torch.stack([column, row], 1) + 0.5
    middles = given["middles"][:, : int(given["owner"].max()) + 1]
    missed = _miss(landed - middles[crop, owner], votes[:, 2])
    # What matters in the end is only that a vote lands nearer its own glass than any other.
    apart = ((landed[:, None] - middles[crop]).square().sum(-1) + 1).sqrt()
    confused = cross_entropy(-apart / 5, owner, reduction="none")
    voting = ((missed / 2 + confused) * weight).sum() / (0.25 * given["meets"].numel())
    return _mistaken(odds, given) + voting + 4 * meets


def _mistaken(odds: Tensor, given: dict[str, Tensor]) -> Tensor:
    return 4 * binary_cross_entropy_with_logits(odds, given["is_glass"], given["glass_weight"])


def _miss(off: Tensor, expected: Tensor) -> Tensor:
    """The expected error learns from the miss but cannot excuse it, or hard pixels give up."""
    miss = (off.square().sum(-1) + 1).sqrt()
    return miss / 10 + (miss.detach() / expected + expected.log()) / 20
