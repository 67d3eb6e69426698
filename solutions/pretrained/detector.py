"""The pipeline of both `borrowed` and `finetuned`: DETR's boxes prompt SAM 2."""

from typing import Any

import numpy as np
import torch
from transformers import DetrForObjectDetection

from examiner import Doubt, Picture, Refusal, Report

from ..photo import is_photograph
from .hub import Hardware, fetch, settings_of
from .outliner import FULL_SIZE, Outliner
from .photograph import LONGEST, reduced, reports_of
from .trim import trimmed
from .view import Floats, view_of

SIZE = (384, 288)
SHORTER = 800
"""A photograph's shorter side, as DETR was trained."""
LIKELY, SURE = 0.5, 0.8
"""The default thresholds: with depth, and in a photograph."""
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
    def __init__(
        self, detector: Any, outliner: str, threshold: float | None, hardware: Hardware
    ) -> None:
        self._detector = detector.to(hardware.device, hardware.dtype)
        self._outliner = Outliner(outliner, hardware)
        self.model_revisions = detector.model_revisions | self._outliner.model.model_revisions
        self._threshold = threshold
        self._hardware = hardware

    @torch.inference_mode()
    def find(self, picture: Picture) -> list[Report | Doubt]:
        return (self._in_photograph if is_photograph(picture) else self._with_depth)(picture)

    def _in_photograph(self, picture: Picture) -> list[Report | Doubt]:
        rgb = reduced(picture) / np.float32(255)
        sides = np.array(rgb.shape[1::-1])
        scale = min(SHORTER / sides.min(), LONGEST / sides.max())
        width, height = np.maximum(sides * scale, 1).round().astype(int).tolist()
        boxes, chances, doubts = self._vessels(rgb, (width, height), self._threshold or SURE)
        if not len(boxes):
            return [*doubts]
        logits = self._outliner.look(rgb, FULL_SIZE).in_boxes(boxes)
        return [*reports_of(list(logits), chances, picture), *doubts]

    def _with_depth(self, picture: Picture) -> list[Report | Doubt]:
        view = view_of(picture)
        boxes, chances, doubts = self._vessels(view.image(), SIZE, self._threshold or LIKELY)
        if not len(boxes):
            return [*doubts]
        masks = trimmed(self._outliner.look(view.image()).in_boxes(boxes), view)
        reports = [
            Report(mask, confidence=min(float(chance), 1.0))
            for mask, chance in zip(masks, chances, strict=True)
            if mask.any()
        ]
        return [*reports, *doubts]

    def _vessels(
        self, rgb: Floats, size: tuple[int, int], least: float
    ) -> tuple[Floats, Floats, list[Doubt]]:
        """Their boxes in pixels and their chances, and what else the detector is as sure of."""
        answer = self._detector(self._hardware.image(rgb, size))
        chances = answer.logits[0].float().softmax(-1).cpu().numpy()
        vessel = chances[:, vessel_classes(self._detector)].sum(axis=1)
        named = vessel >= least
        _, others = np.nonzero(chances[~named, :-1] >= least)  # the last class is 'nothing'
        doubts = [Doubt(f"named {self._detector.config.id2label[int(n)]}") for n in others]
        centres, sizes = np.hsplit(answer.pred_boxes[0].float().cpu().numpy()[named], 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        return (corners * np.tile(rgb.shape[1::-1], 2)).astype(np.float32), vessel[named], doubts
