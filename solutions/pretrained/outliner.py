"""Frozen SAM 2: an outline for each box or point that it is prompted with."""

from typing import Any

import torch
from transformers import Sam2Config, Sam2Model

from .hub import Hardware, fetch, settings_of, signature
from .view import Floats, View

SIZE = 448
"""SAM 2 was trained at 1024. This size suits our pictures, and its attention windows tile it."""


class Outliner:
    def __init__(self, name: str, hardware: Hardware) -> None:
        config: Any = Sam2Config.from_dict(settings_of("outliner", name, ("sam2", "sam2_video")))
        config.prompt_encoder_config.image_size = SIZE
        config.vision_config.backbone_config.image_size = [SIZE, SIZE]
        config.vision_config.backbone_feature_sizes = [[SIZE // step] * 2 for step in (4, 8, 16)]
        self.model = fetch("outliner", name, Sam2Model, config=config)
        self.signature = signature(self.model)
        self.model.to(hardware.device, hardware.dtype)
        self.hardware = hardware

    def look(self, view: View) -> "Sight":
        """Run the encoder, which is most of the cost."""
        image = self.hardware.image(view.image(), (SIZE, SIZE))
        return Sight(self.model, self.model.get_image_embeddings(image), view.stands.shape)


class Sight:
    """One encoded picture. Prompts are in its pixels, and outlines are logits of its size."""

    def __init__(self, model: Any, embeddings: list[torch.Tensor], shape: tuple[int, ...]) -> None:
        self._model = model
        self._embeddings = embeddings
        self._shape = shape
        self._scale = torch.tensor([SIZE / shape[1], SIZE / shape[0]], device=model.device)

    def in_boxes(self, boxes: Floats) -> Floats:
        """An outline for each (left, top, right, bottom)."""
        corners = torch.tensor(boxes, device=self._scale.device) * self._scale.repeat(2)
        return self._prompt(input_boxes=corners[None], multimask_output=False)[0]

    def at_point(self, column: int, row: int) -> tuple[Floats, Floats]:
        """A point is ambiguous: three outlines, and SAM's own estimate of each one's IoU."""
        point = torch.tensor([column, row], device=self._scale.device) * self._scale
        return self._prompt(input_points=point[None, None, None], multimask_output=True)

    def _prompt(self, **prompt: object) -> tuple[Floats, Floats]:
        answer = self._model(image_embeddings=self._embeddings, **prompt)
        coarse = answer.pred_masks.flatten(1, 2).float()
        logits = torch.nn.functional.interpolate(coarse, self._shape, mode="bilinear")
        return logits[0].cpu().numpy(), answer.iou_scores.flatten().float().cpu().numpy()
