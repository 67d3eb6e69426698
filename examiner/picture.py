"""All that a solution sees and returns. Needs only NumPy, so any interpreter can load it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Zone = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole: x right, y down, z forward. Integer (column, row) is a pixel's centre.

    Args:
        matrix: 3×3 intrinsics.
        pose: 4×4 camera-to-world, in mm.
        error_deg, error_mm: how far the pose may be turned and moved from the true one.

    Example:
        >>> camera = examiner.training(count=1)[0].picture.camera
        >>> camera.pose[:3, 3].tolist()  # where it stands
        [480.0, -352.69, 450.0]
    """

    matrix: NDArray[np.float64]
    pose: NDArray[np.float64]
    error_deg: float = 0.0
    error_mm: float = 0.0

    def __post_init__(self) -> None:
        for name in ("matrix", "pose"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), float))

    def require_pose(self) -> None:
        """Refuse what cannot be a camera above the table, and say the likely cause."""
        matrix, pose = self.matrix, self.pose
        if (matrix.shape, pose.shape) != ((3, 3), (4, 4)) or not np.isfinite(pose).all():
            raise Refusal("A camera takes a 3 × 3 matrix and a 4 × 4 pose, of finite numbers.")
        is_pinhole = np.allclose(matrix[2], [0, 0, 1]) and matrix.diagonal().min() > 0
        if not (is_pinhole and np.isfinite(matrix).all()):
            raise Refusal("Give the matrix in pixels, as [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
        if not all(
            isinstance(e, Real) and 0 <= e < np.inf for e in (self.error_deg, self.error_mm)
        ):
            raise Refusal("A camera's error_deg and error_mm are finite numbers, 0 or more.")
        turn, height_mm = pose[:3, :3], pose[2, 3]
        if not (np.allclose(turn @ turn.T, np.eye(3), atol=1e-3) and np.linalg.det(turn) > 0):
            raise Refusal("The pose's first three columns are no rotation. Are its axes mirrored?")
        if not height_mm >= 20:
            raise Refusal(
                f"The camera is {height_mm:g} mm above the table. Give its pose as camera-to-table "
                "in mm, with z up from the table's top."
            )
        if turn[2, 2] > 0.2:
            raise Refusal(
                "The camera looks up. Its axes are x right, y down and z forward: for OpenGL's, "
                "negate the pose's second and third columns."
            )


@dataclass(frozen=True, eq=False)
class Picture:
    """One station's view of the table: all that a solution is given.

    Args:
        grey: (rows, columns) uint8. The colour's brightness, or else shaded from the depth.
        depth_mm: (rows, columns) float32, along the camera's z axis. NaN is no reading.
        camera: its intrinsics and pose.
        station: from 1.
        kind: the glasses' kind; "mixed" for several, and "unknown" if it is not told.
        sizes: the kind's (least, most) for height_mm, width_mm, base and any stem_mm and stem_top.
        colour: (rows, columns, 3) uint8 RGB, or None if the camera gives none.
        zone_mm: the (least, most) x and y at which glasses may stand; None if that is not known.

    Example:
        >>> picture = examiner.training(count=1)[0].picture
        >>> standing = picture.points_mm[..., 2] > 5
        >>> standing.shape, picture.kind
        ((240, 320), 'straight')
    """

    grey: NDArray[np.uint8]
    depth_mm: Floats
    camera: Camera
    station: int
    kind: str
    sizes: Mapping[str, tuple[float, float]]
    colour: NDArray[np.uint8] | None = None
    zone_mm: Zone | None = None

    @classmethod
    def of(cls, image: NDArray[Any], camera: Camera | None = None, depth_mm: Any = None) -> Picture:
        """A picture of your own frame. Its glasses' kind is unknown.

        Args:
            image: uint8, grey or RGB, with no lens distortion. Three equal channels are grey.
            camera: its intrinsics and pose. A photograph needs none; `locate` and depth do.
            depth_mm: aligned to the image, of any number type. 0 and NaN are no reading.

        Example:
            >>> given = examiner.training(count=1)[0].picture
            >>> examiner.Picture.of(given.grey, given.camera).kind
            'unknown'
        """
        from examiner.scene import Observation
        from examiner.simulation.cell import standard_cell

        image = np.asarray(image)
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise Refusal(f"The image is {image.shape} {image.dtype}; give uint8, grey or RGB.")
        depth = np.zeros(image.shape[:2]) if depth_mm is None else np.asarray(depth_mm)
        if depth.shape != image.shape[:2]:
            raise Refusal(f"The depth is {depth.shape}, the image {image.shape[:2]}. Align them.")
        depth = np.where((depth > 0) & np.isfinite(depth), depth, np.nan).astype(np.float32)
        if np.fmax.reduce(depth, axis=None) < 20:
            raise Refusal("No depth is over 20. It looks like metres; give mm.")
        if camera is None and depth_mm is None:
            (rows, columns), focal = depth.shape, max(depth.shape)
            matrix = [[focal, 0, (columns - 1) / 2], [0, focal, (rows - 1) / 2], [0, 0, 1]]
            camera = Camera(np.array(matrix), np.eye(4))
        if not isinstance(camera, Camera):
            raise Refusal("Give the image, then an examiner.Camera, then any depth.")
        sizes = standard_cell().sizes("unknown")
        return Observation.of(depth, grey_or_rgb(image)).picture(camera, 1, "unknown", sizes)

    @property
    def has_depth(self) -> bool:
        """Whether any pixel has a reading."""
        return bool(np.fmax.reduce(self.depth_mm, axis=None) > 0)

    @property
    def has_pose(self) -> bool:
        """Whether the camera's place above the table is known. If not, its pose is the identity."""
        return bool(self.camera.pose[2, 3] > 0)

    @cached_property
    def points_mm(self) -> Floats:
        """(rows, columns, 3) world points; NaN where there is no reading."""
        points = np.empty((*self.depth_mm.shape, 3), np.float32)
        for axis, ray in enumerate(pixel_rays(self.camera, self.depth_mm.shape)):
            points[..., axis] = ray * self.depth_mm + float(self.camera.pose[axis, 3])
        return points


@dataclass(frozen=True, eq=False)
class Report:
    """One glass in one picture. Return a bare mask unless you have more to say.

    Args:
        mask: (rows, columns) bool.
        asserted: those of the mask's pixels that are claimed although something stands in front.
        confidence: a finite number, 0 or more.

    Example:
        >>> def find(picture):
        ...     return [examiner.Report(picture.points_mm[..., 2] > 5, confidence=0.3)]
        >>> examiner.run(find, arrangement=0, set={"min_confidence": 0.5}).overall.counts.found
        0
    """

    mask: Mask
    asserted: Mask | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Doubt:
    """Something that a solution would not call. Doubts are counted, and change no mark.

    Args:
        reason: a short text. They are counted by it.

    Example:
        >>> card = examiner.run(lambda picture: examiner.Doubt("glare"), arrangement=0)
        >>> card.families["ordinary"].doubt_reasons
        {'glare': 3}
    """

    reason: str


def ray_matrix(camera: Camera) -> NDArray[np.float64]:
    """3×3: takes a pixel's (column, row, 1) to its ray in the world's axes, per mm of depth."""
    return camera.pose[:3, :3] @ np.linalg.inv(camera.matrix)


def pixel_rays(camera: Camera, shape: tuple[int, ...]) -> Floats:
    """(3, rows, columns): each pixel's ray in the world, per mm of depth. Read-only, by column."""
    return _rays(tuple(camera.matrix.ravel().tolist()), tuple(camera.pose.ravel().tolist()), shape)


@lru_cache(maxsize=8)
def _rays(matrix: tuple[float, ...], pose: tuple[float, ...], shape: tuple[int, ...]) -> Floats:
    turn = ray_matrix(Camera(np.reshape(matrix, (3, 3)), np.reshape(pose, (4, 4))))
    columns, rows = np.ogrid[: shape[1], : shape[0]]
    planes = np.empty((3, shape[1], shape[0]), np.float32)
    for axis, (a, b, c) in enumerate(turn):  # Python 3.9 has no zip(strict=)
        planes[axis] = a * columns + b * rows + c
    planes.flags.writeable = False
    return planes.transpose(0, 2, 1)


def grey_or_rgb(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With one channel if all three are equal, as when `cv2.imread` opens a grey picture."""
    is_grey = pixels.ndim == 3 and all((pixels[..., n] == pixels[..., 0]).all() for n in (1, 2))
    return pixels[..., 0] if is_grey else pixels
