"""The pipeline of both `borrowed` and `finetuned`: DETR's boxes prompt SAM 2."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers import DetrForObjectDetection

from examiner import Doubt, Picture, Refusal, Report

from ..photo import Colour
from .hub import fetch, settings_of
from .outliner import FULL_SIZE, Outliner
from .photograph import reports_of, resized
from .trim import trimmed
from .view import Floats, Mask, view_of

SIZE = (384, 288)
SHORTER, LONGER = 800, 1333
"""The most that a photograph's sides may be, as DETR was trained."""
VESSELS = ("cup", "wine glass")
"""The drinking vessels among COCO's names."""


def fetch_detector(name: str) -> Any:
    settings_of("detector", name, ("detr",))
    model = fetch("detector", name, DetrForObjectDetection)
    if not vessel_classes(model):
        raise Refusal(
            f"Option detector is {name!r}, which has no class named {' or '.join(VESSELS)}. "
            "Give a DETR that has COCO's classes."
        )
    return model.to(memory_format=torch.channels_last)


def vessel_classes(model: Any) -> list[int]:
    return [number for number, name in model.config.id2label.items() if name in VESSELS]


class BoxesToMasks:
    def __init__(self, detector: Any, outliner: Outliner, threshold: float) -> None:
        self._detector = detector.to(outliner.hardware.device, outliner.hardware.dtype)
        self._outliner = outliner
        self._threshold = threshold

    def in_photograph(
        self, picture: Picture, is_glass: Callable[[Colour, Mask], float] | None = None
    ) -> list[Report | Doubt]:
        """`is_glass` gives the chance that a vessel's outline holds a glass, and not a mug."""
        colour = resized(picture, min(LONGER, max(picture.grey.shape)))
        rgb, sides = np.divide(colour, 255, dtype="f4"), np.array(colour.shape[1::-1])
        scale = min(SHORTER / sides.min(), LONGER / sides.max())
        width, height = np.maximum(sides * scale, 1).round().astype(int).tolist()
        boxes, chances, doubts = self._vessels(rgb, (width, height))
        if not len(boxes):
            return [*doubts]
        logits, _ = self._outliner.look(rgb, FULL_SIZE).in_boxes(boxes)
        if is_glass:
            chances *= [is_glass(colour, layer > 0) for layer in logits]
        kept = chances >= self._threshold
        doubts += [Doubt("a vessel that may not be glass")] * int((~kept).sum())
        return [*reports_of(list(logits[kept]), chances[kept], picture), *doubts]

    def with_depth(self, picture: Picture) -> list[Report | Doubt]:
        view = view_of(picture)
        boxes, chances, doubts = self._vessels(view.image(), SIZE)
        if not len(boxes):
            return [*doubts]
        masks = trimmed(self._outliner.look(view.image()).in_boxes(boxes)[0], view)
        reports = [
            Report(mask, confidence=min(float(chance), 1.0))
            for mask, chance in zip(masks, chances, strict=True)
            if mask.any()
        ]
        return [*reports, *doubts]

    def _vessels(self, rgb: Floats, size: tuple[int, int]) -> tuple[Floats, Floats, list[Doubt]]:
        """Their boxes in pixels and their chances, and what else the detector is as sure of."""
        answer = self._detector(self._outliner.hardware.image(rgb, size))
        chances = answer.logits[0].float().softmax(-1).cpu().numpy()
        vessel = chances[:, vessel_classes(self._detector)].sum(axis=1)
        named = vessel >= self._threshold
        _, others = np.nonzero(chances[~named, :-1] >= self._threshold)  # the last is 'nothing'
        doubts = [Doubt(f"named {self._detector.config.id2label[int(n)]}") for n in others]
        centres, sizes = np.hsplit(answer.pred_boxes[0].float().cpu().numpy()[named], 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        return (corners * np.tile(rgb.shape[1::-1], 2)).astype(np.float32), vessel[named], doubts
