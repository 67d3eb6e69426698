"""The tracer's tools: random draws, (3, n) vectors, and maps of (channels, rows, columns)."""

import colorsys
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, TypeVar

import cv2
import numpy as np

from examiner.picture import Floats
from examiner.simulation.quadrics import Doubles, Indices

T = TypeVar("T")
_ROW = 32_000
"""OpenCV's remap takes no longer row."""
_NORMAL = np.array([NormalDist().inv_cdf((n + 0.5) / 256) for n in range(256)], np.float32)


class Chance:
    """Draws from bits that NumPy promises to keep. Each name has its own stream, so a change to the
    lamps leaves the table as it was."""

    def __init__(self, seed: int, name: str) -> None:
        self._bits = np.random.PCG64([*f"{name}:{seed}".encode()])

    def between(self, least: float, most: float) -> float:
        return least + (most - least) * int(self._bits.random_raw()) / 2**64

    def scale(self, least: float, most: float) -> float:
        """Every doubling is as likely as the next."""
        return math.exp(self.between(math.log(least), math.log(most)))

    def whole(self, least: int, most: int) -> int:
        return least + int(self._bits.random_raw()) % (most - least + 1)

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.whole(0, len(choices) - 1)]

    def happens(self, share: float) -> bool:
        return self.between(0, 1) < share

    def angle(self) -> float:
        return self.between(0, 2 * math.pi)

    def colour(self, saturation: float, hues: tuple[float, float] = (0, 1)) -> Floats:
        """Linear RGB whose greatest part is 1."""
        shown = colorsys.hsv_to_rgb(self.between(*hues) % 1, saturation, 1)
        return np.array(shown, np.float32) ** 2.2

    def uniform(self, *shape: int) -> Floats:
        """From 0 to 1."""
        return np.asarray((self._bits.random_raw(shape) >> np.uint64(40)) / 2**24, np.float32)

    def normal(self, *shape: int) -> Floats:
        """A byte a value: fine enough for noise, and several times as fast as NumPy's own."""
        count = math.prod(shape)
        raw = self._bits.random_raw(count // 8 + 1).astype("<u8", copy=False).view(np.uint8)
        return _NORMAL.take(raw[:count]).reshape(shape)


def read(planes: Floats, x: Floats, y: Floats, border: int = cv2.BORDER_REPLICATE) -> Floats:
    """(channels, n): the map between its pixels."""
    values = np.empty((len(planes), len(x)), np.float32)
    for start in range(0, len(x), _ROW):
        part = np.s_[None, start : start + _ROW]
        for plane, row in zip(planes, values, strict=True):
            cv2.remap(plane, x[part], y[part], cv2.INTER_LINEAR, row[part], border)
    return values


def splat(
    shape: tuple[int, ...], x: Floats, y: Floats, weight: Floats, layer: Indices | None = None
) -> Floats:
    """Share each weight among the four pixels around its place. What falls outside is lost.

    The shape is (rows, columns), or (layers, rows, columns) when each weight names its layer.
    """
    rows, columns = shape[-2:]
    kept = np.flatnonzero((x >= 0) & (x < columns - 1) & (y >= 0) & (y < rows - 1))
    x, y, weight = x[kept], y[kept], weight[kept]
    left, top = np.floor(x), np.floor(y)
    cell = top.astype(np.intp) * columns + left.astype(np.intp)
    if layer is not None:
        cell += layer[kept] * (rows * columns)
    total = np.zeros(shape, np.float32)
    lower = weight * (y - top)
    for step, share in ((0, weight - lower), (columns, lower)):
        right = share * (x - left)
        np.add.at(total.ravel()[step:], cell, share - right)
        np.add.at(total.ravel()[step + 1 :], cell, right)
    return total


def blur(plane: Any, sigma: float, border: int = cv2.BORDER_REPLICATE) -> Floats:
    """A Gaussian blur, whose cost stops growing with its width."""
    if sigma <= 0:
        return np.asarray(plane, np.float32)
    if sigma < 3 or min(plane.shape) < 16:
        reach = 2 * int(3 * sigma + 0.5) + 1
        return np.asarray(cv2.GaussianBlur(plane, (reach, reach), sigma, borderType=border))
    rows, columns = plane.shape
    half = cv2.resize(plane, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(blur(half, sigma / 2, border), (columns, rows)))


def dot(a: Floats, b: Floats) -> Floats:
    """Of (3, n) vectors."""
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def vector(x: float, y: float, z: float) -> Floats:
    return np.array([[x], [y], [z]], np.float32)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(dot(vectors, vectors) + np.float32(1e-30)))


def through(matrix: Doubles, x: Floats, y: Floats) -> Floats:
    """(3, n): a 3×3 matrix times each (x, y, 1). Written out, so no BLAS or thread has a say."""
    a, b, c = matrix.astype(np.float32).T[:, :, None]
    return np.asarray(a * x + b * y + c)
