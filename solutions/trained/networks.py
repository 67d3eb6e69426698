"""The networks. Only training imports this file; running needs just their ONNX form."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, interpolate, pixel_shuffle

from .plan import PIXEL_CHANNELS, PLAN_CHANNELS
from .planes import PLANES

_REACH = 30.0
"""A usual length of a vote, in mm or pixels, which keeps the raw outputs near 1."""
_SLIGHT = 0.03
"""A slight lean of a wall, in radians, and a slight height, in units of 100 mm."""


def _layers(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def _convolve(before: int, after: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _convolve(width, width)

    def forward(self, planes: Tensor) -> Tensor:
        summed: Tensor = planes + self.layer(planes)
        return summed


class UNet(nn.Module):
    """Reads a picture's planes at a half of its size, a quarter, and so on down to 1/32."""

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...]) -> None:
        super().__init__()
        self.stem = _convolve(PLANES, widths[0], size=4, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(_convolve(a, b, stride=2), *(_Residual(b) for _ in range(depth)))
            for (a, b), depth in zip(pairwise(widths), depths, strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_Residual(width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 8, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's log-odds of being glass, and four planes at half size.

        They are the way to the middle of the pixel's mask (across, down), the error expected of
        that, all in pixels, and the log-odds that the pixel is where two glasses meet.
        """
        levels = [self.stem(planes)]
        for down in self.down:
            levels.append(down(levels[-1]))
        merged = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            merged = up(levels.pop() + interpolate(narrow(merged), scale_factor=2, mode="bilinear"))
        raw = self.head(merged)
        votes = [_REACH * raw[:, 4:6], torch.exp(raw[:, 6:7].clamp(-4, 4) + 1), 2 * raw[:, 7:]]
        return 2 * pixel_shuffle(raw[:, :4], 2)[:, 0], torch.cat(votes, 1)


class Voter(nn.Module):
    """A U-Net reads the plan; each pixel then combines its cell's reading with its own shape."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = _convolve(PLAN_CHANNELS + 6, 32, size=1)
        self.middle = nn.Sequential(_convolve(32, 40, stride=2), _convolve(40, 40))
        self.coarse = nn.Sequential(_convolve(40, 64, stride=2), *(_Residual(64) for _ in range(4)))
        self.to_middle = nn.Sequential(_convolve(64, 4 * 40, size=1), nn.PixelShuffle(2))
        self.merged = _convolve(40, 56)
        self.head = _layers(32 + 56 + 2 + PIXEL_CHANNELS + 2, 96, 80, 48, 5)

    def forward(self, grid: Tensor, cells: Tensor, pixels: Tensor) -> Tensor:
        """(pictures, pixels, 4): the way to the axis (x, y) and the error expected, in mm, and
        the log-odds of being glass. The grid's sides must be multiples of 4.
        """
        fine = self.fine(torch.cat([grid, _magnified(grid[:, 0:18:3])], 1))
        middle = self.middle(fine)
        middle = self.merged(middle + self.to_middle(self.coarse(middle)))

        side = grid.shape[3]
        row, column = cells // side, cells % side
        quarter = torch.stack([row % 2, column % 2], -1).to(pixels.dtype) - 0.5
        near, around = _read(fine, cells), _read(middle, row // 2 * (side // 2) + column // 2)
        own = [quarter, pixels, _magnified(pixels[..., 0:6:3])]
        raw = self.head(torch.cat([near, around, *own], -1))
        # A wall's axis lies behind it, so one output says how far to go against the normal.
        to_axis_mm = _REACH * (raw[..., :2] - raw[..., 2:3] * pixels[..., 1:3])
        error_mm = torch.exp(raw[..., 3:4].clamp(-4, 4) + 1)
        return torch.cat([to_axis_mm, error_mm, 2 * raw[..., 4:]], -1)


def _magnified(values: Tensor) -> Tensor:
    """Heights and normals' z, with the small ones spread out.

    Little else tells a glass's wall from a bottle's, or its thick floor from a cup's.
    """
    return values / (values.abs() + _SLIGHT)


def _read(planes: Tensor, cells: Tensor) -> Tensor:
    """(pictures, pixels, channels): each pixel's cell of the planes."""
    rows = planes.permute(0, 2, 3, 1).flatten(0, 2)
    starts = torch.arange(planes.shape[0], device=cells.device) * planes.shape[2] * planes.shape[3]
    return embedding(cells + starts[:, None], rows)
