"""A solid that was fitted to some edges, and the weights and costs by which every fit is made."""

from typing import NamedTuple

import numpy as np

from examiner.picture import Mask
from examiner.scoring.steps.outline.edges import Doubles, Edges
from examiner.scoring.steps.outline.solid import Misses

PIXEL = 0.8
"""The scale at which fits are compared."""
_FACING = 0.6
"""Where the mask's edge and the outline turn further apart than this cosine, they only cross."""


class Hull(NamedTuple):
    """A solid of revolution: its place, and its radius at each of some rising heights."""

    x_mm: float
    y_mm: float
    heights_mm: list[float]
    radii_mm: list[float]
    stand_up: list[list[float]] | None = None
    """If it lies, the 3 × 4 motion that would stand it on the table at its place."""


class Fit(NamedTuple):
    """A solid, and how well it fits. Fits sort by their costs."""

    cost: float
    hull: Hull
    share: float
    """Of the firm points, those that lie on the solid's outline."""
    doubt_mm: float
    height_doubt_mm: float
    """Its standard error if the kind's height and width were not known."""
    worst_doubt_mm: float
    """The place's standard error along its least certain direction."""
    touched: list[list[float]]
    """The `Misses.heights` and `Misses.ups` of the points that lie on its outline."""


def noise(misses: Misses, edges: Edges) -> float:
    """A scale that suits these masks: three times the best solid's median miss."""
    size = np.abs(misses.pixels[:, edges.firm])
    middle = size.shape[1] // 2
    return float(min(max(3 * np.partition(size, middle)[:, middle].min(), 0.3), 1.8))


def rough_weights(misses: Misses, edges: Edges, scale: float, outward: float) -> Doubles:
    """Cauchy's weights. A point that is not firm only asks to be within the solid."""
    outside = misses.pixels > 0
    return (edges.firm | outside) / (
        scale**2 + misses.pixels**2 * np.where(outside, 1 / outward, outward)
    )


def fine_weights(misses: Misses, edges: Edges, scale: float, outward: float) -> Doubles:
    """Near the answer, a point that is far off or faces away can be let go altogether."""
    kept = (misses.facing > _FACING) / (1 + (misses.pixels / (3 * scale)) ** 2)
    weights: Doubles = rough_weights(misses, edges, scale, outward) * kept
    return weights


def cost_of(misses: Misses, edges: Edges, scale: float) -> Doubles:
    """For each solid. No point costs more than one that is five times the scale off."""
    firm = np.where(misses.facing > _FACING, misses.pixels, np.inf)
    pixels = np.where(edges.firm, firm, np.maximum(misses.pixels, 0))
    costs: Doubles = np.log1p(np.minimum((pixels / scale) ** 2, 25)).sum(axis=1)
    return costs


def on_outline(misses: Misses, edges: Edges, scale: float) -> Mask:
    """Which firm points lie on each solid's outline."""
    return (np.abs(misses.pixels) < scale + 0.5) & (misses.facing > _FACING) & edges.firm


def variance_of(information: Doubles) -> Doubles:
    """Points that fix nothing must give a vast doubt, and not a matrix with no inverse."""
    least = 1e-14 * (1 + np.trace(information, axis1=1, axis2=2))
    return np.linalg.inv(information + least[:, None, None] * np.eye(information.shape[-1]))


def fits_of(
    costs: Doubles, hulls: list[Hull], misses: Misses, on: Mask, edges: Edges, variance: Doubles
) -> list[Fit]:
    """`variance` is that of each solid's x, y and height."""
    columns = (
        on[:, edges.firm].mean(axis=1),
        np.sqrt(np.abs(variance[:, 0, 0] + variance[:, 1, 1])),
        np.sqrt(np.abs(variance[:, 2, 2])),
        np.sqrt(np.abs(np.linalg.eigvalsh(variance[:, :2, :2])[:, 1])),
    )
    touched = ([misses.heights[n, w].tolist(), misses.ups[n, w].tolist()] for n, w in enumerate(on))
    rows = zip(costs.tolist(), hulls, *(each.tolist() for each in columns), touched, strict=True)
    return list(map(Fit._make, rows))
