"""Muon for the hidden layers' weights, and Adam for the rest.

Muon steps along the momentum with all its singular values made alike. It costs a few small matrix
products a step, and a short training gets further with it. Torch's own takes no convolutions.
"""

import torch
from torch import Tensor, nn

_MUON_RATE, _ADAM_RATE = 0.012, 4e-3
_MOMENTUM, _DECAY = 0.92, 0.04
_NARROWEST = 9
"""A layer with fewer outputs than this is taken for a network's last, and left to Adam."""


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        self.parameters = dict(network.named_parameters())
        self.state = {
            f"{kind}/{name}": torch.zeros_like(value, memory_format=torch.contiguous_format)
            for name, value in self.parameters.items()
            for kind in (("mean",) if _is_hidden(value) else ("mean", "square"))
        }

    @torch.no_grad()
    def step(self, number: int, share: float) -> None:
        """Take the step of this number, at this share of the full rate, and clear the gradients."""
        nn.utils.clip_grad_norm_(self.parameters.values(), 2.0)
        for name, value in self.parameters.items():
            if (slope := value.grad) is None:
                continue
            mean = self.state[f"mean/{name}"].lerp_(slope, 1 - _MOMENTUM)
            if _is_hidden(value):
                way = _evened(slope.lerp(mean, _MOMENTUM).flatten(1)).reshape(value.shape)
                value.mul_(1 - share * _MUON_RATE * _DECAY).sub_(way, alpha=share * _MUON_RATE)
            else:
                square = self.state[f"square/{name}"].lerp_(slope * slope, 0.02)
                spread = (square / (1 - 0.98 ** (number + 1))).sqrt() + 1e-8
                value.addcdiv_(mean, spread, value=-share * _ADAM_RATE)
            value.grad = None


def _is_hidden(value: Tensor) -> bool:
    return value.ndim > 1 and len(value) >= _NARROWEST


def _evened(matrix: Tensor) -> Tensor:
    """Its singular values brought near to 1, by Newton and Schulz's iteration."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = matrix.T if is_tall else matrix
    wide = wide / (wide.norm() + 1e-12)
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(
            wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445
        )
    return wide.T if is_tall else wide
