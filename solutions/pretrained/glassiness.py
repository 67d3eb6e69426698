"""Which parts of a photograph show a drinking glass: a small network on frozen DINOv2."""

import math
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from ..photo import Colour
from ..photo.looking import CLOSE_PATCHES, in_patches, window_round
from ..photo.patches import Patches
from . import saved
from .hub import Hardware
from .view import Floats, Mask

HIDDEN = 64


class Glassiness:
    def __init__(self, backbone: str, hardware: Hardware) -> None:
        self.name, self._device = backbone, hardware.device
        self.patches = Patches(backbone).to(hardware.device, hardware.dtype)
        self.model = self.patches.model
        torch.manual_seed(0)
        reading = nn.Linear(2 * self.patches.channels, HIDDEN)
        self.head = nn.Sequential(nn.Dropout(0.2), reading, nn.GELU(), nn.Linear(HIDDEN, 1)).eval()

    def of(self, colour: Colour, patches: int) -> Floats:
        """Each pixel's chance of being glass, from a look in about so many patches."""
        layers = self.patches(torch.tensor(in_patches(colour, patches), device=self._device))
        chances = self.head(torch.cat([*layers], -1).cpu()).sigmoid().detach()
        return np.asarray(cv2.resize(chances.numpy(), colour.shape[1::-1]), np.float32)

    def within(self, colour: Colour, mask: Mask) -> float:
        """How surely the mask is of a glass: the root of its mean chance, from a close look.

        In drawn pictures that mean is under a quarter for opaque cups, and over it for glasses.
        """
        if not mask.any():
            return 0.0
        window = window_round(mask)
        return math.sqrt(self.of(colour[window], CLOSE_PATCHES)[mask[window]].mean())

    def read(self, path: Path) -> "Glassiness":
        tensors, notes = saved.read(path)
        saved.check_base("backbone", self.name, self.patches.signature, notes)
        saved.restore(self.head.state_dict(), tensors, path)
        return self
