"""The table from above, as plain shapes that the page draws in SVG and a figure in matplotlib.

On the sheet, right is world −y and up is world +x. That is how the standard cell's pictures lie,
so a glass is in the same corner of both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from examiner.simulation.cell import Zone
from examiner.simulation.glass import Glass

WIDTH, HEIGHT = 320, 240
_MARGIN, _PIXELS_A_MM = 16, 4
_TRIANGLE = ((0, -5), (5, 4), (-5, 4), (0, -5))
_SIDES = ((0, -12), (0, 12), (12, 0), (-12, 0))
_CROSS = ((0, 0), (-4, -4), (4, 4), (0, 0), (-4, 4), (4, -4))

Point = tuple[float, float]


class Spot(NamedTuple):
    """A glass or another object on the table, in millimetres. Either place may be unknown."""

    name: str
    style: str
    """A glass's status, or "thing" for another object."""
    true: Point | None
    radius: float
    reported: Point | None = None
    outline: Sequence[Point] = ()
    """Drawn in place of the circle, for what is not round from above."""


class Shape(NamedTuple):
    """On the sheet: words or a circle at one point, or else a line through the points."""

    style: str
    points: Sequence[Point]
    radius: float = 0
    words: str = ""


def plan_of(stations: Sequence[Point], spots: Sequence[Spot], zone: Zone | None) -> list[Shape]:
    """The shapes, to scale and with a ruler, in the order in which to draw them."""
    ends = ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))
    corners = [(zone.x_mm[i], zone.y_mm[j]) for i, j in ends] if zone else []
    rims = [_moved(s.true, r, r) for s in spots if s.true for r in (-s.radius, s.radius)]
    rims += [point for spot in spots for point in spot.outline]
    points = np.array([*stations, *corners, *rims, *(s.reported for s in spots if s.reported)])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    room = np.subtract((HEIGHT, WIDTH), 2 * _MARGIN)
    scale = float(min(room / np.ptp(points, axis=0).clip(min=100)))

    def on_sheet(at: Point) -> Point:
        x, y = (scale * (at - middle)).tolist()
        return _moved((WIDTH / 2, HEIGHT / 2), -y, -x)

    shapes = [Shape("area", [*map(on_sheet, corners)])] if corners else []
    for spot in spots:
        if spot.outline:
            shapes.append(Shape(spot.style, [*map(on_sheet, (*spot.outline, spot.outline[0]))]))
        elif spot.true:
            shapes.append(Shape(spot.style, [on_sheet(spot.true)], spot.radius * scale or 6))
    for number, at in enumerate(map(on_sheet, stations), 1):
        shapes.append(Shape("station", [_moved(at, *step) for step in _TRIANGLE]))
        shapes.append(Shape("faint", [_moved(at, 0, 12)], words=f"S{number}"))
    for spot in spots:
        if spot.reported:
            line = [*map(on_sheet, np.linspace(spot.true or spot.reported, spot.reported, 3))]
            shapes.append(Shape("error", line + [_moved(line[-1], *step) for step in _CROSS]))
        if spot.true and spot.style != "thing":
            shapes.append(Shape("axis", [on_sheet(spot.true)], 2))
    for spot in spots:
        if place := spot.true or spot.reported:
            style, steps = ("faint", [(0, 0)]) if spot.style == "thing" else ("name", _SIDES)
            tries = [_moved(on_sheet(place), *step) for step in steps]
            shapes.append(label(spot.name, style, tries, shapes, 11))
    return shapes + _ruler(scale)


def from_above(glass: Glass) -> list[Point]:
    """Its outline with handle and stem, to about half a millimetre."""
    import cv2

    vertices, faces = glass.mesh_mm()
    corner = vertices[:, :2].min(axis=0) - 1
    pixels = np.rint(_PIXELS_A_MM * (vertices[:, :2] - corner)).astype(np.int32)
    sheet = np.zeros(pixels.max(axis=0)[::-1] + 2, np.uint8)
    cv2.polylines(sheet, list(pixels[faces]), isClosed=True, color=[1])
    contours, _ = cv2.findContours(sheet, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outer = cv2.approxPolyDP(max(contours, key=len), 2, closed=True)
    return [(x, y) for x, y in (outer[:, 0] / _PIXELS_A_MM + corner).tolist()]


def label(
    words: str, style: str, tries: Sequence[Point], drawn: Sequence[Shape], room: float
) -> Shape:
    """The words at the first try that is `room` clear of what is drawn, or else at the clearest."""
    taken = [point for shape in drawn for point in shape.points]
    at = max(tries, key=lambda at: min([room, *(math.dist(at, point) for point in taken)]))
    return Shape(style, [at], words=words)


def _ruler(scale: float) -> list[Shape]:
    length_mm = 10 ** round(math.log10(40 / scale))
    end = round(6 + length_mm * scale, 1)
    line = Shape("ruler", [(6, 232), (6, 235), (end, 235), (end, 232)])
    return [line, Shape("faint", [(30, 224)], words=f"{length_mm:g} mm")]


def _moved(at: Point, across: float, down: float) -> Point:
    return round(at[0] + across, 1), round(at[1] + down, 1)
