"""The outline step: a glass's place and size from its masks alone, with no depth.

The ray through each point of a mask's edge must graze one solid of revolution that rests on the
table. docs/steps.md has the method, its limits and its errors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from examiner.answers import union
from examiner.scene import Sizes
from examiner.scoring.steps import Known, Location, MaskInPicture
from examiner.scoring.steps.outline import any_shape
from examiner.scoring.steps.outline.edges import MAX_PICTURES, Doubles, Edges, Outline, edges_of
from examiner.scoring.steps.outline.fit import (
    PIXEL,
    Fit,
    Hull,
    cost_of,
    fine_weights,
    fits_of,
    noise,
    on_outline,
    rough_weights,
    variance_of,
)
from examiner.scoring.steps.outline.guesses import Guesses, Start, first_guesses
from examiner.scoring.steps.outline.pose import MAX_HEIGHT_DOUBT, is_open, shows_top, way_up
from examiner.scoring.steps.outline.solid import (
    GROWTH,
    HEIGHT,
    NUMBERS,
    RIM,
    Grazer,
    Misses,
    Shape,
    knots,
    tidy,
)

READS_DEPTH = False
LEAST_POINTS = 32
GOOD_SHARE = 0.92
"""With less of the edge than this on the solid's outline, the search is widened."""
_POSE_SHARE, _OTHER_POSE = 0.8, 0.7
"""Under the first, a standard shape's pose is not told; under the second, any shape is tried."""
_MAY_LIE = 0.6
"""A standard shape that stands fits about half of a lying glass's edge at most."""
LEAST_SHARE = 0.4
MAX_DOUBT = 0.1
"""The place's standard error, as a share of the glass's width."""
SIZE_FACTORS = (2, 3)
"""A solid this many times too large or small is no glass: if it fits poorly, and if well."""
CLEARANCE_MM = 25
"""Nor is one this near a camera, where it would explain any edge."""

_FEW = ((0.15, 0.5), (0.5, 0.5), (0.85, 0.5))
_MANY = ((-0.55, -0.4), (-0.2, 0.0), (0.3, 1.0), (0.7, 0.0), (1.0, 1.0), (1.3, 0.5), (1.9, 1.2))
_NUMBER = np.arange(NUMBERS + 2 * MAX_PICTURES)
_DAMPING = 0.008 * np.diag([0.1, 0.1, 0.1, 1, 1, 5, 0.5, 5, 20] + [0] * 2 * MAX_PICTURES)
"""Shortens the steps of numbers that the edges hardly hold."""
_GIVE = np.where(_NUMBER >= GROWTH, 1e4, 4)
"""The squared oddness past which a size loses its pull, so that masks can overrule its range.
Growth never gives, or it would make up the difference between a glass and a wrong range."""
_PROPORTIONS = np.where(np.isin(_NUMBER, (HEIGHT, RIM)), 1e-3, 1)[:, None]
"""Keeps what is expected of a glass's shape, but not of its height and width."""
_EXACT = 12
"""A fit that costs less is as good as the pixels allow."""
_ALIKE = 0.05
"""Ends whose widths differ by less than this share have one width."""
_ROUNDED_MM = 3
"""One picture gives the scale by where the base meets the table, and a real base is rounded."""
_RIVAL = 3
"""A fit that costs this much more is e times less likely."""
_POOR_RIVAL = 0.06
"""Or this share more: where no shape fits well, the best may be a wrong one."""
_MISFIT = 30
"""What it costs to be no glass. A foot seen alone is as well explained by a flat disc."""


class _Search(NamedTuple):
    rough: tuple[float, ...]
    """The scale of each step from the starts: the miss, in pixels, that halves a point's weight."""
    kept: int
    fine_steps: int
    outward: float
    """How much more a point outside counts than one inside: hiding only shrinks a mask."""


_ROUGH = _Search(rough=(8, 3), kept=1, fine_steps=1, outward=1)
_QUICK = _Search(rough=(8, 4, 2, 1.5), kept=2, fine_steps=3, outward=1)
_WIDE = _Search(rough=(8, 5, 3, 2, 1.5), kept=3, fine_steps=4, outward=4)


def place(masks: Sequence[MaskInPicture], known: Known) -> Location | None:
    return fit_outlines(_outlines(masks), known)


def fit_outlines(outlines: Sequence[Outline], known: Known) -> Location | None:
    """The glass that has these outlines, or None if they fix no place. What is unseen is None."""
    if (edges := _enough_edges(outlines)) is None:
        return None
    return _location(*_best_fit(edges, known), edges, known)


class Solved(NamedTuple):
    """The best solid for some masks, even if it is too doubtful to give a `location`."""

    hull: Hull
    share: float
    location: Location | None


def solve(masks: Sequence[MaskInPicture], known: Known, *, rough: bool = False) -> Solved | None:
    """None if the masks have too little edge. A `rough` solid is quick, and has no location.

    Unlike the step, it looks at the depth to see whether the glass is open at the top.
    """
    if (edges := _enough_edges(_outlines(masks))) is None:
        return None
    if rough:
        fit = min(_search(edges, _usual_guesses(known.sizes, known.told, edges), _ROUGH))
        return Solved(fit.hull, fit.share, None)
    fit, way = _best_fit(edges, known)
    if not (fit.hull.stand_up or known.usual) and is_open(fit, masks):
        way = "upright"
    return Solved(fit.hull, fit.share, _location(fit, way, edges, known))


def _outlines(masks: Sequence[MaskInPicture]) -> list[Outline]:
    return [Outline(each.seen, union(each.others, each.shape), each.camera) for each in masks]


def _enough_edges(outlines: Sequence[Outline]) -> Edges | None:
    edges = edges_of(outlines)
    return None if edges is None or np.count_nonzero(edges.firm) < LEAST_POINTS else edges


def _location(fit: Fit, way: str | None, edges: Edges, known: Known) -> Location | None:
    hull, fitting = fit.hull, fit.share * np.count_nonzero(edges.firm)
    if fit.share < LEAST_SHARE or fitting < LEAST_POINTS or not _is_glass(fit, known.sizes, edges):
        return None
    # The standard error trusts the points that fit; the fewer they are, the less it should.
    bottom_mm, top_mm, height_mm = 2 * hull.radii_mm[0], 2 * hull.radii_mm[-1], hull.heights_mm[-1]
    if not fit.doubt_mm <= MAX_DOUBT * min(top_mm, known.sizes["width_mm"][1]) * fit.share:
        return None
    sd_mm = fit.worst_doubt_mm
    if not np.ptp(edges.origin, axis=1).any():
        if hull.stand_up:
            return None
        sd_mm = math.hypot(sd_mm, 0 if known.usual else _ROUNDED_MM)
    has_sizes = fit.height_doubt_mm <= MAX_HEIGHT_DOUBT * height_mm
    has_sizes &= (known.usual and way != "inverted") or shows_top(fit)
    if known.wary and not (has_sizes and fit.share >= GOOD_SHARE):
        return None
    width_mm: float | None = bottom_mm if way == "inverted" else top_mm
    is_tapered = known.usual and not hull.stand_up and bottom_mm < top_mm
    if not (way or is_tapered or math.isclose(top_mm, bottom_mm, rel_tol=_ALIKE)):
        width_mm = None  # either end may be the rim
    # An inverted glass's rim is on the table, and may be seen though its top is not.
    sizes = width_mm if has_sizes or way == "inverted" else None, height_mm if has_sizes else None
    return Location(*hull[:2], *sizes, sd_mm, "lying" if hull.stand_up else way)


def _is_glass(fit: Fit, sizes: Sizes, edges: Edges) -> bool:
    """Near enough the sizes, and clear of every camera."""
    hull, factor = fit.hull, SIZE_FACTORS[fit.share >= GOOD_SHARE]
    (x, y, z), radius_mm = edges.origin, max(hull.radii_mm[0], hull.radii_mm[-1])
    beside = np.hypot(x - hull.x_mm, y - hull.y_mm) - radius_mm
    is_clear = np.maximum(beside, z - hull.heights_mm[-1]).min() > CLEARANCE_MM
    return bool(is_clear) and has_sizes_of(sizes, 2 * radius_mm, hull.heights_mm[-1], factor)


def has_sizes_of(
    sizes: Sizes, width_mm: float, height_mm: float, factor: float = SIZE_FACTORS[0]
) -> bool:
    """Whether a width and a height are within a factor of their ranges."""
    return all(
        sizes[name][0] / factor < size < sizes[name][1] * factor
        for name, size in (("width_mm", width_mm), ("height_mm", height_mm))
    )


def _likely(sizes: Sizes, told: bool) -> list[Shape]:
    if "stem_mm" not in sizes:
        return ["tumbler"]
    return ["stemmed"] if told else ["stemmed", "tumbler"]


def _usual_guesses(sizes: Sizes, told: bool, edges: Edges) -> Guesses:
    starts = [Start(shape, *size) for shape in _likely(sizes, told) for size in _FEW]
    return first_guesses(starts, sizes, edges)


def _best_fit(edges: Edges, known: Known) -> tuple[Fit, str | None]:
    """With its way up, if the fits that are nearly as good have no other."""
    sizes, likely = known.sizes, _likely(known.sizes, known.told)
    fits = _search(edges, _usual_guesses(sizes, known.told, edges), _QUICK)
    if not known.usual and min(fits).cost > _EXACT:
        fits += any_shape.fits(edges, sizes)
    if min(fits).share < GOOD_SHARE:
        starts = [Start("footless", *size) for size in _FEW]
        for shape in ("tumbler", "stemmed"):
            starts += [Start(shape, *size) for size in _MANY[:: 1 if shape in likely else 2]]
        fits += _search(edges, first_guesses(starts, sizes, edges), _WIDE)
    if known.usual and min(fits).share < _OTHER_POSE:
        # The shape is known, so only another pose can be a better answer to a poor fit.
        free = (fit for fit in any_shape.fits(edges, sizes) if fit.share >= _OTHER_POSE)
        may_lie = min(fits).share < _MAY_LIE
        fits += [
            f for f in free if (may_lie if f.hull.stand_up else way_up(f, known) == "inverted")
        ]
    fits = [f if _is_glass(f, sizes, edges) else f._replace(cost=f.cost + _MISFIT) for f in fits]
    # A fit that is nearly as good, but stands elsewhere, adds to the doubt.
    best, *others = fits = sorted(fits)
    rival = _RIVAL if known.usual else max(_RIVAL, _POOR_RIVAL * best.cost)
    chance = np.exp([(best.cost - fit.cost) / rival for fit in fits])
    solids = np.array([(*fit.hull[:2], fit.hull.heights_mm[-1]) for fit in fits])
    x, y, height = chance @ (solids - solids[0]) ** 2 / chance.sum()
    way = way_up(best, known) if best.share >= _POSE_SHARE or not known.usual else None
    rivals = [fit for fit in others if fit.cost < best.cost + 2 * _RIVAL]
    best = best._replace(
        doubt_mm=math.sqrt(best.doubt_mm**2 + x + y),
        worst_doubt_mm=math.sqrt(best.worst_doubt_mm**2 + x + y),
        height_doubt_mm=math.sqrt(best.height_doubt_mm**2 + height),
    )
    return best, way if way and all(way_up(fit, known) in (way, None) for fit in rivals) else None


def _search(edges: Edges, guesses: Guesses, search: _Search) -> list[Fit]:
    """A few steps from every start on a third of the points, then the best on all of them."""
    few, every = Grazer(edges.take(slice(None, None, 3))), Grazer(edges)
    for scale in search.rough:
        misses = few.misses(guesses.solids, guesses.profiles)
        weights = rough_weights(misses, few.edges, scale, search.outward)
        guesses, _ = _step(guesses, misses, weights, scale)

    misses = few.misses(guesses.solids, guesses.profiles)
    guesses = guesses.take(np.argsort(_costs(guesses, misses, few.edges, scale))[: search.kept])
    misses = every.misses(guesses.solids, guesses.profiles)
    for _ in range(search.fine_steps):
        scale = noise(misses, edges)
        weights = fine_weights(misses, edges, scale, search.outward**0.5)
        guesses, information = _step(guesses, misses, weights, scale)
        misses = every.misses(guesses.solids, guesses.profiles)

    on, variance = on_outline(misses, edges, scale), variance_of(information)
    variance[:, HEIGHT, HEIGHT] = _height_variance(guesses, misses, weights * on)
    heights, radii = (each[..., 0].tolist() for each in knots(guesses.solids, guesses.profiles))
    hulls = list(map(Hull, *guesses.solids[:, :2].T.tolist(), heights, radii))
    return fits_of(_costs(guesses, misses, edges, PIXEL), hulls, misses, on, edges, variance)


def _height_variance(guesses: Guesses, misses: Misses, weights: Doubles) -> Doubles:
    """From these points and the kind's proportions, with no help from its height and width."""
    gauge = guesses.gauge * _PROPORTIONS[: len(guesses.gauge)]
    information = misses.slopes.transpose(0, 2, 1) * weights[:, None] @ misses.slopes
    return variance_of(information + gauge.T @ gauge)[:, HEIGHT, HEIGHT]


def _costs(guesses: Guesses, misses: Misses, edges: Edges, scale: float) -> Doubles:
    give = _GIVE[: len(guesses.gauge)]
    costs: Doubles = cost_of(misses, edges, scale) + np.log1p(guesses.oddness() ** 2 / give) @ give
    return costs


def _step(
    guesses: Guesses, misses: Misses, weights: Doubles, scale: float
) -> tuple[Guesses, Doubles]:
    """One step of weighted least squares, and its information matrix."""
    odd, count = guesses.oddness(), len(guesses.gauge)
    weighted = misses.slopes.transpose(0, 2, 1) * weights[:, None]
    held = guesses.gauge.T / (1 + odd**2 / _GIVE[:count])[:, None]
    information = weighted @ misses.slopes + held @ guesses.gauge
    pull = weighted @ misses.pixels[..., None] + held @ odd[..., None]
    step = np.linalg.solve(information + _DAMPING[:count, :count] / scale**2, pull)[..., 0]
    return guesses._replace(solids=tidy(guesses.solids - step)), information
