"""Circles through the edge of a level patch."""

import numpy as np

from .shapes import Floats, Glass, Mask, Radii, Rim, distance, spread

_LEAST_PIXELS = 8
_TRIALS = 96


def fit_circles(xy_mm: Floats, height_mm: float, rim: Rim, radii: Radii) -> list[Glass]:
    """A patch's glasses: usually one, more where glasses of one height touch."""
    glasses = []
    edge_mm = rim.xy_mm
    while edge_mm.shape[1] >= _LEAST_PIXELS:
        on_circle = _best_arc(edge_mm, rim.slack_mm, radii)
        if on_circle.sum() < _LEAST_PIXELS:
            break
        arc = Rim(edge_mm[:, on_circle], rim.slack_mm)
        axis_mm, radius_mm = _least_squares(arc.xy_mm)
        # The outermost pixels lie about half a pixel inside the true edge.
        glass = Glass(axis_mm, radius_mm + rim.slack_mm / 2, height_mm, arc)
        within_mm = glass.radius_mm + 2 * rim.slack_mm
        glasses.append(glass)
        edge_mm = edge_mm[:, ~on_circle & (glass.out_mm(edge_mm) > within_mm)]
    if glasses:
        return glasses
    middle_mm = xy_mm.mean(axis=1)
    return [Glass(middle_mm, float(distance(xy_mm, middle_mm).max()) + 1, height_mm, rim)]


def _best_arc(edge_mm: Floats, slack_mm: float, radii: Radii) -> Mask:
    """The most edge pixels that lie on one circle of a believable size."""
    # Trials keep to one neighbourhood, or in a long row of glasses few would stay on one rim.
    near_mm = edge_mm[:, distance(edge_mm, edge_mm[:, 0]) <= 2 * radii.most_mm]
    a, b, c = near_mm[:, spread(near_mm.shape[1], _TRIALS, 3)].swapaxes(0, 1)
    b, c = b - a, c - a
    turned = (b * b).sum(axis=0) * c - (c * c).sum(axis=0) * b
    with np.errstate(all="ignore"):
        offset = np.stack([turned[1], -turned[0]]) / (2 * (b[0] * c[1] - b[1] * c[0]))
        radius_mm = np.hypot(*offset)[:, None]
        off_mm = np.abs(distance(edge_mm[:, None], (a + offset)[..., None]) - radius_mm)
    # A layout given by hand need not keep to its kind's sizes.
    believable = (radius_mm > radii.least_mm / 2) & (radius_mm < 2 * radii.most_mm)
    on_circle = (off_mm <= slack_mm) & believable
    best: Mask = on_circle[on_circle.sum(axis=1).argmax()]
    return best


def _least_squares(arc_mm: Floats) -> tuple[Floats, float]:
    """Centre and radius, from x² + y² = 2·a·x + 2·b·y + c, whose centre is (a, b)."""
    middle_mm = arc_mm.mean(axis=1)
    arc_mm = arc_mm - middle_mm[:, None]
    squares = (arc_mm * arc_mm).sum(axis=0)
    centre_mm = np.linalg.lstsq(2 * arc_mm.T, squares - squares.mean())[0]
    return middle_mm + centre_mm, float(distance(arc_mm, centre_mm).mean())
