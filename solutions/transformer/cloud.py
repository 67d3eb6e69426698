"""What the decoder reads: DINOv2's patch features, and the pixels that may be glass as points."""

import numpy as np
import torch

from ..photo.patches import Patches
from ..pretrained.view import Floats, Mask, View

PATCHES = (16, 12)
LIKELY = 0.6
"""A query starts on a point that has this chance of being glass, if any has."""
ANYWAY = 0.08
"""Added to each point's chance when points are drawn, so that queries see the surroundings too."""
# A point's columns. SLOPE is its ray's run in x and y per mm of height; PIXEL is -1 to 1.
XY, Z, NORMAL_XY, NORMAL_Z, SLOPE, PIXEL = slice(2), 2, slice(3, 5), 5, slice(6, 8), slice(8, 10)
CUES, COLUMNS = slice(10, None), 19
"""What a pixel's surroundings say of clear glass and of a poor sensor: see `_cues`."""


class Backbone(Patches):
    def patches(self, view: View) -> torch.Tensor:
        """(rows, columns, channels) features."""
        (columns, rows), side = PATCHES, self.model.config.patch_size
        image = self.hardware.image(view.image(), (columns * side, rows * side))
        tokens: torch.Tensor = self.model(image).last_hidden_state
        return tokens[0, 1:].view(rows, columns, -1)


def points_of(view: View, chosen: Mask) -> torch.Tensor:
    """A row for each chosen pixel, in reading order. One that does not stand is guessed at."""
    world = np.nan_to_num(view.picture.points_mm)
    if (guessed := chosen & ~view.stands).any():
        world[guessed] = view.guessed_mm()[guessed]
    position = world[chosen]
    ray = position - view.picture.camera.pose[:3, 3]
    normal = np.cross(_tangent(world, chosen, 0), _tangent(world, chosen, 1))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-9
    # A ray that runs level would have no finite slope.
    slope = ray[:, :2] / np.minimum(ray[:, 2:], -0.1 * np.linalg.norm(ray, axis=1, keepdims=True))
    pixel = 2 * (np.argwhere(chosen) + 0.5) / chosen.shape - 1
    columns = [position, normal, slope, pixel[:, ::-1], _cues(view)[chosen]]
    return torch.tensor(np.hstack(columns), dtype=torch.float32)


def _cues(view: View) -> Floats:
    """All are 0 on a standing pixel of an exact picture."""
    is_colour, edges = view.picture.colour is not None, view.edges()
    planes = [
        ~view.stands,
        np.full_like(edges, is_colour),
        np.full_like(edges, min(view.noise_mm, 2)),
        *(2 * view.blurred(view.holes, spread) for spread in (1.5, 6)),
        2 * is_colour * view.blurred(view.off_table(), 4),
        np.log1p(edges),
        *(np.log1p(view.blurred(edges, spread)) for spread in (2, 7)),
    ]
    return np.dstack(planes).astype(np.float32)


def _tangent(world: Floats, chosen: Mask, axis: int) -> Floats:
    """The shorter of the steps to a pixel's two neighbours, which stays on its own surface."""
    ahead = np.roll(world, -1, axis)[chosen] - world[chosen]
    behind = world[chosen] - np.roll(world, 1, axis)[chosen]
    shorter = np.linalg.norm(ahead, axis=1) < np.linalg.norm(behind, axis=1)
    return np.where(shorter[:, None], ahead, behind)


def spread_seeds(points: torch.Tensor, count: int, chances: torch.Tensor) -> torch.Tensor:
    """(pictures, count) indices: each the likely point that is farthest from those before it."""
    position = points[..., :3] * points.new_tensor([1, 1, 0.5])  # glasses differ by place most
    pictures = torch.arange(len(points), device=points.device)
    seeds = [chances.argmax(dim=1)]
    gap = torch.where(chances >= LIKELY, torch.inf, chances - 1)
    for _ in range(count - 1):
        gap = gap.minimum((position - position[pictures, seeds[-1], None]).norm(dim=-1))
        seeds.append(gap.argmax(dim=1))
    return torch.stack(seeds, dim=1)
