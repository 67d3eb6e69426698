"""Which way up a glass is: told only where its outline or the depth shows it."""

import math
from collections.abc import Sequence

import numpy as np

from examiner.scoring.steps import Known, MaskInPicture
from examiner.scoring.steps.outline.edges import Doubles
from examiner.scoring.steps.outline.fit import Fit

MAX_HEIGHT_DOUBT = 0.03
"""As a share of the height. Past it the rim is not seen, and sizes would only repeat the ranges."""
_WIDEST_BASE = 1.1
"""Of a kind that is not told, as a share of its rim. A mug's base may be the wider end."""
_BASE_SLACK = 0.015
_BOWL = 0.09
"""Stemware's volume lies further than this from half way up, as a share of the height."""
_BELLY = 1.15
"""A glass that is so much wider than both its ends may hide either."""
_END_MM, _END_POINTS = 3, 4
_CORNER = 0.3
"""How far the outline must turn at one height, as a sine, to be a rim and not a belly."""
_RIM = 0.15, 0.7
"""It must face at least the first upwards; at the second it is a flat top, seen from the side."""
_NECK = 0.25
"""How much more than the bowl a foot must face up."""
_HOLLOW_MM, _FLOOR_MM = 20, 3
_READ = 0.7
"""Depth that puts less of a mask above the table sees through the glass, open or not."""


def way_up(fit: Fit, known: Known) -> str | None:
    """A solid is upright if the rim is at its top, and inverted if it is at its bottom.

    A bowl is above its foot; a tumbler is wider at the rim, unless its kind's `base` says not.
    """
    hull, up = fit.hull, np.linspace(0, 1, 40)
    radii = np.interp(up * hull.heights_mm[-1], hull.heights_mm, hull.radii_mm)
    off, (bottom, *_, top) = radii**2 @ up / (radii @ radii) - 0.5, hull.radii_mm
    heights, ups = np.array(fit.touched)
    low, high = heights < _END_MM, heights > hull.heights_mm[-1] - _END_MM
    if off > _BOWL and _is_foot(ups[low], ups[~low & ~high]):
        return "upright"
    seen = min(np.count_nonzero(low), np.count_nonzero(ups[high] > _RIM[0]))
    if seen < _END_POINTS or not fit.height_doubt_mm < hull.heights_mm[-1]:
        return None
    if off < -_BOWL and _is_foot(-ups[high], -ups[~low & ~high]):
        return "inverted"
    # A belly that passes for the top is wider than the top, so it makes no false "inverted".
    way = by_ends(bottom / top, known) if radii.max() < _BELLY * max(bottom, top) else None
    return way if way == "inverted" or shows_top(fit) else None


def _is_foot(at_end: Doubles, on_wall: Doubles) -> bool:
    """The outline turns in behind a foot and out again. A hidden stem is only the fit's guess."""
    if len(at_end) < _END_POINTS or len(on_wall) < 2 * _END_POINTS:
        return False
    return bool(np.sort(at_end)[-2] - np.sort(on_wall)[_END_POINTS] > _NECK)


def by_ends(ratio: float, known: Known) -> str | None:
    """Of a glass whose lower end is so many times as wide as its upper."""
    least, most = known.sizes["base"]
    if not known.told:  # the widest of several kinds may be a foot, which says nothing of tumblers
        most = _WIDEST_BASE if "stem_mm" in known.sizes else max(most, _WIDEST_BASE)
    least *= least > 1  # a rounded base looks wider or narrower than it is, but never reversed
    upright, inverted = (
        least - _BASE_SLACK < each < max(most, 1 - 2 * _BASE_SLACK) + _BASE_SLACK
        for each in (ratio, 1 / max(ratio, 1e-3))
    )
    return None if upright == inverted else "upright" if upright else "inverted"


def shows_top(fit: Fit) -> bool:
    """From above, a glass that narrows towards its rim may show only its belly."""
    if not fit.height_doubt_mm <= MAX_HEIGHT_DOUBT * fit.hull.heights_mm[-1]:
        return False
    heights, ups = np.array(fit.touched)
    at_top = np.sort(ups[heights > fit.hull.heights_mm[-1] - _END_MM])
    return len(at_top) >= _END_POINTS and bool(at_top[-2] > np.clip(at_top[1] + _CORNER, *_RIM))


def is_open(fit: Fit, masks: Sequence[MaskInPicture]) -> bool:
    """Whether the depth reads down into the glass, wherever a picture looks through its top."""
    hull, votes = fit.hull, []
    top = np.array([hull.x_mm, hull.y_mm, max(fit.touched[0], default=0)])
    for mask in masks:
        eye = mask.camera.pose[:3, 3]
        *pixel, away = mask.camera.matrix @ mask.camera.pose[:3, :3].T @ (top - eye)
        column, row = (round(each / max(away, 1)) for each in pixel)
        if 0 <= row < mask.shape[0] and 0 <= column < mask.shape[1]:
            x, y, z = eye + (top - eye) * mask.depth_mm()[row, column] / away
            is_within = math.dist((x, y), hull[:2]) < max(hull.radii_mm)
            raised = np.count_nonzero(mask.points[2] + eye[2] > _FLOOR_MM)
            is_read = raised > _READ * np.count_nonzero(mask.seen)
            votes.append(is_read and is_within and _FLOOR_MM < z < top[2] - _HOLLOW_MM)
    return bool(2 * sum(votes) > len(votes))
