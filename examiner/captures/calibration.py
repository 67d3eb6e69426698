"""A camera's calibration, and undoing its lens."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.picture import Floats

Model = Literal["opencv", "realsense", "fisheye"]
"""Each takes a pinhole's point to where the lens puts it. `realsense` differs from `opencv` only
in applying its tangential terms after the radial ones."""


@dataclass(frozen=True, eq=False)
class Calibration:
    matrix: NDArray[np.float64]
    shape: Shape | None = None
    """The size of picture that it is for, if its file says."""
    model: Model = "opencv"
    coefficients: tuple[float, ...] = ()
    depth_scale: float | None = None

    @property
    def bends(self) -> bool:
        return self.model == "fisheye" or any(self.coefficients)


class Pinhole:
    """Turns a camera's pictures into those of a pinhole with the same matrix."""

    def __init__(self, calibration: Calibration, shape: Shape) -> None:
        self._calibration, self._shape = calibration, shape

    def picture(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self._resampled(pixels, cv2.INTER_CUBIC)

    def values(self, values: NDArray[Any]) -> NDArray[Any]:
        """Labels and depths are never blended, which would put points in the air. 0 outside."""
        return self._resampled(values, cv2.INTER_NEAREST)

    @cached_property
    def most_shift(self) -> float:
        """In pixels."""
        rows, columns = np.ogrid[: self._shape[0], : self._shape[1]]
        across, down = self.sources
        return float(np.hypot(across - columns, down - rows).max())

    def _resampled(self, values: NDArray[Any], how: int) -> NDArray[Any]:
        if not self._calibration.bends:
            return values
        return np.asarray(cv2.remap(np.ascontiguousarray(values), *self.sources, how))

    @cached_property
    def sources(self) -> tuple[Floats, Floats]:
        """For each of the pinhole's pixels, its column and row in the camera's picture."""
        across, down = (np.asarray(each, np.float32) for each in self._bent())
        inside = (across >= 0) & (across < self._shape[1]) & (down >= 0) & (down < self._shape[0])
        # Past the field that it was fitted to, a polynomial turns back and shows things twice.
        folded = (np.gradient(across, axis=1) <= 0) | (np.gradient(down, axis=0) <= 0)
        if (inside & ~folded).mean() < 0.5 or (inside & folded).mean() > 0.1:
            raise Refusal(
                f"The distortion {list(self._calibration.coefficients)} folds the picture over, or "
                "leaves under half of it. Check the coefficients' order and model."
            )
        across[folded | ~np.isfinite(across + down)] = -9
        return across, down

    def _bent(self) -> tuple[NDArray[Any], NDArray[Any]]:
        matrix, model = self._calibration.matrix, self._calibration.model
        terms = np.array(self._calibration.coefficients)
        if model != "realsense":
            maker = cv2.fisheye if model == "fisheye" else cv2
            size = self._shape[::-1]
            maps = maker.initUndistortRectifyMap(matrix, terms, np.eye(3), matrix, size, cv2.CV_32F)
            return maps[0], maps[1]
        (fx, _, cx), (_, fy, cy), _ = matrix
        k1, k2, p1, p2, k3 = terms
        rows, columns = np.indices(self._shape, np.float32)
        x, y = (columns - cx) / fx, (rows - cy) / fy
        square = x * x + y * y
        radial = 1 + square * (k1 + square * (k2 + square * k3))
        x, y = x * radial, y * radial
        return (
            cx + fx * (x + 2 * p1 * x * y + p2 * (square + 2 * x * x)),
            cy + fy * (y + 2 * p2 * x * y + p1 * (square + 2 * y * y)),
        )


def turned_matrix(matrix: NDArray[np.float64], shape: Shape, quarters: int) -> NDArray[np.float64]:
    """The matrix of a picture of this shape, once `np.rot90` has turned it."""
    (fx, _, cx), (_, fy, cy), _ = matrix
    rows, columns = shape
    for _ in range(quarters % 4):
        fx, fy, cx, cy, rows, columns = fy, fx, cy, columns - 1 - cx, columns, rows
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) if quarters % 4 else matrix
