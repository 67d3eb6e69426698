"""The two networks. Only training imports this file; running needs just their ONNX form."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .features import PIXEL_CHANNELS, PLAN_CHANNELS, RELIEF_CHANNELS

_REACH_MM = 30.0
"""A usual distance from a pixel to its axis, which keeps the raw outputs near 1."""


def _layers(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def _convolve(before: int, after: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())


class GlassOrTable(nn.Module):
    """Each pixel's log-odds of being glass."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _layers(RELIEF_CHANNELS, 16, 16, 1)

    def forward(self, relief: Tensor) -> Tensor:
        odds: Tensor = 8 * self.layers(relief)[..., 0]
        return odds


class Voter(nn.Module):
    """A U-Net reads the plan; each pixel then combines its cell's reading with its own shape."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = _convolve(PLAN_CHANNELS, 32, size=1)
        self.middle = nn.Sequential(_convolve(32, 48, stride=2), _convolve(48, 48))
        self.coarse = _convolve(48, 64, stride=2)
        self.context = nn.ModuleList(_convolve(64, 64) for _ in range(3))
        self.to_middle = nn.Sequential(_convolve(64, 4 * 48, size=1), nn.PixelShuffle(2))
        self.merged = _convolve(48, 64)
        self.head = _layers(32 + 64 + 2 + PIXEL_CHANNELS, 96, 96, 64, 4)

    def forward(self, grid: Tensor, cells: Tensor, pixels: Tensor) -> Tensor:
        """(pictures, pixels, 3): the way to the axis (x, y) and the error expected, in mm.

        The grid's sides must be multiples of 4.
        """
        fine = self.fine(grid)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        middle = self.merged(middle + self.to_middle(coarse))

        side = grid.shape[3]
        row, column = cells // side, cells % side
        quarter = torch.stack([row % 2, column % 2], -1).to(pixels.dtype) - 0.5
        near, around = _read(fine, cells), _read(middle, row // 2 * (side // 2) + column // 2)
        own = torch.cat([quarter, pixels], -1).to(near.dtype)
        raw = self.head(torch.cat([near, around, own], -1)).float()
        # A wall's axis lies behind it, so one output says how far to go against the normal.
        to_axis_mm = _REACH_MM * (raw[..., :2] - raw[..., 2:3] * pixels[..., 1:3])
        return torch.cat([to_axis_mm, torch.exp(raw[..., 3:] + 1)], -1)


def _read(planes: Tensor, cells: Tensor) -> Tensor:
    """(pictures, pixels, channels): each pixel's cell of the planes."""
    rows = planes.permute(0, 2, 3, 1).flatten(0, 2)
    starts = torch.arange(planes.shape[0], device=cells.device) * planes.shape[2] * planes.shape[3]
    return nn.functional.embedding(cells + starts[:, None], rows)


class Networks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.glass = GlassOrTable()
        self.votes = Voter()
