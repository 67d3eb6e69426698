"""Lids: level patches, each with the circle that its edge follows."""

from collections.abc import Iterator

import cv2
import numpy as np

from .shapes import Floats, Glass, Labels, Mask, Radii, Rim, distance, spread

_RING = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_LEAST_RIM_PIXELS = 8
_TRIALS = 64


def find_lids(
    points_mm: Floats, high: Mask, radii: Radii, tolerance_mm: float
) -> tuple[list[Glass], Labels]:
    """The glasses whose lids are in view, and the pixels that are surely theirs (from 1)."""
    z_mm = np.ascontiguousarray(points_mm[..., 2])
    # A pixel without a reading neither breaks a lid nor makes an edge.
    lows, highs = np.fmin(z_mm, np.inf), np.fmax(z_mm, -np.inf)
    level = high & (cv2.dilate(highs, _RING) <= cv2.erode(lows, _RING) + tolerance_mm)
    # Where something taller covers a lid, the outline is not the lid's own.
    brink = cv2.erode(lows, _CROSS) < z_mm - tolerance_mm
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(level.view(np.uint8), connectivity=4)

    glasses: list[Glass] = []
    labels = np.zeros(z_mm.shape, np.int32)
    for patch in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable"):
        left, top, width, height, area = boxes[patch]
        if area < 4:
            break
        box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        core = patches[box] == patch
        height_mm = float(z_mm[box][core].mean())
        lid = cv2.dilate(core.view(np.uint8), _RING, iterations=2).view(bool)
        lid &= np.abs(z_mm[box] - height_mm) <= tolerance_mm
        lid |= core
        xy_mm = points_mm[box][lid][:, :2].T
        rim = Rim(points_mm[box][lid & brink[box]][:, :2].T, 0.8 * _pixel_mm(points_mm[box], lid))
        labels[box][lid] = _share(xy_mm, height_mm, rim, glasses, radii, tolerance_mm)
    return glasses, labels


def _pixel_mm(points_mm: Floats, lid: Mask) -> float:
    """The distance between neighbouring pixels of a lid, in the coarser direction."""
    steps = [0.0]
    for points, inside in ((points_mm, lid), (points_mm.swapaxes(0, 1), lid.T)):
        rows, columns = (index[::16] for index in np.nonzero(inside[1:] & inside[:-1]))
        if len(rows):
            steps.append(distance(points[rows, columns].T, points[rows + 1, columns].T).mean())
    return float(max(steps))


def _share(
    xy_mm: Floats,
    height_mm: float,
    rim: Rim,
    glasses: list[Glass],
    radii: Radii,
    tolerance_mm: float,
) -> Labels:
    """Label a level patch's pixels, adding to the glasses any that are new."""
    # Something in front may have cut one lid in two.
    for label, glass in enumerate(glasses, 1):
        if abs(glass.height_mm - height_mm) <= tolerance_mm and _holds(glass, xy_mm, rim):
            return np.full(xy_mm.shape[1], label, np.int32)
    found = list(_circles(xy_mm, height_mm, rim, radii))
    if not found:
        middle_mm = xy_mm.mean(axis=1)
        found = [Glass(middle_mm, float(distance(xy_mm, middle_mm).max()), height_mm, rim)]
    beyond_mm = [glass.out_mm(xy_mm) - glass.radius_mm for glass in found]
    labels: Labels = (len(glasses) + 1 + np.argmin(beyond_mm, axis=0)).astype(np.int32)
    glasses += found
    return labels


def _holds(glass: Glass, xy_mm: Floats, rim: Rim) -> bool:
    return bool(np.mean(glass.out_mm(xy_mm) <= glass.radius_mm + 3 * rim.slack_mm) > 0.95)


def _circles(xy_mm: Floats, height_mm: float, rim: Rim, radii: Radii) -> Iterator[Glass]:
    """Usually one circle; more where glasses of one height touch."""
    edge_mm = rim.xy_mm
    while edge_mm.shape[1] >= _LEAST_RIM_PIXELS:
        on_circle = _best_arc(edge_mm, rim.slack_mm, radii)
        if on_circle.sum() < _LEAST_RIM_PIXELS:
            return
        arc = Rim(edge_mm[:, on_circle], rim.slack_mm)
        glass = Glass(*_fit_circle(arc.xy_mm), height_mm, arc)
        within_mm = glass.radius_mm + 2 * rim.slack_mm
        outside = glass.out_mm(xy_mm) > within_mm
        if outside.all():
            return
        yield glass
        xy_mm = xy_mm[:, outside]
        edge_mm = edge_mm[:, ~on_circle & (glass.out_mm(edge_mm) > within_mm)]


def _best_arc(edge_mm: Floats, slack_mm: float, radii: Radii) -> Mask:
    """The most edge pixels that lie on one circle of a believable size."""
    a, b, c = edge_mm[:, spread(edge_mm.shape[1], _TRIALS, 3)].swapaxes(0, 1)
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


def _fit_circle(arc_mm: Floats) -> tuple[Floats, float]:
    """Least squares on x² + y² = 2·a·x + 2·b·y + c, whose centre is (a, b)."""
    middle_mm = arc_mm.mean(axis=1)
    arc_mm = arc_mm - middle_mm[:, None]
    squares = (arc_mm * arc_mm).sum(axis=0)
    centre_mm = np.linalg.lstsq(2 * arc_mm.T, squares - squares.mean())[0]
    return middle_mm + centre_mm, float(distance(arc_mm, centre_mm).mean())
