"""The decoder on frozen DINOv2, as `transformer`, `finetuned` and `keeper` all use it."""

from pathlib import Path

import torch

from ..pretrained import saved
from . import Colour
from .decoder import Decoder
from .looking import Floats, Guess, guesses_in
from .patches import Patches

_PATCHES, _CLOSE_LOOKS = 1600, 16


class Reader:
    def __init__(self, backbone: Patches, path: Path) -> None:
        tensors, notes = saved.read(path)
        saved.check_base("backbone", backbone.name, backbone.signature, notes)
        self.backbone = backbone
        self._decoder = Decoder(backbone.channels).eval().to(backbone.hardware.device)
        saved.restore(dict(self._decoder.named_parameters()), tensors, path)

    @torch.inference_mode()
    def look(self, image: Colour) -> tuple[Floats, Floats]:
        patches = self.backbone(torch.tensor(image, device=self.backbone.hardware.device))
        odds, qualities = self._decoder(patches)
        return odds.cpu().numpy(), qualities.cpu().numpy()

    def guesses(self, colour: Colour) -> list[Guess]:
        return guesses_in(colour, self.look, _PATCHES, _CLOSE_LOOKS)
