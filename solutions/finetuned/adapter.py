"""A low-rank adapter (LoRA) on DETR's transformer: what training changes, in under 5 MB."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..pretrained import saved
from ..pretrained.detector import fetch_detector
from ..pretrained.hub import signature

RANK = 16


class LowRank(nn.Module):
    """A frozen layer plus a trained correction of low rank, which starts at zero."""

    def __init__(self, frozen: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        outputs, inputs = frozen.weight.shape[:2]
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, given: torch.Tensor) -> Any:
        # The one convolution is 1×1: a linear layer whose channels come first.
        axis = 1 if isinstance(self.frozen, nn.Conv2d) else -1
        correction = given.movedim(axis, -1) @ self.down.T @ self.up.T
        return self.frozen(given) + correction.movedim(-1, axis)

    def merged(self) -> nn.Module:
        """One plain layer that does the same."""
        self.frozen.weight.data += (self.up @ self.down).detach().view(self.frozen.weight.shape)
        return self.frozen


def attach(detector: Any) -> dict[str, torch.Tensor]:
    """Add the adapter. Returns what is trained: it, the queries, the norms and the two heads."""
    body = detector.model
    for name, layer in list(body.named_modules()):
        if isinstance(layer, nn.Linear) or layer is body.input_projection:
            body.set_submodule(name, LowRank(layer))
        elif isinstance(layer, nn.LayerNorm | nn.Embedding):
            layer.requires_grad_(True)
    detector.class_labels_classifier.requires_grad_(True)
    detector.bbox_predictor.requires_grad_(True)
    return {name: value for name, value in detector.named_parameters() if value.requires_grad}


def adapted_detector(name: str, path: Path) -> Any:
    tensors, notes = saved.read(path)
    detector = fetch_detector(name)
    saved.check_base("detector", name, signature(detector), notes)
    saved.restore(attach(detector), tensors, path)
    for place, layer in list(detector.named_modules()):
        if isinstance(layer, LowRank):
            detector.set_submodule(place, layer.merged())
    return detector.requires_grad_(False)
