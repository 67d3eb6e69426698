"""Where rays first meet a mesh, by Embree. Import it only to use it."""

from functools import cache

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import ArrayLike

from examiner.picture import Floats
from examiner.simulation.forms import Triangles

device = cache(EmbreeDevice)


class Target:
    def __init__(self, solid: Triangles) -> None:
        vertices, faces = solid
        self._middle = vertices[0]  # Embree works in single precision
        self._scene = EmbreeScene(device(), robust=True)  # no ray slips between two triangles
        TriangleMesh(self._scene, (vertices - self._middle).astype(np.float32), faces)

    def distances(self, origins: ArrayLike, directions: ArrayLike) -> Floats:
        """In lengths of each of the (..., 3) directions; inf for a miss."""
        ways = np.ascontiguousarray(directions, np.float32)
        starts = np.full(ways.shape, origins - self._middle, np.float32)
        found = self._scene.run(starts.reshape(-1, 3), ways.reshape(-1, 3), query="DISTANCE")
        return np.where(found < 1e30, found, np.inf).reshape(ways.shape[:-1])
