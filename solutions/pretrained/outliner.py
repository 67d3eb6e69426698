"""Frozen SAM 2: an outline for each box or point that it is prompted with."""

from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2Config, Sam2Model

from ..photo import Colour
from ..photo.looking import working_shape
from .hub import Hardware, fetch, settings_of, signature
from .view import Floats, filled

FULL_SIZE, SIZE = 1024, 448
"""SAM 2 was trained at the first. The second suits depth, and its attention windows tile it."""
AT_ONCE = 8
"""Prompts. Each holds its own copy of the encoded picture."""


class Outliner:
    def __init__(self, name: str, hardware: Hardware) -> None:
        config: Any = Sam2Config.from_dict(settings_of("outliner", name, ("sam2", "sam2_video")))
        self.model = fetch("outliner", name, Sam2Model, config=config)
        self.signature = signature(self.model)
        self.model.to(hardware.device, hardware.dtype)
        self.name, self.hardware = name, hardware

    def look(self, rgb: Floats, size: int = SIZE) -> "Sight":
        """Run the encoder, which is most of the cost. A sight serves until the next look."""
        model = self.model
        model.backbone_feature_sizes = [[size // step] * 2 for step in (4, 8, 16)]
        model.prompt_encoder.image_embedding_size = (size // 16,) * 2
        model.prompt_encoder.input_image_size = size
        image = self.hardware.image(rgb, (size, size))
        return Sight(model, model.get_image_embeddings(image), rgb.shape[:2])

    @torch.inference_mode()
    def in_photograph(self, colour: Colour, boxes: Floats, size: int) -> list[Floats]:
        """An outline for each box, whose corners are shares of the sides, as a `Guess` holds it."""
        sides = working_shape(colour)[::-1]
        rgb = np.divide(cv2.resize(colour, sides, interpolation=cv2.INTER_AREA), 255, dtype="f4")
        logits, _ = self.look(rgb, size).in_boxes(np.multiply(boxes, sides * 2, dtype="f4"))
        # SAM leaves out things that it sees through a glass.
        return [np.where(filled(each > 0), abs(each), each) for each in logits]


class Sight:
    """One encoded picture. Prompts are in its pixels, and outlines are logits of its size."""

    def __init__(self, model: Any, embeddings: list[torch.Tensor], shape: tuple[int, ...]) -> None:
        self._model = model
        self._embeddings = embeddings
        self._shape = shape
        size = model.prompt_encoder.input_image_size
        self._scale = torch.tensor([size / shape[1], size / shape[0]], device=model.device)

    def in_boxes(self, boxes: Floats) -> tuple[Floats, Floats]:
        """An outline for each (left, top, right, bottom), and SAM's own estimate of its IoU."""
        corners = torch.tensor(boxes, device=self._scale.device) * self._scale.repeat(2)
        batches = corners[None].split(AT_ONCE, dim=1)
        answers = (self._prompt(input_boxes=each, multimask_output=False) for each in batches)
        logits, estimates = map(np.concatenate, zip(*answers, strict=True))
        return logits, estimates

    def at_point(self, column: int, row: int) -> tuple[Floats, Floats]:
        """A point is ambiguous: three outlines, and their estimates."""
        point = torch.tensor([column, row], device=self._scale.device) * self._scale
        return self._prompt(input_points=point[None, None, None], multimask_output=True)

    def _prompt(self, **prompt: object) -> tuple[Floats, Floats]:
        answer = self._model(image_embeddings=self._embeddings, **prompt)
        coarse = answer.pred_masks.flatten(1, 2).float()
        logits = torch.nn.functional.interpolate(coarse, self._shape, mode="bilinear")
        return logits[0].cpu().numpy(), answer.iou_scores.flatten().float().cpu().numpy()
