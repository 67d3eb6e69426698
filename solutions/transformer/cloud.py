"""What the decoder reads: DINOv2's patch features, and the standing pixels as points."""

import numpy as np
import torch
from transformers import Dinov2Model

from examiner import Picture

from ..pretrained.hub import Hardware, fetch, settings_of, signature
from ..pretrained.view import Floats, Mask, painted

PATCHES = (16, 12)
# A point's columns. SLOPE is its ray's run in x and y per mm of height; PIXEL is -1 to 1.
XY, Z, NORMAL_XY, NORMAL_Z, SLOPE, PIXEL = slice(2), 2, slice(3, 5), 5, slice(6, 8), slice(8, 10)
COLUMNS = 10


class Backbone:
    def __init__(self, name: str, hardware: Hardware) -> None:
        settings_of("backbone", name, ("dinov2",))
        self.model = fetch("backbone", name, Dinov2Model)
        self.signature = signature(self.model)
        self.channels: int = self.model.config.hidden_size
        self.hardware = hardware
        self.model.to(hardware.device, hardware.dtype)

    def patches(self, picture: Picture) -> torch.Tensor:
        """(rows, columns, channels) features."""
        (columns, rows), side = PATCHES, self.model.config.patch_size
        image = self.hardware.image(painted(picture), (columns * side, rows * side))
        tokens: torch.Tensor = self.model(image).last_hidden_state
        return tokens[0, 1:].view(rows, columns, -1)


def points_of(picture: Picture, chosen: Mask) -> torch.Tensor:
    """A row for each chosen pixel, in reading order."""
    world = np.nan_to_num(picture.points_mm)
    position = world[chosen]
    ray = position - picture.camera.pose[:3, 3]
    normal = np.cross(_tangent(world, chosen, 0), _tangent(world, chosen, 1))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-9
    # A ray that runs level would have no finite slope.
    slope = ray[:, :2] / np.minimum(ray[:, 2:], -0.1 * np.linalg.norm(ray, axis=1, keepdims=True))
    pixel = 2 * (np.argwhere(chosen) + 0.5) / chosen.shape - 1
    return torch.tensor(np.hstack([position, normal, slope, pixel[:, ::-1]]), dtype=torch.float32)


def _tangent(world: Floats, chosen: Mask, axis: int) -> Floats:
    """The shorter of the steps to a pixel's two neighbours, which stays on its own surface."""
    ahead = np.roll(world, -1, axis)[chosen] - world[chosen]
    behind = world[chosen] - np.roll(world, 1, axis)[chosen]
    shorter = np.linalg.norm(ahead, axis=1) < np.linalg.norm(behind, axis=1)
    return np.where(shorter[:, None], ahead, behind)


def spread_seeds(points: torch.Tensor, count: int) -> torch.Tensor:
    """(pictures, count) indices: each the point that is farthest from those before it."""
    position = points[..., :3] * points.new_tensor([1, 1, 0.5])  # glasses differ by place most
    pictures = torch.arange(len(points), device=points.device)
    seeds = [torch.zeros_like(pictures)]
    gap = torch.full_like(points[..., Z], torch.inf)
    for _ in range(count - 1):
        gap = gap.minimum((position - position[pictures, seeds[-1], None]).norm(dim=-1))
        seeds.append(gap.argmax(dim=1))
    return torch.stack(seeds, dim=1)
