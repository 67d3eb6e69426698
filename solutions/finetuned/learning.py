"""Training the adapter with DETR's own loss, on cached features of its frozen ResNet."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from examiner import Example, Examples

from ..pretrained import saved
from ..pretrained.detector import SIZE, fetch_detector, vessel_classes
from ..pretrained.fitting import AdamW, Schedule, Tensors, Training
from ..pretrained.hub import hardware, signature
from ..pretrained.view import view_of
from .adapter import attach

LEAST_PIXELS = 50


class _Cached(torch.nn.Module):
    """Stands in for the ResNet, and is handed that network's own output."""

    def forward(self, features: torch.Tensor) -> list[torch.Tensor]:
        return [features]


def fit(examples: Examples, path: Path, name: str, epochs: int, precision: str) -> None:
    machine = hardware(precision)
    detector = fetch_detector(name)
    base = signature(detector)
    schedule = Schedule(epochs, batch=6)
    training = Training(examples, path.parent, path.stem, base, machine.dtype, schedule)
    resnet = detector.model.backbone.model.to(machine.device, machine.dtype)

    def look(example: Example) -> Tensors:
        features = resnet(machine.image(view_of(example.picture).image(), SIZE))[-1][0]
        return {"features": features, "boxes": boxes_of(example)}

    training.cache("Reading the pictures", look)
    detector.model.backbone.model = _Cached()
    detector.config.auxiliary_loss = True
    detector.set_attn_implementation("eager")  # on a CPU its backward pass is far the quicker
    torch.manual_seed(0)
    parameters = attach(detector)
    detector.to(machine.device)
    for weight in detector.parameters():
        if not weight.requires_grad:  # or autocast would convert it again at every step
            weight.data = weight.data.to(machine.dtype)
    vessel = vessel_classes(detector)[0]

    def loss(indices: list[int]) -> Any:
        batch = [training.cached(index) for index in indices]
        features = torch.stack([item["features"] for item in batch]).to(machine.device)
        with machine.autocast():
            layers = detector.model(features).intermediate_hidden_states.float()
        logits = detector.class_labels_classifier(layers)
        boxes = detector.bbox_predictor(layers).sigmoid()
        labels = [_label(item["boxes"].to(machine.device), vessel) for item in batch]
        return detector.loss_function(
            logits[-1], labels, machine.device, boxes[-1], detector.config, logits, boxes
        )[0]

    training.descend(AdamW(parameters, 6e-4), loss, schedule)
    halved = {key: value.half() for key, value in parameters.items()}
    saved.write(path, halved, detector=name, signature=base)


def boxes_of(example: Example) -> torch.Tensor:
    """Each glass's box as DETR states it: centre and size, as shares of the picture."""
    masks = [label.mask for label in example.labels if label.mask.sum() >= LEAST_PIXELS]
    boxes = np.reshape([cv2.boundingRect(mask.astype(np.uint8)) for mask in masks], (-1, 4))
    corners, sizes = np.hsplit(boxes / np.tile(example.ids.shape[::-1], 2), 2)
    return torch.tensor(np.hstack([corners + sizes / 2, sizes]), dtype=torch.float32)


def _label(boxes: torch.Tensor, vessel: int) -> Tensors:
    return {"boxes": boxes, "class_labels": torch.full((len(boxes),), vessel, device=boxes.device)}
