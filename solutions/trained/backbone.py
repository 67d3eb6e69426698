"""A frozen EfficientNet-B0, which describes a photograph's patches in a sixth of DINOv2's size."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from examiner import Refusal

from ..photo.looking import PATCH_PX

NAME = "timm/tf_efficientnet_b0.ns_jft_in1k"
COMMIT = "625afb926af7ee851c12bdfef4520d7b2ba679d5"
_STRIDE = 16


class Backbone(nn.Module):
    channels, signature = 512, COMMIT

    def __init__(self) -> None:
        super().__init__()
        try:
            model: Any = timm.create_model(f"hf-hub:{NAME}@{COMMIT}", pretrained=True)
        except OSError as error:
            raise Refusal(f"Photographs are learnt on top of {NAME}: {error}") from error
        self.stem, self.stages = nn.Sequential(model.conv_stem, model.bn1), model.blocks
        self.mean, self.spread = (
            nn.Buffer(255 * torch.tensor(model.pretrained_cfg[key])) for key in ("mean", "std")
        )
        self.eval().requires_grad_(False)

    def forward(self, image: Tensor) -> Tensor:
        """As `Patches` answers: the early stages' features, and the last two stages'."""
        grid = [side // PATCH_PX for side in image.shape[:2]]
        planes = ((image - self.mean) / self.spread)[None].permute(0, 3, 1, 2)
        size = [side * _STRIDE for side in grid]
        planes, kept = self.stem(functional.interpolate(planes, size, mode="bilinear")), []
        for stage in self.stages:
            planes = stage(planes)
            kept.append(planes / (planes.square().mean(1, keepdim=True) + 1e-6).sqrt())
        fine = (functional.avg_pool2d(kept[0], 4), functional.avg_pool2d(kept[1], 2), kept[2])
        early = torch.cat([functional.pixel_unshuffle(torch.cat(fine, 1), 2), *kept[3:5]], 1)
        late = functional.interpolate(torch.cat(kept[5:], 1), grid, mode="bilinear")
        return torch.cat([early, late]).permute(0, 2, 3, 1)
