"""Finding the table in a picture, so that every solution works from true heights above it.

The camera's pose puts the table at z = 0, but no sensor reads it just there: it comes out a little
high, tilted or bowed. Those are errors in 1 / depth that vary smoothly across the picture, so they
are fitted where the table shows, and taken off everywhere.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from examiner import CannotSit, Picture

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

REACH = 0.08
"""The table is looked for this far from z = 0, as a share of each reading's depth."""
_SAMPLES, _FEWEST = 900, 24
_SUPPORT = 0.15
"""The share of the readings within reach that must be table."""
_EXACT_MM = 2e-3
"""What float32 leaves of an exact depth."""
_TRIPLES = np.random.default_rng(0).random((40, 3))


@dataclass(frozen=True, eq=False)
class Table:
    picture: Picture
    """The picture with its depth mended, so that the table is at z = 0. Whatever was no reading
    (0, negative or infinite) is NaN. Exact depth keeps its values."""
    height_mm: Floats
    """Each pixel's height above the table; NaN where there is no reading."""
    noise_mm: float
    """RMS of the table's own heights: 0 in an exact picture, or where no table shows."""


def require_pose(picture: Picture) -> None:
    """Without one, depth would pass for height, and give believable nonsense."""
    if not picture.has_pose:
        raise CannotSit(
            "This solution works from heights above the table, and the picture has no camera pose "
            "above one. Give cam_R_w2c and cam_t_w2c in scene_camera.json, or add --fit-table."
        )


def find_table(picture: Picture) -> Table:
    """The table as this picture shows it. Where too little of it shows, the pose is believed."""
    require_pose(picture)
    depth_mm = np.array(picture.depth_mm, np.float32, order="C")
    depth_mm[~((depth_mm > 0) & (depth_mm < np.inf))] = np.nan
    above_mm = float(picture.camera.pose[2, 3])
    across, down, ahead = (
        picture.camera.pose[2, :3] @ np.linalg.inv(picture.camera.matrix)
    ).tolist()
    rows, columns = (np.arange(side, dtype=np.float32) for side in depth_mm.shape)
    climb = (across * columns + ahead) + (down * rows)[:, None]
    u, v = (each / np.float32(len(each)) * 2 - 1 for each in (columns, rows))

    with np.errstate(all="ignore"):
        # How much nearer than z = 0 each pixel reads, scaled to be a height below the camera.
        raised_mm = above_mm * (above_mm / depth_mm + climb)
        terms, noise_mm = _fit(raised_mm, REACH * above_mm, u, v)
        if np.abs(terms).max() > _EXACT_MM:
            a, b, c, d, e, f = (terms / above_mm**2).tolist()
            error = (a + u * (b + d * u)) + (v * (c + f * v))[:, None] + np.outer(e * v, u)
            depth_mm /= 1 - error * depth_mm
            depth_mm[~((depth_mm > 0) & (depth_mm < np.inf))] = np.nan
        height_mm = climb * depth_mm + above_mm
        # At a slant the table is farther off than the camera is high, and so much noisier.
        slant = -climb[climb.shape[0] // 2, climb.shape[1] // 2]
    noise_mm = noise_mm / max(float(slant), 0.25) if noise_mm > _EXACT_MM else 0.0
    return Table(replace(picture, depth_mm=depth_mm), height_mm, noise_mm)


def _fit(raised_mm: Floats, reach_mm: float, u: Floats, v: Floats) -> tuple[Doubles, float]:
    """The table's terms in 1, u, v, u², uv and v², and the RMS of its readings about them."""
    near = np.flatnonzero(np.abs(raised_mm) < reach_mm)
    if len(near) < _FEWEST:
        return np.zeros(6), 0.0
    # Steps of the golden ratio spread evenly, and never fall into line with the picture's rows.
    near = near[(np.arange(min(_SAMPLES, len(near))) * 0.618034 % 1 * len(near)).astype(np.intp)]
    row, column = np.divmod(near, len(u))
    x, y, z_mm = (part.astype(np.float64) for part in (u[column], v[row], raised_mm.take(near)))
    if (
        np.abs(np.partition(z_mm, least := int(_SUPPORT * len(z_mm)))[: least + 1]).max()
        < _EXACT_MM
    ):
        return np.zeros(6), 0.0
    basis = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])

    terms, noise_mm = _best_plane(basis[:3], z_mm, reach_mm)
    off_mm = z_mm - terms @ basis
    for _ in range(6):
        cut_mm = 3.5 * noise_mm + _EXACT_MM
        weights = np.maximum(1 - (off_mm / cut_mm) ** 2, 0) ** 2  # Tukey's
        weighted = basis * weights
        # Where the table shows only in a strip or a corner, it is taken to be flat and level.
        stiffness = np.diag([1e-9, 1, 1, 3, 3, 3]) * min(noise_mm**2 + 1e-9, 0.1)
        terms = np.linalg.solve(weighted @ basis.T + stiffness, weighted @ z_mm)
        off_mm = z_mm - terms @ basis
        # Things stand on the table, never under it, so the readings beneath are noise alone.
        under_mm = off_mm[(off_mm <= 0) & (off_mm > -1.3 * cut_mm)]
        noise_mm = float(np.sqrt(under_mm @ under_mm / max(len(under_mm), 1)))
    return terms, noise_mm


def _best_plane(basis: Doubles, z_mm: Doubles, reach_mm: float) -> tuple[Doubles, float]:
    """Of some level planes and some through three readings, the one hugged closest."""
    triples = (_TRIPLES * len(z_mm)).astype(np.intp)
    corners = basis.T[triples]
    sound = np.abs(np.linalg.det(corners)) > 1e-4
    planes = np.linalg.solve(corners[sound], z_mm[triples[sound], None])[..., 0]
    level = np.outer(np.r_[0, np.sort(z_mm)[len(z_mm) // np.array([20, 8, 3])]], [1, 0, 0])
    planes = np.vstack([level, planes[np.abs(planes).max(axis=1) < reach_mm]])
    off_mm = z_mm[:300] - planes @ basis[:, :300]
    rank = int(_SUPPORT * off_mm.shape[1])
    spread_mm = np.partition(np.abs(off_mm), rank, axis=1)[:, rank]
    # A plate's floor is flat too, but it has the table beneath it.
    beneath = np.mean(off_mm < -(16 * spread_mm[:, None] + 1.5), axis=1)
    best = np.argmin((spread_mm + 0.1) * (1 + 30 * beneath) + 1e-3 * np.abs(planes[:, 0]))
    # Depth comes in steps, and one step alone looks flawless: so the noise starts at 1 mm or more.
    return np.r_[planes[best], 0, 0, 0], max(6 * float(spread_mm[best]), 1)
