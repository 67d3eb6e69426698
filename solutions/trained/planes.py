"""What the two U-Nets are shown, in training and in use alike.

A picture is first resized so that the table has the scale that it has in the standard cell.
Changing anything here calls for new weights and a new `FORMAT`.
"""

import math
from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner import Camera, Picture

from .plan import Floats

Colour = NDArray[np.uint8]
T = TypeVar("T", bound=np.generic)

PLANES = 8
PIXELS_PER_MM = 0.616
MULTIPLE = 32
"""A U-Net's input has sides that are multiples of this."""
_NEAR_ENOUGH = 1.15
_MOST_GROWTH, _MOST_PIXELS, _LONGEST = 3, 400_000, 2048
_TO_OPPONENTS = np.array([[0.3, 0.5, 0.2], [1, -1, 0], [-0.5, -0.5, 1]], np.float32)


def to_scale(picture: Picture) -> Picture:
    """The picture at about `PIXELS_PER_MM`, halfway along the stretch of table that it shows."""
    (rows, columns), camera = picture.depth_mm.shape, picture.camera
    u, v = np.meshgrid(np.linspace(0, columns - 1, 9), np.linspace(0, rows - 1, 9))
    across, down, ahead = camera.pose[2, :3] @ np.linalg.inv(camera.matrix)
    fall = -(across * u + down * v + ahead)
    depth_mm = camera.pose[2, 3] / max(np.median(fall[fall > 0]) if fall.max() > 0 else 0, 0.15)
    zoom = np.minimum(PIXELS_PER_MM * depth_mm / np.abs(np.diag(camera.matrix)[:2]), _MOST_GROWTH)
    if np.abs(np.log(zoom)).max() < math.log(_NEAR_ENOUGH):
        zoom = np.ones(2)
    wanted = zoom * (columns, rows)
    wanted *= min(1, math.sqrt(_MOST_PIXELS / wanted.prod()), _LONGEST / wanted.max())
    size = max(round(wanted[0]), 1), max(round(wanted[1]), 1)
    if size == (columns, rows):
        return picture
    x, y = size[0] / columns, size[1] / rows
    matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ camera.matrix
    smoothly = cv2.INTER_AREA if x < 1 else cv2.INTER_CUBIC
    colour = picture.colour
    return replace(
        picture,
        grey=resized(picture.grey, size),
        depth_mm=resized(picture.depth_mm, size),
        colour=None if colour is None else resized(colour, size, smoothly),
        camera=Camera(matrix, camera.pose),
    )


def resized(
    image: NDArray[T], size: tuple[int, int], how: int = cv2.INTER_NEAREST_EXACT
) -> NDArray[T]:
    """`size` is (columns, rows)."""
    return np.asarray(cv2.resize(np.ascontiguousarray(image), size, interpolation=how), image.dtype)


def depth_planes(height_mm: Floats, noise_mm: float, camera: Camera) -> Floats:
    """(rows, columns, PLANES), for opaque glasses."""
    missing = np.isnan(height_mm)
    known_mm = _known(height_mm, missing)
    noise_mm = max(noise_mm, 0.1)
    bump_mm = known_mm - cv2.medianBlur(known_mm, 5)
    planes = [
        _squash(known_mm / (2 * noise_mm)) / 1.5,
        known_mm / 100,
        _squash(bump_mm / (2 * noise_mm)) / 1.5,
        missing.astype(np.float32),
        np.full_like(known_mm, math.log(noise_mm) / 2),
        np.ones_like(known_mm),
    ]
    return _with_upward(planes, camera)


def colour_planes(colour: Colour, height_mm: Floats, camera: Camera) -> Floats:
    """(rows, columns, PLANES), for clear glass.

    Colour is given as contrast with its surroundings, so that exposure and the table's own colour
    drop out, and a faint rim on a smooth table shows as strongly as a bright one on a rough table.
    """
    opponents = cv2.transform(np.log(colour + np.float32(10)), _TO_OPPONENTS)
    light, red, blue = cv2.split(opponents - cv2.blur(opponents, (41, 41)))
    detail = light - cv2.blur(light, (5, 5))
    missing = np.isnan(height_mm)
    planes = [
        _squash(detail / (cv2.blur(np.abs(detail), (25, 25)) + 0.004)),
        _squash(light / 0.05),
        _squash(red / 0.03) / 1.5,
        _squash(blue / 0.03) / 1.5,
        _squash(_known(height_mm, missing) / 6),
        # With no depth at all, a missing reading says nothing.
        (missing.astype(np.float32) - np.float32(0.5)) * np.float32(not missing.all()),
    ]
    return _with_upward(planes, camera)


def _squash(values: NDArray[np.number]) -> Floats:
    """Small values as they are, and large ones by their logarithm."""
    return np.asarray(np.log(np.abs(values) + 1) * np.sign(values))


def _known(height_mm: Floats, missing: NDArray[np.bool_]) -> Floats:
    return np.where(missing, np.float32(0), np.clip(height_mm, -60, 400))


def _with_upward(planes: list[Floats], camera: Camera) -> Floats:
    """Add the way that an upright thing leans at each pixel: all that is told of the camera."""
    rows, columns = planes[0].shape
    focal = math.sqrt(abs(np.linalg.det(camera.matrix)))
    x, y, z = (camera.matrix @ camera.pose[2, :3] * 2 / focal).tolist()
    across = np.clip(x - z * np.arange(columns, dtype=np.float32), -3, 3)
    down = np.clip(y - z * np.arange(rows, dtype=np.float32), -3, 3)
    return np.asarray(cv2.merge([*planes, *np.meshgrid(across, down)]), np.float32)
