"""From a file's triangles to a closed solid, in mm, standing at the origin.

What is certain is mended. The rest is refused, as a wrong glass would look like a right one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree, QhullError

from examiner.errors import Refusal, counted
from examiner.simulation.meshes import Mesh

Array = NDArray[Any]
_USUAL_MM, _ALLOWED_MM = (30, 500), (10, 1000)
"""A glass's longest side: as it must be for its unit to be known, and with `mesh_scale`."""
_SEAM = 1e-4
"""Open edges this close, as a share of the longest side, are one edge."""
_SCRAP, _HOLE = 0.001, 0.005
"""The shares of the surface that loose scraps, and the patches on holes, may add up to."""
_MOST_PARTS, _SAMPLE = 8, 3000
_SUNK = 0.001, 0.08
"""How far a handle or stem may reach into the body, as a share of the longest side."""
_FLAT_MM = 0.5
_HOLLOW = 0.2
"""An end is the opening if it is this deep, as a share of the height."""
_TURNS = {
    "+z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "+y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "+x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}
"""By what is up in the file, the rotation that makes it z."""


def mended(triangles: Array, scale: float | None, may_be_y_up: bool) -> tuple[Mesh, list[str]]:
    """The mesh, and in words those mends that its maker could not take for granted."""
    points, faces = _welded(triangles)
    shells, holes, area = [], 0, _areas(points, faces).sum()
    for part in _parts(points, faces):
        shell, count = _closed(points, part, area)
        shells.append(shell if _volume(shell) > 0 else shell[:, ::-1])
        holes += count
    points = np.vstack(shells).reshape(-1, 3)
    points, faces = points - points.min(axis=0), np.arange(len(points)).reshape(-1, 3)
    unit_mm = _unit_mm(float(points.max()), scale)
    up = _up(points * unit_mm, faces, may_be_y_up)
    points = points @ np.transpose(_TURNS[up]) * unit_mm
    points -= _end(points, -1)[0]
    if _volume(points[faces]) < 0.05 * area * unit_mm**2:  # walls of 0.1 mm
        raise Refusal("its walls have no thickness. Export the glass as a solid.")
    # In order and to a micron, so that the same glass in another format has the same hash.
    points, index = np.unique(np.round(points, 3) + 0.0, axis=0, return_inverse=True)
    faces = _proper(index.ravel()[faces])
    faces = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + [0, 1, 2]) % 3, axis=1)
    mends = {
        "it is read as metres": scale is None and unit_mm != 1,
        f"its {up} is turned up": up != "+z",
        f"{counted(holes, 'small hole')} closed": holes > 0,
    }
    return Mesh.of(points, faces[np.lexsort(faces.T)]), [text for text in mends if mends[text]]


def _welded(triangles: Array) -> tuple[Array, Array]:
    """Each corner and each face once, with the seams between a CAD program's patches joined."""
    points, index = np.unique(triangles.reshape(-1, 3) + 0.0, axis=0, return_inverse=True)
    faces = _proper(index.reshape(-1, 3))
    faces = faces[np.unique(np.sort(faces), axis=0, return_index=True)[1]]
    edges, names = _edges(faces)
    loose = np.unique(edges[np.bincount(names)[names] == 1])
    if len(loose):
        reach = _SEAM * np.ptp(points, axis=0).max()
        near = np.asarray(
            KDTree(points[loose]).query(points[loose], 4, distance_upper_bound=reach)[1]
        )
        rows, columns = np.nonzero(near < len(loose))
        groups = _groups(len(points), loose[rows], loose[near[rows, columns]])
        faces = _proper(np.unique(groups, return_index=True)[1][groups][faces])
    return points, faces


def _parts(points: Array, faces: Array) -> list[Array]:
    """The faces of each part but loose scraps, the largest first. A part's are all wound alike."""
    (edges, names), count = _edges(faces), len(faces)
    shared = np.flatnonzero(np.bincount(names)[names] == 2)
    one, other = shared[np.argsort(names[shared])].reshape(-1, 2).T
    # Each face has two sides. Neighbours that run the same way along their edge join opposite ones.
    crossed, one, other = edges[one, 0] == edges[other, 0], one // 3, other // 3
    joined = np.r_[one, one + count], np.r_[other + count * crossed, other + count * ~crossed]
    front, back = _groups(2 * count, *joined).reshape(2, -1)
    labels = np.minimum(front, back)
    areas = np.bincount(labels, _areas(points, faces), minlength=1)
    if not areas.any():
        raise Refusal("its triangles have no area. Export the glass as a solid.")
    kept = np.argsort(-areas)
    kept = kept[: np.searchsorted(areas[kept].cumsum(), (1 - _SCRAP) * areas.sum()) + 1]
    if (front == back)[np.isin(labels, kept)].any():
        raise Refusal("its surface has no inside and outside. Export the glass as a solid.")
    faces = np.where((front < back)[:, None], faces, faces[:, ::-1])
    parts = [faces[labels == label] for label in kept[:_MOST_PARTS]]
    spots = [np.vstack([points[np.unique(part)], points[part].mean(axis=1)]) for part in parts]
    if len(kept) > _MOST_PARTS or not _are_joined(spots):
        raise Refusal(
            f"it is in {len(kept):,} parts. Export the glass alone, with no drink, straw or "
            "table, and with its handle or stem joined to it (a boolean union)."
        )
    _require_unfolded(_normals(points, faces), one, other)
    return parts


def _require_unfolded(normals: Array, one: Array, other: Array) -> None:
    """A concave face of many sides is read as a fan, which folds back and may fill a handle."""
    areas = np.linalg.norm(normals, axis=1)
    folded = (normals[one] * normals[other]).sum(axis=1) < -0.999 * areas[one] * areas[other]
    if np.minimum(areas[one], areas[other])[folded].sum() > _SCRAP * areas.sum():
        raise Refusal("it folds flat on itself. Export it as triangles, not faces of many sides.")


def _are_joined(parts: list[Array]) -> bool:
    """From points on each: is it sunk a little way into a larger, as a handle is and no drink?"""
    longest, pairs = np.ptp(np.vstack(parts), axis=0).max(), [(0, 0)]
    for number, larger in enumerate(parts[:-1]):
        try:
            planes = ConvexHull(larger[:: len(larger) // _SAMPLE + 1]).equations
        except QhullError:  # it is flat
            return False
        for other, part in enumerate(parts[number + 1 :], number + 1):
            sample = part[:: len(part) // _SAMPLE + 1]
            sunk = np.array([-(planes @ (*point, 1)).max() for point in sample]) / longest
            pairs += [(number, other)] * bool(
                sunk.min() < -_SUNK[0] < _SUNK[0] < sunk.max() < _SUNK[1]
            )
    return not _groups(len(parts), *np.transpose(pairs)).any()


def _closed(points: Array, faces: Array, area: float) -> tuple[Array, int]:
    """Its triangles, with a fan of more on each small hole; and the count of those holes."""
    edges, names = _edges(faces)
    way = np.sign(edges[:, 1] - edges[:, 0])
    rims = np.unique(edges[np.bincount(names, way)[names] * way > 0], axis=0)
    if not len(rims):
        return points[faces], 0
    hole = np.unique(_groups(len(points), *rims.T)[rims[:, 0]], return_inverse=True)[1]
    middles = [np.bincount(hole, along) / np.bincount(hole) for along in points[rims[:, 0]].T]
    patches = np.column_stack([rims[:, ::-1], len(points) + hole])
    points = np.vstack([points, np.transpose(middles)])
    if (share := _areas(points, patches).sum() / area) > _HOLE:
        raise Refusal(
            f"it is open: {counted(hole.max() + 1, 'hole')}, {share:.1%} of its surface. Export "
            "the glass as a closed solid. If it is a single sheet, give its wall a thickness."
        )
    return points[np.vstack([faces, patches])], hole.max() + 1


def _unit_mm(longest: float, scale: float | None) -> float:
    """Metres cannot be mistaken. Inches and centimetres can, for each other."""
    least, most = _USUAL_MM if scale is None else _ALLOWED_MM
    for unit_mm in (1, 1000) if scale is None else (scale,):
        if least <= longest * unit_mm <= most:
            return unit_mm
    raise Refusal(
        f"its longest side would be {longest * (scale or 1):.4g} mm, not {least} to {most}. Set "
        "mesh_scale to the mm in its unit: 10 for cm, 25.4 for inches, 1000 for metres."
    )


def _up(points: Array, faces: Array, may_be_y_up: bool) -> str:
    """The way that it opens, with a foot at the other end. If it is solid, the format's up."""
    turned = {up: points @ np.transpose(turn) for up, turn in _TURNS.items()}
    standing = [up for up in turned if _end(turned[up], -1)[1]]
    for up in standing:
        middle, is_flat = _end(turned[up], 1)
        hollow_mm = _HOLLOW * np.ptp(turned[up][:, 2])
        if is_flat and _depth_mm(turned[up][faces] - middle) > hollow_mm:
            return up
    for up in ("+y", "+z") if may_be_y_up else ("+z",):
        if up in standing:
            return up
    raise Refusal("it has no flat foot at its lowest z. Turn it to stand upright, with z up.")


def _end(points: Array, sign: int) -> tuple[Array, bool]:
    """The middle of its top (1) or bottom (-1), and whether it could stand on that."""
    heights = sign * points[:, 2]
    end = points[heights > heights.max() - _FLAT_MM, :2]
    sides = np.ptp(end, axis=0)
    # On its side, a glass touches the table along a strip or at a spot.
    is_flat = sides.min() > max(0.6 * sides.max(), 0.2 * np.ptp(points[:, :2], axis=0).min())
    return np.append(end.min(axis=0) + sides / 2, sign * heights.max()), is_flat


def _depth_mm(triangles: Array) -> float:
    """How far down from the origin the first of them lies; 0 if none does."""
    after, last = np.roll(triangles, -1, axis=1), np.roll(triangles, 1, axis=1)
    weights = np.cross(after, last)[..., 2]
    met = (np.abs(weights).sum(axis=1) == np.abs(total := weights.sum(axis=1))) & (total != 0)
    return -float(max((weights * triangles[..., 2]).sum(axis=1)[met] / total[met], default=0))


def _edges(faces: Array) -> tuple[Array, Array]:
    """Each face's three edges, and numbers that are equal for those between the same corners."""
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
    return edges, np.unique(edges.min(axis=1) << 32 | edges.max(axis=1), return_inverse=True)[1]


def _groups(count: int, one: Array, other: Array) -> Array:
    """For each of `count` things, the number of its group, given the pairs that are joined."""
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _proper(faces: Array) -> Array:
    return np.asarray(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])


def _volume(triangles: Array) -> float:
    return float(np.linalg.det(triangles - triangles[0, 0]).sum() / 6)


def _normals(points: Array, faces: Array) -> Array:
    """Each as long as its face's area."""
    a, b, c = points[faces.T]
    return np.cross(b - a, c - a) / 2


def _areas(points: Array, faces: Array) -> Array:
    return np.asarray(np.linalg.norm(_normals(points, faces), axis=1))
