"""Fits a solid of revolution of any profile, standing or lying, where the usual shapes fit badly.

Its radius is free at each of some heights, so a kind that was never seen is fitted as well as any.
A handle is on one side only, and so its edge is let go as any other outlier is.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from examiner.picture import Mask
from examiner.scene import Sizes
from examiner.scoring.steps.outline import fit
from examiner.scoring.steps.outline.edges import Doubles, Edges
from examiner.scoring.steps.outline.guesses import GROWTH_SD
from examiner.scoring.steps.outline.solid import Grazer, Misses

X, Y, LENGTH, Z, HEADING, SLOPE, GROWTH = range(7)
"""A solid's numbers. X, Y and Z are the middle of its axis; the radii follow, then the shifts."""
_UP = np.array([0, 2, 6, 13, 21, 29, 36, 43, 50, 57, 64, 71, 79, 87, 94, 98, 100]) / 100
"""Where the radii are, as shares of the length. A foot is thin, so they are closer at the ends."""
RADII = slice(GROWTH + 1, GROWTH + 1 + len(_UP))
_STEMMED = np.interp(_UP, [0, 0.02, 0.06, 0.43, 0.5, 0.64, 1], [0.8, 0.35, 0.1, 0.1, 0.5, 1, 0.9])
_SHAPES = (np.ones(len(_UP)), _STEMMED, _STEMMED[::-1])
_BENDS = np.diff(np.eye(len(_UP)), axis=0) / np.sqrt(np.diff(_UP))[:, None] / 30
"""The radii may stray from their start as a random walk does: by 30 mm from end to end."""
_ROUGH, _KEPT, _FINE = (10, 7, 5, 3.5, 2.5, 1.8), 2, 7
_DAMPING = 0.008 * np.array([0.1, 0.1, 0.1, 0.1, 1000, 1000, 20] + [1] * len(_UP))
_REST_MM = 0.3
_END_MM, _END_POINTS = 5, 3
_PAST, _DENT = 3, 1.5
"""Pixels outside the solid, and inside it."""
_DENTED, _VAST = 0.05, 1e6
_LYING = 1.2
"""A solid that lies can make more of a poor mask, so its cost is so many times as much."""
_FREEDOM = 8
"""What it costs a fit to have so many numbers."""


def fits(edges: Edges, sizes: Sizes) -> list[fit.Fit]:
    """The best few that stand, and the best few that lie."""
    starts, few = _starts(edges, sizes), edges.take(slice(None, None, 3))
    solids = starts
    for scale in _ROUGH:
        misses = _misses(solids, few)
        solids, _ = _step(solids, starts, misses, fit.rough_weights(misses, few, scale, 1), scale)
    order = np.argsort(_costs(solids, starts, _misses(solids, few), few, scale))
    stands = starts[order, SLOPE] > 0
    kept = np.concatenate([order[stands][:_KEPT], order[~stands][:_KEPT]])
    solids, starts = solids[kept], starts[kept]
    misses = _misses(solids, edges)
    for left in reversed(range(_FINE)):
        scale = max(fit.noise(misses, edges), 0.3 * left)
        weights = fit.fine_weights(misses, edges, scale, 1)
        solids, information = _step(solids, starts, misses, weights, scale)
        misses = _misses(solids, edges)
    lies, on = starts[:, SLOPE] == 0, fit.on_outline(misses, edges, scale)
    costs = _costs(solids, starts, misses, edges, fit.PIXEL) + _FREEDOM
    # A square glass that stands looks much like a round one that lies, but for its dents.
    is_dented = (misses.pixels[:, edges.firm] < -_DENT).mean(axis=1) > _DENTED
    is_squat = solids[:, LENGTH] < 2 * solids[:, RADII].max(axis=1)
    on[lies & is_dented & (is_squat | (2 * costs > costs[~lies].min()))] = False
    variance = fit.variance_of(information)
    is_short, has_ends = _ends(solids, misses, on)
    variance[is_short, LENGTH, LENGTH] = _VAST
    variance[lies & (is_short | ~has_ends), :2, :2] = _VAST * np.eye(2)  # its place is its middle
    hulls = list(map(_hull, solids, _axes(solids), ~lies))
    return fit.fits_of(np.where(lies, _LYING, 1) * costs, hulls, misses, on, edges, variance)


def _ends(solids: Doubles, misses: Misses, on: Mask) -> tuple[Mask, Mask]:
    """Whether the masks go on past an end, as no handle does; and whether both ends are seen."""
    low, high = misses.heights < _END_MM, misses.heights > solids[:, LENGTH, None] - _END_MM
    past, bottom, top = (
        np.count_nonzero(points, axis=1) >= _END_POINTS
        for points in (
            (low | high) & (misses.pixels > _PAST),
            on & low & (misses.ups < -0.5),
            on & high & (misses.ups > 0.5),
        )
    )
    return past, bottom & top


def _starts(edges: Edges, sizes: Sizes) -> Doubles:
    """Each shape in each of a few sizes and places."""
    radius_mm = sum(sizes["width_mm"]) / 4
    ways = product([*_standing(edges, radius_mm), *_lying(edges, radius_mm)], _SHAPES)
    solids = [[*numbers, 0, *radius * shape] for (*numbers, radius), shape in ways]
    return np.pad(solids, ((0, 0), (0, len(edges.shifts))))


def _standing(edges: Edges, radius_mm: float) -> Iterator[tuple[float, ...]]:
    """Cylinders, squat and slim, that come nearest to touching the planes that touch the masks."""
    origin, normal = edges.origin[:, edges.firm], edges.normal[:, edges.firm]
    held = np.diag([1e-9, 1e-9, 1])
    for tall in (2, 4, 7):
        terms = np.array([*normal[:2], np.hypot(*normal[:2]) + tall * np.fmax(normal[2], 0)])
        wanted = terms @ (normal * origin).sum(axis=0) + held[2] * radius_mm
        x, y, radius = np.linalg.solve(terms @ terms.T + held, wanted).clip([-np.inf, -np.inf, 5])
        yield x, y, tall * radius, tall * radius / 2, 0, np.pi / 2, radius


def _lying(edges: Edges, radius_mm: float) -> Iterator[tuple[float, ...]]:
    """Cylinders that fill the masks at the height of a lying glass's axis, turned four ways."""
    origin, ray = edges.origin, edges.ray
    level = origin[:2] + ray[:2] * (radius_mm - origin[2]) / np.fmin(ray[2], -0.05)
    east, north = np.linalg.eigh(np.cov(level))[1][:, 1]
    for heading in np.arctan2(north, east) + np.arange(4) * np.pi / 4:
        turned = (level[0] + 1j * level[1]) * np.exp(-1j * heading)
        least, most = np.quantile([turned.real, turned.imag], [0.02, 0.98], axis=1) @ [1, 1j]
        middle, size = (least + most) / 2 * np.exp(1j * heading), most - least + 5j + 5
        yield middle.real, middle.imag, size.real, size.imag / 2, heading, 0, size.imag / 2


def _along(solids: Doubles) -> Doubles:
    """Where each radius is, from the middle of the axis."""
    return np.outer(solids[:, LENGTH], _UP - 0.5)


def _axes(solids: Doubles) -> Doubles:
    """(solids, 3, 3): two directions across each solid, and the one along it."""
    angles = solids[:, HEADING:GROWTH].T
    (east, run), (north, rise) = np.cos(angles), np.sin(angles)
    rows = (
        [rise * east, rise * north, -run],
        [-north, east, 0 * run],
        [run * east, run * north, rise],
    )
    return np.array(rows).transpose(2, 0, 1)


def _misses(solids: Doubles, edges: Edges) -> Misses:
    """The edges are turned so that each solid stands at the origin, where a Grazer measures it."""
    axes, along, radii = _axes(solids), _along(solids), solids[:, RADII]
    seen_from = edges.origin - solids[:, [X, Y, Z], None]
    origin, ray, normal = ((axes @ v).swapaxes(0, 1) for v in (seen_from, edges.ray, edges.normal))
    grazer = Grazer(edges._replace(origin=origin, ray=ray, normal=normal))
    touch = grazer.touch(np.zeros((len(solids), 2)), along[..., None], radii[..., None])
    east, north, up = touch.normal
    near = np.maximum(1 - np.abs((touch.piece + touch.share)[..., None] - np.arange(len(_UP))), 0)
    lever = touch.height - (near @ radii[..., None])[..., 0] * up / touch.level

    slopes = np.zeros((*up.shape, solids.shape[1]))
    slopes[..., [X, Y, Z]] = np.stack(touch.normal, axis=-1) @ axes
    slopes[..., LENGTH] = up * touch.height / solids[:, LENGTH, None]
    slopes[..., HEADING] = lever * north * np.cos(solids[:, SLOPE, None])
    slopes[..., SLOPE] = -lever * east
    slopes[..., RADII] = near * touch.level[..., None]
    slopes *= -touch.per_mm[..., None]
    slopes[..., GROWTH], slopes[..., RADII.stop :] = -1, -edges.shifts.T
    pixels = touch.pixels - solids[:, GROWTH, None] - solids[:, RADII.stop :] @ edges.shifts
    return Misses(pixels, slopes, touch.facing, touch.height - along[:, :1], up)


def _oddness(solids: Doubles, starts: Doubles) -> tuple[Doubles, Doubles]:
    """In standard deviations, how far each solid is from what is expected; and the derivatives."""
    count, each, stands = solids.shape[1], np.arange(len(solids)), starts[:, SLOPE] > 0
    gauge = np.zeros((len(solids), count, count))
    sd = [1e4, 1e4, 60, 1e4, 1, 0.2, GROWTH_SD] + [1e4] * len(_UP) + [1] * (count - RADII.stop)
    gauge += np.diag(1 / np.array(sd))
    gauge[stands, SLOPE, SLOPE], gauge[:, RADII.start : RADII.stop - 1, RADII] = 1e4, _BENDS
    odd = (gauge @ (solids - starts)[..., None])[..., 0]
    # Z's row says that its lowest point is on the table.
    run, rise = np.cos(solids[:, SLOPE]), np.sin(solids[:, SLOPE])
    along, radii = _along(solids), solids[:, RADII]
    lows = solids[:, Z, None] + along * rise[:, None] - radii * run[:, None]
    lowest = lows.argmin(axis=1)
    gauge[:, Z, Z], gauge[:, Z, LENGTH] = 1, (_UP[lowest] - 0.5) * rise
    gauge[:, Z, SLOPE] = along[each, lowest] * run + radii[each, lowest] * rise
    gauge[each, Z, RADII.start + lowest] = -run
    gauge[:, Z] /= _REST_MM
    odd[:, Z] = lows[each, lowest] / _REST_MM
    return odd, gauge


def _costs(solids: Doubles, starts: Doubles, misses: Misses, edges: Edges, scale: float) -> Doubles:
    odd, _ = _oddness(solids, starts)
    odd[:, Z] *= _REST_MM / 2  # it rests on two points, of which a step mends one
    costs: Doubles = fit.cost_of(misses, edges, scale) + (odd**2).sum(axis=1)
    return costs


def _step(
    solids: Doubles, starts: Doubles, misses: Misses, weights: Doubles, scale: float
) -> tuple[Doubles, Doubles]:
    """One step of weighted least squares, and its information matrix."""
    odd, gauge = _oddness(solids, starts)
    weighted, held = misses.slopes.transpose(0, 2, 1) * weights[:, None], gauge.transpose(0, 2, 1)
    information = weighted @ misses.slopes + held @ gauge
    pull = weighted @ misses.pixels[..., None] + held @ odd[..., None]
    damping = np.diag(np.pad(_DAMPING, (0, solids.shape[1] - RADII.stop))) / scale**2
    solids = solids - np.linalg.solve(information + damping, pull)[..., 0]
    solids[:, RADII], solids[:, LENGTH] = (
        np.fmax(solids[:, RADII], 1),
        np.fmax(solids[:, LENGTH], 5),
    )
    return solids, information


def _hull(solid: Doubles, axes: Doubles, stands: bool) -> fit.Hull:
    heights, radii, middle = solid[LENGTH] * _UP, solid[RADII].copy(), solid[[X, Y, Z]]
    radii[[0, -1]] = radii[:2].max(), radii[-2:].max()  # a rim may lie between the last two
    if stands:
        return fit.Hull(solid.item(X), solid.item(Y), heights.tolist(), radii.tolist())
    # Its place is half way between the ends of its footprint.
    ahead = (heights - heights[-1] / 2) * np.cos(solid[SLOPE])
    lean = radii * abs(np.sin(solid[SLOPE]))
    off_mm = ((ahead + lean).max() + (ahead - lean).min()) / 2
    x_mm, y_mm = (middle[:2] + off_mm * np.array([axes[1, 1], -axes[1, 0]])).tolist()
    motion = np.column_stack([axes, (x_mm, y_mm, heights[-1] / 2) - axes @ middle])
    return fit.Hull(x_mm, y_mm, heights.tolist(), radii.tolist(), motion.tolist())
