"""The pipeline of both `borrowed` and `finetuned`: DETR's boxes prompt SAM 2."""

from typing import Any

import numpy as np
import torch
from transformers import DetrForObjectDetection

from examiner import Doubt, Picture, Refusal, Report

from .hub import Hardware, fetch, settings_of
from .outliner import Outliner
from .trim import trimmed
from .view import view_of

SIZE = (384, 288)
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
    def __init__(self, detector: Any, outliner: str, threshold: float, hardware: Hardware) -> None:
        self._detector = detector.to(hardware.device, hardware.dtype)
        self._outliner = Outliner(outliner, hardware)
        self.model_revisions = detector.model_revisions | self._outliner.model.model_revisions
        self._threshold = threshold
        self._hardware = hardware

    @torch.inference_mode()
    def find(self, picture: Picture) -> list[Report | Doubt]:
        view = view_of(picture)
        answer = self._detector(self._hardware.image(view.image(), SIZE))
        chances = answer.logits[0].float().softmax(-1).cpu().numpy()
        vessel = chances[:, vessel_classes(self._detector)].sum(axis=1)
        named = vessel >= self._threshold
        doubts = self._other_names(chances[~named])
        if not named.any():
            return [*doubts]
        centres, sizes = np.hsplit(answer.pred_boxes[0].float().cpu().numpy()[named], 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        boxes = corners * np.tile(picture.depth_mm.shape[::-1], 2)
        logits = self._outliner.look(view).in_boxes(boxes.astype(np.float32))
        masks = trimmed(logits, view)
        reports = [
            Report(mask, confidence=min(float(chance), 1.0))
            for mask, chance in zip(masks, vessel[named], strict=True)
            if mask.any()
        ]
        return [*reports, *doubts]

    def _other_names(self, chances: Any) -> list[Doubt]:
        """What else the detector is as sure that it sees. The last class is 'nothing'."""
        names = self._detector.config.id2label
        _, classes = np.nonzero(chances[:, :-1] >= self._threshold)
        return [Doubt(f"named {names[int(number)]}") for number in classes]
