"""A sample of the rays through each mask of a table, by which `locate` holds masks to solids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from examiner.answers import box_of
from examiner.picture import ray_matrix
from examiner.scoring.steps import MaskInPicture, pose_sd
from examiner.scoring.steps.outline.edges import Doubles
from examiner.scoring.steps.outline.fit import Hull

_SLACK_MM = 3
_SAMPLES = np.arange(1, 41) * (5**0.5 - 1) / 2 % 1
"""Which of a mask's pixels stand for it. Irrational steps do not line up with its columns."""
_ALONG = np.linspace(0, 1, 7)

Which = NDArray[np.bool_]
"""For each mask of the table, whether it is meant."""


class Rays:
    """A few rays through each mask. Arrays are (masks, rays), after any axis of x, y and z."""

    def __init__(self, masks: Sequence[MaskInPicture]) -> None:
        pixels, is_whole, corners, rays, depth = zip(*map(_sampled, masks), strict=True)
        self.pixels, self._depth, self._rays = np.array(pixels), np.array(depth), np.stack(rays, 1)
        self.corners = np.array(corners).swapaxes(0, 1)
        self._eyes = np.array([mask.camera.pose[:3, 3] for mask in masks]).T[..., None]
        self.slack_mm = np.array([3 * pose_sd(m.camera, m.camera.pose[2, 3]) for m in masks])
        self.best_first = sorted(range(len(masks)), key=lambda n: -pixels[n] * (1 + is_whole[n]))

    def share_above_table(self) -> Doubles:
        share: Doubles = (self._eyes[2] + self._rays[2] * self._depth > 1).mean(axis=1)
        return share

    def read_within(self, hull: Hull) -> Doubles:
        """For each mask, the share of its pixels whose reading lies in the solid."""
        return self._share(hull, self._depth[..., None], _SLACK_MM, slice(None))

    def taper(self, hull: Hull, of: Which) -> float | None:
        """By the readings on a cylinder's wall, its lower end's width over its upper's."""
        x, y, z = self._eyes[:, of] + self._rays[:, of] * self._depth[of]
        out, up = np.hypot(x - hull.x_mm, y - hull.y_mm) / hull.radii_mm[0], z / hull.heights_mm[-1]
        on_wall = (up > 0.1) & (up < 0.95) & (out < 1.5)
        out, up = out[on_wall], up[on_wall]
        if len(up) < 4 or np.ptp(up) < 0.1:
            return None
        (spread, both), (_, scatter) = np.cov(up, out).tolist()
        # Facets and handles scatter the readings.
        return 1 - both / spread if 2 * both**2 > spread * scatter else None

    def bands(self, hull: Hull, of: list[int]) -> list[list[float]]:
        """For each mask, the median, a low and a high share of the solid's height that it shows."""
        up = np.linspace(1, 0, 41)
        eyes, rays, z = (
            self._eyes[:, of, :, None],
            self._rays[:, of, :, None],
            up * hull.heights_mm[-1],
        )
        x, y = eyes[:2] + rays[:2] * (z - eyes[2]) / rays[2]
        gap = np.hypot(x - hull.x_mm, y - hull.y_mm) - np.interp(z, hull.heights_mm, hull.radii_mm)
        first = np.fmax(gap, 0).argmin(axis=-1)  # where it enters, or else passes nearest
        bands: list[list[float]] = np.quantile(up[first], [0.5, 0.05, 0.9], axis=1).T.tolist()
        return bands

    def through(self, hull: Hull, slack_mm: float = _SLACK_MM) -> Doubles:
        """For each mask, the share of its rays that pass through the solid."""
        (x, y, z), (east, north, up) = self._upright(hull)
        run = east * east + north * north + 1e-12
        nearest = ((hull.x_mm - x) * east + (hull.y_mm - y) * north) / run
        reach = max(hull.radii_mm) / np.sqrt(run)
        ends = -z / up, (hull.heights_mm[-1] - z) / up
        low, high = np.fmax(np.fmin(*ends), 0), np.fmax(*ends)
        first, last = (np.clip(each, low, high) for each in (nearest - reach, nearest + reach))
        # Most masks pass nowhere near the axis, and need no closer look.
        aside = np.abs((hull.x_mm - x) * north - (hull.y_mm - y) * east) / np.sqrt(run)
        near = aside.min(axis=1) < max(hull.radii_mm) + slack_mm + self.slack_mm
        first, last, share = first[near, :, None], last[near, :, None], np.zeros(len(near))
        share[near] = self._share(hull, first + (last - first) * _ALONG, slack_mm, near)
        return share

    def _upright(self, hull: Hull) -> tuple[Doubles, Doubles]:
        """The eyes and rays, moved with a solid that lies until it stands."""
        if hull.stand_up is None:
            return self._eyes, self._rays
        motion = np.array(hull.stand_up)
        eyes, rays = (np.tensordot(motion[:, :3], each, 1) for each in (self._eyes, self._rays))
        return eyes + motion[:, 3:, None], rays

    def _share(self, hull: Hull, depths: Doubles, slack_mm: float, of: Which | slice) -> Doubles:
        """A ray counts if it is in the solid at any of its depths, which are the last axis."""
        eyes, rays = self._upright(hull)
        x, y, z = eyes[:, of, :, None] + rays[:, of, :, None] * depths
        slack = slack_mm + self.slack_mm[of, None, None]
        radius = np.interp(z, hull.heights_mm, hull.radii_mm) + slack
        inside = (x - hull.x_mm) ** 2 + (y - hull.y_mm) ** 2 < radius * radius
        inside &= (z < hull.heights_mm[-1] + slack) & (z > -slack)
        share: Doubles = inside.any(axis=-1).mean(axis=1)
        return share


def _sampled(mask: MaskInPicture) -> tuple[int, bool, list[list[int]], Doubles, Doubles]:
    """Its area, whether it is clear of the frame, its box, and some pixels' rays and depths."""
    (rows, columns), (height, width) = box_of(mask.code, mask.shape), mask.shape
    pixels = mask.seen.T[columns, rows].ravel().nonzero()[0]
    chosen = pixels[(_SAMPLES * len(pixels)).astype(np.intp)]
    column, row = np.divmod(chosen, rows.stop - rows.start)
    column, row = column + columns.start, row + rows.start
    rays = ray_matrix(mask.camera) @ np.array([column, row, np.ones(len(row))])
    is_whole = min(rows.start, columns.start, height - rows.stop, width - columns.stop) > 0
    corners = [[rows.start, columns.start], [rows.stop, columns.stop]]
    return len(pixels), is_whole, corners, rays, mask.depth_mm()[row, column].astype(np.float64)
