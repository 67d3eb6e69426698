"""The pipeline of both `borrowed` and `finetuned`: DETR's boxes prompt SAM 2."""

from typing import Any

import cv2
import numpy as np
import torch
from transformers import DetrForObjectDetection

from examiner import Doubt, Picture, Refusal, Report

from ..photo import Colour, colour_of
from ..photo.looking import Guess, reports_of
from . import outliner
from .hub import fetch, settings_of
from .outliner import Outliner
from .trim import trimmed
from .view import Floats, view_of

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
    def __init__(self, detector: Any, outliner: Outliner) -> None:
        self._detector = detector.to(outliner.hardware.device, outliner.hardware.dtype)
        self._outliner = outliner

    def outlines(self, colour: Colour, least: float) -> tuple[list[Guess], list[Doubt]]:
        """The vessels in a photograph, each with DETR's chance. A small one is spared the time."""
        sides = np.array(colour.shape[1::-1])
        is_small = sides.max() <= outliner.SIZE
        scale = 2 if is_small else min(SHORTER / sides.min(), LONGER / sides.max())
        width, height = np.maximum(sides * scale, 1).round().astype(int).tolist()
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        rgb = np.divide(cv2.resize(colour, (width, height), interpolation=how), 255, dtype="f4")
        boxes, chances, doubts = self._vessels(rgb, (width, height), least)
        if not len(boxes):
            return [], doubts
        size = outliner.SIZE if is_small else outliner.FULL_SIZE
        guesses = map(Guess, self._outliner.in_photograph(colour, boxes, size), chances.tolist())
        return [guess for guess in guesses if guess.mask.any()], doubts

    def in_photograph(self, threshold: float, picture: Picture) -> list[Report | Doubt]:
        vessels, doubts = self.outlines(colour_of(picture), threshold)
        return [*reports_of(vessels, picture.grey.shape, threshold), *doubts]

    @torch.inference_mode()
    def with_depth(self, threshold: float, picture: Picture) -> list[Report | Doubt]:
        view = view_of(picture)
        boxes, chances, doubts = self._vessels(view.image(), SIZE, threshold)
        if not len(boxes):
            return [*doubts]
        boxes = np.multiply(boxes, picture.grey.shape[::-1] * 2, dtype="f4")
        masks = trimmed(self._outliner.look(view.image()).in_boxes(boxes)[0], view)
        pairs = zip(masks, chances.tolist(), strict=True)
        return [*(Report(mask, confidence=chance) for mask, chance in pairs if mask.any()), *doubts]

    @torch.inference_mode()
    def _vessels(
        self, rgb: Floats, size: tuple[int, int], least: float
    ) -> tuple[Floats, Floats, list[Doubt]]:
        """Their boxes, in shares of the sides; their chances; and what else is as likely."""
        answer = self._detector(self._outliner.hardware.image(rgb, size))
        chances = answer.logits[0].float().softmax(-1).cpu().numpy()
        vessel = chances[:, vessel_classes(self._detector)].sum(axis=1).clip(max=1)
        named = vessel >= least
        _, others = np.nonzero(chances[~named, :-1] >= least)  # the last is 'nothing'
        doubts = [Doubt(f"named {self._detector.config.id2label[int(n)]}") for n in others]
        centres, sizes = np.hsplit(answer.pred_boxes[0].float().cpu().numpy()[named], 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        return corners, vessel[named], doubts
