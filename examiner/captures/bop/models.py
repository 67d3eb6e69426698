"""BOP's models/ folder: a mesh for each shape and size of glass, by its `obj_id`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.simulation.glass import Glass, Layout
from examiner.simulation.meshes import Mesh

_FOLDER, _FACETS = "models", 48
_PLACING = {"x_mm", "y_mm", "pose", "turn_deg", "lift_mm"}


class Models:
    """Those of an export. It has none if all its glasses are of the upright standard shape."""

    def __init__(self, layouts: Iterable[Layout] = ()) -> None:
        glasses = {_shape(glass): glass for layout in layouts for glass in layout}
        self._glasses = list(glasses.values()) * any(each.is_mesh for each in glasses.values())
        self._ids = {_shape(glass): n for n, glass in enumerate(self._glasses, 1)}

    def __len__(self) -> int:
        return len(self._ids)

    def placed(self, glass: Glass) -> tuple[int, NDArray[np.float64]]:
        """Its `obj_id`, and the 4×4 matrix from its model to the world."""
        matrix = glass.to_world()
        matrix[:, 3] = matrix @ [*_middle(glass.model_mm(_FACETS)[0]), 1]
        return self._ids[_shape(glass)], matrix

    def write(self, folder: Path) -> None:
        info = {}
        for obj_id, glass in enumerate(self._glasses, 1):
            vertices, faces = glass.model_mm(_FACETS)
            mesh = Mesh.of(vertices - _middle(vertices), faces)
            (folder / _FOLDER).mkdir(exist_ok=True)
            (folder / _FOLDER / f"obj_{obj_id:06d}.ply").write_bytes(mesh.ply)
            info[obj_id] = {"diameter": _diameter(vertices)}
            for axis, size in zip("xyz", mesh.size_mm, strict=True):
                info[obj_id] |= {f"min_{axis}": -size / 2, f"size_{axis}": size}
        if info:
            (folder / _FOLDER / "models_info.json").write_text(json.dumps(info, indent=1) + "\n")


def _shape(glass: Glass) -> Any:
    return glass.is_mesh, *glass.model_dump(exclude=_PLACING).items()


def _middle(vertices: NDArray[Any]) -> Any:
    """As in BOP's own models, the origin is the middle of the bounding box."""
    return (vertices.min(axis=0) + vertices.max(axis=0)) / 2


def _diameter(vertices: NDArray[Any]) -> float:
    from scipy.spatial import ConvexHull, distance

    outer = vertices[ConvexHull(vertices).vertices]
    parts = np.array_split(outer, len(outer) // 500 + 1)
    return round(max(float(distance.cdist(part, outer).max()) for part in parts), 3)
