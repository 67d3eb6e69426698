"""The outline step: a glass's place and size from its masks alone, with no depth.

The ray through each point of a mask's edge must graze one upright solid of revolution that stands
on the table. docs/outline-step.md has the method, its limits and its errors.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from examiner.marking.outline_edges import Doubles, Edges, Outline, edges_of
from examiner.marking.outline_solid import (
    FOOT,
    HEIGHT,
    NUMBERS,
    RIM,
    STEM_TOP,
    Grazer,
    Misses,
    X,
    Y,
    profile,
    tidy,
)

__all__ = ["Outline", "Solid", "fit_outlines"]

Sizes = Mapping[str, tuple[float, float]]

LEAST_POINTS = 16
ROUGH = (8.0, 5.0, 3.0, 2.0, 1.5)
"""For each step from the starts, the miss in pixels at which a point's pull is halved."""
FINE = 4
GOOD = 0.85
LEAST_SHARE = 0.4
MAX_DOUBT_MM = 10.0
PRIOR = 1.0
DAMP = 0.02
GROW = 0.7
FACING = 0.5


class Solid(NamedTuple):
    x_mm: float
    y_mm: float
    width_mm: float
    """The rim's."""
    height_mm: float


class Guesses(NamedTuple):
    """Solids, along each array's first axis, each with what is expected of its sizes."""

    solids: Doubles
    profiles: Doubles
    tests: Doubles
    """`tests @ solid - usual` is how unusual each size is, in standard deviations."""
    usual: Doubles

    def take(self, which: np.ndarray) -> "Guesses":
        return Guesses._make(each[which] for each in self)

    def oddness(self) -> Doubles:
        odd: Doubles = (self.tests @ self.solids[..., None])[..., 0] - self.usual
        return odd


class Fit(NamedTuple):
    solid: Doubles
    cost: float
    share: float
    doubt_mm: float
    noise: float


def fit_outlines(outlines: Sequence[Outline], sizes: Sizes, *, told: bool = True) -> Solid | None:
    """The glass that has these outlines, or None if they fix no place."""
    edges = edges_of(outlines)
    if edges is None or np.count_nonzero(edges.firm) < LEAST_POINTS:
        return None
    stemmed = "stem_mm" in sizes
    shapes = [stemmed] if told or not stemmed else [False, True]
    fit = _search(edges, _guesses(sizes, shapes, [(0.15, 0.5), (0.5, 0.5), (0.85, 0.5)], told))
    if fit.share < GOOD:
        more = [(-0.5, -0.3), (0, 0), (0.3, 1), (0.7, 0), (1, 1), (1.4, 0.6)]
        fit = min(
            fit, _search(edges, _guesses(sizes, shapes, more, told)), key=lambda fit: fit.cost
        )
    if not (fit.share >= LEAST_SHARE and fit.doubt_mm <= MAX_DOUBT_MM):
        return None
    x, y, height, rim = fit.solid[: RIM + 1].tolist()
    return Solid(x, y, 2 * rim, height)


def _guesses(
    sizes: Sizes, shapes: list[bool], starts: list[tuple[float, float]], told: bool
) -> Guesses:
    def usual(name: str, otherwise: tuple[float, float] = (1, 1)) -> tuple[float, float]:
        least, most = sizes.get(name, otherwise)
        return (least + most) / 2, 0.3 * (most - least) + 0.01 * (least + most)

    (height, height_sd), (width, width_sd) = usual("height_mm"), usual("width_mm")
    (base, base_sd), (top, top_sd) = usual("base"), usual("stem_top", (0.2, 0.5))
    stem, stem_sd = usual("stem_mm", (0.1 * width, 0.2 * width))
    tests = np.eye(NUMBERS)
    tests[FOOT, RIM], tests[STEM_TOP, HEIGHT] = -base, -top
    middle = np.array([0, 0, height, width / 2, 0, stem / 2, 0, 0, 0])
    spread = np.array(
        [
            1e4,
            1e4,
            height_sd,
            width_sd / 2,
            base_sd * width / 2,
            stem_sd / 2,
            top_sd * height,
            0.005 * width,
            GROW,
        ]
    )
    rows = []
    for stemmed in shapes:
        table = profile(stemmed, 8 if any(shapes) else 3)
        for tall, wide in starts:
            h = max(height + (tall - 0.5) * height_sd / 0.3, 0.3 * height)
            r = max(width + (wide - 0.5) * width_sd / 0.3, 0.3 * width) / 2
            solid = np.array([0, 0, h, r, base * r, stem / 2, top * h, 0, 0])
            rows.append((solid, table, tests / spread[:, None], middle / spread))
    return Guesses._make(map(np.array, zip(*rows, strict=True)))


def _placed(guesses: Guesses, edges: Edges) -> Guesses:
    """Each solid moved to where the planes that touch the masks come nearest to touching it."""
    normal, origin = edges.normal[:, edges.firm], edges.origin[:, edges.firm]
    heights, radii = (guesses.profiles @ guesses.solids[:, None, :, None]).transpose(1, 0, 2, 3)
    extent = (heights * normal[2] + radii * np.hypot(normal[0], normal[1])).max(axis=1)
    wanted = (normal * origin).sum(axis=0) - extent
    solids = guesses.solids.copy()
    solids[:, :2] = np.linalg.solve(
        normal[:2] @ normal[:2].T + 1e-9 * np.eye(2), normal[:2] @ wanted.T
    ).T
    return guesses._replace(solids=solids)


def _search(edges: Edges, guesses: Guesses) -> Fit:
    guesses = _placed(guesses, edges)
    few = Grazer(edges.take(slice(None, None, 3)))
    for scale in ROUGH:
        guesses, _ = _step(
            guesses, few.misses(guesses.solids, guesses.profiles), few.edges, scale, -2
        )
    grazer = Grazer(edges)
    misses = grazer.misses(guesses.solids, guesses.profiles)
    best = np.argsort(_cost(guesses, misses, edges, 1.5))[:2]
    guesses, misses = guesses.take(best), Misses._make(each[best] for each in misses)
    for _ in range(FINE):
        noise = _noise(misses, edges)
        guesses, information = _step(guesses, misses, edges, noise, FACING)
        misses = grazer.misses(guesses.solids, guesses.profiles)
    noise = _noise(misses, edges)
    n = _cost(guesses, misses, edges, noise).argmin()
    on = (np.abs(misses.pixels[n]) < 1.5) & (misses.facing[n] > FACING) & edges.firm
    doubt = np.sqrt(np.linalg.inv(information[n])[[X, Y], [X, Y]].sum())
    return Fit(
        guesses.solids[n],
        _cost(guesses, misses, edges, 0.7)[n],
        on.sum() / edges.firm.sum(),
        doubt,
        noise,
    )


def _noise(misses: Misses, edges: Edges) -> float:
    size = np.abs(misses.pixels[:, edges.firm])
    middle = size.shape[1] // 2
    return float(min(max(3 * np.partition(size, middle)[:, middle].min(), 0.3), 2.5))


def _cost(guesses: Guesses, misses: Misses, edges: Edges, scale: float) -> Doubles:
    pixels = np.where(
        edges.firm,
        np.where(misses.facing > FACING, misses.pixels, 1e3),
        np.maximum(misses.pixels, 0),
    )
    cost: Doubles = np.log1p(np.minimum((pixels / scale) ** 2, 25)).sum(axis=1)
    return cost + PRIOR * 4 * np.log1p(guesses.oddness() ** 2 / 4).sum(axis=1)


def _step(
    guesses: Guesses, misses: Misses, edges: Edges, scale: float, facing: float
) -> tuple[Guesses, Doubles]:
    """One step of reweighted least squares, and how firmly it holds each number."""
    pixels, odd = misses.pixels, guesses.oddness()
    counted = (edges.firm | (pixels > 0)) & (misses.facing > facing)
    weight = counted / (scale**2 + pixels**2)
    if facing > -1:
        weight = weight / (1 + (pixels / (3 * scale)) ** 2)
    weighted = misses.slopes.transpose(0, 2, 1) * weight[:, None]
    # A size far outside its range loses its pull, so that the masks can overrule the range.
    held = guesses.tests.transpose(0, 2, 1) * (PRIOR / (1 + odd**2 / 4))[:, None]
    information = weighted @ misses.slopes + held @ guesses.tests
    pull = weighted @ pixels[..., None] + held @ odd[..., None]
    step = np.linalg.solve(
        information + DAMP / scale**2 * np.diag([0.1, 0.1, 0.1, 1, 1, 5, 0.5, 5, 20]), pull
    )[..., 0]
    return guesses._replace(solids=tidy(guesses.solids - step)), information
