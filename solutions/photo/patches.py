"""Frozen DINOv2, which describes each patch of 14 × 14 pixels."""

import torch
from torch import Tensor, nn
from transformers import Dinov2Model

from ..pretrained.hub import MEAN, SPREAD, Hardware, fetch, settings_of, signature


class Patches(nn.Module):
    def __init__(self, name: str, hardware: Hardware) -> None:
        super().__init__()
        settings_of("backbone", name, ("dinov2",))
        self.model = fetch("backbone", name, Dinov2Model)
        self.signature = signature(self.model)
        self.channels: int = self.model.config.hidden_size
        self.name, self.hardware = name, hardware
        self.model.to(hardware.device, hardware.dtype)

    def forward(self, image: Tensor) -> Tensor:
        """From (rows, columns, 3) uint8 RGB, in whole patches, to (2, rows, columns, channels).

        The first is from halfway through the model, and knows edges. The second is from its end,
        and knows what things are.
        """
        model, side = self.model, self.model.config.patch_size
        mean, spread = (torch.tensor(each, device=image.device) for each in (MEAN, SPREAD))
        scaled = (image / 255 - mean) / spread
        tokens = model.embeddings(scaled.permute(2, 0, 1)[None].to(model.dtype))
        kept = []
        for number, layer in enumerate(model.encoder.layer, 1):
            tokens = layer(tokens)
            if number in (len(model.encoder.layer) // 2, len(model.encoder.layer)):
                kept.append(tokens[0, 1:])
        both = nn.functional.layer_norm(torch.stack(kept).float(), [self.channels])
        return both.reshape(2, image.shape[0] // side, image.shape[1] // side, self.channels)
